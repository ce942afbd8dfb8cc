"""Which way of passing messages suits a model, and what it will cost.

| path | messages | for |
| --- | --- | --- |
| binary | one ratio each, updated in vectors | two states, moderate edges |
| pairwise | linear vectors; logs for max-product | edges without zeros |
| general | logs, with a table summed in linear terms where that is safe | anything |
"""

from typing import Literal, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

import beliefkit as bk
from beliefkit_bp._options import Options
from beliefkit_bp.pairs import TABLE, PairwiseModel, kind_of, largest_span

Path: TypeAlias = Literal["binary", "pairwise", "general"]
Accepted: TypeAlias = bk.FactorGraph | PairwiseModel

BINARY_SPAN = 200.0
"""The binary kernel multiplies three numbers of up to e^span, and float64 ends at e^709."""
_SUM_SPAN = 300.0
"""The Bethe estimate of the pairwise path multiplies two."""
_MAX_SPAN = 1e9
"""Max-product takes a message off a total that holds it, which is right to 1e-16 of the span."""
_USUAL_ITERATIONS = 100
_spans: WeakKeyDictionary[PairwiseModel, float] = WeakKeyDictionary()


def path_for(model: Accepted, options: Options, *, maximise: bool) -> Path:
    """The fastest path that is sure to be right, whatever the evidence."""
    if isinstance(model, bk.FactorGraph):
        return "general"
    if model not in _spans:
        _spans[model] = largest_span(model)
    binary = options.schedule != "residual" and (model.variables.cardinalities == 2).all()
    if binary and _spans[model] <= BINARY_SPAN:
        return "binary"
    return "pairwise" if _spans[model] <= (_MAX_SPAN if maximise else _SUM_SPAN) else "general"


def cost(model: Accepted, query: bk.Query, options: Options) -> bk.Cost:
    maximise = query.task == "map"
    path = path_for(model, options, maximise=maximise)
    count, states = len(model.variables), float(model.variables.offsets[-1])
    links, lengths, reads, stored = _sizes(model, distances=maximise and path == "pairwise")
    if path == "binary":
        nanoseconds, setup, memory = 2.5 * links, 60 * links, 32 * links + 32 * states
        setup += 50 * links if stored else 0
    elif path == "pairwise":
        nanoseconds, setup = 25 * links + 2 * lengths + 0.3 * reads, 40 * links + 5 * stored
        copies = 2 if options.schedule == "parallel" else 1.15
        memory = 8 * copies * lengths + 50 * links + 8 * stored
        memory += states * ((16 if query.evidence else 1) if maximise else 48)
    else:
        nanoseconds, setup = 70 * links + 20 * lengths + reads, 200 * links + 20 * stored
        memory = 32 * lengths + 130 * links + 28 * stored + 56 * states
    if options.schedule == "residual":
        nanoseconds += 10 * links * np.log2(count + 2)
    iterations = min(options.max_iterations, _USUAL_ITERATIONS if options.tolerance else np.inf)
    return bk.Cost(
        seconds=5e-4 + 1e-9 * (setup + 50 * states + iterations * (1e4 + nanoseconds)),
        memory=memory + 48 * count + 8 * states * query.max_marginals,
        notes=[f"{path} messages, for about {iterations:,} iterations"],
        final=_is_final(model, path),
    )


def _is_final(model: Accepted, path: Path) -> bool:
    """Tables may hide a Potts model, or an Ising model, which takes a third of the memory."""
    if isinstance(model, bk.PairwiseMRF):
        return path == "binary" and not np.isfinite(model.node_log_values).all()
    return path != "general"


def _sizes(model: Accepted, *, distances: bool) -> tuple[float, float, float, float]:
    """The messages to variables, their entries, and the table entries that they read and need."""
    sizes = model.variables.cardinalities
    if isinstance(model, bk.FactorGraph):
        arities = model.scopes.arities
        members = model.scopes.members[np.repeat(arities > 1, arities)]
        kept = float(np.count_nonzero(model.log_values > -np.inf))
        arity = len(members) / max(int(np.count_nonzero(arities > 1)), 1)
        return len(members), float(sizes[members].sum()), kept * arity, kept
    ends = sizes[model.neighbour_pairs()]
    lengths = float(ends.sum())
    if kind_of(model, distances=distances) != TABLE:
        return ends.size, lengths, lengths, 0
    reads = 2 * float(ends.prod(axis=1, dtype=np.float64).sum())
    if isinstance(model, bk.GridMRF):
        return ends.size, lengths, reads, 2.0 * len(np.unique(model.edge_weights)) * model.labels**2
    assert isinstance(model, bk.PairwiseMRF)
    kept = float(np.count_nonzero(model.edge_log_values > -np.inf))
    return ends.size, lengths, reads * kept / max(len(model.edge_log_values), 1), kept
