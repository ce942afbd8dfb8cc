"""Mini-bucket tables: proved bounds, search heuristics, proposals and join graphs.

    buckets = partition(reduced, order, i_bound)       # Both from beliefkit_lib_orders.
    bk.require_memory(Elimination.memory(buckets), query.memory_limit)
    elimination = Elimination(buckets, maximise=False)
    log_bound = yield from elimination.forward()       # Yields None every few milliseconds.
    tables = yield from elimination.conditionals()     # Flat arrays; see `MiniTables`, `locate`.

`largest_partition` chooses an i-bound by the caller's own test. An engine can instead describe a
`Job`, return `forecast` as its cost, and get its mini-buckets from `plan`.

`Job`, `fixed_seconds`, `forecast` and `rough_cost` need no numba.
The other names import it when they are first used.
"""

from typing import TYPE_CHECKING

import beliefkit as bk
from beliefkit_lib_mini_bucket._forecast import Job, fixed_seconds, forecast, rough_cost

if TYPE_CHECKING:
    from beliefkit_lib_mini_bucket._elimination import Elimination
    from beliefkit_lib_mini_bucket._incumbent import Incumbent
    from beliefkit_lib_mini_bucket._join_graph import JoinGraph
    from beliefkit_lib_mini_bucket._partition import MiniBuckets, partition
    from beliefkit_lib_mini_bucket._planning import (
        elimination_seconds,
        largest_partition,
        maximised,
        plan,
    )
    from beliefkit_lib_mini_bucket._reading import MiniTables, decode, locate
else:  # If mypy saw this, it would accept any name.
    __getattr__ = bk.lazy_exports(
        __name__,
        _elimination="Elimination",
        _incumbent="Incumbent",
        _join_graph="JoinGraph",
        _partition="MiniBuckets partition",
        _planning="elimination_seconds largest_partition maximised plan",
        _reading="MiniTables decode locate",
    )

__all__ = [
    "Elimination",
    "Incumbent",
    "Job",
    "JoinGraph",
    "MiniBuckets",
    "MiniTables",
    "decode",
    "elimination_seconds",
    "fixed_seconds",
    "forecast",
    "largest_partition",
    "locate",
    "maximised",
    "partition",
    "plan",
    "rough_cost",
]
