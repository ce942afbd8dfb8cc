"""What a query will take. A small model is sized up in plain Python, without loading numba."""

import heapq
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from numpy.typing import ArrayLike

import beliefkit as bk
from beliefkit_junction_tree import Options, _batch_cost
from beliefkit_lib_jit import LOAD_SECONDS

_SCRATCH_BYTES = 2**20
_SECONDS_PER_CELL = {"mar": 4.5e-9, "pr": 1.5e-9, "map": 2e-9, "mmap": 2e-9, "sample": 2e-9}
_SECONDS_PER_DRAW = 1e-8
_SMALL_GRAPH, _SMALL_CELLS = 5000, 5e6
_searched_cost = bk.lazy("beliefkit_junction_tree._planning:cost")


class KnownOrder(NamedTuple):
    """An order of the model's own variables, and its cells under the evidence it was made for."""

    variables: ArrayLike
    cells: float


last_orders: WeakKeyDictionary[bk.Context, KnownOrder] = WeakKeyDictionary()
"""What the latest run of each `bk.Engine` used. `cost` cannot see what `prepare` returns."""


def cost(model: bk.FactorGraph, query: bk.Query, options: Options) -> bk.Cost:
    """Its `workings` are a `_planning.Workings`, or a plain list of variables to start from."""
    if query.cases > 1:
        return _batch_cost.cost(model, query, options)
    if query.context is None or query.context not in last_orders:
        rough = _rough_cost(model, query)
        if rough and rough.memory <= query.memory_limit:
            return rough
    searched: bk.Cost = _searched_cost(model, query, options)
    return searched


def last_variables(query: bk.Query) -> tuple[int, ...]:
    """Sums and maxima do not commute, so the variables of `mmap` must be eliminated last."""
    return (query.variables or ()) if query.task == "mmap" else ()


def wants_marginals(query: bk.Query) -> bool:
    """Of either kind. They take a second pass, down the tree."""
    return query.task == "mar" or (query.task == "map" and query.max_marginals)


def seconds(model: bk.FactorGraph, query: bk.Query, cells: float) -> float:
    """The time for buckets of so many cells, in a process that has yet to load numba."""
    size = model.size
    reading = 8e-7 * (size.variables + size.factors) + 1e-8 * size.entries
    draws = query.solutions * (size.variables + size.factors) * (query.task == "sample")
    per_cell = _SECONDS_PER_CELL["mar" if wants_marginals(query) else query.task]
    return LOAD_SECONDS + reading + _SECONDS_PER_DRAW * draws + per_cell * cells


def fixed_bytes(model: bk.FactorGraph, query: bk.Query) -> int:
    """Memory that does not depend on the order: two copies of the tables, indices, the answer."""
    size, states = model.size, int(model.variables.offsets[-1])
    indices = 200 * size.variables + 70 * size.factors + 16 * len(model.scopes.members)
    drawn = query.solutions * size.variables * (query.task == "sample")
    batch = 16 * min(256 * (size.variables + states), 2**21) * (query.task == "sample")
    return 16 * size.entries + 48 * states + indices + 11 * drawn + batch


def _rough_cost(model: bk.FactorGraph, query: bk.Query) -> bk.Cost | None:
    """From the order that always takes the smallest message, if that is cheap to find and run."""
    if len(model.variables) + len(model.scopes.members) > _SMALL_GRAPH:
        return None
    sizes = model.variables.cardinalities.tolist()
    for variable, states in query.evidence.allowed.items():
        sizes[variable] = len(states)
    order, cells, entries, width = [], 0, 0, 0
    graph, last = _neighbours(model, sizes), set(last_variables(query))
    for variable, neighbours, message in _smallest_first(graph, sizes, last):
        order.append(variable)
        cells, entries = cells + message * sizes[variable], entries + message
        width = max(width, neighbours)
        if cells > _SMALL_CELLS:
            return None
    return bk.Cost(
        startup=LOAD_SECONDS,
        seconds=seconds(model, query, cells),
        memory=fixed_bytes(model, query) + _SCRATCH_BYTES + 16 * entries,
        notes=[f"width {width} and {cells:.2g} cells, by a rough order that may yet be improved"],
        workings=order,
    )


def _neighbours(model: bk.FactorGraph, sizes: list[int]) -> dict[int, set[int]]:
    graph = {variable: set[int]() for variable, size in enumerate(sizes) if size > 1}
    members = model.scopes.members.tolist()
    for start, end in itertools.pairwise(model.scopes.offsets.tolist()):
        scope = [variable for variable in members[start:end] if variable in graph]
        for variable in scope:
            graph[variable].update(scope)
    for variable, neighbours in graph.items():
        neighbours.discard(variable)
    return graph


def _smallest_first(
    graph: dict[int, set[int]], sizes: list[int], last: set[int]
) -> Iterator[tuple[int, int, int]]:
    """Each variable in its turn, with the number of its neighbours and of their joint states."""
    messages = {
        variable: math.prod(map(sizes.__getitem__, near)) for variable, near in graph.items()
    }
    heap = [(variable in last, message, variable) for variable, message in messages.items()]
    heapq.heapify(heap)
    while graph:
        _, message, variable = heapq.heappop(heap)
        if variable not in graph or message != messages[variable]:
            continue
        neighbours = graph.pop(variable)
        yield variable, len(neighbours), message
        for other in neighbours:
            near = graph[other]
            near.remove(variable)
            joined = neighbours - near
            joined.remove(other)
            near |= joined
            messages[other] //= sizes[variable]
            for each in joined:
                messages[other] *= sizes[each]
            heapq.heappush(heap, (other in last, messages[other], other))
