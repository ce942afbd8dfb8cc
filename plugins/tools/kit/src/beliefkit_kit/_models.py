"""The suite's own models: tiny ones of every built-in representation, and larger ones to time."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from types import MappingProxyType

import numpy as np

import beliefkit as bk
from beliefkit_kit._oracle import Floats

# Names that look like the wrong indices catch a plugin that confuses the two.
_NAMED = {"a": ["no", "yes"], "b": ["2", "0", "1"], "c": ["off", "on"], "d": ["x", "y", "z"]}
_LOOP = [(0, 1), (2, 1), (2, 3), (3, 0), (0, 2)]
_STEEP = 2000.0
_Named = Iterator[tuple[str, bk.Model]]


@cache
def example_models() -> Mapping[str, bk.Model]:
    """The models on which plugins are checked, by the names that failures give."""
    makers = _networks, _factor_graphs, _pairwise, _spins, _grids
    made = (make(np.random.default_rng(seed)) for seed, make in enumerate(makers))
    return MappingProxyType(dict(itertools.chain(*made)))


def _tables(rng: np.random.Generator, scopes: Sequence[str]) -> list[tuple[list[str], Floats]]:
    return [(list(each), rng.normal(size=[len(_NAMED[name]) for name in each])) for each in scopes]


def _networks(rng: np.random.Generator) -> _Named:
    def network(weights: Callable[[Floats], Floats]) -> bk.Model:
        families = _tables(rng, ["ca", "cb", "c", "bad"])
        tables = {scope[-1]: weights(table - table.max(-1)[..., None]) for scope, table in families}
        rows = {child: table / table.sum(-1)[..., None] for child, table in tables.items()}
        return bk.BayesianNetwork(_NAMED, {scope[-1]: scope[:-1] for scope, _ in families}, rows)

    yield "network", network(np.exp)
    yield "network with zeros", network(lambda logs: np.exp(logs) * (logs > -1))
    yield "extreme network", network(lambda logs: np.where(logs < 0, 1e-200 * np.exp(logs), 1))
    potentials = [(scope, np.exp(logs)) for scope, logs in _tables(rng, ["ab", "cb", "cd", "da"])]
    yield "markov loop", bk.MarkovNetwork(_NAMED, potentials, 1.5)


def _factor_graphs(rng: np.random.Generator) -> _Named:
    factors = _tables(rng, ["cab", "db", "bd", "ad", "c"])
    yield "factors", bk.FactorGraph(_NAMED, factors, -2.0)
    sparse = [(scope, np.where(logs < -0.8, -np.inf, logs)) for scope, logs in factors[:2]]
    yield "factors with zeros", bk.FactorGraph(_NAMED, [*sparse, *factors[2:]])
    steep = [(scope, _STEEP * logs) for scope, logs in [*sparse, *factors[2:]]]
    yield "extreme factors", bk.FactorGraph(_NAMED, steep, 1e4)
    # A constant factor, a variable of one state, one in no factor, and two components.
    odd = {(): np.array(0.7), (3, 1): rng.normal(size=(2, 1)), 0: rng.normal(size=2)}
    yield "odd shapes", bk.FactorGraph([2, 1, 3, 2], odd)
    yield "one variable", bk.FactorGraph([2], [([0], [0.3, -0.4])])
    parity = np.where(np.indices((2, 2, 2)).sum(0) % 2, -np.inf, rng.normal(size=(2, 2, 2)))
    hidden = bk.Variables([2, 2, 2], auxiliary=1)
    yield "auxiliary parity", bk.FactorGraph(hidden, [([0, 1, 2], parity)])


def _pairwise(rng: np.random.Generator) -> _Named:
    nodes = [logs for _, logs in _tables(rng, "abcd")]
    edges = [np.where(logs < -0.8, -np.inf, logs) for _, logs in _tables(rng, ["ab", "cb", "bd"])]
    tree = bk.PairwiseMRF(nodes, [(0, 1), (2, 1), (1, 3)], edges, variables=_NAMED)
    yield "tree with zeros", tree
    attractive = rng.uniform(0, 0.5, (len(_LOOP), 2, 2)) + np.eye(2)
    yield "submodular", bk.PairwiseMRF(rng.normal(size=(4, 2)), _LOOP, attractive, log_constant=3)
    unequal = np.array([[-np.inf, 0], [0, -np.inf]])
    yield "no distribution", bk.PairwiseMRF(np.zeros((3, 2)), [(0, 1), (1, 2), (2, 0)], unequal)


def _spins(rng: np.random.Generator) -> _Named:
    fields, couplings = rng.normal(size=4), rng.uniform(0.2, 1, len(_LOOP))
    yield "ferromagnet", bk.IsingModel(fields, _LOOP, couplings, 2.0, log_constant=-1)
    yield "extreme ferromagnet", bk.IsingModel(fields, _LOOP, couplings, 1 / _STEEP)
    pairs = list(itertools.combinations(range(6), 2))
    yield "spin glass", bk.IsingModel(rng.normal(0, 0.3, 6), pairs, rng.normal(0, 0.6, len(pairs)))
    nodes = rng.normal(size=(4, 3))
    yield "potts", bk.PottsModel(nodes, _LOOP, couplings, log_constant=0.5)
    yield "colouring", bk.PottsModel(nodes, _LOOP, np.full(len(_LOOP), -np.inf))


def _grids(rng: np.random.Generator) -> _Named:
    weights = rng.uniform(0.2, 1, (2, 2)), rng.uniform(0.2, 1, (1, 3))
    yield "binary grid", bk.GridMRF(rng.normal(size=(2, 3, 2)), weights, log_constant=2)
    costs = rng.normal(size=(1, 4, 3))
    yield "chain", bk.GridMRF(costs, 0.7, "linear", 1.5)
    yield "extreme chain", bk.GridMRF(_STEEP * costs, _STEEP, "linear")
    penalty = [[0, 0.5, np.inf], [1, 0, 0.3], [0.2, 2, 0]]
    yield "grid with zeros", bk.GridMRF(rng.normal(size=(2, 2, 3)), 1.0, penalty)


def _lattice(height: int, width: int, labels: int) -> bk.GridMRF:
    return bk.GridMRF(np.random.default_rng(0).normal(0, 0.3, (height, width, labels)))


def _glass(side: int) -> bk.Model:
    edges, rng = _lattice(side, side, 2).neighbour_pairs(), np.random.default_rng(0)
    return bk.IsingModel(rng.normal(0, 0.3, side**2), edges, rng.normal(size=len(edges)))


def _ladder(side: int) -> bk.Model:
    rng, children = np.random.default_rng(0), range(side**2)
    parents = {i: [j for j in (i - side, i - 1) if j >= 0] for i in children}
    tables = {i: rng.dirichlet([1, 1], (2,) * len(parents[i])) for i in children}
    return bk.BayesianNetwork(np.full(side**2, 2), parents, tables)


GROWING: Mapping[str, Callable[[int], bk.Model]] = {
    "square spin glass": _glass,
    "square grid of three labels": lambda side: _lattice(side, side, 3),
    "square binary grid": lambda side: _lattice(side, side, 2),
    "long chain": lambda side: _lattice(1, side**2, 2),
    "square network": _ladder,
}
"""Families of models with `side` squared variables."""
