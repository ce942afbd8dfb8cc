"""What a query will take. A small model is sized up in plain Python, without loading numba."""

import attrs

import beliefkit as bk
from beliefkit_lib_jit import LOAD_SECONDS
from beliefkit_lib_orders import kept_last, least_fill_first, open_sizes

SECONDS_PER_CELL, SECONDS_PER_LINK = 8e-9, 1.3e-7
SMALL_CELLS = 200_000
_SMALL_GRAPH = 500
_planned_cost = bk.lazy("beliefkit_lib_mini_bucket._planning:cost")


@attrs.frozen(kw_only=True)
class Job:
    """What an engine wants of its mini-buckets. A pass goes along the order and back.

    With no `i_bound`, the largest is taken that fits the memory limit and leaves time for
    `least_passes`, or for one if that is exact. Without a time limit it has a few seconds. An
    exact run makes `exact_passes`, and any other at most `most_passes`.
    """

    i_bound: int | None
    least_passes: int = 1
    most_passes: int = 1
    exact_passes: int = 1
    join_graph: bool = False


def forecast(model: bk.FactorGraph, query: bk.Query, job: Job) -> bk.Cost:
    """An engine's `cost`. Its workings are for `plan`."""
    rough = rough_cost(model, query, job)
    if rough and rough.memory <= query.room(model):
        return rough
    planned: bk.Cost = _planned_cost(model, query, job)
    return planned


def fixed_seconds(model: bk.FactorGraph) -> float:
    """The time before the first pass, in a process that has yet to load numba."""
    size = model.size
    return LOAD_SECONDS + 3e-6 * (size.variables + size.factors) + 1e-8 * size.entries


def fixed_bytes(model: bk.FactorGraph) -> int:
    """Memory that no bound changes: two copies of the tables, their graph, and the answer."""
    size, states = model.size, int(model.variables.offsets[-1])
    return 16 * size.entries + 64 * states + 100 * (size.variables + len(model.scopes.members))


def rough_cost(model: bk.FactorGraph, query: bk.Query, job: Job) -> bk.Cost | None:
    """By a quick order, which is then used if it makes the answer exact. None if that is costly."""
    if len(model.variables) + len(model.scopes.members) > _SMALL_GRAPH:
        return None
    sizes = open_sizes(model, query.evidence)
    buckets = list(least_fill_first(model.scopes, sizes, kept_last(query)))
    cells = sum(sizes[variable] * message for variable, _, message in buckets)
    if cells > SMALL_CELLS:
        return None
    widest = 1 + max((len(near) for _, near, _ in buckets), default=0)
    exact = job.i_bound is None or job.i_bound >= widest
    links = 5 * (len(buckets) + len(model.scopes.members))
    seconds = SECONDS_PER_CELL * cells + SECONDS_PER_LINK * links
    return bk.Cost(
        seconds=fixed_seconds(model) + seconds * (job.exact_passes if exact else job.most_passes),
        memory=fixed_bytes(model) + 16 * model.size.entries + 32 * cells + 1000 * links,
        startup=LOAD_SECONDS,
        exact=exact,
        notes=[f"i_bound {job.i_bound or widest}; a rough order has width {widest - 1}"],
        workings=[variable for variable, _, _ in buckets] if exact else None,
    )
