"""Decimation: fix the variables that max-product is surest of, pass messages, and repeat.

Hard zeros make loopy max-product's beliefs disagree with one another. Each fixed variable cuts
loops, so the rest become more reliable. Variables are only ever fixed as in an assignment already
known to be possible, so no round can end in a contradiction.
"""

import math
from collections.abc import Callable

import numpy as np

from beliefkit_bp._factors import FactorMessages
from beliefkit_lib_jit import Integers, Pausing

_SHARE_PER_ROUND = 0.15
_SWEEPS_PER_ROUND = 10
_DAMPING = 0.5
_TOLERANCE = 1e-3
_SEARCH_SWEEPS = 1000
_LEAST_SEARCH_WORK = 3e8


def decimate(
    messages: FactorMessages, guide: Integers | None, offer: Callable[[Integers], None]
) -> Pausing[None]:
    """Offer each assignment found. `guide` is a possible one, if any is known."""
    if guide is None:
        sweeps = max(_SEARCH_SWEEPS, _LEAST_SEARCH_WORK / messages.layout.costs.sum())
        guide = yield from messages.decode(sweeps)
    while guide is not None:
        offer(guide)
        free, leads = _leads(messages, guide)
        if not len(free):
            return
        surest = free[np.argsort(-leads, kind="stable")[: math.ceil(_SHARE_PER_ROUND * len(free))]]
        messages.fix(surest, guide[surest])
        for _ in range(_SWEEPS_PER_ROUND):
            if (yield from messages.iterate(_DAMPING)) <= _TOLERANCE:
                break
        found = yield from messages.decode()
        guide = guide if found is None else found


def _leads(messages: FactorMessages, guide: Integers) -> tuple[Integers, np.ndarray]:
    """The variables that still have a choice, and how far their `guide` state leads the next."""
    beliefs, starts = messages.log_beliefs(), messages.layout.variables.offsets[:-1]
    chosen = beliefs[starts + guide]
    beliefs[starts + guide] = -np.inf
    leads = chosen - np.maximum.reduceat(beliefs, starts)
    free = np.flatnonzero(leads < np.inf)
    return free, leads[free]
