"""How long a run goes on, and what it takes."""

import math

import beliefkit as bk
from beliefkit_gls._options import Options
from beliefkit_lib_jit import LOAD_SECONDS
from beliefkit_lib_local_search import SECONDS_PER_WORK, search_bytes
from beliefkit_lib_mini_bucket import fixed_seconds

_WORK_PER_MEMBER, _MOST_WORK = 500_000, 1e9
_LEAST_WORK_PER_MEMBER = 500
"""Even the largest model is given a few moves for each variable."""
_ENTRIES_PER_MEMBER = 100
"""So many table entries make a search as much harder as one more member of a scope."""
_WORK_PER_MINIMUM = 500
_CELLS_PER_MEMBER = 10
_BYTES_PER_CELL, _BYTES_PER_MEMBER = 32, 1500
SEARCH_PER_START = 1.0
"""The time of a round of search, over that of its start."""


def has_starts(members: int, options: Options) -> bool:
    """Whether scopes with so many members leave room for mini-buckets, and are quick to order."""
    return 0 < _CELLS_PER_MEMBER * members <= options.start_cells


def effort(model: bk.FactorGraph, query: bk.Query, options: Options) -> float:
    """The work after which the search ends, if no limit ends it."""
    if options.max_iterations is not None or query.time_limit is not None:
        return math.inf
    members = len(model.scopes.members) + model.size.entries // _ENTRIES_PER_MEMBER
    return max(min(_WORK_PER_MEMBER * members, _MOST_WORK), _LEAST_WORK_PER_MEMBER * members)


def cost(model: bk.FactorGraph, query: bk.Query, options: Options) -> bk.Cost:
    work = effort(model, query, options)
    if options.max_iterations is not None:
        work = _WORK_PER_MINIMUM * options.max_iterations
    seconds, memory, members = (
        SECONDS_PER_WORK * work,
        search_bytes(model),
        len(model.scopes.members),
    )
    if has_starts(members, options):
        seconds *= 1 + 1 / SEARCH_PER_START
        cells = options.start_cells + model.size.entries
        # Starts shrink to the memory that the search leaves.
        wanted = memory + _BYTES_PER_CELL * cells + _BYTES_PER_MEMBER * members
        memory = max(memory, int(min(wanted, query.memory_limit)))
    if query.time_limit is not None:
        seconds = min(seconds, query.time_limit)
    return bk.Cost(seconds=fixed_seconds(model) + seconds, memory=memory, startup=LOAD_SECONDS)
