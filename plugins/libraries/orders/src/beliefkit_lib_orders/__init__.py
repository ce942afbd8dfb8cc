"""What comes before elimination: a smaller problem, and a good order of its variables.

    reduced = reduce(model, query.evidence)
    order = find_order(reduced, seed=query.seed)
    ...solve reduced.tables (or reduced.model), eliminating order.variables from first to last...
    reduced.original_marginals(log_marginals), reduced.original_assignment(states)

`kept_last`, `open_sizes`, `least_fill_first` and `smallest_first` serve forecasts, and need no
numba. The other names import it when they are first used.
"""

from typing import TYPE_CHECKING

import beliefkit as bk
from beliefkit_lib_orders._rough import kept_last, least_fill_first, open_sizes, smallest_first

if TYPE_CHECKING:
    from beliefkit_lib_orders._reduction import Reduced, reduce
    from beliefkit_lib_orders._search import find_order, given_order
    from beliefkit_lib_orders._tables import Incidence, Tables
    from beliefkit_lib_orders._tree import Order
else:  # If mypy saw this, it would accept any name.
    __getattr__ = bk.lazy_exports(
        __name__,
        _reduction="Reduced reduce",
        _search="find_order given_order",
        _tables="Incidence Tables",
        _tree="Order",
    )

__all__ = [
    "Incidence",
    "Order",
    "Reduced",
    "Tables",
    "find_order",
    "given_order",
    "kept_last",
    "least_fill_first",
    "open_sizes",
    "reduce",
    "smallest_first",
]
