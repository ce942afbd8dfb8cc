"""The cut itself: one move, in which every variable chooses between its two states."""

from collections.abc import Callable, Generator, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import beliefkit as bk
from beliefkit_lib_max_flow import Network
from beliefkit_lib_moves import Pairwise
from beliefkit_lib_moves.cutting import Cutter, paced, separate


def solve(model: Pairwise, query: bk.Query, options: object) -> Iterator[bk.Tick | bk.Estimate]:
    assert query.cost
    if model.log_constant == -np.inf:
        raise bk.ImpossibleEvidenceError
    if query.cost.workings is None:
        assert isinstance(model, bk.GridMRF)
        network = _image_network(model, query.evidence)
        states = yield from _ticks(separate(network), lambda: network.sink_side)
    else:
        energy, low, high = query.cost.workings
        cutter, members = Cutter(energy, low, high), np.flatnonzero(low != high).astype(np.int32)
        states = yield from _ticks(cutter.cut(members), cutter.states)
        # The network leaves out the terms on fixed variables alone, and they may be impossible.
        if len(members) < len(low) and not energy.allows(states):
            raise bk.ImpossibleEvidenceError
    yield bk.Estimate(status="exact", assignment=states)


def _ticks(
    work: Iterator[int], states: Callable[[], NDArray[Any]]
) -> Generator[bk.Tick, None, NDArray[Any]]:
    for _ in paced(work):
        yield bk.Tick(estimate=lambda: bk.Estimate(assignment=states()))
    return states()


def _image_network(model: bk.GridMRF, evidence: bk.Evidence) -> Network:
    network, costs = Network.lattice(model.height, model.width), model.costs.ravel()
    if evidence:
        costs = costs - evidence.flat(model.variables)
    with np.errstate(invalid="ignore"):
        np.subtract(costs[1::2], costs[::2], network.graph.terminals[: network.count])
    weights = 2 * (model.horizontal_weights, model.vertical_weights)
    for arcs, each in zip(network.by_direction(network.graph.capacities), weights, strict=True):
        np.multiply(each, model.penalty_table[0, 1], arcs)
    return network
