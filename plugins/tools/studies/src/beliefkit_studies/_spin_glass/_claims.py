"""The verdicts on experiment 2."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations, groupby, pairwise
from statistics import fmean

from beliefkit.display import counted
from beliefkit_studies._findings import Claim, Verdict, verdict_of
from beliefkit_studies._numbers import capitalised, listed, short
from beliefkit_studies._spin_glass._trials import (
    BP,
    CLUSTER_SAMPLERS,
    GBP,
    GIBBS,
    MEAN_FIELD,
    PLAIN_GBP,
    Axis,
    Point,
    Trial,
)

_PUBLISHED_ORDER = GBP, BP, GIBBS, MEAN_FIELD
_Winners = Mapping[float, str | None]


def winners(trial: Trial, axis: Axis, gbp: str) -> _Winners:
    """Who wins between this variant of GBP and BP, at each value."""
    return {value: trial.winner(axis.point(value), gbp, BP) for value in axis.values}


def crossover_verdict(axis: Axis, found: _Winners) -> Verdict:
    """Whether GBP wins where it was published to win, and only there."""
    if not any(found.values()):
        return Verdict.OPEN
    won = {value for value, winner in found.items() if winner not in (BP, None)}
    expected = set(filter(axis.favours_gbp, found))
    return verdict_of(won == expected, bool(won & expected))


def crossing(axis: Axis, found: _Winners) -> str:
    """Who wins where, and between which values the lead changes."""
    stretches = []
    for winner, own in groupby(found, found.get):
        first, *rest = own
        span = f"{first:g} to {rest[-1]:g}" if rest else f"{first:g}"
        stretches.append(f"{winner or 'neither'} wins at {axis.label} = {span}")
    decided = [value for value, winner in found.items() if winner]
    changes = [f"between {a:g} and {b:g}" for a, b in pairwise(decided) if found[a] != found[b]]
    ending = f"the crossover is {listed(changes)}" if changes else "there is no crossover"
    return f"{', '.join(stretches)}: {ending}"


def crossover(trial: Trial, axis: Axis) -> Claim:
    found = winners(trial, axis, GBP)
    ends = (
        f"{_mean(trial, [axis.point(value)], GBP)} against {_mean(trial, [axis.point(value)], BP)} "
        f"at {axis.label} = {value:g}"
        for value in (axis.values[0], axis.values[-1])
    )
    return Claim(
        published=f"GBP is more accurate than BP for {axis.region}, and not otherwise.",
        measured=f"{capitalised(crossing(axis, found))}. The mean error of GBP against BP's is "
        f"{', and '.join(ends)}.",
        verdict=crossover_verdict(axis, found),
        rule="holds if at equal time GBP beats BP at exactly those points; partly if at some of "
        "them, or at others too.",
    )


def plain_crossovers(trial: Trial) -> Claim:
    found = [(axis, winners(trial, axis, PLAIN_GBP)) for axis in trial.axes]
    verdicts = {crossover_verdict(*each) for each in found}
    if len(verdicts) > 1:
        verdicts.discard(Verdict.OPEN)
    runs = trial.runs.where(engine=trial.engines[PLAIN_GBP])
    converged = sum(run.status in ("converged", "exact") for run in runs)
    return Claim(
        published="The same three crossovers, if the report's GBP is taken to be undamped. It did "
        "not always converge.",
        measured=f"Plain GBP converges in {converged:,} of {len(runs):,} runs. "
        + " ".join(f"{capitalised(crossing(*each))}." for each in found),
        verdict=verdicts.pop() if len(verdicts) == 1 else Verdict.PARTLY,
        rule="as above for each parameter; partly if their verdicts differ.",
    )


def _pooled_error(trial: Trial, points: Sequence[Point], label: str) -> float:
    return fmean([each for point in points for each in trial.errors(point, label)] or [math.inf])


def _mean(trial: Trial, points: Sequence[Point], label: str) -> str:
    return short(_pooled_error(trial, points, label))


def order_of_errors(trial: Trial) -> Claim:
    large = [point for point in trial.points if point.n >= 7]
    order = sorted(_PUBLISHED_ORDER, key=lambda label: _pooled_error(trial, large, label))
    steps = [
        [trial.winner(point, better, worse) == better for point in large]
        for better, worse in pairwise(_PUBLISHED_ORDER)
    ]
    shown = (
        f"{better} beats {worse} at {sum(won)}"
        for (better, worse), won in zip(pairwise(_PUBLISHED_ORDER), steps, strict=True)
    )
    return Claim(
        published="From N = 7 on, GBP is the most accurate, then BP, Gibbs sampling and mean "
        "field.",
        measured="The mean errors there are "
        + listed(f"{_mean(trial, large, label)} for {label}" for label in order)
        + f". Of {counted(len(large), 'such point')}, {listed(shown)}. The place of Gibbs "
        "sampling depends on its number of sweeps, which was not published.",
        verdict=verdict_of(*map(all, steps)),
        rule="holds if, as published, each engine beats the next at every such point; partly if "
        "one of them does at every such point.",
    )


def order_of_times(trial: Trial) -> Claim:
    times = {
        label: [fmean(trial.milliseconds(point, label)) for point in trial.points]
        for label in _PUBLISHED_ORDER
    }
    slower = {
        (first, second): sum(a > b for a, b in zip(times[first], times[second], strict=True))
        for first, second in pairwise(_PUBLISHED_ORDER)
    }
    counts = (f"{first} is slower than {second} at {n}" for (first, second), n in slower.items())
    means = (f"{short(fmean(own))} ms for {label}" for label, own in times.items())
    return Claim(
        published="GBP is always slower than BP, and Gibbs sampling and mean field are quicker in "
        "that order.",
        measured=f"Of {len(trial.points)} points, {listed(counts)}. The means are {listed(means)}.",
        verdict=verdict_of(*(count == len(trial.points) for count in slower.values())),
        rule="holds if, as published, each engine's mean CPU time is above the next one's at every "
        "point; partly if one engine's is at every point.",
    )


def false_zeros(trial: Trial) -> Claim:
    runs = trial.runs.where(engine=trial.engines[MEAN_FIELD])
    divergences = [run.metrics.kl for run in runs if run.metrics.kl is not None]
    infinite = sum(map(math.isinf, divergences))
    return Claim(
        published="Mean field often takes small probabilities for zero, which makes the KL "
        "divergence infinite.",
        measured=f"It is infinite in {infinite} of {len(divergences)} runs. Beliefs are kept as "
        "logs here.",
        verdict=verdict_of(infinite > 0, 10 * infinite >= len(runs)),
        rule="holds if that happens in a tenth of the runs; partly if in any.",
    )


def best_at_equal_time(trial: Trial) -> Claim:
    rivals = [label for label in trial.engines if label not in (GBP, PLAIN_GBP)]
    outcomes = {each: [trial.winner(p, GBP, each) for p in trial.points] for each in rivals}
    wins = (f"{label} at {own.count(GBP)}" for label, own in outcomes.items())
    losses = [f"{label} at {own.count(label)}" for label, own in outcomes.items() if label in own]
    lower = {
        label: sum(
            _pooled_error(trial, [p], label) < _pooled_error(trial, [p], GBP) for p in trial.points
        )
        for label in rivals
    }
    means = [f"{label} at {count}" for label, count in lower.items() if count]
    return Claim(
        published="GBP generally outperforms BP, Gibbs sampling and mean field on lattices. Left "
        "open: whether it still does at equal CPU time.",
        measured=f"Of {len(trial.points)} points, it beats {listed(wins)}. It loses to "
        f"{listed(losses, 'none of them')}. The mean error, which a few hard instances rule, is "
        f"lower than GBP's for {listed(means, 'none of them')}.",
        verdict=verdict_of(
            *(2 * outcomes[each].count(GBP) > len(trial.points) for each in _PUBLISHED_ORDER[1:])
        ),
        rule="holds if at equal time it beats each of those three at most points; partly if some.",
    )


def clusters_under_fields(trial: Trial) -> Claim:
    strongest = max(trial.points, key=lambda point: point.lsi)
    outcomes = {each: trial.winner(strongest, GIBBS, each) for each in CLUSTER_SAMPLERS}
    wins = (
        f"{each} beats Gibbs at {[trial.winner(p, GIBBS, each) for p in trial.points].count(each)}"
        for each in CLUSTER_SAMPLERS
    )
    errors = (f"{_mean(trial, [strongest], each)} for {each}" for each in (GIBBS, *outcomes))
    verdict = verdict_of(*(winner == GIBBS for winner in outcomes.values()))
    return Claim(
        published="Expected, but not tested: local evidence would hurt the cluster samplers "
        "considerably.",
        measured=f"Of {len(trial.points)} points, all with fields, {listed(wins)}. Under the "
        f"strongest, lsi = {strongest.lsi:g}, the mean errors are {listed(errors)}.",
        verdict=verdict if any(outcomes.values()) else Verdict.OPEN,
        rule="holds if under the strongest fields plain Gibbs sampling beats both at equal time; "
        "partly if one; inconclusive if it can be told from neither.",
    )


def more_instances(trial: Trial, few: int) -> Claim:
    many = 1 + max(run.parameters["draw"] for run in trial.runs)
    duels = [(p, *pair) for p in trial.points for pair in combinations(_PUBLISHED_ORDER, 2)]
    verdict, measured = Verdict.UNTESTED, f"This run has only {many} instances a point."
    if many > few:
        before, after = (
            sum(each.winner(*duel) is None for duel in duels) for each in (trial.first(few), trial)
        )
        verdict = verdict_of(after < before) if before else Verdict.OPEN
        measured = f"Of {len(duels)} comparisons of two of the report's engines at a point, "
        measured += f"{few} instances leave {before} undecided, and {many} leave {after}."
    return Claim(
        published="Error bars from 10 instances often overlap; more instances should separate the "
        "engines.",
        measured=measured,
        verdict=verdict,
        rule="holds if fewer comparisons stay undecided.",
    )
