"""The options, and the forecast that follows from them."""

import attrs
import numpy as np
from attrs.validators import ge, le

import beliefkit as bk

_USUAL_SWEEPS = 50


@attrs.frozen(kw_only=True)
class Options:
    max_iterations: int = bk.option(1000, "the most sweeps over the variables", [ge(1), le(10**18)])
    tolerance: float = bk.option(
        1e-9, "stop when a sweep moves every probability by less; 0 runs every sweep", ge(0)
    )


def cost(model: bk.FactorGraph, query: bk.Query, options: Options) -> bk.Cost:
    slots, states = len(model.scopes.members), int(model.variables.offsets[-1])
    reads = float(model.scopes.arities @ np.diff(model.scopes.table_offsets))
    sweeps = min(options.max_iterations, _USUAL_SWEEPS if options.tolerance else float("inf"))
    return bk.Cost(
        seconds=5e-4 + (sweeps + 10) * (1e-9 * reads + 5e-9 * slots + 1e-8 * states),
        memory=3 * model.size.bytes + 48 * slots + 100 * states,
    )
