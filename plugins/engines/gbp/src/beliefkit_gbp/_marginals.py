"""The marginals of single variables, read from the outer regions' tables."""

import numpy as np

from beliefkit_gbp._layout import Compiled
from beliefkit_gbp._views import ONE, Indices, View, add_up, log_marginal, view_at
from beliefkit_lib_jit import Floats, Integers, kernel

_ZERO = np.uint64(0)
_MANY_ROWS = 16


def log_marginals(compiled: Compiled, tables: Floats, offsets: Integers, *, linear: bool) -> Floats:
    """Laid out by `offsets`. `tables` are linear or logs."""
    views, found = compiled.variable_views, np.zeros(offsets[-1])
    by_table = np.argsort(views[:, 0], kind="stable")
    _read(compiled.layout.steps, views, by_table, tables, found, offsets, linear)
    with np.errstate(divide="ignore"):
        return np.log(found) if linear else found


@kernel
def _read(
    steps: Indices,
    views: Indices,
    order: Integers,
    tables: Floats,
    found: Floats,
    offsets: Integers,
    linear: bool,
) -> None:
    """A large table is summed into its rows and its columns once, for all its variables."""
    sums, summed = np.zeros(len(found)), -1
    by_row = by_column = sums
    for variable in order:
        view, small = view_at(views, variable), found[offsets[variable] : offsets[variable + 1]]
        table, rows, columns, end = view
        if columns - rows < _MANY_ROWS:
            _marginal(steps, view, tables, small, sums, linear)
            continue
        if summed != np.int64(table):
            by_row, by_column = _margins(view, tables, linear)
            summed = int(np.int64(table))
        if steps[columns - ONE]:  # The variable changes from row to row.
            _marginal(steps, (_ZERO, rows, columns, columns + ONE), by_row, small, sums, linear)
        else:
            _marginal(steps, (_ZERO, columns - ONE, columns, end), by_column, small, sums, linear)


@kernel
def _margins(view: View, tables: Floats, linear: bool) -> tuple[Floats, Floats]:
    height, width = view[2] - view[1], view[3] - view[2]
    whole, sums = (view[0], _ZERO, height, height + width), np.zeros(height + width)
    by_row, by_column, steps = np.zeros(height), np.zeros(width), np.zeros(len(sums), np.uint64)
    for row in range(height):
        steps[row] = row
    _marginal(steps, whole, tables, by_row, sums, linear)
    for place in range(height + width):
        steps[place] = _ZERO if place < height else place - height
    _marginal(steps, whole, tables, by_column, sums, linear)
    return by_row, by_column


@kernel
def _marginal(
    steps: Indices, view: View, tables: Floats, small: Floats, sums: Floats, linear: bool
) -> None:
    if linear:
        add_up(steps, view, tables, small, _ZERO)
    else:
        log_marginal(steps, view, tables, small, sums, False)
