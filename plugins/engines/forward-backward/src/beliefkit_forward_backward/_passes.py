"""The visits to the rows, forward and backward, in steps that can pause anywhere.

A visit takes the message of the row before it, shifts it to its own row one site at a time, and
weighs it by the row's own potentials. On the way back, between the two, the product with the
forward message is the row's joint marginal; for maxima, the visit only picks the row's best state.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from beliefkit_forward_backward._forecast import Checkpoints
from beliefkit_forward_backward._grid import BOTTOM, MOST_SPREAD, TOP, Grid
from beliefkit_forward_backward._loops import (
    LOGS,
    MAXIMA,
    PLAIN,
    Span,
    marginalise,
    project,
    shift,
    shift_logs,
    weigh,
)
from beliefkit_forward_backward._tables import (
    Tables,
    edge_range,
    set_edge,
    set_halves,
    set_sites,
    set_sites_above,
)
from beliefkit_lib_jit import Floats, Integers, kernel

GOING, FINISHED, IMPOSSIBLE, OUT_OF_RANGE = range(4)
_CURSOR = np.dtype(
    [
        ("ready", np.int64),  # The last row whose forward message is at hand.
        ("back", np.int64),  # The row that the way back comes to next.
        ("step", np.int64),
        ("done", np.int64),  # Of that step.
        ("visits", np.int64),
        ("scale", np.float64),  # Brings the message that the visit began with to its usual peak.
        ("peak", np.float64),  # Of the message being made.
    ]
)
_UNLINKED = -1
_STEP_WORK, _LOGARITHM_WORK = 200, 50


class State(NamedTuple):
    """All that a run changes, but the small tables."""

    messages: Floats
    """(messages, states of a row); see `Checkpoints`."""
    peaks: Floats
    """(messages,)"""
    log_scales: Floats
    """(height,) what each row took out of the forward message."""
    marginals: Floats
    """(height, width, labels) unnormalised"""
    states: Integers
    """(height, width)"""
    cursor: NDArray[Any]
    """(1,)"""
    semiring: int
    base: int
    first_row: int
    """Where the way back ends."""


def start(grid: Grid, kept: Checkpoints, semiring: int) -> State:
    height, width, labels = grid.costs.shape
    cursor = np.zeros(1, _CURSOR)
    cursor["ready"], cursor["back"] = -1, height - 1
    return State(
        np.empty((kept.messages, labels**width)),
        np.empty(kept.messages),
        np.empty(height),
        np.empty(grid.costs.shape),
        np.empty((height, width), np.int64),
        cursor,
        semiring,
        kept.base,
        0 if kept.base > 1 else height - 1,
    )


@kernel(allocates=False)
def _slot(row: int, base: int) -> tuple[int, int]:
    """A row's slot, and the place value of the digit that decides it."""
    if row <= 0 or base == 1:
        return 0, 1
    skipped, value = 0, 1
    while row >= base and row % base == 0:
        row, skipped, value = row // base, skipped + base - 1, value * base
    return skipped + (row if row < base else row % base), value


@kernel(allocates=False)
def advance(grid: Grid, state: State, tables: Tables, budget: int) -> int:
    """Do about `budget` operations. A visit's steps are: a shift for each site, read, and weigh."""
    cursor, (_, width, labels) = state.cursor[0], grid.costs.shape
    effort = _LOGARITHM_WORK if state.semiring == LOGS else 2
    rests = state.messages.shape[1] // labels
    overhead = _STEP_WORK + labels**2 + (labels + len(grid.levels)) * _LOGARITHM_WORK // 2
    while budget > 0:
        forward, step, done = cursor["ready"] < cursor["back"], cursor["step"], cursor["done"]
        row = cursor["ready"] + 1 if forward else cursor["back"]
        decodes = state.semiring == MAXIMA and not forward
        step = width + 1 if decodes or (forward and step == width) else step
        total = rests if step < width else len(tables.head)
        unit = labels * (labels + effort) if step < width else tables.tails.shape[1] * 2 * effort
        end = total if (total - done) * unit <= budget else min(done + budget // unit + 1, total)
        outcome = GOING
        if step < width:
            _shift(grid, state, tables, (row, step), forward, (done, end))
        elif step == width:
            _read(state, tables, row, (done, end))
        elif decodes:
            _decode(grid, state, tables, row, (done, end))
        else:
            outcome = _weigh(grid, state, tables, row, forward, (done, end))
        if outcome != GOING:
            return outcome
        budget -= (end - done) * unit + overhead
        cursor["step"], cursor["done"] = (step, end) if end < total else (step + 1, 0)
        if cursor["step"] > width + 1:
            cursor["step"], cursor["visits"] = 0, cursor["visits"] + 1
            if forward:
                cursor["ready"] = row
            elif row == state.first_row:
                return FINISHED
            else:
                cursor["ready"], cursor["back"] = row - _slot(row, state.base)[1], row - 1
    return GOING


@kernel(inline=True)
def _scratch(state: State, step: int) -> int:
    """The message that a step of shifting writes."""
    return len(state.messages) - 1 - (step & 1)


@kernel(inline=True)
def _shift(
    grid: Grid, state: State, tables: Tables, site: tuple[int, int], forward: bool, span: Span
) -> None:
    """The first row of either way starts from a constant instead."""
    (row, column), cursor, plain = site, state.cursor[0], state.semiring == PLAIN
    target, labels = state.messages[_scratch(state, column)], len(grid.penalty)
    if row == (0 if forward else len(grid.costs) - 1):
        cursor["scale"] = 1.0 if plain else 0.0
        if column == len(tables.sites) - 1:
            for entry in range(span[0] * labels, span[1] * labels):
                target[entry] = TOP if plain else 0.0
        return
    origin = _scratch(state, column - 1)
    if column == 0:
        origin = _slot(row - 1, state.base)[0] if forward else len(state.messages) - 3
        cursor["scale"] = TOP / state.peaks[origin] if plain else -state.peaks[origin]
    set_edge(state.semiring, grid, tables, grid.down[row - forward, column], not forward)
    if state.semiring == LOGS:
        shift_logs(state.messages[origin], tables.edge, target, tables.sums, span)
    else:
        shift(plain, state.messages[origin], tables.edge[int(plain)], target, tables.sums, span)


@kernel(inline=True)
def _read(state: State, tables: Tables, row: int, span: Span) -> None:
    width, tail = len(tables.sites), tables.tails[0]
    for entry in range(0 if span[0] else len(tail)):
        tail[entry] = 0.0 if state.semiring == PLAIN else -np.inf
    pair = state.messages[_scratch(state, width - 1)], state.messages[_slot(row, state.base)[0]]
    project(state.semiring, pair, state.cursor[0]["scale"], tables.head, tail, span)
    if span[1] == len(tables.head):
        marginalise(state.semiring, tables.head, state.marginals[row][: width - width // 2])
        marginalise(state.semiring, tail, state.marginals[row][width - width // 2 :])


@kernel(inline=True)
def _weigh(grid: Grid, state: State, tables: Tables, row: int, forward: bool, span: Span) -> int:
    """Also check the range of plain values, on which the whole visit has relied."""
    cursor, plain = state.cursor[0], state.semiring == PLAIN
    if span[0] == 0:
        peak, spread = set_sites(state.semiring, grid.costs[row], tables.sites)
        along, along_spread = edge_range(grid.levels, grid.across[row])
        between = between_spread = 0.0
        if 0 <= row - forward < len(grid.down):
            between, between_spread = edge_range(grid.levels, grid.down[row - forward])
        if plain and spread + along_spread + between_spread > MOST_SPREAD:
            return OUT_OF_RANGE
        if forward:
            log_scale = math.log(cursor["scale"]) if plain else cursor["scale"]
            state.log_scales[row] = peak + along + between - log_scale
        set_halves(state.semiring, grid, tables, row, cursor["scale"])
        cursor["peak"] = -np.inf
    slot = _slot(row, state.base)[0] if forward else len(state.messages) - 3
    source, target = state.messages[_scratch(state, len(tables.sites) - 1)], state.messages[slot]
    least, peak = weigh(state.semiring, source, tables.head, tables.tails, target, span)
    state.peaks[slot] = cursor["peak"] = max(cursor["peak"], peak)
    if plain and least < BOTTOM:
        return OUT_OF_RANGE
    empty = span[1] == len(tables.head) and cursor["peak"] == (0.0 if plain else -np.inf)
    return IMPOSSIBLE if empty else GOING


@kernel(inline=True)
def _decode(grid: Grid, state: State, tables: Tables, row: int, span: Span) -> None:
    cursor, (labels, count) = state.cursor[0], tables.tails.shape
    if span[0] == 0:
        set_sites_above(grid, tables, row, state.states)
        set_halves(state.semiring, grid, tables, int(_UNLINKED), 0.0)
        cursor["peak"] = -np.inf
    source, scores = state.messages[_slot(row, state.base)[0]], state.messages[_scratch(state, 0)]
    _, peak = weigh(state.semiring, source, tables.head, tables.tails, scores, span)
    if peak > cursor["peak"]:
        best = span[0] * count
        while scores[best] != peak:
            best += 1
        cursor["peak"] = peak
        for site in range(len(tables.sites) - 1, -1, -1):
            best, state.states[row, site] = divmod(best, labels)
