"""Putting a question to an engine, and keeping all that it said."""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any
from unittest import SkipTest

import attrs

import beliefkit as bk
from beliefkit_kit._evidence import described
from beliefkit_kit._guard import cpu_guard
from beliefkit_kit._oracle import Example, Floats, summed_to
from beliefkit_kit._verdicts import about

REFUSALS = bk.NotApplicableError, bk.ResourceLimitError
MEMORY_LIMIT = "256MB"
_ANYTIME_SECONDS = 0.2
_RUNS_PER_JOINT = 5
_PATIENCE_SECONDS = 20.0
_EFFORT = {"sweeps": 40, "max_iterations": 200}
_FEW_SAMPLES, _MANY_SAMPLES = 30, 4000


@attrs.frozen(eq=False)
class Question:
    example: Example
    task: str
    evidence: bk.Evidence = attrs.field(factory=bk.Evidence)
    variables: tuple[int, ...] | None = attrs.field()
    joints: tuple[tuple[int, ...], ...] = ()
    solutions: int | None = None
    seed: int = 0
    history: str = ""

    @variables.default
    def _first_and_last(self) -> tuple[int, ...] | None:
        last = self.example.model.variables.visible - 1
        return tuple(sorted({0, last})) if self.task == "mmap" else None

    def __str__(self) -> str:
        names = self.example.model.variables
        extras = {
            "variables": list(map(names.name, self.variables or ())),
            "joints": [list(map(names.name, scope)) for scope in self.joints],
            "solutions": self.solutions,
            "seed": self.seed,
        }
        parts = [f"task={self.task!r}", described(self.evidence, names)]
        parts += [f"{key}={value}" for key, value in extras.items() if value]
        return f"{self.example}\nquery: {', '.join(parts)}\n{self.history}".strip()


@attrs.frozen(slots=False, eq=False)
class Trial:
    """A question, and its `result` or `error`. `early` has what a time limit would have given."""

    question: Question
    spec: bk.EngineSpec
    plan: bk.Plan | None
    result: bk.Result | None
    error: bk.BeliefkitError | None = None
    early: tuple[bk.Result, ...] = ()
    timed_out: bool = False

    @cached_property
    def truth(self) -> Floats:
        """The log-weight of every assignment, with the evidence."""
        return self.question.example.given(self.question.evidence)

    @cached_property
    def log_z(self) -> float:
        return float(summed_to(self.truth, ()))

    @property
    def is_possible(self) -> bool:
        return self.log_z > -math.inf


@attrs.define
class Subject:
    """An engine under test."""

    spec: bk.EngineSpec
    given: dict[str, str]
    _hung: bool = False

    @property
    def defaults(self) -> dict[str, Any]:
        return bk.configure(bk.EngineSpec, self.spec.name, self.given).values

    def engine(self, question: Question) -> bk.Engine:
        """An approximate engine whose effort has no default gets a small one."""
        unset = {key for key, value in self.defaults.items() if value is None}
        effort = {} if self.spec.exact else {key: _EFFORT[key] for key in unset & _EFFORT.keys()}
        return bk.Engine(
            self.spec.name,
            question.example.model,
            question.task,
            options={**self.given, **effort},
            variables=question.variables,
            joints=question.joints,
            solutions=question.solutions,
            seed=question.seed,
            memory_limit=MEMORY_LIMIT,
        )

    @property
    def time_limit(self) -> float | None:
        """An approximate engine may go on for ever. A blocking one would need a process a run."""
        return None if self.spec.exact or self.spec.blocking else _ANYTIME_SECONDS

    def ask(self, question: Question) -> Trial:
        """On a new `Engine`. Exact samples are drawn in numbers that can be judged."""
        if question.task == "sample" and question.solutions is None:
            trial = self.ask(attrs.evolve(question, solutions=_FEW_SAMPLES))
            if not trial.result or trial.result.status != "exact":
                return trial
            question = attrs.evolve(question, solutions=_MANY_SAMPLES)
        limit = self.time_limit and self.time_limit * (_RUNS_PER_JOINT if question.joints else 1)
        return self.run(self.engine(question), question, limit)

    def run(
        self, engine: bk.Engine, question: Question, limit: float | None, *, peek: bool = True
    ) -> Trial:
        """With the question's evidence in place of any that `engine` had."""
        if self._hung:
            raise SkipTest("an earlier run did not come back")
        early, ticks = list[bk.Result](), itertools.count(1)

        def watch(moment: bk.Moment) -> None:
            # At the ticks 1, 2, 4, 8 and so on, since an engine may have thousands.
            if next(ticks).bit_count() == 1 and peek and (result := moment.result()):
                early.append(result)

        engine.retract()
        engine.observe(question.evidence)
        plan = result = error = None
        fault = f"took over {_PATIENCE_SECONDS:g} s of CPU on a tiny model"
        self._hung = True
        with about(question), cpu_guard(_PATIENCE_SECONDS, lambda: spent(engine), fault):
            try:
                plan = engine.plan(limit, advise=False)
                result = run_quietly(engine, limit, watch)
            except bk.BeliefkitError as raised:
                error = raised
        self._hung = False
        # The core shares the limit among the runs behind a joint, so one can end before it.
        was_stopped = result.status == "time-limit" if result else bool(question.joints)
        timed_out = limit is not None and (was_stopped or spent(engine) >= limit)
        return Trial(question, self.spec, plan, result, error, tuple(early), timed_out)

    def in_turn(self, questions: list[Question]) -> Iterator[Trial]:
        """On one `Engine`. The questions differ only in their evidence."""
        engine, earlier = self.engine(questions[0]), list[str]()
        for question in questions:
            history = f"earlier on this Engine: {'; then '.join(earlier)}" if earlier else ""
            yield self.run(engine, attrs.evolve(question, history=history), self.time_limit)
            earlier.append(described(question.evidence, engine.model.variables))


def run_quietly(
    engine: bk.Engine, limit: float | None, watch: Callable[[bk.Moment], None] | None = None
) -> bk.Result:
    """On the CPU clock, which a loaded machine does not disturb. Ctrl-C ends all checking."""
    result = engine.run(limit, clock="cpu", progress=False, watch=watch, advise=False)
    if result.status == "interrupted":
        raise KeyboardInterrupt
    return result


def spent(engine: bk.Engine) -> float:
    """The CPU seconds of the present or the last run. Compiling is not among them."""
    return sum(engine.seconds("cpu").values())
