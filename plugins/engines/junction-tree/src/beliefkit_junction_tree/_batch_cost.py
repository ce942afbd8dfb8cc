"""What many cases will take, side by side in lanes or else one at a time."""

from typing import Any

import attrs

import beliefkit as bk
from beliefkit_lib_jit import startup_seconds

OVERHEAD_SECONDS = 8e-4
"""What a run spends outside its kernels."""
_tree_for = bk.lazy("beliefkit_junction_tree._batch_tree:tree_for")


def cost(model: bk.FactorGraph, query: bk.Query, options: Any) -> bk.Cost:
    """The forecast for `query.cases` cases."""
    # So few cases that another engine is done before numba is loaded are not worth a search.
    startup = startup_seconds()
    few = OVERHEAD_SECONDS * query.cases < startup
    tree = None if few else _tree_for(model, query)
    if tree is not None and (lanes := tree.lanes(query.room(model), query.threads)):
        return bk.Cost(
            startup=startup,
            seconds=startup + tree.seconds(query.cases, lanes),
            memory=tree.bytes(lanes * query.threads),
            notes=[f"one tree of {tree.cells:.2g} cells for all {query.cases:,} cases"],
        )
    cost_of_one = bk.find(bk.EngineSpec, "junction-tree").cost
    assert cost_of_one
    one = cost_of_one(model, attrs.evolve(query, cases=1), options)
    each = one.seconds - one.startup + OVERHEAD_SECONDS
    return attrs.evolve(one, seconds=one.startup + query.cases * each, workings=None)
