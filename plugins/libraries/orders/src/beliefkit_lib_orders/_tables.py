"""A factor graph as kernels see it."""

from typing import NamedTuple

import numpy as np

from beliefkit_lib_jit import Floats, Integers, grouped


class Incidence(NamedTuple):
    """Variable `v` is in `factors[offsets[v]:offsets[v + 1]]`, at these `slots` of `members`."""

    offsets: Integers
    factors: Integers
    slots: Integers


class Tables(NamedTuple):
    """Read-only arrays, laid out as in `bk.Variables` and `bk.Scopes`."""

    sizes: Integers
    """(variables,) int32: the numbers of states."""
    state_offsets: Integers
    """(variables + 1,) int64"""
    scope_offsets: Integers
    """(factors + 1,) int64, into `members`."""
    members: Integers
    """int32: the scopes, end to end."""
    table_offsets: Integers
    """(factors + 1,) int64, into `log_values`."""
    log_values: Floats
    """The tables, end to end, each with its last variable varying fastest."""

    def owners(self) -> Integers:
        """The factor of each place in `members`."""
        arities = self.scope_offsets[1:] - self.scope_offsets[:-1]
        return np.arange(len(arities), dtype=np.int32).repeat(arities)

    def incidence(self) -> Incidence:
        """Where each variable occurs."""
        offsets, slots = grouped(self.members, len(self.sizes))
        return Incidence(offsets, self.owners().take(slots), slots)
