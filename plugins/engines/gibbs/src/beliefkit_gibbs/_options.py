"""The options of `gibbs`."""

import attrs
from attrs.validators import ge, le, optional

import beliefkit as bk
import beliefkit_lib_chains as chains

LARGEST_BLOCK = 60
"""A set of a block's variables is the bits of one integer."""


@attrs.frozen(kw_only=True)
class Options(chains.Options):
    block_size: int | None = bk.option(
        None,
        "the most variables drawn together; 1 is the plain sampler; none: half of the unobserved "
        "ones and all auxiliary ones, from 8 to 60; 1 if an Ising or Potts model will not freeze",
        optional([ge(1), le(LARGEST_BLOCK)]),
    )
