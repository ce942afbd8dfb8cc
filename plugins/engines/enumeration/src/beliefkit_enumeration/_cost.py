"""How many assignments there are, and what weighing them takes."""

import math

import numpy as np

import beliefkit as bk

BLOCK = 2**18
"""Assignments weighed at a time."""
_MOST_ASSIGNMENTS = 2**40


def _log2_assignments(model: bk.FactorGraph, query: bk.Query) -> float:
    sizes = model.variables.cardinalities.copy()
    for variable, logs in query.evidence.log_weights(model.variables).items():
        sizes[variable] = max(np.isfinite(logs).sum(), 1)
    return float(np.log2(sizes).sum())


def check(model: bk.FactorGraph, query: bk.Query, options: object) -> str | None:
    if (bits := _log2_assignments(model, query)) > math.log2(_MOST_ASSIGNMENTS):
        return f"there are 2^{bits:.0f} assignments, and it takes at most 2^40"
    return None


def cost(model: bk.FactorGraph, query: bk.Query, options: object) -> bk.Cost:
    count = 2 ** _log2_assignments(model, query)
    passes = len(model.scopes) + len(model.variables)
    block = min(count, max(BLOCK, model.variables.cardinalities.max(initial=1)))
    return bk.Cost(
        seconds=passes * (3e-5 + 1e-8 * count),
        memory=8 * (4 * block + model.size.entries),
    )
