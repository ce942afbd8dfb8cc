"""An engine's `batch` method, against its `solve` and against the truth."""

from collections.abc import Iterator
from unittest import SkipTest

import attrs
import numpy as np

import beliefkit as bk
from beliefkit_kit import _evidence
from beliefkit_kit._claims import follows_evidence
from beliefkit_kit._oracle import Floats, agree, shown, summed_to
from beliefkit_kit._trials import Question, Subject, Trial
from beliefkit_kit._verdicts import about, require

_EXPECTED_CASES = 100_000
"""So many that an engine which chooses between `batch` and a loop takes `batch`."""


def check_batch(subject: Subject, questions: list[Question]) -> None:
    judged = False
    for question in questions:
        if question.task == "sample":
            continue
        example, variables = question.example, question.example.model.variables
        cases = [*_evidence.impossible(example), *_evidence.possible(example)]
        if example.is_mild:
            cases += [_evidence.decisive(example, state) for state in (0, -1)]
        weights = np.exp([case.flat(variables) for case in cases])
        with about(f"{question}\nin a batch of {len(cases)} cases"):
            answers = subject.engine(question).run_cases(
                weights[:, : variables.offsets[variables.visible]],
                subject.time_limit,
                expected=_EXPECTED_CASES,
            )
        for row, case in enumerate(cases):
            alone = subject.ask(attrs.evolve(question, evidence=case))
            with about(f"{alone.question}\nas case {row} of a batch of {len(cases)}"):
                judged |= _judge(answers, row, alone)
    if not judged:
        raise SkipTest("it answered no batch")


def _judge(answers: bk.Answers, row: int, alone: Trial) -> bool:
    error, status = answers.errors.get(row), answers.status[row]
    if isinstance(error, bk.ImpossibleEvidenceError) or status == "exact":
        claim = "impossible" if error else "exact"
        fault = f"the batch calls the case {claim}, but log Z is {alone.log_z}"
        require(alone.is_possible == (error is None), fault)
    if error or not alone.is_possible:
        require(not (alone.result and alone.is_possible), f"solve has an answer, but {error}")
        return True
    got = _of_batch(answers, row, alone)
    if status != "exact":
        log_z = float(got["log Z"]) if "log Z" in got else None
        follows_evidence(alone, _beliefs(answers, row, alone), log_z)
    if status == "exact":
        source, expected, margin = "the truth", _of_truth(alone), 0.0
    elif alone.result and status == alone.result.status == "converged":
        # Only a fixed point is the same by any path, and only to the engine's own tolerance.
        source, expected, margin = "solve", _of_solve(alone.result), 0.02
    else:
        return True
    for what in got.keys() & expected.keys():
        near = agree(got[what], expected[what]) | (np.abs(got[what] - expected[what]) <= margin)
        found = f"expected {shown(expected[what])}, got {shown(got[what])}"
        require(near.all(), f"the batch differs from {source} in {what}: {found}")
    return True


def _beliefs(answers: bk.Answers, row: int, alone: Trial) -> Iterator[tuple[int, Floats]]:
    """How the batch's answer spreads over each variable's states."""
    variables = alone.question.example.model.variables
    for index in alone.question.variables or range(variables.visible):
        if answers.marginals is not None:
            got = answers.marginals[row, variables.offsets[index] : variables.offsets[index + 1]]
            fault = f"the batch's marginal of {variables.name(index)} is {shown(got)}"
            require(got.min() >= 0 and agree(got.sum(), 1), f"{fault}; give probabilities")
            yield index, got
        if answers.assignment is not None:
            yield index, np.eye(variables.cardinalities[index])[answers.assignment[row, index]]


_Numbers = dict[str, np.ndarray]


def _of_batch(answers: bk.Answers, row: int, alone: Trial) -> _Numbers:
    columns = {"marginals": answers.marginals, "log Z": answers.log_z, "score": answers.log_score}
    found = {what: np.asarray(each[row]) for what, each in columns.items() if each is not None}
    if answers.assignment is not None:
        chosen = list(alone.question.variables or range(alone.truth.ndim))
        own = summed_to(alone.truth, chosen)[*answers.assignment[row, chosen]]
        found["the assignment's own score"] = np.asarray(own)
    needed = "log Z" if alone.question.task == "pr" else ""
    return {
        what: each for what, each in found.items() if what == needed or not np.isnan(each).all()
    }


def _of_truth(alone: Trial) -> _Numbers:
    everything = range(alone.truth.ndim)
    best = np.asarray(summed_to(alone.truth, alone.question.variables or everything).max())
    marginals = np.concatenate([summed_to(alone.truth, [index]) for index in everything])
    return {
        "marginals": np.exp(marginals - alone.log_z),
        "log Z": np.asarray(alone.log_z),
        "score": best,
        "the assignment's own score": best,
    }


def _of_solve(result: bk.Result) -> _Numbers:
    found = {} if result.log_z is None else {"log Z": np.asarray(result.log_z)}
    if result.marginals is not None:
        found["marginals"] = np.exp(result.marginals.log_values)
    return found
