"""Which state of each variable belongs on which side of the cut. This does not import numba."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

import beliefkit as bk
from beliefkit_lib_jit import LOAD_SECONDS, Integers
from beliefkit_lib_moves import Energy, Pairwise, cut_memory, supermodular

_SECONDS_PER_ITEM = 2e-7


class Reduction(NamedTuple):
    """With `low` as 0 and `high` as 1, every edge is submodular. A fixed variable has one state."""

    energy: Energy
    low: NDArray[np.int32]
    high: NDArray[np.int32]


# The core hands the same query to `check` and then to `cost`.
_checked: WeakKeyDictionary[bk.Query, Reduction] = WeakKeyDictionary()


def check(model: Pairwise, query: bk.Query, options: object) -> str | None:
    if not _is_plain_image(model):
        try:
            _checked[query] = _reduce(model, query.evidence)
        except bk.NotApplicableError as error:
            return str(error)
    return None


def cost(model: Pairwise, query: bk.Query, options: object) -> bk.Cost:
    """The forecast. Its `workings` are the `Reduction`, or None for a plain image."""
    reduction = _checked.pop(query, None)
    if reduction is None and not _is_plain_image(model):
        reduction = _reduce(model, query.evidence)
    seconds = LOAD_SECONDS + _SECONDS_PER_ITEM * (model.size.variables + model.size.factors)
    return bk.Cost(
        startup=LOAD_SECONDS,
        seconds=seconds,
        memory=cut_memory(model),
        final=True,
        workings=reduction,
    )


def _is_plain_image(model: Pairwise) -> bool:
    """Whether the model is a network as it stands, with its weights as the capacities."""
    return (
        isinstance(model, bk.GridMRF)
        and model.labels == 2
        and model.penalty != "table"
        and model.horizontal_weights.min(initial=0) >= 0
        and model.vertical_weights.min(initial=0) >= 0
    )


def _reduce(model: Pairwise, evidence: bk.Evidence) -> Reduction:
    energy = Energy.of(model, evidence)
    low, high = _two_states(energy)
    swapped = _swaps(energy, low, high)
    return Reduction(energy, np.where(swapped, high, low), np.where(swapped, low, high))


def _two_states(energy: Energy) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The first and the last state left to each variable."""
    terms, count = energy.terms, len(energy.terms.sizes)
    if terms.sizes.max(initial=0) <= 2 and terms.costs.max(initial=0) < np.inf:
        return np.zeros(count, np.int32), (terms.sizes - 1).astype(np.int32, copy=False)
    allowed, firsts = terms.costs < np.inf, terms.offsets[:-1]
    counts = np.add.reduceat(allowed, firsts, dtype=np.int32)
    if counts.max() > 2 and np.isinf(terms.tables).any():
        _rule_out_neighbours(energy, allowed, counts)
        counts = np.add.reduceat(allowed, firsts, dtype=np.int32)
    if not counts.all():
        # Nothing is possible, and any one assignment shows it.
        return np.zeros(count, np.int32), np.zeros(count, np.int32)
    if counts.max() > 2:
        wide = int(np.argmax(counts > 2))
        name = energy.model.variables.name(wide)
        raise bk.NotApplicableError(
            f"variable {name} has {counts[wide]} possible states, and a cut chooses between two"
        )
    places, ends = np.flatnonzero(allowed), np.cumsum(counts)
    low, high = places[ends - counts] - firsts, places[ends - 1] - firsts
    return low.astype(np.int32), high.astype(np.int32)


def _rule_out_neighbours(energy: Energy, allowed: NDArray[np.bool_], counts: Integers) -> None:
    """Disallow the states that a zero forbids beside a variable with only one state left."""
    terms, fixed = energy.terms, np.flatnonzero(counts == 1)
    places = bk.ranges(terms.offsets[fixed], terms.sizes[fixed])
    states = np.zeros(len(counts), np.int64)
    states[fixed] = places[allowed[places]] - terms.offsets[fixed]
    for end in (0, 1):
        edges = np.flatnonzero(counts[energy.edges[:, end]] == 1)
        sizes = terms.sizes[energy.edges[edges, 1 - end]]
        edges, free = np.repeat(edges, sizes), bk.ranges(np.zeros_like(edges), sizes)
        known = states[energy.edges[edges, end]]
        costs = energy.edge_costs(edges, *((free, known) if end else (known, free)))
        allowed[(terms.offsets[energy.edges[edges, 1 - end]] + free)[costs == np.inf]] = False


def _swaps(energy: Energy, low: Integers, high: Integers) -> NDArray[np.bool_]:
    """The variables to swap: one end of each supermodular edge, both or neither of a submodular.

    Sets of variables are merged as in Borůvka's algorithm. Each variable holds twice the root of
    its set, plus one if it is swapped against that root.
    """
    first, second = energy.edges.T
    e00, e01, e10, e11 = (
        energy.edge_costs(slice(None), one[first], other[second])
        for one in (low, high)
        for other in (low, high)
    )
    odd, codes = supermodular(e00, e01, e10, e11), 2 * np.arange(len(low))
    edges = np.flatnonzero(odd | supermodular(e01, e00, e11, e10) if odd.any() else odd)
    while len(edges):
        one, other = codes[first[edges]], codes[second[edges]] ^ odd[edges]
        if (clash := one ^ other == 1).any():
            raise bk.NotApplicableError(
                f"the model is not submodular: {energy.describe_edge(int(edges[clash.argmax()]))} "
                "is on a cycle with an odd number of edges that favour unequal states, which no "
                "swapping of states can mend"
            )
        edges, one, other = (each[one != other] for each in (edges, one, other))
        larger = np.maximum(one, other)
        np.minimum.at(codes, larger >> 1, np.minimum(one, other) ^ (larger & 1))
        while ((further := codes[codes >> 1] ^ (codes & 1)) != codes).any():
            codes = further
    return (codes & 1).astype(bool)
