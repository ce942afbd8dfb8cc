"""What many cases will take, side by side in lanes or else one at a time."""

import attrs

import beliefkit as bk
from beliefkit_lib_jit import startup_seconds

OVERHEAD_SECONDS = 8e-4
"""What a run spends outside its kernels."""
_tree_for = bk.lazy("beliefkit_junction_tree._batch_tree:tree_for")


def in_lanes(model: bk.FactorGraph, query: bk.Query) -> bk.Cost | None:
    """The forecast for `query.cases` cases, or None where lanes will not do."""
    # So few cases that another engine is done before numba is loaded are not worth a search.
    startup = startup_seconds()
    few = OVERHEAD_SECONDS * query.cases < startup
    tree = None if few else _tree_for(model, query)
    if tree is None or not (lanes := tree.lanes(query.room(model), query.threads)):
        return None
    return bk.Cost(
        startup=startup,
        seconds=startup + tree.seconds(query.cases, lanes),
        memory=tree.bytes(lanes * query.threads),
        notes=[f"one tree of {tree.cells:.2g} cells for all {query.cases:,} cases"],
    )


def in_turn(one: bk.Cost, cases: int) -> bk.Cost:
    """From the forecast for one case."""
    each = one.seconds - one.startup + OVERHEAD_SECONDS
    return attrs.evolve(one, seconds=one.startup + cases * each, workings=None)
