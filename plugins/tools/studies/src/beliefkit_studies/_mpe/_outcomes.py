"""Running each method on each network, and scoring it against the optimum."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import attrs

from beliefkit_compare import Case, Run
from beliefkit_studies import _max_marginals
from beliefkit_studies._first_report import MEGA_NODES, OPTIMAL, PLAIN_GLS
from beliefkit_studies._mpe._networks import Network
from beliefkit_studies._setting import Setting

MEGA, MEGA_SEARCHED = "BP on mega-nodes, read off", "BP on mega-nodes, searched"
DIRECT, DIRECT_SEARCHED = "BP on the factor graph, read off", "BP on the factor graph, searched"
DECIMATED, BBMB = "BP with damping and decimation", "BBMB"
GLS_PLAIN, GLS = "plain GLS+", "GLS+ from mini-buckets"
_ENGINES = {DECIMATED: "bp", BBMB: "bbmb:i_bound=10"}
_LOCAL_SEARCHES = {GLS_PLAIN: PLAIN_GLS, GLS: "gls"}
_NO_HURRY = 600
UNPROVED = "nothing: it is only the best found"


class Limits(NamedTuple):
    """A local search gets each of `search_seconds` in turn, until it finds the optimum."""

    iterations: int
    exact_seconds: float
    search_seconds: Sequence[float]


FULL_LIMITS = Limits(2000, 100, (0.3, 20))
QUICK_LIMITS = Limits(200, 2, (0.2,))


@attrs.frozen(kw_only=True)
class Answer:
    """What one method did on one network. `log_quality` is 0 at the optimum."""

    log_quality: float
    status: str
    seconds: float
    iterations: int | None = None
    tied_variables: int | None = None
    reason: str | None = None

    @property
    def optimal(self) -> bool:
        return self.log_quality >= -OPTIMAL

    @property
    def converged(self) -> bool:
        return self.status in ("converged", "exact")


@attrs.frozen(kw_only=True, eq=False)
class Outcome:
    """The answers on a network, by method. `proof` says what shows `optimum` to be one."""

    network: Network
    optimum: float
    proof: str
    answers: Mapping[str, Answer]

    def rows(self) -> Iterator[dict[str, object]]:
        shared = {"optimal_log_score": self.optimum, "optimum_from": self.proof}
        for method, answer in self.answers.items():
            quality = {"method": method, "quality": math.exp(answer.log_quality)}
            yield {"network": self.network.name, **quality, **attrs.asdict(answer), **shared}


def solve(setting: Setting, networks: Sequence[Network], limits: Limits) -> list[Outcome]:
    """Everything on everything."""
    runs: dict[Network, dict[str, Run]] = {network: {} for network in networks}

    def add(some: Sequence[Network], engines: Mapping[str, str], task: str, **flags: Any) -> None:
        cases = [Case(network.model, name=network.name) for network in some]
        found = iter(setting.compare(cases, engines.values(), task, reference="none", **flags))
        for network in some:
            runs[network] |= {method: next(found) for method in engines}

    plain = f"{_max_marginals.NAME}:max_iterations={limits.iterations}"
    with _max_marginals.offered():
        add(networks, {MEGA: plain}, "mar", via=MEGA_NODES, time_limit=_NO_HURRY)
        add(networks, {DIRECT: plain}, "mar", time_limit=_NO_HURRY)
    add(networks, _ENGINES, "map", time_limit=limits.exact_seconds)
    add(networks, _LOCAL_SEARCHES, "map", time_limit=limits.search_seconds[0])
    for seconds in limits.search_seconds[1:]:
        for method, engine in _LOCAL_SEARCHES.items():
            if unsolved := [each for each in networks if not _solved(each, runs[each], method)]:
                add(unsolved, {method: engine}, "map", time_limit=seconds)
    return [_scored(network, own) for network, own in runs.items()]


def _solved(network: Network, runs: Mapping[str, Run], method: str) -> bool:
    outcome = _scored(network, runs)
    return outcome.proof != UNPROVED and outcome.answers[method].optimal


def _scored(network: Network, runs: Mapping[str, Run]) -> Outcome:
    scores: dict[str, float] = {}
    tied, sources = {}, dict(runs)
    for read_off, searched in ((MEGA, MEGA_SEARCHED), (DIRECT, DIRECT_SEARCHED)):
        found = _max_marginals.decoded(runs[read_off], network.model)
        scores |= {read_off: found.read_off, searched: found.searched}
        tied[read_off], sources[searched] = found.tied, runs[read_off]
    for method in (*_ENGINES, *_LOCAL_SEARCHES):
        score = runs[method].log_score
        scores[method] = -math.inf if score is None else score
    exact = [method for method, run in runs.items() if run.status == "exact"]
    optimum, proof = proved_optimum(scores, exact, network.reference)
    answers = {
        method: Answer(
            log_quality=min(score - optimum, 0.0) if score > -math.inf else score,
            status=sources[method].status,
            seconds=_seconds(sources[method], optimum, search=method in _LOCAL_SEARCHES),
            iterations=sources[method].iterations,
            tied_variables=tied.get(method),
            reason=sources[method].reason,
        )
        for method, score in scores.items()
    }
    return Outcome(network=network, optimum=optimum, proof=proof, answers=answers)


def proved_optimum(
    scores: Mapping[str, float], exact: Sequence[str], reference: float | None
) -> tuple[float, str]:
    """The optimum's log-score, and what proves it. A reference that the runs refute is ignored."""
    best = max(scores.values())
    if exact:
        agrees = reference is not None and abs(reference - best) <= OPTIMAL
        remark = "; the reference agrees" if agrees else "; the reference disagrees"
        return best, exact[0] + ("" if reference is None else remark)
    if reference is not None and reference >= best - OPTIMAL:
        return reference, "the reference"
    return best, UNPROVED


def _seconds(run: Run, optimum: float, *, search: bool) -> float:
    reached = (
        point["cpu_seconds"]
        for point in (run.trace if search else ())
        if point.get("log_score", -math.inf) >= optimum - OPTIMAL
    )
    return next(reached, run.seconds)
