"""The arrays that the search reads and writes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from beliefkit_lib_jit import Floats, Integers


class Problem(NamedTuple):
    """A factor graph, laid out as in `bk.Variables` and `bk.Scopes`."""

    sizes: Integers
    state_offsets: Integers
    scope_offsets: Integers
    members: Integers
    table_offsets: Integers
    log_values: Floats
    hard: NDArray[np.bool_]
    """(factors,): whether the table holds a zero."""
    factor_offsets: Integers
    """(variables + 1,), into `factors`."""
    factors: Integers
    """The factors of each variable, end to end."""
    bias: Floats
    """(states,): the evidence's log-weight, plus the seed's noise."""


class Progress(NamedTuple):
    """Where the search stands."""

    counts: Integers
    """(variables,): how many states are left."""
    domains: Integers
    """(states,): each variable's states, with those that are left first."""
    trail: Integers
    """(states,): a stack with the variable of each removed state."""
    decisions: Integers
    """(variables, 2): a stack of the variable that was fixed, and the trail's length before."""
    saved: Integers
    """(variables,): the state that was last chosen, or -1."""
    blame: Floats
    """(variables,): the variable's tables with zeros, and the dead ends met in them."""
    urgency: Floats
    """A binary tree of maxima, rooted at 1. Its leaves are blame per state left, or 0 if fixed."""
    queue: Integers
    """(factors,): a ring of the tables to revise."""
    queued: NDArray[np.bool_]
    digits: Integers
    """Scratch, with a place for each variable of a scope."""
    counters: NDArray[np.void]
    """One record of `COUNTERS`."""


COUNTERS = np.dtype(
    [
        (name, np.int64)
        for name in ("work", "head", "tail", "removed", "depth", "culprit", "failures", "patience")
    ]
)
