"""Ranking the other engines' plans, and trying them in turn."""

import math
from collections.abc import Iterator

import attrs
import numpy as np
from numpy.typing import NDArray

import beliefkit as bk
from beliefkit_auto import Options

_EXACT_SHARE = 0.8
"""How much of a time limit an exact engine may use, when an approximate one could take over."""
_FREE_BYTES, _GROWTH = 5e8, 8
"""How far the model may be expanded, while some engine can do without more."""


@attrs.define
class _Candidates:
    """The plans made so far, best first. Engines are asked in groups, and only if needed."""

    query: bk.Query
    allowed: float
    largest: float
    """The most bytes to which the model may be expanded."""
    unasked: list[list[bk.EngineSpec]]
    plans: list[bk.Plan] = attrs.field(factory=list)
    refusals: list[bk.BeliefkitError] = attrs.field(factory=list)

    def best(self) -> bk.Plan | None:
        assert self.query.context
        self.plans.sort(key=self._rank)
        while self.unasked and not (self.plans and self._in_time(self.plans[0])):
            for spec in self.unasked.pop(0):
                try:
                    plan = self.query.context.plan(spec.name, self.query, largest=self.largest)
                    self.plans.append(plan)
                except bk.BeliefkitError as error:
                    self.refusals.append(error.with_traceback(None))
            self.plans.sort(key=self._rank)
        return self.plans[0] if self.plans else None

    def explained(self, plan: bk.Plan) -> str:
        name, kind = plan.engine.spec.name, "exact" if plan.exact else "approximate"
        if plan.seconds is None:
            return f"{name} makes no forecast"
        late = "" if self._in_time(plan) else f", over the {self.allowed:.3g} s allowed"
        return f"{name} would be {kind}, in about {bk.display.format_seconds(plan.seconds)}{late}"

    def _in_time(self, plan: bk.Plan) -> bool:
        """An approximation can be stopped, and an engine with no forecast gets its chance."""
        return not plan.exact or (self.allowed >= 0 and plan.fits_in(self.allowed))

    def _rank(self, plan: bk.Plan) -> tuple[bool, bool, float]:
        seconds = math.inf if plan.seconds is None else plan.seconds
        return not self._in_time(plan), not plan.exact, seconds


def cost(model: bk.Model, query: bk.Query, options: Options) -> bk.Cost:
    able = [spec for spec in bk.engines() if query.task in spec.tasks and not spec.on_request]
    if query.task == "map" and query.solutions > 1:
        able = [spec for spec in able if spec.ranks]
    groups = [
        [spec for spec in able if spec.exact],
        [spec for spec in able if not spec.exact and not spec.rough],
        [spec for spec in able if not spec.exact and spec.rough],
    ]
    patience = options.patience * query.cases
    allowed = patience if query.time_limit is None else _EXACT_SHARE * query.time_limit
    # Writing out an image's tables for engines that will then refuse it can outlast the solving.
    modest = max(_FREE_BYTES, _GROWTH * model.size.bytes)
    for largest in (modest, math.inf):
        candidates = _Candidates(query, allowed, largest, [group for group in groups if group])
        if (best := candidates.best()) or largest >= query.memory_limit:
            break
    refusals = [" ".join(str(error).split()) for error in candidates.refusals]
    if best is None:
        too_large = any(isinstance(each, bk.ResourceLimitError) for each in candidates.refusals)
        message = "\n  ".join([f"no installed engine can do task {query.task} here", *refusals])
        raise (bk.ResourceLimitError if too_large else bk.NotApplicableError)(message)
    if any(f"the limit is {bk.display.format_bytes(modest)}" in each for each in refusals):
        refusals.append("that limit on conversions is auto's own; name an engine to lift it")
    return bk.Cost(
        seconds=best.seconds or 0.0,
        memory=best.cost.memory if best.cost else 0.0,
        exact=best.exact,
        notes=[*map(candidates.explained, candidates.plans[1:]), *refusals],
        workings=candidates,
        delegate=best,
    )


def solve(model: bk.Model, query: bk.Query, options: Options) -> Iterator[bk.Tick | bk.Estimate]:
    assert query.context
    assert query.cost
    candidates: _Candidates = query.cost.workings
    deadline = bk.now() + (math.inf if query.time_limit is None else query.time_limit)
    failures = []
    while plan := candidates.best():
        candidates.plans.remove(plan)
        left = max(deadline - bk.now(), 0.0)
        if plan.exact and (candidates.unasked or not all(each.exact for each in candidates.plans)):
            left *= _EXACT_SHARE
        share = attrs.evolve(query, time_limit=left if left < math.inf else None)
        try:
            yield from query.context.solve(plan, share)
            return
        except (bk.NoAnswerError, bk.ResourceLimitError, bk.NotApplicableError) as error:
            failures.append(str(error))
            if plan.exact and isinstance(error, bk.NoAnswerError):
                candidates.allowed = -1.0  # A slower exact engine would fare no better.
        except (bk.EngineError, bk.PluginError) as error:
            failures.append(str(error))
            bk.warn(f"{error}; trying the next engine")
        if bk.now() >= deadline:
            break
    raise bk.NoAnswerError("; ".join(failures))


def batch(
    model: bk.Model, query: bk.Query, weights: NDArray[np.float64], options: Options
) -> "bk.Answers | None":
    assert query.context
    assert query.cost
    assert query.cost.delegate
    return query.context.solve_cases(query.cost.delegate, query, weights)
