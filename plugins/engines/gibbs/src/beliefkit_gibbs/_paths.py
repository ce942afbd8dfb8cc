"""Which way of sweeping suits a model, and what it will cost.

| path | a step draws | for |
| --- | --- | --- |
| colours | many sites that share no edge, in vectors | Ising and Potts models |
| blocks | tightly coupled variables together, by elimination | anything |
"""

from typing import TypeAlias

import attrs
import numpy as np

import beliefkit as bk
import beliefkit_lib_chains as chains
from beliefkit_gibbs._options import Options

Coupled: TypeAlias = bk.IsingModel | bk.PottsModel
Accepted: TypeAlias = bk.FactorGraph | Coupled

_FREEZING = 12.0
"""Against a coupling this strong a lone site moves once in 160,000 sweeps."""
_SMALL_ENTRIES = 1_000_000


def check(model: Accepted, query: bk.Query, options: Options) -> str | None:
    """Refusing an Ising or Potts model sends it on to a factor graph, and so to blocks."""
    if not isinstance(model, bk.FactorGraph):
        strongest = float(np.abs(model.couplings).max(initial=0))
        if isinstance(model, bk.IsingModel):
            strongest *= 2 / model.temperature
        small = len(model.edges) * _labels(model) ** 2 <= _SMALL_ENTRIES
        if strongest == np.inf:
            return "a coupling forbids equal labels, which needs a factor graph"
        if (options.block_size or 1) > 1:
            return "blocks need a factor graph"
        if options.block_size is None and strongest > _FREEZING and small:
            return "a coupling is strong enough to call for blocks, which need a factor graph"
    return chains.too_few_sweeps(query, options)


def cost(model: Accepted, query: bk.Query, options: Options) -> bk.Cost:
    count, states = len(model.variables), float(model.variables.offsets[-1])
    if not isinstance(model, bk.FactorGraph):
        shared = 64 * len(model.edges) + 24 * states + 48 * count
        own = 2048.0 * (_labels(model) + 4)
        found = colour_effort(model).cost(model, query, options, shared=shared, own=own)
        return attrs.evolve(found, final=True)
    plain = plain_reads(model.variables.cardinalities, model.scopes.members)
    reads = plain if options.block_size == 1 else min(read_budget(plain), 40 * plain)
    shared = 16 * len(model.log_values) + 100 * len(model.scopes.members) + 200 * count + 12 * reads
    own = 16 * min(reads, 1e6) + 8 * states
    return block_effort(reads).cost(model, query, options, shared=shared, own=own)


def colour_effort(model: Coupled) -> chains.Effort:
    per_site = 3 if _labels(model) == 2 else 3 + 3 * _labels(model)
    return chains.Effort(nanoseconds=per_site * len(model.variables) + 1.5 * len(model.edges))


def block_effort(reads: float) -> chains.Effort:
    """For a sweep that reads this many entries of tables and messages."""
    return chains.Effort(nanoseconds=4 * reads, patience=8.0)


def plain_reads(sizes: np.ndarray, members: np.ndarray) -> int:
    """The entries that a sweep of single variables reads and writes."""
    return int(sizes[members].sum() + sizes.sum())


def read_budget(plain: int) -> int:
    """The most entries that a sweep of blocks may read."""
    return 4_000_000 + 3 * plain


def _labels(model: Coupled) -> int:
    return model.labels if isinstance(model, bk.PottsModel) else 2
