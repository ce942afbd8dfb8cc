"""The options of `mean-field`."""

import attrs
from attrs.validators import ge, le

import beliefkit as bk


@attrs.frozen(kw_only=True)
class Options:
    max_iterations: int = bk.option(1000, "the most sweeps over the variables", [ge(1), le(10**18)])
    tolerance: float = bk.option(
        1e-9, "stop when a sweep moves every probability by less; 0 runs every sweep", ge(0)
    )
