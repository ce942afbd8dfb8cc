"""Running IBP and IJGP on the benchmarks, against the best exact answers that can be had."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from beliefkit_compare import Case, Comparison, NearZero, Run
from beliefkit_studies._near_zero._benchmarks import Benchmark, Family
from beliefkit_studies._setting import Setting

ITERATIONS = 100
WIDTHS = 0.05, 0.005
IJGP = {f"IJGP({i})": f"ijgp:i_bound={i},damping=0,max_iterations={ITERATIONS}" for i in (3, 5, 7)}
ENGINES = {"IBP": f"bp:damping=0,max_iterations={ITERATIONS}", **IJGP}
AS_STORED = "stored, zeros unconfirmed"
_TIME_LIMIT = 60.0
_EXACT_SECONDS = 30.0
_PROOF_SECONDS = 90.0
"""For confirming the zeros of a stored answer."""
_PEDIGREE_SECONDS = 600.0
"""For a pedigree without a stored answer, which is a benchmark by itself."""


@attrs.frozen(eq=False)
class Measured:
    """A benchmark's runs, and by engine and width their analyses, if all engines have one."""

    benchmark: Benchmark
    runs: Comparison
    analyses: Mapping[tuple[str, float], NearZero]

    @property
    def name(self) -> str:
        return self.benchmark.name

    def of(self, engine: str) -> NearZero:
        """At the width that the report's text speaks of."""
        return self.analyses[engine, WIDTHS[0]]


def measure(setting: Setting, benchmarks: Sequence[Benchmark]) -> list[Measured]:
    """Every engine on every instance."""
    by_patience: dict[float, list[Case]] = defaultdict(list)
    for each in benchmarks:
        for case in each.cases:
            hard = each.family == Family.PEDIGREE and not case.reference and not setting.quick
            tagged = attrs.evolve(case, parameters={"benchmark": each.name})
            by_patience[_PEDIGREE_SECONDS if hard else _EXACT_SECONDS].append(tagged)
    runs = [
        run
        for seconds, cases in by_patience.items()
        for run in _compare(setting, cases, list(ENGINES.values()), seconds)
    ]
    stored = [case for case in by_patience[_EXACT_SECONDS] if case.reference]
    proofs = _proofs(setting, stored)
    runs = [
        with_proved_zeros(run, proofs[run.model]) if run.model in proofs else run for run in runs
    ]
    everything = Comparison(runs, task="mar", time_limit=_TIME_LIMIT)
    return [_analysed(each, everything.where(benchmark=each.name)) for each in benchmarks]


def with_proved_zeros(run: Run, proof: Run) -> Run:
    """A run against a stored answer, with an exact engine's word on which beliefs are zero."""
    stored, proved = run.exact_log_marginals, proof.exact_log_marginals
    if stored is None or proved is None:
        return attrs.evolve(run, reference=AS_STORED)
    logs = np.where((stored == -np.inf) | (proved == -np.inf), proved, stored)
    return attrs.evolve(
        run, exact_log_marginals=logs, reference=f"stored, zeros by {proof.reference}"
    )


def _compare(setting: Setting, cases: list[Case], engines: list[str], seconds: float) -> Comparison:
    # What was out of reach is tried again, so a resumed study gains from a better exact engine.
    return setting.compare(
        cases, engines, time_limit=_TIME_LIMIT, reference_time_limit=seconds, retry_failed=True
    )


def _proofs(setting: Setting, stored: list[Case]) -> dict[str, Run]:
    """For each case a run that was scored against an exact engine, if one reaches."""
    cases = [attrs.evolve(case, reference="auto") for case in stored]
    runs = _compare(setting, cases, [ENGINES["IBP"]], _PROOF_SECONDS) if cases else ()
    return {run.model: run for run in runs}


def _analysed(benchmark: Benchmark, runs: Comparison) -> Measured:
    # The engines are compared on the same instances.
    failed = {run.instance for run in runs if not run.answered}
    kept = attrs.evolve(runs, runs=[run for run in runs if run.instance not in failed])
    left = benchmark.family in (Family.CODING, Family.CPCS)
    analyses = {
        (name, width): found
        for name, engine in (ENGINES.items() if kept.runs else ())
        for width in WIDTHS
        if (found := kept.near_zero(engine, width, closed="left" if left else "right"))
    }
    return Measured(benchmark, runs, analyses)
