"""A greedy min-fill order, and what eliminating along it costs."""

import heapq
import math
from collections.abc import Iterator

import numpy as np

import beliefkit as bk

_HOPELESS_BITS = 44
"""A table of 2^44 entries fits no machine, so its order is not worth finishing."""


def cost(model: bk.FactorGraph, query: bk.Query, options: object) -> bk.Cost:
    """The order is in `workings`. It leaves out the variables that have just one state left."""
    possible = query.evidence.flat(model.variables) > -np.inf
    sizes = np.add.reduceat(possible, model.variables.offsets[:-1], dtype=np.int64).tolist()
    neighbours: dict[int, set[int]] = {i: set() for i, size in enumerate(sizes) if size > 1}
    for scope in model.scopes:
        members = {each for each in scope.tolist() if each in neighbours}
        for member in members:
            neighbours[member] |= members - {member}
    last = set(query.variables or ()) if query.task == "mmap" else set()
    order, tables, messages, width = [], [0], 0, 0
    for variable, separator in _eliminations(neighbours, sizes, last):
        message = math.prod(sizes[each] for each in separator)
        if message * sizes[variable] > 2**_HOPELESS_BITS:
            needed = bk.display.format_bytes(8 * 2**_HOPELESS_BITS)
            raise bk.ResourceLimitError(f"it needs more than {needed} of memory")
        order.append(variable)
        tables.append(message * sizes[variable])
        messages, width = messages + message, max(width, len(separator))
    passes = 3 if query.task == "mar" else 1
    return bk.Cost(
        seconds=2e-5 * len(model.scopes) + passes * (5e-5 * len(order) + 2.5e-8 * sum(tables)),
        memory=8 * (4 * max(tables) + 2 * messages + 2 * model.size.entries),
        notes=[f"induced width {width}"],
        workings=order,
    )


def _eliminations(
    neighbours: dict[int, set[int]], sizes: list[int], last: set[int]
) -> Iterator[tuple[int, set[int]]]:
    """Each variable with its neighbours at the time, fewest fill edges first and `last` last."""

    def score(variable: int) -> tuple[bool, float, float, int]:
        around = neighbours[variable]
        if len(around) > _HOPELESS_BITS:
            return variable in last, math.inf, len(around), variable
        fill = sum(len(around - neighbours[each]) - 1 for each in around)
        return variable in last, fill, math.prod(sizes[each] for each in around), variable

    scores = {variable: score(variable) for variable in neighbours}
    queue = sorted(scores.values())
    while queue:
        best = heapq.heappop(queue)
        variable = best[-1]
        if scores.get(variable) == best:
            del scores[variable]
            around = neighbours.pop(variable)
            yield variable, around
            for each in around:
                neighbours[each] |= around
                neighbours[each] -= {each, variable}
            for each in around:
                scores[each] = score(each)
                heapq.heappush(queue, scores[each])
