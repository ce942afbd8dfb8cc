"""What a query will take, and how many rows' messages it keeps. This loads no numba."""

import math
from typing import NamedTuple

import numpy as np

import beliefkit as bk
from beliefkit_forward_backward._grid import MOST_SPREAD, Grid, upright
from beliefkit_lib_jit import LOAD_SECONDS

MODEST_BYTES = 2**28
"""The most memory that is spent on saving the one extra pass of checkpoints."""
_MOST_STATE_BITS = 40
_ROWS_SAMPLED = 4096


class Checkpoints(NamedTuple):
    """Row numbers are written with `digits` digits in `base`, and each digit costs one pass.

    A row's forward message has the slot of its last digit that is not 0. So the slots always hold
    the rows that the present one's number rounds down to. With base 1, all rows share one slot.
    """

    base: int
    digits: int

    @property
    def messages(self) -> int:
        """The slots, then the backward message unless there is one slot, then two for scratch."""
        return 1 + self.digits * (self.base - 1) + (self.base > 1) + 2


def screen(model: bk.Model) -> str | None:
    """Conversions keep the variables, so none could make a grid of such a model."""
    sizes = model.variables.cardinalities
    return "its variables differ in their numbers of states" if (sizes != sizes[:1]).any() else None


def cost(model: bk.GridMRF, query: bk.Query, options: object) -> bk.Cost:
    kept, (width, height) = checkpoints(model, query), sorted([model.height, model.width])
    needed = memory(model, kept)
    bk.require_memory(needed, query.memory_limit)
    passes = kept.digits + (query.task == "mar")
    per_row = _row_seconds(upright(model, query.evidence), maximise=query.task == "map")
    return bk.Cost(
        startup=LOAD_SECONDS,
        seconds=LOAD_SECONDS + passes * height * per_row,
        memory=needed,
        notes=[f"{height:,} rows of {model.labels**width:,} states; {kept.messages:,} messages"],
    )


def checkpoints(model: bk.GridMRF, query: bk.Query) -> Checkpoints:
    """Every row if that is modest; else the fewest passes that fit; else the least memory."""
    width, height = sorted([model.height, model.width])
    if width * math.log2(model.labels) > _MOST_STATE_BITS:
        raise bk.ResourceLimitError(f"a row of {model.labels}^{width} states fits in no memory")
    if query.task == "pr":
        return Checkpoints(1, 1)
    whole, *sparse = (
        Checkpoints(_root(height, digits), digits) for digits in range(1, height.bit_length() + 2)
    )
    least = min(whole, *sparse, key=lambda each: each.messages)
    extra = memory(model, whole) - memory(model, sparse[0])
    if extra <= MODEST_BYTES and memory(model, whole) <= query.room(model):
        return whole
    return next((each for each in sparse if memory(model, each) <= query.room(model)), least)


def memory(model: bk.GridMRF, kept: Checkpoints) -> float:
    """Messages, tables for half a row, and copies of the model and of the answer."""
    labels, width = model.labels, min(model.height, model.width)
    messages = kept.messages * (labels**width + 1)
    tables = 4 * labels ** (width // 2 + 1) + 5 * labels**2
    return 8 * float(messages + tables + 5 * model.costs.size + 6 * len(model.variables)) + 2**16


def _root(count: int, digits: int) -> int:
    """The least base in which so many digits can number `count` rows."""
    base = int(count ** (1 / digits))
    while base**digits < count:
        base += 1
    return base


def _row_seconds(grid: Grid, *, maximise: bool) -> float:
    _, width, labels = grid.costs.shape
    if not maximise and _needs_logs(grid):
        per_state = 15e-9 + 0.3e-9 * labels
    else:
        per_state = 0.5e-9 if labels == 2 else 0.5e-9 + 0.2e-9 * labels
    per_site = 5e-8 + 1e-8 * labels
    if width > 1 or (grid.down != grid.down[:1]).any():  # Else one edge's table serves for all.
        per_site += 1e-9 * labels**2 + 6e-9 * len(grid.levels) * (not maximise)
    return float(2e-7 + labels**width * (width * per_state + 2e-9) + width * per_site)


def _needs_logs(grid: Grid) -> bool:
    """A guess from some of the rows."""
    step = len(grid.costs) // _ROWS_SAMPLED + 1
    costs = grid.costs[::step]
    finite = np.where(costs < np.inf, costs, -np.inf)
    spreads = np.maximum(finite.max(axis=2) - costs.min(axis=2), 0).sum(axis=1)
    weights = np.abs(grid.across[::step]).sum(axis=1)
    down = np.abs(grid.down[::step]).sum(axis=1)
    weights[: len(down)] += down
    return bool((spreads + weights * (grid.levels[-2] - grid.levels[0])).max() > MOST_SPREAD)
