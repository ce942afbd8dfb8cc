"""Planning and running engines on one model."""

import math
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from functools import partial

import attrs
import numpy as np

from beliefkit._arrays import Floats
from beliefkit._cases import Answers
from beliefkit._clock import charged, now, off_clock
from beliefkit._errors import (
    EngineError,
    NoAnswerError,
    NotApplicableError,
    ResourceLimitError,
    blamed_on,
)
from beliefkit._memory import require_memory
from beliefkit._models.base import Model
from beliefkit._plans import Plan
from beliefkit._protocol import Estimate, Query, Status, Tick
from beliefkit._registry import configure
from beliefkit._routes import Route, Search, Step
from beliefkit._specs import Configured, ConverterSpec, EngineSpec
from beliefkit.display import format_seconds

_SMALL_ENTRIES = 100_000
_DAY_SECONDS = 86_400


class Context:
    """Plans and runs engines on one model, and keeps what a later query can use again.

    An engine finds one for its own model in `query.context`.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self._engines: dict[str, Configured[EngineSpec]] = {}
        self._built: dict[tuple[ConverterSpec, ...], Model] = {}
        self._routes: dict[Configured[EngineSpec], tuple[Route, tuple[str, ...]]] = {}
        self._prepared: dict[tuple[Configured[EngineSpec], Model], object] = {}
        self._inner: dict[Model, Context] = {}

    def plan(
        self, engine: str | Configured[EngineSpec], query: Query, *, largest: float = math.inf
    ) -> Plan:
        """The cheapest way for `engine` to answer `query`, by no model of over `largest` bytes.

        Raises `NotApplicableError` or `ResourceLimitError`, with each refusal, if there is none.
        """
        if isinstance(engine, str):
            if engine not in self._engines:
                self._engines[engine] = configure(EngineSpec, engine)
            engine = self._engines[engine]
        spec = engine.spec
        if query.task not in spec.tasks:
            tasks = ", ".join(sorted(spec.tasks))
            raise NotApplicableError(f"{spec.name} cannot do task {query.task}, only {tasks}")
        if query.task == "map" and query.solutions > 1 and not spec.ranks:
            raise NotApplicableError(f"{spec.name} gives one best assignment, not several")
        search, plans = Search(min(query.memory_limit, largest), self._built), list[Plan]()
        worthwhile = partial(_worthwhile, spec, search, plans)
        with charged("prepare"):
            with blamed_on(spec.name):
                if spec.unavailable and (reason := spec.unavailable()):
                    raise NotApplicableError(f"{spec.name} is unavailable: {reason}")
                if spec.screen and (reason := spec.screen(self.model)):
                    raise NotApplicableError(f"{spec.name} cannot run this model: {reason}")
            known, refusals = self._routes.get(engine, (None, ()))
            if known and (plan := self._costed(engine, known, query, search)):
                return attrs.evolve(plan, refusals=refusals)
            for route in search.routes(self.model, spec.accepts, worthwhile):
                tried = known and known.names == route.names
                if not tried and (plan := self._costed(engine, route, query, search)):
                    plans.append(plan)
                if spec.first_route:
                    break
        if not plans:
            raise search.failure(f"{spec.name} cannot run this model", spec.accepts)
        best, *others = sorted(plans, key=lambda plan: plan.seconds or plan.route.seconds)
        refusals = (*search.reasons, *map(_slower, others))
        self._routes[engine] = best.route, refusals
        return attrs.evolve(best, refusals=refusals) if refusals else best

    def solve(self, plan: Plan, query: Query) -> Generator[Tick | Estimate, None, None]:
        """Run a plan within `query.time_limit`: ticks, then one estimate that has a status."""
        spec = plan.engine.spec
        deadline = now() + (math.inf if query.time_limit is None else query.time_limit)
        latest: Callable[[], Estimate | None] | None = None
        status: Status = "exact" if plan.exact else "completed"
        # Models that were only steps on the way are let go. The rest are shared by all engines.
        ends = {route.model for route, _ in self._routes.values()}
        self._built = {path: model for path, model in self._built.items() if model in ends}
        with blamed_on(spec.name), closing(self._ticks(plan, query, deadline)) as ticks:
            for tick in ticks:
                if isinstance(tick, Estimate) and tick.status:
                    yield _stamped(plan, tick)
                    return
                if not isinstance(tick, Tick | Estimate):
                    raise EngineError(f"{spec.name} yielded a {type(tick).__name__}, not a Tick")
                if isinstance(tick, Estimate):
                    latest, tick = partial(_stamped, plan, tick), Tick()
                elif tick.estimate:
                    latest = partial(_built, plan, tick.estimate)
                if now() >= deadline:
                    status = "time-limit"
                    break
                yield Tick(estimate=latest, progress=tick.progress, note=tick.note or spec.name)
            estimate = latest() if latest else None
        if estimate is None:
            cause = "reached the time limit" if status == "time-limit" else "ended"
            raise NoAnswerError(f"{spec.name} {cause} before it had an answer")
        yield attrs.evolve(estimate, status=status)

    def solve_cases(self, plan: Plan, query: Query, weights: Floats) -> Answers | None:
        """What the plan's engine answers by its `batch` method, or None if it has none."""
        spec, model = plan.engine.spec, plan.route.model
        if not spec.batch:
            return None
        if added := model.variables.offsets[-1] - weights.shape[1]:
            weights = np.hstack([weights, np.ones((len(weights), added))])
        query = attrs.evolve(query, context=self._of(model), cost=plan.cost)
        with blamed_on(spec.name):
            answers = spec.batch(self._ready(plan), query, weights, plan.engine.options)
            if answers is None or answers.engine is not None:
                return answers
            return attrs.evolve(answers, engine=np.full(len(weights), spec.name, object))

    def _of(self, model: Model) -> "Context":
        return self if model is self.model else self._inner.setdefault(model, Context(model))

    def _costed(
        self, engine: Configured[EngineSpec], route: Route, query: Query, search: Search
    ) -> Plan | None:
        spec, model = engine.spec, route.model
        context = self if model is self.model else self._inner.get(model) or Context(model)
        query, cost = attrs.evolve(query, context=context, cost=None), None
        try:
            with blamed_on(spec.name):
                if spec.check and (reason := spec.check(model, query, engine.options)):
                    raise NotApplicableError(reason)
                cost = spec.cost(model, query, engine.options) if spec.cost else None
            require_memory(cost.memory if cost else 0, query.memory_limit)
        except (NotApplicableError, ResourceLimitError) as error:
            futile = cost and (cost.uncertain or cost.seconds > _DAY_SECONDS)
            if futile and isinstance(error, ResourceLimitError):
                error.needed = None  # More memory alone would not bring an answer.
            search.refusals.append((f"as {type(model).__name__}", error.with_traceback(None)))
            return None
        if cost and query.cases > 1 and not spec.batch:
            looped = cost.startup + query.cases * (cost.seconds - cost.startup)
            cost = attrs.evolve(cost, seconds=looped)
        return Plan(engine=engine, route=route, size=self.model.size, cost=cost)

    def _ticks(
        self, plan: Plan, query: Query, deadline: float
    ) -> Generator[Tick | Estimate, None, None]:
        spec, options, model = plan.engine.spec, plan.engine.options, plan.route.model
        if spec.blocking and deadline < math.inf:
            from beliefkit._isolation import ticks_from_process

            yield from ticks_from_process(plan.engine, model, attrs.evolve(query, cost=plan.cost))
            return
        prepared = self._ready(plan)
        left = max(deadline - now(), 0.0) if deadline < math.inf else None
        query = attrs.evolve(query, time_limit=left, context=self._of(model), cost=plan.cost)
        yield from as_ticks(spec.solve(prepared, query, options))

    def _ready(self, plan: Plan) -> object:
        spec, model = plan.engine.spec, plan.route.model
        if (plan.engine, model) not in self._prepared:
            if spec.warm_up:
                with off_clock():
                    spec.warm_up()
            with charged("prepare"):
                prepared = spec.prepare(model, plan.engine.options) if spec.prepare else model
            self._prepared[plan.engine, model] = prepared
        return self._prepared[plan.engine, model]


def as_ticks(answer: Iterable[Tick | Estimate] | Estimate) -> Iterable[Tick | Estimate]:
    """What `solve` gave, as a series. One that returns its only estimate has finished."""
    if isinstance(answer, Estimate):
        return [answer if answer.status else attrs.evolve(answer, status="completed")]
    return answer


def _worthwhile(
    spec: EngineSpec, search: Search, plans: list[Plan], route: Route, step: Step
) -> bool:
    """Whether a conversion could still beat the plans found so far."""
    adds_variables = step.size.variables > len(route.model.variables)
    if adds_variables and spec.first_route:
        cause = "the model has factors that would need auxiliary variables, which it cannot use"
        search.refusals.append((f"converter {step.converter.spec.name}", NotApplicableError(cause)))
        return False
    if not plans:
        return True
    if adds_variables or any(plan.cost and plan.cost.final for plan in plans):
        return False
    if step.converter.spec.generalises and step.size.entries > _SMALL_ENTRIES:
        return False
    return route.seconds + step.seconds < min(plan.seconds or 0.0 for plan in plans)


def _slower(plan: Plan) -> str:
    return f"as {plan.route.names[-1]}: slower, at about {format_seconds(plan.seconds or 0.0)}"


def _stamped(plan: Plan, estimate: Estimate) -> Estimate:
    inner = estimate.plan
    return attrs.evolve(estimate, plan=inner.after(plan.route, plan.size) if inner else plan)


def _built(plan: Plan, build: Callable[[], Estimate | None]) -> Estimate | None:
    with blamed_on(plan.engine.spec.name):
        estimate = build()
    return estimate and _stamped(plan, estimate)
