"""Means, confidence intervals and paired tests, over samples that really are independent."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from statistics import fmean

import attrs
import numpy as np

from beliefkit_compare._metrics import RESOLUTION, Metrics
from beliefkit_compare._runs import Run, grouped

LEVEL = 0.05
_Cell = tuple[str, str, str, str | None, int]


@attrs.frozen(kw_only=True)
class Mean:
    """A mean over `samples` independent values, and its 95% interval if there can be one."""

    value: float
    low: float | None
    high: float | None
    samples: int


@attrs.frozen(kw_only=True)
class Difference:
    """A paired test of two engines. `better` is None if they cannot be told apart.

    `p_value` is None if there is nothing to test: they are `tied` everywhere, or there is only one
    independent sample.
    """

    better: str | None
    p_value: float | None
    tied: bool


@attrs.frozen(kw_only=True)
class Standing:
    """An engine's place. `rank` is None if it has no score.

    `error` and `means` cover only the runs that it answered; where `missed` is above zero they
    leave out runs on which another engine was scored. `seconds` is the mean CPU time of an answer.
    `versus_next` tests it against the engine below.
    """

    engine: str
    rank: int | None
    answered: int
    runs: int
    missed: int
    error: Mean | None
    means: Metrics
    seconds: float | None
    answered_by: tuple[str, ...]
    versus_next: Difference | None = None


def mean_of(values: Iterable[tuple[Run, float]]) -> Mean | None:
    """The mean of non-negative values of runs, with Student's interval."""
    pairs = list(values)
    if not pairs:
        return None
    samples = _independent(pairs)
    count, mean = len(samples), fmean(samples)
    if count < 2 or math.isinf(mean):
        return Mean(value=mean, low=None, high=None, samples=count)
    from scipy.special import stdtrit

    deviation = math.hypot(*(each - mean for each in samples)) / math.sqrt(count - 1)
    half = float(stdtrit(count - 1, 1 - LEVEL / 2)) * deviation / math.sqrt(count)
    return Mean(value=mean, low=max(mean - half, 0.0), high=mean + half, samples=count)


def values_of(runs: Iterable[Run], metric: str) -> list[tuple[Run, float]]:
    """The runs that have this metric, each with its value."""
    return [(run, value) for run in runs if (value := getattr(run.metrics, metric)) is not None]


def _independent(pairs: Sequence[tuple[Run, float]]) -> list[float]:
    """One mean for each sample; or if there is just one, for each seed that it was run with."""
    several = len({run.sample for run, _ in pairs}) > 1
    groups = defaultdict(list)
    for run, value in pairs:
        groups[run.sample if several else run.seed].append(value)
    means = [fmean(each) for each in groups.values()]
    # A deterministic engine repeats itself, which is no further evidence.
    return means if several or len(set(means)) > 1 else means[:1]


def _cell(run: Run) -> _Cell:
    return run.model, run.instance, run.sample, run.evidence, run.repeat


def by_engine(runs: Iterable[Run]) -> dict[str, list[Run]]:
    """The runs of each engine that was not skipped everywhere."""
    groups = grouped(runs, lambda run: run.engine)
    return {own[0].engine: own for own in groups if any(run.status != "skipped" for run in own)}


def paired_test(first: Sequence[Run], second: Sequence[Run], metric: str) -> Difference:
    """Wilcoxon's signed-rank test, two-sided. To give no answer is to lose by the most."""
    sides = [
        {_cell(run): value for run, value in values_of(own, metric)} for own in (first, second)
    ]
    scored = [run for run in first if any(_cell(run) in side for side in sides)]
    errors = np.array([[side.get(_cell(run), np.inf) for run in scored] for side in sides])
    with np.errstate(invalid="ignore"):
        gaps = errors[0] - errors[1]
    largest = 2 * np.abs(gaps[np.isfinite(gaps)]).max(initial=1.0)
    gaps = np.nan_to_num(gaps, nan=0.0, posinf=largest, neginf=-largest)
    gaps[np.abs(gaps) <= RESOLUTION[metric]] = 0.0
    if not gaps.any():
        return Difference(better=None, p_value=None, tied=True)
    samples = np.array(_independent(list(zip(scored, gaps.tolist(), strict=True))))
    if len(samples) < 2:
        return Difference(better=None, p_value=None, tied=False)
    from scipy import stats

    samples = samples[samples != 0]
    p_value = float(stats.wilcoxon(samples).pvalue) if len(samples) > 1 else 1.0
    winner = first if np.sign(samples) @ stats.rankdata(np.abs(samples)) < 0 else second
    better = winner[0].engine if p_value < LEVEL else None
    return Difference(better=better, p_value=p_value, tied=False)


def rank(runs: Sequence[Run], metric: str) -> list[Standing]:
    """Best first: by the fewest runs missed, then the mean error, then among equals by time."""
    groups = by_engine(runs)
    scorable = {_cell(run) for run, _ in values_of(runs, metric)}
    standings = [_standing(name, own, metric, scorable) for name, own in groups.items()]
    scored = sorted(
        ((each.missed, each.error.value, each) for each in standings if each.error),
        key=lambda entry: entry[:2],
    )
    ranked: list[Standing] = []
    leader, place = (-1, 0.0), 0
    for missed, error, standing in scored:
        if missed != leader[0] or error > leader[1] + RESOLUTION[metric]:
            leader, place = (missed, error), len(ranked) + 1
        ranked.append(attrs.evolve(standing, rank=place))
    ranked.sort(key=lambda each: (each.rank, each.seconds))
    for index, (upper, lower) in enumerate(pairwise(ranked)):
        test = paired_test(groups[upper.engine], groups[lower.engine], metric)
        ranked[index] = attrs.evolve(upper, versus_next=test)
    unscored = [each for each in standings if not each.error]
    return ranked + sorted(unscored, key=lambda each: -each.answered)


def _standing(engine: str, runs: list[Run], metric: str, scorable: set[_Cell]) -> Standing:
    answered, errors = [run for run in runs if run.answered], values_of(runs, metric)
    means: Mapping[str, float] = {
        name: fmean(_independent(values))
        for name in attrs.fields_dict(Metrics)
        if (values := values_of(runs, name))
    }
    others = (run.answered_by for run in answered if run.answered_by != engine.partition(":")[0])
    return Standing(
        engine=engine,
        rank=None,
        answered=len(answered),
        runs=len(runs),
        missed=len(scorable - {_cell(run) for run, _ in errors}),
        error=mean_of(errors),
        means=Metrics(**means),
        seconds=fmean(run.seconds for run in answered) if answered else None,
        answered_by=tuple(dict.fromkeys(filter(None, others))),
    )
