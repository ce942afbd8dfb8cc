"""The steps that both algorithms are made of, and a loop over them that can pause in any table.

A step is a row `(kind, link, other)`. A link joins a mini-bucket's table to a small table on some
of its variables. Each kind of step is a few phases, and each phase is one pass over one table.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from beliefkit_lib_jit import Floats, Integers, kernel
from beliefkit_lib_mini_bucket._messages import (
    absorb,
    highest,
    keep,
    match,
    negate,
    reflect,
    reset,
    take_logs,
    weigh,
)
from beliefkit_lib_mini_bucket._rows import accumulate, add, clear, maximise

LINK = np.dtype(
    [
        ("large", np.uint64),  # Where the two tables start in `values`.
        ("small", np.uint64),
        ("maps", np.uint64),
        ("row_cells", np.uint64),
        ("entries", np.uint64),  # Of the small table.
        ("rows", np.uint32),
        ("pattern", np.uint16),
        ("maximising", np.uint16),
        ("weight", np.float64),  # The sum is of powers 1 / weight, raised to the weight.
        ("log_scale", np.float64),  # What the last step took out of the small table, or measured.
    ]
)
CURSOR = np.dtype(
    [
        ("step", np.int64),
        ("phase", np.int64),
        ("place", np.int64),
        ("peak", np.float64),  # Of `fresh`.
        ("floor", np.float64),  # How far below its peak a finite log-belief may sink.
        ("residual", np.float64),  # The largest change called for so far.
    ]
)

_CLEAR, _ADD, _ADD_FRESH, _ADD_TO_OTHER, _MAXIMISE, _ACCUMULATE = range(6)  # These go by rows.
_RESET, _LOG, _KEEP, _REFLECT, _ABSORB, _EASE, _NEGATE, _WEIGH, _MATCH, _END = range(6, 16)
_MARGINAL = [_RESET, _MAXIMISE, _ACCUMULATE, _LOG]
_PHASE_CELLS = 20
"""What it costs to begin a phase."""
_RECIPES: list[list[int]] = []


def _kind(*phases: int) -> int:
    _RECIPES.append([*phases, *[_END] * (7 - len(phases))])
    return len(_RECIPES) - 1


CLEAR = _kind(_CLEAR)
"""The large table becomes 0."""
MULTIPLY = _kind(_ADD)
"""The large table takes the small one in."""
DIVIDE = _kind(_NEGATE, _ADD_FRESH)
"""The large table gives up the small one, and its scale."""
PROJECT = _kind(*_MARGINAL, _KEEP)
"""The small table becomes the large one's marginal, scaled to a peak of 1."""
REFLECT = _kind(*_MARGINAL, _REFLECT)
"""`other`'s small table becomes the backward message that answers this link's."""
SEND = _kind(*_MARGINAL, _ABSORB, _ADD_TO_OTHER)
"""The small table moves to the marginal, and `other`'s large table changes in the same ratio."""
SEND_DAMPED = _kind(*_MARGINAL, _EASE, _ADD_TO_OTHER)
WEIGH = _kind(_WEIGH)
"""The link's scale becomes the log of the small table's sum."""
MATCH = _kind(_MATCH)
"""Move the shifts of the links `link:other` so that the marginals stored after them agree."""
_PHASES = np.array(_RECIPES)

PAUSED, ALL_ZERO = -1.0, -2.0


class Memory(NamedTuple):
    """All that steps work on. `fresh` and `sums` fit any small table, and `terms` any row."""

    values: Floats
    maps: NDArray[np.uint32]
    links: NDArray[Any]
    fresh: int
    """Where `fresh` starts in `values`. It runs to the end."""
    sums: Floats
    terms: Floats
    cursor: NDArray[Any]
    """(1,)"""


@kernel(allocates=False)
def advance(memory: Memory, steps: Integers, damping: float, budget: int) -> float:
    """Go on for about `budget` cells. Returns PAUSED, ALL_ZERO, or at the end the residual."""
    values, maps, links, fresh_start, sums, terms, cursors = memory
    cursor, fresh = cursors[0], values[fresh_start:]
    step, number, low = cursor["step"], cursor["phase"], cursor["place"]
    while step < len(steps) and budget > 0:
        phase, other = _PHASES[steps[step, 0], number], steps[step, 2]
        link = links[other if phase == _ADD_TO_OTHER else steps[step, 1]]
        width = np.int64(link["row_cells"]) if phase < _RESET else 1
        high = length = np.int64(link["rows"] if phase < _RESET else link["entries"])
        if (length - low) * width > budget:
            high = min(length, low + budget // width + 1)
        budget -= (high - low) * width + _PHASE_CELLS
        span = np.uint64(low), np.uint64(high)
        if phase == _CLEAR:
            clear(values, link, span)
        elif phase <= _ADD_TO_OTHER:
            small = link["small"] if phase == _ADD else np.uint64(fresh_start)
            add(values, maps, link, small, span)
        elif phase == _MAXIMISE:
            maximise(values, maps, link, fresh, span)
        elif phase == _ACCUMULATE:
            if not link["maximising"]:
                accumulate(values, maps, link, fresh, sums, terms, span)
        elif phase == _RESET:
            reset(fresh, sums, span)
        elif phase == _LOG:
            if not link["maximising"]:
                take_logs(fresh, sums, link["weight"], span)
            cursor["peak"] = highest(fresh, cursor["peak"] if low else -np.inf, span)
        elif phase == _KEEP:
            keep(values, fresh, link, cursor, span)
        elif phase == _REFLECT:
            reflect(values, fresh, link, links[other], cursor, span)
        elif phase <= _EASE:
            absorb(values, fresh, link, cursor, 1 - (phase == _EASE) * damping, span)
        elif phase == _NEGATE:
            negate(values, fresh, link, span)
        elif phase == _WEIGH:
            weigh(values, link, span)
        else:
            match(values, links, steps[step, 1], other, cursor, 1 - damping, span)
        low = high
        if high == length:
            if phase == _LOG and cursor["peak"] == -np.inf:
                return ALL_ZERO
            number, low = number + 1, 0
            if _PHASES[steps[step, 0], number] == _END:
                step, number = step + 1, 0
    cursor["step"], cursor["phase"], cursor["place"] = step, number, low
    if step < len(steps):
        return PAUSED
    residual: float = cursor["residual"]
    cursor["step"], cursor["residual"] = 0, 0.0
    return residual
