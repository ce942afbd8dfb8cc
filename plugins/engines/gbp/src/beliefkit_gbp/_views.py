"""Loops over an outer region's table through a view (see `Layout`).

Each pairs the big table in `tables` with a small one that starts at `small[start]`.
"""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from beliefkit_lib_jit import Floats, kernel

Indices: TypeAlias = NDArray[np.uint64]
"""Unsigned, which spares a kernel the test for a negative index."""


View = tuple[np.uint64, np.uint64, np.uint64, np.uint64]
ONE = np.uint64(1)
TINY = 1e-100
"""No linear entry is used once it is below this, so products of three cannot underflow."""


@kernel(inline=True)
def view_at(views: Indices, index: int) -> View:
    return views[index, 0], views[index, 1], views[index, 2], views[index, 3]


@kernel(inline=True)
def entries_of(view: View) -> int:
    return int(np.int64((view[2] - view[1]) * (view[3] - view[2])))


@kernel
def add_up(steps: Indices, view: View, tables: Floats, small: Floats, start: np.uint64) -> None:
    """Add the entries of the big table to those of the small one."""
    place, rows, columns, end = view
    for row in range(rows, columns):
        base = start + steps[row]
        for column in range(columns, end):
            small[base + steps[column]] += tables[place]
            place += ONE


@kernel
def multiply(steps: Indices, view: View, tables: Floats, small: Floats, start: np.uint64) -> bool:
    """Multiply the big table by the small one. True if that leaves an entry tiny but not zero."""
    place, rows, columns, end = view
    tiny = False
    for row in range(rows, columns):
        base = start + steps[row]
        for column in range(columns, end):
            value = tables[place] * small[base + steps[column]]
            tables[place] = value
            tiny |= (value < TINY) & (value > 0)
            place += ONE
    return tiny


@kernel
def add_in(steps: Indices, view: View, tables: Floats, small: Floats, start: np.uint64) -> None:
    """Add the small table to the big one."""
    place, rows, columns, end = view
    for row in range(rows, columns):
        base = start + steps[row]
        for column in range(columns, end):
            tables[place] += small[base + steps[column]]
            place += ONE


@kernel
def log_marginal(
    steps: Indices, view: View, tables: Floats, small: Floats, sums: Floats, maximise: bool
) -> None:
    """Fill `small` with the log-marginal or max-marginal of a table of logs. `sums` is scratch."""
    first, rows, columns, end = view
    for entry in range(len(small)):
        small[entry], sums[entry] = -math.inf, 0.0
    place = first
    for row in range(rows, columns):
        for column in range(columns, end):
            at = steps[row] + steps[column]
            small[at] = max(small[at], tables[place])
            place += ONE
    if maximise:
        return
    place = first
    for row in range(rows, columns):
        for column in range(columns, end):
            at = steps[row] + steps[column]
            if tables[place] > small[at] - 40:  # Anything less is lost in rounding.
                sums[at] += math.exp(tables[place] - small[at])
            place += ONE
    for entry in range(len(small)):
        if sums[entry] > 1:
            small[entry] += math.log(sums[entry])


@kernel
def normalise(logs: Floats, maximise: bool) -> float:
    """Subtract and return the log of the sum, or the maximum. All minus infinity stays so."""
    peak, total = -math.inf, 0.0
    for value in logs:
        peak = max(peak, value)
    if peak == -math.inf:
        return peak
    if not maximise:
        for value in logs:
            total += math.exp(value - peak)
    excess = 0.0 if maximise else math.log(total)
    for entry in range(len(logs)):
        logs[entry] = logs[entry] - peak - excess
    return peak + excess
