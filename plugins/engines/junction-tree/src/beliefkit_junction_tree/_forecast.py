"""What a query will take. A small model is sized up in plain Python, without loading numba."""

import math
import sys

import attrs

import beliefkit as bk
from beliefkit_junction_tree import _batch_cost
from beliefkit_junction_tree._options import Options
from beliefkit_lib_jit import startup_seconds
from beliefkit_lib_orders import kept_last, open_sizes, smallest_first

_SCRATCH_BYTES = 2**21
_SECONDS_PER_CELL = {"mar": 4.5e-9, "pr": 1.5e-9, "map": 2e-9, "mmap": 2e-9, "sample": 2e-9}
_SECONDS_PER_TREE, _SECONDS_PER_MEMBER, _SECONDS_PER_ENTRY = 4e-4, 1.5e-6, 8e-9
_SECONDS_PER_DRAW = 1e-8
_SMALL_GRAPH, _SMALL_CELLS = 5000, 5e6
_PLANNING = "beliefkit_junction_tree._planning"
_searched_cost = bk.lazy(f"{_PLANNING}:cost")


def cost(model: bk.FactorGraph, query: bk.Query, options: Options) -> bk.Cost:
    """Once the kernels are loaded, the real plan is quicker than a rough one."""
    if query.cases > 1:
        return _batch_cost.in_lanes(model, query) or _batch_cost.in_turn(
            cost(model, attrs.evolve(query, cases=1), options), query.cases
        )
    startup = startup_seconds()
    if _PLANNING not in sys.modules and not query.joints:
        rough = _rough_cost(model, query, startup)
        if rough and rough.memory <= query.room(model):
            return rough
    searched: bk.Cost = _searched_cost(model, query, options, startup)
    return searched


def wants_marginals(query: bk.Query) -> bool:
    """Of either kind. They take a second pass, down the tree."""
    return query.task == "mar" or (query.task == "map" and query.max_marginals)


def tree_seconds(task: str, size: bk.Size, cells: float) -> float:
    """The time to plan and run one tree. The task is "mar" if it has marginals of either kind."""
    planning = _SECONDS_PER_TREE + _SECONDS_PER_MEMBER * (size.variables + size.factors)
    return planning + _SECONDS_PER_ENTRY * size.entries + _SECONDS_PER_CELL[task] * cells


def fixed_seconds(model: bk.FactorGraph, query: bk.Query) -> float:
    """Time that does not depend on the trees: applying the evidence, and drawing samples."""
    size = model.size
    draws = query.solutions * (size.variables + size.factors) * (query.task == "sample")
    return 3e-4 + 3e-9 * size.entries + _SECONDS_PER_DRAW * draws


def answer_bytes(model: bk.FactorGraph, query: bk.Query) -> int:
    """One copy of the marginals and joints."""
    sizes = model.variables.cardinalities
    joints = sum(math.prod(sizes[list(scope)].tolist()) + 30 for scope in query.joints)
    return 8 * (int(model.variables.offsets[-1]) + joints)


def fixed_bytes(model: bk.FactorGraph, query: bk.Query) -> int:
    """Memory that does not depend on the order: two copies of the tables, indices, the answer."""
    size, states = model.size, int(model.variables.offsets[-1])
    indices = 300 * size.variables + 100 * size.factors + 16 * len(model.scopes.members)
    drawn = query.solutions * size.variables * (query.task == "sample")
    batch = 16 * min(256 * (size.variables + states), 2**21) * (query.task == "sample")
    return 16 * size.entries + 6 * answer_bytes(model, query) + indices + 11 * drawn + batch


def _rough_cost(model: bk.FactorGraph, query: bk.Query, startup: float) -> bk.Cost | None:
    """From the order that always takes the smallest message, if that is cheap to find and run."""
    if len(model.variables) + len(model.scopes.members) > _SMALL_GRAPH:
        return None
    sizes = open_sizes(model, query.evidence)
    cells = entries = width = 0
    for variable, neighbours, message in smallest_first(model.scopes, sizes, kept_last(query)):
        cells, entries = cells + message * sizes[variable], entries + message
        width = max(width, len(neighbours))
        if cells > _SMALL_CELLS:
            return None
    tree = tree_seconds("mar" if wants_marginals(query) else query.task, model.size, cells)
    return bk.Cost(
        startup=startup,
        seconds=startup + fixed_seconds(model, query) + tree,
        memory=fixed_bytes(model, query) + _SCRATCH_BYTES + 8 * model.size.entries + 32 * entries,
        notes=[f"width {width} and {cells:.2g} cells, by a rough order that may yet be improved"],
    )
