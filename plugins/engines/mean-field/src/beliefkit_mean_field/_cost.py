"""What a run should take."""

import numpy as np

import beliefkit as bk
from beliefkit_mean_field._options import Options

_USUAL_SWEEPS = 50


def cost(model: bk.FactorGraph, query: bk.Query, options: Options) -> bk.Cost:
    slots, states = len(model.scopes.members), int(model.variables.offsets[-1])
    reads = float(model.scopes.arities @ np.diff(model.scopes.table_offsets))
    sweeps = min(options.max_iterations, _USUAL_SWEEPS if options.tolerance else float("inf"))
    return bk.Cost(
        seconds=5e-4 + (sweeps + 10) * (1e-9 * reads + 5e-9 * slots + 1e-8 * states),
        memory=3 * model.size.bytes + 48 * slots + 100 * states,
    )
