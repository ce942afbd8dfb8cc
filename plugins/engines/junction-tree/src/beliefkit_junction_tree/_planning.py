"""From a query to a bucket tree, with its exact need for memory."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

import beliefkit as bk
from beliefkit_junction_tree import Options, _forecast
from beliefkit_junction_tree._layout import Layout, lay_out
from beliefkit_lib_jit import LOAD_SECONDS
from beliefkit_lib_orders import Order, Reduced, find_order, given_order, reduce

_CELLS_PER_BYTE = 1.0
"""A bucket has a few cells for each entry of its message, which takes 8 bytes."""
_STILL_SERVES = 0.25, 1.5
"""How far new evidence may change the cells of an order, as ratios, without a new search."""
_UNADDRESSABLE = 2.0**58


class Workings(NamedTuple):
    """`layout` is None if the messages cannot fit. `known` is what a later query may start from."""

    reduced: Reduced
    order: Order
    layout: Layout | None
    memory: float
    known: _forecast.KnownOrder


def cost(model: bk.FactorGraph, query: bk.Query, options: Options) -> bk.Cost:
    """With impossible evidence there are no workings, and `solve` raises the error."""
    try:
        workings = work_out(model, query, options)
    except bk.ImpossibleEvidenceError:
        return bk.Cost(startup=LOAD_SECONDS, seconds=_forecast.seconds(model, query, 0), memory=0)
    order, count = workings.order, len(workings.order.variables)
    return bk.Cost(
        startup=LOAD_SECONDS,
        seconds=_forecast.seconds(model, query, order.cells),
        memory=workings.memory,
        notes=[f"width {order.width} and {order.cells:.2g} cells, on {count:,} open variables"],
        workings=workings,
    )


def work_out(
    model: bk.FactorGraph, query: bk.Query, options: Options, start: ArrayLike | None = None
) -> Workings:
    """By the order of the previous run, if that still serves, or else by a search from `start`."""
    reduced = reduce(model, query.evidence)
    known = _forecast.last_orders.get(query.context) if query.context else None
    last = _forecast.last_variables(query)
    start = known.variables if known else start
    if known and not last:  # Other evidence or variables could put a sum after a maximum.
        order = given_order(reduced, known.variables)
        least, most = (ratio * known.cells for ratio in _STILL_SERVES)
        if least <= order.cells <= most:
            workings = _laid_out(model, query, reduced, order)
            if workings.memory <= query.memory_limit:
                return workings._replace(known=known)
    time_limit = math.inf if query.time_limit is None else query.time_limit
    order = find_order(
        reduced,
        seed=query.seed,
        most_cells=min(query.memory_limit, _UNADDRESSABLE) * _CELLS_PER_BYTE,
        seconds=min(options.order_seconds, time_limit / 4),
        start=start,
        last=last,
    )
    return _laid_out(model, query, reduced, order)


def _laid_out(model: bk.FactorGraph, query: bk.Query, reduced: Reduced, order: Order) -> Workings:
    eliminated = reduced.variables[order.variables]
    layout, largest = None, 8 * float(order.message_entries.max(initial=0))
    with np.errstate(over="ignore"):
        total = 8 * float(order.message_entries.sum())
    if largest > query.memory_limit or total > _UNADDRESSABLE:
        needed = largest if query.task == "pr" and largest > query.memory_limit else total
    else:
        chosen = np.full(len(model.variables), query.variables is None)
        chosen[list(query.variables or ())] = True
        asked = chosen & _forecast.wants_marginals(query)
        decided = np.full(len(model.variables), query.task in ("map", "sample"))
        decided[list(_forecast.last_variables(query))] = True
        layout = lay_out(reduced.tables, order, asked[eliminated], decided[eliminated])
        needed = layout.bytes
    memory = _forecast.fixed_bytes(model, query) + needed
    return Workings(reduced, order, layout, memory, _forecast.KnownOrder(eliminated, order.cells))
