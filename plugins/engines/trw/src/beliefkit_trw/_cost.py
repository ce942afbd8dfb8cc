"""What a run should take."""

import numpy as np

import beliefkit as bk
from beliefkit_trw._options import Options

_USUAL_ITERATIONS = 400


def cost(model: bk.FactorGraph, query: bk.Query, options: Options) -> bk.Cost:
    scopes = model.scopes
    reads = float(2 * (scopes.arities - 1).clip(0) @ np.diff(scopes.table_offsets))
    numbers = int(model.variables.cardinalities[scopes.members].sum())
    iterations = options.max_iterations
    if options.tolerance:
        iterations = min(iterations, _USUAL_ITERATIONS)
    return bk.Cost(
        seconds=1e-3 + (iterations + 10) * (1.5e-9 * reads + 2e-8 * numbers),
        memory=(8 if query.task == "map" else 6) * model.size.bytes
        + 32 * numbers
        + 80 * (len(scopes.members) + int(model.variables.offsets[-1])),
    )
