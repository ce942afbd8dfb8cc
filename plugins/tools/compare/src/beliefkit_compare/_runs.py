"""The rows of a comparison, and scoring the outcomes on one problem to make them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

import beliefkit as bk
from beliefkit.display import format_seconds
from beliefkit_compare._cases import Problem
from beliefkit_compare._digests import digest
from beliefkit_compare._jobs import NUMBERS, Clock, Outcome
from beliefkit_compare._metrics import (
    RESOLUTION,
    Floats,
    Metrics,
    Scored,
    log_z_errors,
    marginal_errors,
    score_errors,
)
from beliefkit_compare._truth import Truth

_ARRAYS = "log_marginals", "exact_log_marginals", "assignment"


@attrs.frozen(kw_only=True, eq=False)
class Run:
    """One engine on one model, once.

    `model` is the name that was given, and `instance` what was loaded: for a generator, with its
    seed. `status` is a result's, or `skipped` or `failed` with a `reason`. `answered_by` differs
    from `engine` if that handed the work on. `evidence`, `query` and `reference` say where those
    came from; without a `reference`, `reference_note` says why. `trace` has `cpu_seconds` and the
    metrics at points of the run. Runs with the same `sample` are not independent evidence about
    other models. `clock` is the one that the budget was on: "wall" for an engine on a GPU, whose
    trace then has wall time as `cpu_seconds`. The two kinds of log-marginals cover the states
    that are scored, and like `assignment` (state indices) are left out of `to_dict`.
    """

    model: str
    engine: str
    repeat: int
    status: str
    reason: str | None
    metrics: Metrics
    cpu_seconds: Mapping[str, float] | None
    wall_seconds: Mapping[str, float] | None
    clock: Clock = "cpu"
    instance: str
    model_hash: str
    sample: str
    parameters: Mapping[str, Any]
    evidence: str | None
    query: str | None
    reference: str | None
    reference_note: str | None
    seed: int
    answered_by: str | None
    options: Mapping[str, Any]
    route: list[str] | None
    iterations: int | None
    log_z: float | None = None
    log_z_lower: float | None = None
    log_z_upper: float | None = None
    log_score: float | None = None
    log_score_lower: float | None = None
    log_score_upper: float | None = None
    details: Mapping[str, Any] = attrs.field(repr=False)
    trace: list[dict[str, float]] = attrs.field(repr=False)
    versions: Mapping[str, str] = attrs.field(repr=False)
    log_marginals: Floats | None = attrs.field(repr=False)
    exact_log_marginals: Floats | None = attrs.field(repr=False)
    assignment: NDArray[Any] | None = attrs.field(repr=False)

    @property
    def answered(self) -> bool:
        """Whether it was neither skipped nor failed."""
        return self.status not in ("skipped", "failed")

    @property
    def seconds(self) -> float:
        """The time that counted against the budget: all but loading."""
        return _charged(self, self.clock)

    def to_dict(self) -> dict[str, Any]:
        """What `infer compare --json` prints for it."""
        fields = attrs.asdict(self, recurse=False) | {"metrics": attrs.asdict(self.metrics)}
        return {name: each for name, each in fields.items() if name not in _ARRAYS}


def grouped(runs: Iterable[Run], key: Callable[[Run], object]) -> list[list[Run]]:
    """The runs in groups, in the order in which each first appears."""
    groups = defaultdict(list)
    for run in runs:
        groups[key(run)].append(run)
    return list(groups.values())


def marginal_pairs(runs: Iterable[Run]) -> list[tuple[Floats, Floats]]:
    """The exact and the inferred log-marginals of each run that has both."""
    return [
        (run.exact_log_marginals, run.log_marginals)
        for run in runs
        if run.log_marginals is not None and run.exact_log_marginals is not None
    ]


@attrs.frozen(kw_only=True, eq=False)
class Attempt:
    """An engine's outcome on a problem, before it is scored."""

    engine: str
    repeat: int
    seed: int
    clock: Clock
    outcome: Outcome


def scored_runs(
    problem: Problem, task: str, budget: float, truth: Truth, attempts: list[Attempt]
) -> Iterator[Run]:
    """The rows of all attempts on one problem."""
    draw, name = problem.draw, str(problem.draw.case.name)
    scored = Scored.of(problem.model.variables, problem.evidence, problem.variables)
    scores = (each.outcome.numbers.get("log_score") for each in attempts)
    best = max((each for each in scores if each is not None), default=None)
    truth = _revised(problem, task, truth, attempts, best)
    optimal = truth.log_score is not None
    exact = None if truth.log_marginals is None else truth.log_marginals[scored.states]
    sample = digest([problem.model_hash, problem.evidence, problem.variables])[:16]
    answers = {each: _answer(each.outcome, task, scored) for each in attempts}

    def errors(found: Mapping[str, float]) -> dict[str, float]:
        goal = truth.log_score if optimal else best
        of_score = score_errors(found.get("log_score"), goal, optimal=optimal)
        return log_z_errors(found.get("log_z"), truth.log_z) | of_score

    for attempt in attempts:
        outcome, seconds = attempt.outcome, _charged(attempt.outcome, attempt.clock)
        final = errors(outcome.numbers)
        final |= marginal_errors(outcome.log_marginals, truth.log_marginals, scored)
        if outcome.status == "exact" and _contradicts(final):
            bk.warn(f"{attempt.engine} claims an exact answer that {truth.source} contradicts")
        trace = [point | errors(point) for point in outcome.trace]
        if outcome.answered_by:
            trace.append({"cpu_seconds": seconds, **outcome.numbers, **final})
        cpu, wall = problem.load_seconds
        yield Run(
            model=name,
            engine=attempt.engine,
            repeat=attempt.repeat,
            status=outcome.status,
            reason=outcome.reason or _overrun(seconds, budget),
            metrics=Metrics(
                **final, disagreement=None if truth.source else _disagreement(attempt, answers)
            ),
            cpu_seconds=outcome.cpu_seconds and {**outcome.cpu_seconds, "load": cpu},
            wall_seconds=outcome.wall_seconds and {**outcome.wall_seconds, "load": wall},
            clock=attempt.clock,
            instance=name if isinstance(draw.source, bk.Model) else str(draw.source),
            model_hash=problem.model_hash,
            sample=sample,
            parameters=draw.case.parameters,
            evidence=problem.evidence_source,
            query=problem.query_source,
            reference=truth.source,
            reference_note=truth.note,
            seed=attempt.seed,
            answered_by=outcome.answered_by,
            options=outcome.options,
            route=outcome.route,
            iterations=outcome.iterations,
            details=outcome.details,
            trace=trace,
            versions=outcome.versions,
            log_marginals=answers[attempt] if task == "mar" else None,
            exact_log_marginals=exact,
            assignment=outcome.assignment,
            **{key: outcome.numbers.get(key) for key in NUMBERS},
        )


def _contradicts(errors: Mapping[str, float]) -> bool:
    """Whether an error is more than the rounding of a solution file could explain."""
    return max(errors.get(key, 0.0) for key in ("max_error", "log_z_error", "log_score_gap")) > 0.02


def _charged(timed: Run | Outcome, clock: Clock) -> float:
    seconds = timed.wall_seconds if clock == "wall" else timed.cpu_seconds
    return sum(each for phase, each in (seconds or {}).items() if phase != "load")


def _overrun(seconds: float, budget: float) -> str | None:
    if seconds > budget + max(0.1 * budget, 0.2):
        return f"it overran the time limit of {format_seconds(budget)}"
    return None


def _revised(
    problem: Problem, task: str, truth: Truth, attempts: list[Attempt], best: float | None
) -> Truth:
    """The runs themselves can refute a supposed optimum, or supply an exact answer."""
    if truth.log_score is not None and best is not None:
        if best - truth.log_score <= RESOLUTION["log_score_gap"] * max(abs(best), 1.0):
            return truth
        truth = Truth(note=f"a run beat the assignment from {truth.source}, so that is no optimum")
    if truth.source or problem.draw.case.reference == "none":
        return truth
    proved = (Truth.of(each.outcome) for each in attempts)
    return next((each for each in proved if each.answers(task) and each.log_score == best), truth)


def _answer(outcome: Outcome, task: str, scored: Scored) -> Floats | None:
    if outcome.log_marginals is not None:
        return outcome.log_marginals[scored.states]
    if task == "pr" and "log_z" in outcome.numbers:
        return np.array(outcome.numbers["log_z"])
    return None


def _disagreement(attempt: Attempt, answers: Mapping[Attempt, Floats | None]) -> float | None:
    if (own := answers[attempt]) is None or not own.size:
        return None
    value = np.exp if own.ndim else np.asarray  # Marginals are compared as probabilities.
    distances = [
        np.abs(value(own) - value(answer)).mean()
        for other, answer in answers.items()
        if other.repeat == attempt.repeat and other is not attempt and answer is not None
    ]
    return float(np.mean(distances)) if distances else None
