"""Guided local search for the best assignment (GLS+; Hutter, Hoos and Stuetzle, 2005).

    search = LocalSearch(reduced, seed)     # `reduced` is from beliefkit_lib_orders.
    yield from search.begin()
    yield from search.run(work)             # Both yield None every few milliseconds.
    search.offer(states)                    # Go on from an assignment found elsewhere.
    search.states, search.log_score

`LocalSearch` imports numba when it is first used; the other names never do.
"""

from typing import TYPE_CHECKING

import beliefkit as bk
from beliefkit_lib_local_search._forecast import SECONDS_PER_WORK, search_bytes

if TYPE_CHECKING:
    from beliefkit_lib_local_search._search import LocalSearch

__all__ = ["SECONDS_PER_WORK", "LocalSearch", "search_bytes"]

__getattr__ = bk.lazy_exports(__name__, _search="LocalSearch")
