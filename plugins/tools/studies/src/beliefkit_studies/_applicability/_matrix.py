"""The kinds of model, the engines, and what came of running each on each."""

import math
from collections.abc import Mapping
from statistics import fmean
from typing import NamedTuple

import attrs
import numpy as np

import beliefkit as bk
from beliefkit_compare import Case, Comparison, Run
from beliefkit_studies._first_report import MEGA_NODES, OPTIMAL, PLAIN_BP, PLAIN_GLS
from beliefkit_studies._setting import Setting


class Kind(NamedTuple):
    description: str
    generator: str
    via: tuple[str, ...] = ()


NO_FIELDS, FIELDS, FERROMAGNET = "spin glass, no fields", "spin glass", "ferromagnet"
POTTS, PAIRWISE, FACTORS, DETERMINISTIC = "Potts", "pairwise", "factor graph", "Bayesian network"
ENCODED, TREE, ENCODED_TREE = "factor graph, mega-nodes", "tree", "tree, mega-nodes"
_FACTORS = "random:n=10,arity=3"
KINDS = {
    NO_FIELDS: Kind("couplings of both signs, no local evidence", "spin-glass:n=4,lsi=0"),
    FIELDS: Kind("the same with local evidence", "spin-glass:n=4,lsi=0.1"),
    FERROMAGNET: Kind("binary and submodular, with local evidence", "ising:n=4,lsi=1"),
    POTTS: Kind("three labels, with local evidence", "potts:n=4,labels=3"),
    PAIRWISE: Kind("any positive tables on pairs, three states", "random:n=10,states=3,arity=2"),
    FACTORS: Kind("any positive tables on three variables", _FACTORS),
    DETERMINISTIC: Kind("most rows deterministic, with evidence", "grid:n=5,determinism=75"),
    ENCODED: Kind("that factor graph with a mega-node for every factor", _FACTORS, (MEGA_NODES,)),
    TREE: Kind("three variables in a chain, with two random positive factors", ""),
    ENCODED_TREE: Kind("that tree with a mega-node for each factor", "", (MEGA_NODES,)),
}
BP, GBP, MEAN_FIELD, GIBBS = "plain BP", "plain GBP", "mean field", "plain Gibbs"
SWENDSEN_WANG, WOLFF, CUT, GLS = "Swendsen-Wang", "Wolff", "graph cut", "plain GLS+"
PUBLISHED = {
    BP: PLAIN_BP,
    GBP: "gbp:method=plain,max_iterations=200",
    MEAN_FIELD: "mean-field",
    GIBBS: "gibbs:block_size=1,chains=1",
    SWENDSEN_WANG: "swendsen-wang",
    WOLFF: "wolff",
    CUT: "min-cut",
    GLS: PLAIN_GLS,
}
BLOCKED_GIBBS = "gibbs"
_IMPROVED = "bp", "gbp", BLOCKED_GIBBS, "gls"
SAMPLERS = GIBBS, SWENDSEN_WANG, WOLFF
BAD = 0.1
"""An error in a probability that no user would accept."""


def _case(name: str, seed: int) -> Case:
    kind = KINDS[name]
    model, evidence = _tree(seed), bk.Evidence()
    if kind.generator:
        model, evidence = bk.generate(f"{kind.generator},seed={seed}")
    model = bk.convert(model, via=kind.via)
    return Case(model, name=name, evidence=evidence, parameters={"draw": seed})


def _tree(seed: int) -> bk.Model:
    tables = np.random.default_rng(seed).normal(size=(2, 2, 2))
    return bk.FactorGraph([2, 2, 2], [((0, 1), tables[0]), ((1, 2), tables[1])])


@attrs.frozen(kw_only=True, eq=False)
class Matrix:
    """The runs on one task of `engines`, which are by label."""

    engines: Mapping[str, str]
    runs: Comparison

    @classmethod
    def of(cls, setting: Setting, task: str, instances: int, seconds: float) -> "Matrix":
        installed = [spec.name for spec in bk.engines() if not spec.on_request]
        others = [*_IMPROVED, *setting.size(full=installed, quick=[])]
        engines = PUBLISHED | {name: name for name in others if name not in PUBLISHED.values()}
        cases = [_case(name, seed) for name in KINDS for seed in range(instances)]
        runs = setting.compare(cases, engines.values(), task, time_limit=seconds)
        return cls(engines=engines, runs=runs)

    def cell(self, label: str, kind: str) -> list[Run]:
        return self.runs.where(engine=self.engines[label], model=kind).runs

    def taken(self, label: str) -> list[str]:
        """The kinds of which the engine refused no instance."""
        return [k for k in KINDS if all(run.status != "skipped" for run in self.cell(label, k))]

    def error(self, label: str, kind: str) -> float:
        """The mean of the largest errors in a marginal; infinite if there was no answer."""
        errors = (run.metrics.max_error for run in self.cell(label, kind))
        return fmean([each for each in errors if each is not None] or [math.inf])

    def optima(self, label: str, kind: str) -> list[bool]:
        """Whether each instance's assignment is optimal."""
        gaps = (run.metrics.log_score_gap for run in self.cell(label, kind))
        return [gap is not None and gap <= OPTIMAL for gap in gaps]


def best_samples(setting: Setting, seconds: float) -> Comparison:
    """Samplers and local search on spin glasses too large to solve by chance."""
    engines = [PUBLISHED[label] for label in (*SAMPLERS, GLS)]
    instances = setting.size(full=20, quick=6)
    return setting.compare(
        "spin-glass:n=30", engines, "map", repeats=instances, time_limit=seconds, reference="none"
    )
