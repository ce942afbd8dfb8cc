"""That a seed repeats a run, and that a time limit ends one."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from unittest import SkipTest

import attrs

import beliefkit as bk
from beliefkit_kit._guard import cpu_guard
from beliefkit_kit._models import GROWING
from beliefkit_kit._trials import MEMORY_LIMIT, REFUSALS, Question, Subject, run_quietly, spent
from beliefkit_kit._verdicts import BrokenPromiseError, about, require

_LIMIT_SECONDS = 0.05
_MARGIN_SECONDS = 2.0
_SIDES = 4, 8, 20, 48
_ENDLESS = {"tolerance": 0, "max_iterations": 10**7}
_NO_ANSWER = "it answered none of the examples"
_BOUNDS = "log_z_lower", "log_z_upper", "log_score_lower", "log_score_upper"
_ANSWER = "status", "marginals", "log_z", "assignment", "solutions", "log_score", *_BOUNDS


def check_seeds(subject: Subject, questions: list[Question]) -> None:
    if not questions:
        raise SkipTest(_NO_ANSWER)
    judged = False
    for question in questions:
        if subject.time_limit and subject.ask(question).timed_out:
            continue
        # A time limit may steer an engine, so both runs have none. Only one is looked in on.
        asked, judged = attrs.evolve(question, seed=1), True
        one, other = (_answer(subject, asked, peek=peek) for peek in (True, False))
        with about(asked):
            for key in _ANSWER:
                found = f"first {str(one[key])[:300]}, then {str(other[key])[:300]}"
                require(
                    _same(one[key], other[key]), f"one seed gave two answers for {key}: {found}"
                )
            if asked.task == "sample" and len(set(map(str, one["solutions"] or ()))) > 3:
                another = _answer(subject, attrs.evolve(asked, seed=2), peek=False)
                require(one != another, "seeds 1 and 2 gave the same samples")
    if not judged:
        raise SkipTest(
            "no answer came before the limit; try options such as NAME:max_iterations=100"
        )


def _answer(subject: Subject, question: Question, *, peek: bool) -> dict[str, Any]:
    if question.task == "sample":
        question = attrs.evolve(question, solutions=30)
    trial = subject.run(subject.engine(question), question, None, peek=peek)
    if not trial.result:
        raise BrokenPromiseError(f"without a time limit, {trial.error}\n{question}")
    return {key: value for key, value in trial.result.to_dict().items() if key in _ANSWER}


def _same(one: Any, other: Any) -> bool:
    """But for rounding, since foreign code may add in any order."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=1e-12, abs_tol=1e-12)
    return bool(one == other)


def check_time_limit(subject: Subject, questions: list[Question]) -> None:
    """On ever larger models, until the limit cuts a run short or the engine refuses."""
    if not questions:
        raise SkipTest(_NO_ANSWER)
    examples = {question.task: question.example for question in questions}
    for task, example in examples.items():
        if subject.spec.blocking:
            # The core ends its process; what can go wrong is getting the engine there.
            _is_cut_short(subject, task, example.model, str(example))
            return
        if not any(_climbs(subject, task, *family) for family in GROWING.items()):
            with suppress(*REFUSALS):
                _is_cut_short(subject, task, example.model, str(example))


def _climbs(subject: Subject, task: str, name: str, make: Callable[[int], bk.Model]) -> bool:
    """Whether the engine took any model of this family."""
    for side in _SIDES:
        try:
            if _is_cut_short(subject, task, make(side), f"model: a {name}, {side**2} variables"):
                break
        except REFUSALS:
            return side != _SIDES[0]
    return True


def _is_cut_short(subject: Subject, task: str, model: bk.Model, description: str) -> bool:
    endless = {key: each for key, each in _ENDLESS.items() if key in subject.defaults}
    options = {**endless, **subject.given}
    try:
        bk.configure(bk.EngineSpec, subject.spec.name, options)
    except bk.UsageError:  # Its options of these names mean something else.
        options = {**subject.given}
    engine = bk.Engine(
        subject.spec.name,
        model,
        task,
        options=options,
        variables=range(0, model.variables.visible, 4) if task == "mmap" else None,
        solutions=10 if task == "sample" else None,
        memory_limit=MEMORY_LIMIT,
    )
    fault = (
        f"given {_LIMIT_SECONDS} s, it took over {_MARGIN_SECONDS:g} s of CPU; "
        "yield a Tick about every 100 ms, or declare `blocking`"
    )
    query = f"{description}\nquery: task={task!r}, options={options}"
    with about(query), cpu_guard(_MARGIN_SECONDS, lambda: spent(engine), fault):
        try:
            return run_quietly(engine, _LIMIT_SECONDS).status == "time-limit"
        except bk.NoAnswerError:
            return True
        except REFUSALS as error:
            refusal = error
    raise refusal
