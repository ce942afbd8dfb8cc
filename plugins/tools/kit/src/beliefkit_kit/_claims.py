"""Holding one run to what it claims. Each judge returns whether there was anything to judge."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from unittest import SkipTest

import numpy as np

import beliefkit as bk
from beliefkit_kit._evidence import FAINT
from beliefkit_kit._oracle import Floats, agree, named, shown, summed_to
from beliefkit_kit._trials import REFUSALS, Trial
from beliefkit_kit._verdicts import BrokenPromiseError, about, require

Judge = Callable[[Trial], bool]
_FALSE_ALARM = 1e-9


def hold(judges: Iterable[Judge], trials: Iterable[Trial], otherwise: str) -> None:
    """Fail at the first broken claim; skip, saying `otherwise`, if none was made."""
    judged = False
    for trial, judge in itertools.product(trials, judges):
        with about(trial.question):
            judged |= judge(trial)
    if not judged:
        raise SkipTest(otherwise)


def answers(trial: Trial) -> bool:
    """It answers or refuses, and is exact where it said that it would be."""
    result, error = trial.result, trial.error
    if isinstance(error, (*REFUSALS, bk.ImpossibleEvidenceError)):
        return False
    promised = bool(trial.plan and trial.plan.exact) and not trial.timed_out
    if isinstance(error, bk.NoAnswerError):
        is_easy = promised or (trial.question.example.is_mild and not trial.timed_out)
        require(not (is_easy and trial.is_possible), f"expected an answer, but {error}")
        return False
    if result is None:
        raise BrokenPromiseError(str(error)) from error
    fault = f"it is declared or forecast to be exact, but its status is {result.status}"
    require(not promised or result.status == "exact", f'{fault}; end with status="exact"')
    return True


def exactness(trial: Trial) -> bool:
    """What is called exact equals the brute-force answer."""
    result = trial.result
    if not result or result.status != "exact" or not trial.is_possible:
        return False
    for what, scope, logs in _posteriors(result):
        _equal(what, np.exp(logs), np.exp(summed_to(trial.truth, scope) - trial.log_z))
    if result.log_z is not None or result.task == "pr":
        _equal("log Z", math.nan if result.log_z is None else result.log_z, trial.log_z)
    if result.assignment is not None:
        chosen = dict(result.assignment)
        _equal(f"the log-score of {chosen}", _score(trial, result.assignment), _best(trial))
    if result.task == "sample":
        _frequencies(trial, result)
    return True


def bounds(trial: Trial) -> bool:
    """Bounds hold at the end and at every tick, and a score is the assignment's own."""
    judged = False
    for result in filter(None, [*trial.early, trial.result]):
        when = "" if result is trial.result else " at a tick"
        what, truth = "log Z", trial.log_z
        lower, upper = result.log_z_lower, result.log_z_upper
        if result.assignment is not None:
            what, truth = "the best log-score", _best(trial)
            lower, upper = result.log_score_lower, result.log_score_upper
            if result.task == "map":
                lower = None  # The core's own.
            elif result.log_score is not None:
                own = _score(trial, result.assignment)
                fault = f"log_score{when} must be the assignment's own, {own}, or None"
                require(agree(result.log_score, own), f"{fault}; got {result.log_score}")
        for side, bound, sign in ("lower", lower, 1), ("upper", upper, -1):
            if bound is not None:
                fault = f"the {side} bound{when} on {what} is {bound}, but the truth is {truth}"
                require(sign * bound <= sign * truth or agree(bound, truth), fault)
                judged = True
    return judged


def evidence(trial: Trial) -> bool:
    """Even an approximation keeps to observations, and follows a likelihood that decides all."""
    result, question = trial.result, trial.question
    if not result or not question.evidence or not trial.is_possible:
        return False
    observed = question.evidence.log_weights(question.example.model.variables)
    follows_evidence(trial, beliefs(result, observed), result.log_z)
    return True


def follows_evidence(
    trial: Trial, answer: Iterable[tuple[int, Floats]], log_z: float | None
) -> None:
    """`answer` says how it spreads over the states of some variables, by their indices."""
    question = trial.question
    variables = question.example.model.variables
    weights = question.evidence.log_weights(variables)
    is_decided = any(each.max() <= FAINT for each in question.evidence.likelihoods.values())
    for index, got in answer:
        name, added = variables.name(index), weights.get(index, np.zeros_like(got))
        fault = f"the evidence rules out a state of {name}, but its answer there is {shown(got)}"
        require(not got[added == -np.inf].any(), fault)
        if is_decided and index in question.evidence.likelihoods:
            expected = np.exp(summed_to(trial.truth, [index]) - trial.log_z)
            fault = f"the likelihood of {name} is not followed: expected about"
            require(got[added.argmax()] > 0.75, f"{fault} {shown(expected)}, got {shown(got)}")
    if is_decided and log_z is not None:
        fault = f"log Z ignores some evidence: expected about {trial.log_z}, got {log_z}"
        require(abs(log_z - trial.log_z) < -math.log(FAINT) / 2, fault)


def impossibility(trial: Trial) -> bool:
    """It is claimed only where it is true, and an exact engine does claim it."""
    if isinstance(trial.error, bk.ImpossibleEvidenceError):
        fault = f"the evidence is called impossible, but log Z is {trial.log_z}"
        require(not trial.is_possible, fault)
        return True
    if trial.is_possible or isinstance(trial.error, REFUSALS):
        return trial.result is not None
    is_exact = trial.result.status == "exact" if trial.result else trial.plan and trial.plan.exact
    got = "an answer that is called exact" if trial.result else repr(str(trial.error))
    fault = f"the evidence is impossible: expected ImpossibleEvidenceError, got {got}"
    require(not is_exact or (trial.timed_out and not trial.result), fault)
    return True


def zeros(trial: Trial) -> bool:
    """With `sound_zeros` each zero is true; an exact answer has no epsilon in place of one."""
    result = trial.result
    if not result or result.marginals is None or not trial.is_possible:
        return False
    for what, scope, logs in _posteriors(result):
        truth = summed_to(trial.truth, scope) - trial.log_z
        found = f"in logs, {what} is {shown(truth)}, got {shown(logs)}"
        if trial.spec.sound_zeros:
            fault = f"it declares sound zeros, but rules out a possible state: {found}"
            require((truth[logs == -np.inf] == -np.inf).all(), fault)
        if result.status == "exact":
            fault = f"an exact answer leaves weight on an impossible state: {found}"
            require((logs[truth == -np.inf] == -np.inf).all(), fault)
    return trial.spec.sound_zeros or result.status == "exact"


def solutions(trial: Trial) -> bool:
    """Samples are possible and as many as asked for; ranked solutions are distinct and best."""
    result, wanted = trial.result, trial.question.solutions
    if not result or result.solutions is None or wanted is None:
        return False
    rows = result.solutions.to_numpy().reshape(len(result.solutions), -1)
    scores = trial.truth[*rows.T]
    worst = named(trial.question.example.model.variables, rows[scores.argmin()])
    require(scores.min() > -np.inf, f"the sample {worst} has weight zero")
    if result.task == "sample":
        fault = f"expected {wanted} samples, got {len(rows)}"
        require(len(rows) == wanted or (len(rows) < wanted and trial.timed_out), fault)
        return True
    require(len(np.unique(rows, axis=0)) == len(rows), f"a solution is repeated: {shown(rows)}")
    if result.status == "exact":
        best = np.sort(trial.truth[trial.truth > -np.inf])[::-1][:wanted]
        _equal("the list of best log-scores", scores, best)
    return True


def forecast(trial: Trial) -> bool:
    """Its numbers can be compared and added."""
    if not trial.plan or not (cost := trial.plan.cost):
        return False
    for name in ("seconds", "memory", "startup"):
        value = getattr(cost, name)
        require(value >= 0, f"the forecast's {name} must be zero or more, not {value}")
    fault = f"the forecast's startup, {cost.startup}, must be part of its seconds, {cost.seconds}"
    require(cost.startup <= cost.seconds, fault)
    is_text = not isinstance(cost.notes, str) and all(isinstance(each, str) for each in cost.notes)
    require(is_text, f"the forecast's notes must be a list of strings, not {cost.notes!r}")
    return True


EVERY_CLAIM = answers, impossibility, exactness, bounds, evidence, zeros, solutions


def _equal(what: str, got: Floats | float, expected: Floats | float) -> None:
    if np.shape(got) != np.shape(expected) or not agree(got, expected).all():
        found = f"expected {shown(expected)}, got {shown(got)}"
        raise BrokenPromiseError(f"the status is exact, but {what} is wrong: {found}")


def _posteriors(result: bk.Result) -> Iterator[tuple[str, tuple[int, ...], Floats]]:
    if (marginals := result.marginals) is not None:
        for index, name in zip(marginals.indices, marginals, strict=True):
            yield f"the marginal of {name}", (index,), marginals.log(index)
    for joint in result.joints or ():
        yield f"the joint of {', '.join(joint.names)}", joint.indices, joint.log_values


def beliefs(result: bk.Result, wanted: Iterable[int]) -> Iterator[tuple[int, Floats]]:
    """How the answer spreads over each variable's states, whatever the task."""
    for index in wanted:
        for _, scope, logs in _posteriors(result):
            if index in scope:
                yield index, np.exp(summed_to(logs, [scope.index(index)]))
        chosen = result.assignment
        if chosen is not None and index in chosen.indices:
            yield index, np.eye(chosen.variables.cardinalities[index])[chosen.states[index]]
        if result.task == "sample" and (drawn := result.solutions):
            states = drawn.to_numpy().reshape(len(drawn), -1)[:, index]
            size = drawn[0].assignment.variables.cardinalities[index]
            yield index, np.bincount(states, minlength=size) / len(drawn)


def _scores(trial: Trial) -> Floats:
    maximised = trial.question.variables if trial.question.task == "mmap" else None
    return summed_to(trial.truth, maximised) if maximised else trial.truth


def _best(trial: Trial) -> float:
    return float(_scores(trial).max())


def _score(trial: Trial, assignment: bk.Assignment) -> float:
    is_partial = trial.question.task == "mmap"
    states = assignment.states[list(assignment.indices)] if is_partial else assignment.states
    return float(_scores(trial)[*states])


def _frequencies(trial: Trial, result: bk.Result) -> None:
    """Pairs of variables, within Hoeffding's bound."""
    assert result.solutions is not None
    rows = result.solutions.to_numpy().reshape(len(result.solutions), -1)
    margin = math.sqrt(math.log(2 / _FALSE_ALARM) / (2 * len(rows)))
    for scope in itertools.combinations(range(rows.shape[1]), min(2, rows.shape[1])):
        expected = np.exp(summed_to(trial.truth, scope) - trial.log_z)
        got = np.zeros_like(expected)
        np.add.at(got, tuple(rows[:, scope].T), 1 / len(rows))
        if np.abs(got - expected).max() > margin:
            names = ", ".join(map(trial.question.example.model.variables.name, scope))
            _equal(f"the frequency of {names} in {len(rows)} samples", got, expected)
