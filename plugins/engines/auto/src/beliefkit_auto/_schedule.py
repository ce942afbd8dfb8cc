"""Which engine runs when, and for how long."""

import math
from collections.abc import Iterator
from functools import partial

import beliefkit as bk
from beliefkit_auto._finalists import finalists, good_enough, trails
from beliefkit_auto._pool import ranked
from beliefkit_auto._roster import HURRIED_SECONDS, Roster, is_guess, work_seconds
from beliefkit_auto._runs import Runs

_OPENING, _TRY = 0.05, 0.2
"""Of an exact engine's forecast: for a first answer, and for engines that might be far quicker."""
_FIRST_TRY, _QUICK, _PROBE, _BOUND = 0.1, 0.01, 0.03, 0.01
"""Of the budget: for engines that might be exact, and for a first run of each other kind."""
_LONG_TRY, _RIVAL = 0.6, 0.25
"""Of what is left."""
_GROWTH = 1.5
"""An engine runs again only with this much more time."""
_SET_UPS = 6
"""An engine is passed over unless the time is this many times what it needs to get going."""
_OVERRUN = 4
"""An engine that ends by itself may take this many times its forecast."""
_LATEST_START = 2.0
"""Of what planning has left. An exact engine with a longer forecast would only waste that."""
_LEAST_SECONDS = 0.02
_MARGIN, _MOST_MARGIN = 0.02, 0.05
_SETTLING, _DOUBT = 0.1, 0.5
"""Progress is judged after this share of the time, and may overstate the rest by so much."""


class Schedule:
    def __init__(self, roster: Roster, runs: Runs, time_limit: float | None) -> None:
        self._roster, self._runs, self._limited = roster, runs, time_limit is not None
        self._budget = roster.budget
        if time_limit is not None:  # Ending just in time keeps the best answer's own status.
            self._budget = time_limit - min(_MARGIN * time_limit, _MOST_MARGIN)
        self._end = bk.now() + self._budget

    def ticks(self) -> Iterator[bk.Tick]:
        """Go through the stages until the answer is exact or the time is spent."""
        stages = [self._exact, self._probes, self._long_tries, self._finals]
        for stage in stages if self._roster.combines else [self._exact, self._in_turn]:
            if self._open() or not self._runs.tried:
                yield from stage()
        if not self._runs.best:
            yield from self._last_resorts()

    def _exact(self) -> Iterator[bk.Tick]:
        roster, runs = self._roster, self._runs
        if roster.combines:
            yield from self._openings()
        end, first = self._end if self._limited else bk.now() + 2 * roster.allowed, True
        while not runs.solved and (plan := roster.surest()):
            left = max(end - bk.now(), 0.0)
            most = max(_LATEST_START * left, _LEAST_SECONDS) if roster.approximate else math.inf
            if work_seconds(plan) > (most if first else left / 2):
                return
            roster.exact.remove(plan)
            allowed = left if runs.best or roster.approximate else math.inf
            stop = partial(_behind, allowed, whole=not roster.combines)
            yield from runs.run(plan, left if self._limited else math.inf, stop)
            first = False
            if not self._limited:
                self._end = bk.now() + self._budget

    def _openings(self) -> Iterator[bk.Tick]:
        """What may come before an exact engine: once before it is planned in full, and after."""
        roster = self._roster
        if roster.hurried and not roster.prompt():
            yield from self._first_answer()
            yield from self._short_tries(HURRIED_SECONDS / 2)
            if self._runs.solved:
                return
            roster.reconsider()
        if not (roster.prompt() or self._runs.tried):
            yield from self._first_answer()
        yield from self._short_tries(math.inf)

    def _first_answer(self) -> Iterator[bk.Tick]:
        sure, first = self._roster.surest(), self._roster.first_approximation()
        if first and not sure:
            yield from self._first_run(first.engine.spec)
        elif first and sure and work_seconds(first) < work_seconds(sure):
            yield from self._briefly(first, min(_OPENING * work_seconds(sure), self._slot(first)))

    def _short_tries(self, most: float) -> Iterator[bk.Tick]:
        """Of the engines that might be exact far sooner than the surest."""
        roster, sure = self._roster, self._roster.surest()
        for plan in (guesses := roster.guesses()):
            spec, seconds = plan.engine.spec, _FIRST_TRY * self._budget
            if sure and (forecast := work_seconds(sure)) <= roster.allowed:
                spare = self._left() - forecast if self._limited else math.inf
                hoped = 2 * work_seconds(plan) if 2 * work_seconds(plan) < forecast else 0.0
                seconds = min(max(_TRY * forecast, hoped), spare / 2)
            seconds = min(seconds / len(guesses), most, self._left())
            least = max(roster.set_up_seconds(spec), _GROWTH * self._runs.given.get(spec, 0.0))
            if self._open() and self._may_gain(spec) and seconds >= least + _LEAST_SECONDS:
                yield from self._runs.run(plan, seconds)

    def _probes(self) -> Iterator[bk.Tick]:
        """Every approximate engine has a short run: for its bounds, and to see how it fares."""
        for spec in sorted(self._roster.approximate, key=lambda each: (each.rough, each.anytime)):
            if spec not in self._runs.given and (self._open() or not self._runs.tried):
                yield from self._first_run(spec)

    def _first_run(self, spec: bk.EngineSpec) -> Iterator[bk.Tick]:
        roster, left, answered = self._roster, self._left(), self._runs.best is not None
        least = roster.set_up_seconds(spec)
        if answered and _SET_UPS * least > left:
            return
        share = (_BOUND if spec.rough else _PROBE) * self._budget
        if spec.anytime:
            yield from self._planned(spec, max(share, least, _LEAST_SECONDS))
        elif not answered:
            if plan := roster.plan(spec):
                # Starting again is a waste where even the quickest engine needs most of the time.
                large = plan.cost and work_seconds(plan) > left / 4
                yield from self._briefly(plan, left if large else min(self._slot(plan), left / 2))
        elif (plan := roster.plan(spec, left / 2)) and plan.fits_in(2 * left):
            most = 2 * max(share, least) if roster.expands(spec) else left / 4
            yield from self._briefly(plan, min(self._slot(plan), most))

    def _long_tries(self) -> Iterator[bk.Tick]:
        guesses = [each for each in self._roster.guesses() if self._may_gain(each.engine.spec)]
        for place, plan in enumerate(guesses):
            spec, share = plan.engine.spec, 1.0
            if not all(each.rough for each in self._finalists()[1]):
                share = _RIVAL if trails(spec, self._runs.answers) else _LONG_TRY
            seconds = share * self._left() / (len(guesses) - place)
            if self._open() and seconds >= _SET_UPS * self._roster.set_up_seconds(spec):
                yield from self._runs.run(plan, seconds)

    def _finals(self) -> Iterator[bk.Tick]:
        """Rivals have a second run. The favourite has the rest, and the next what it leaves."""
        for spec in self._finalists()[0]:
            yield from self._again(spec, _RIVAL * self._left())
        for spec in self._finalists()[1]:
            yield from self._again(spec, self._left())

    def _finalists(self) -> tuple[list[bk.EngineSpec], list[bk.EngineSpec]]:
        if self._runs.solved:
            return [], []
        order = ranked(self._runs.answers, self._roster.query)
        if not self._limited and good_enough(order):
            return [], []
        able = list(filter(self._may_gain, self._roster.approximate))
        return finalists(order, able, self._roster.query.task)

    def _in_turn(self) -> Iterator[bk.Tick]:
        """Where answers cannot be compared, the first is taken, with the limit that was given."""
        roster = self._roster
        for rough in (False, True):
            for plan in roster.plans([each for each in roster.approximate if each.rough == rough]):
                if not self._runs.best:
                    yield from self._runs.run(plan, self._left() if self._limited else math.inf)

    def _last_resorts(self) -> Iterator[bk.Tick]:
        if not self._limited:
            self._end = bk.now() + self._roster.allowed
        for plan in self._roster.last_resorts():
            spent = is_guess(plan) and not self._may_gain(plan.engine.spec)
            if (self._open() or not self._runs.tried) and not (self._runs.best or spent):
                yield from self._runs.run(plan, self._left())

    def _again(self, spec: bk.EngineSpec, seconds: float) -> Iterator[bk.Tick]:
        least = max(_GROWTH * self._runs.given.get(spec, 0.0), self._roster.set_up_seconds(spec))
        if self._open() and seconds > least:
            yield from self._planned(spec, seconds)

    def _planned(self, spec: bk.EngineSpec, seconds: float) -> Iterator[bk.Tick]:
        """An engine that fits its work to its time must be planned for that time."""
        end = bk.now() + min(seconds, self._left())
        if plan := self._roster.plan(spec, min(seconds, self._left())):
            rest = min(max(end - bk.now(), seconds / 2), self._left())
            yield from self._runs.run(plan, rest)

    def _briefly(self, plan: bk.Plan, seconds: float) -> Iterator[bk.Tick]:
        """For about so long; or while there is no answer at all, for up to half of the time."""
        runs = self._runs

        def enough(spent: float, tick: bk.Tick) -> bool:
            return spent >= seconds and bool(runs.best or tick.estimate)

        yield from runs.run(plan, max(seconds, self._left() / 2), enough)

    def _slot(self, plan: bk.Plan) -> float:
        return max(_OVERRUN * work_seconds(plan), _QUICK * self._budget, _LEAST_SECONDS)

    def _may_gain(self, spec: bk.EngineSpec) -> bool:
        """Whether a longer run could give what the last did not."""
        if spec.name in self._roster.refusals:
            return False
        return spec.anytime or spec not in self._runs.finished

    def _open(self) -> bool:
        return not self._runs.solved and self._left() > 0

    def _left(self) -> float:
        return max(self._end - bk.now(), 0.0)


def _behind(allowed: float, spent: float, tick: bk.Tick, *, whole: bool) -> bool:
    """Whether an exact engine should make way. One that has begun a `whole` answer goes on."""
    if (whole and tick.estimate) or spent < _SETTLING * allowed:
        return False
    if not tick.progress:
        return spent > (1 - 2 * _SETTLING) * allowed
    to_come = spent * (1 - tick.progress) / tick.progress
    return spent + to_come / (1 + _DOUBT * (1 - tick.progress)) > allowed
