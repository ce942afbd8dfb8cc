"""Loops between a large table of logs and a small one, on some of its variables.

The large table is cut into rows. Cell `k` of row `r` belongs to the small table's entry
`maps[link.maps + link.row_cells + r] + maps[link.maps + k]`. Each loop does a span of rows.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from beliefkit_lib_jit import Floats, kernel, quick_exp

Span: TypeAlias = tuple[np.uint64, np.uint64]
"""From and to. Unsigned indices need no test for wrapping around, so their loops vectorise."""


SCATTERED, CONTIGUOUS, CONSTANT = range(3)
"""How the cells of a row fall in the small table."""


@kernel
def clear(values: Floats, link: Any, span: Span) -> None:
    """Set the large table to 0."""
    start, width = link["large"], link["row_cells"]
    for cell in range(start + span[0] * width, start + span[1] * width):
        values[cell] = 0.0


@kernel(inline=True)
def add(values: Floats, maps: NDArray[Any], link: Any, small: np.uint64, span: Span) -> None:
    """Add the small table that starts at `values[small]` to the large one."""
    width, places = link["row_cells"], link["maps"]
    for row in range(span[0], span[1]):
        cells, entries = link["large"] + row * width, small + maps[places + width + row]
        if link["pattern"] == CONTIGUOUS:
            for k in range(width):
                values[cells + k] += values[entries + k]
        elif link["pattern"] == CONSTANT:
            value = values[entries]
            for k in range(width):
                values[cells + k] += value
        else:
            for k in range(width):
                values[cells + k] += values[entries + maps[places + k]]


@kernel(inline=True)
def maximise(values: Floats, maps: NDArray[Any], link: Any, peaks: Floats, span: Span) -> None:
    """Raise each of `peaks` to the largest of its cells."""
    width, places = link["row_cells"], link["maps"]
    for row in range(span[0], span[1]):
        cells, entries = link["large"] + row * width, np.uint64(maps[places + width + row])
        if link["pattern"] == CONTIGUOUS:
            for k in range(width):
                peaks[entries + k] = max(peaks[entries + k], values[cells + k])
        elif link["pattern"] == CONSTANT:
            peak = peaks[entries]
            for k in range(width):
                peak = max(peak, values[cells + k])
            peaks[entries] = peak
        else:
            for k in range(width):
                entry = entries + maps[places + k]
                peaks[entry] = max(peaks[entry], values[cells + k])


@kernel(reassociate=True)
def accumulate(
    values: Floats,
    maps: NDArray[Any],
    link: Any,
    peaks: Floats,
    sums: Floats,
    terms: Floats,
    span: Span,
) -> None:
    """Add `exp((cell - peak) / weight)` to `sums`. Each entry has its own peak, so none is lost."""
    width, places, power = link["row_cells"], link["maps"], 1 / link["weight"]
    for row in range(span[0], span[1]):
        cells, entries = link["large"] + row * width, np.uint64(maps[places + width + row])
        if link["pattern"] == CONTIGUOUS:
            for k in range(width):
                sums[entries + k] += quick_exp((values[cells + k] - peaks[entries + k]) * power)
        elif link["pattern"] == CONSTANT:
            peak, total = peaks[entries], 0.0
            for k in range(width):
                total += quick_exp((values[cells + k] - peak) * power)
            sums[entries] += total
        else:
            for k in range(width):
                terms[k] = values[cells + k] - peaks[entries + maps[places + k]]
            for k in range(width):
                terms[k] = quick_exp(terms[k] * power)
            for k in range(width):
                sums[entries + maps[places + k]] += terms[k]
