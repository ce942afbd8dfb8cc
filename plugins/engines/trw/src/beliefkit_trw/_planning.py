"""The options, and the forecast that follows from them."""

import attrs
import numpy as np
from attrs.validators import ge, le, lt, optional

import beliefkit as bk

_USUAL_ITERATIONS = 400


@attrs.frozen(kw_only=True)
class Options:
    max_iterations: int = bk.option(1000, "the most passes out and back", [ge(1), le(10**18)])
    tolerance: float = bk.option(
        1e-8,
        "stop when every log-message, or for map the bound, moves by less; 0 runs every iteration",
        ge(0),
    )
    damping: float | None = bk.option(
        None,
        "the share of an outward log-message that is kept; none: 0, and more if the bound rises",
        optional([ge(0), lt(1)]),
    )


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
