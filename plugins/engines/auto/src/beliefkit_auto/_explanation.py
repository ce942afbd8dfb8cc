"""What `auto` says: why it chose as it did, and how to get a better answer."""

import math
from collections.abc import Iterator

import beliefkit as bk
from beliefkit.display import format_bytes, format_seconds
from beliefkit_auto._roster import Roster, is_guess, work_seconds

_MOST_BYTES, _MOST_SECONDS = 1e12, 1e5
"""Past these, it is no help to be told what an exact answer would take."""


def choice(roster: Roster, chosen: bk.Plan | None) -> Iterator[str]:
    """What each other exact engine said, and each refusal."""
    for plan in sorted(roster.exact, key=work_seconds):
        if plan is not chosen:
            yield _forecast(roster, plan)
    for error in roster.refusals.values():
        yield " ".join(str(error).split())
    if any(_over_own_limit(roster, error) for error in roster.refusals.values()):
        limit = format_bytes(roster.largest)
        yield f"the limit of {limit} on conversions is auto's own; name an engine to lift it"
    if roster.unasked:
        yield f"not asked, as that alone would take too long: {_names(roster.unasked)}"


def stages(roster: Roster, first: bk.Plan | None, late: bk.Plan | None) -> Iterator[str]:
    """The schedule where no exact answer is assured. `late` is an exact plan that might do."""
    guesses = _names([plan.engine.spec for plan in roster.guesses()])
    others = [each for each in roster.approximate if not first or each is not first.engine.spec]
    steps = [
        first and f"a first answer from {first.engine.spec.name}{_taking(first)}",
        guesses and f"a short try of {guesses}, which may be exact",
        late and f"{late.engine.spec.name}, for as long as it keeps pace",
        others and f"short runs of those that apply among {_names(others)}",
        guesses and f"a long try of {guesses}",
        roster.approximate and "the rest of the time for the engines that did best",
    ]
    for number, step in enumerate(filter(None, steps), 1):
        yield f"step {number}: {step}"


def advice(roster: Roster) -> str:
    """For an answer that is not exact."""
    sure = [plan for plan in roster.planned_exact if not is_guess(plan)]
    if sure and work_seconds(plan := min(sure, key=work_seconds)) < _MOST_SECONDS:
        seconds = math.ceil(2 * max(work_seconds(plan), roster.budget))
        return f"{plan.engine.spec.name} should be exact with a time limit of {seconds} s"
    exact = {spec.name for spec in bk.engines() if spec.exact}
    needs = [
        (error.needed, name, error)
        for name, error in roster.refusals.items()
        if name in exact and isinstance(error, bk.ResourceLimitError) and error.needed
    ]
    more = "a longer time limit may give a better answer"
    if roster.query.time_limit is None:
        more = f"a time limit above {format_seconds(roster.budget)} may give a better answer"
    needed, name, error = min(needs, default=(math.inf, "", None))
    if needed > _MOST_BYTES or _over_own_limit(roster, error):
        return more
    return f"{name} could be exact with a memory limit of {format_bytes(1.1 * needed)}; or {more}"


def _forecast(roster: Roster, plan: bk.Plan) -> str:
    name = plan.engine.spec.name
    if plan.seconds is None:
        return f"{name} would be exact, but makes no forecast"
    if is_guess(plan):
        return (
            f"{name} would be exact, but its forecast of {format_seconds(plan.seconds)} is a guess"
        )
    late = work_seconds(plan) > roster.allowed
    over = f", over the {format_seconds(roster.allowed)} allowed" if late else ""
    return f"{name} would be exact{_taking(plan)}{over}"


def _taking(plan: bk.Plan) -> str:
    return "" if plan.seconds is None else f", in about {format_seconds(work_seconds(plan))}"


def _over_own_limit(roster: Roster, error: Exception | None) -> bool:
    own = roster.largest < roster.query.memory_limit
    return own and isinstance(error, bk.ResourceLimitError) and error.limit == roster.largest


def _names(specs: list[bk.EngineSpec]) -> str:
    return ", ".join(sorted(spec.name for spec in specs))
