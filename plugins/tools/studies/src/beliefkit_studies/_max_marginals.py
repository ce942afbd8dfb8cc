"""Plain max-product BP's beliefs, which `compare` can run and store as if they were marginals.

The `bp` engine gives an assignment, found by a search that keeps its choices consistent. The
studies also need what it starts from, to compare beliefs and to decode as textbooks do.
"""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import pairwise
from typing import Literal

import attrs
import numpy as np

import beliefkit as bk
from beliefkit_compare import Run

NAME = "max-marginals"
_TIE = 1e-6


@attrs.frozen(kw_only=True)
class _Options:
    max_iterations: int = bk.option(2000, "as for bp")
    tolerance: float = bk.option(1e-8, "as for bp")
    schedule: Literal["sequential", "parallel"] = bk.option("sequential", "as for bp")


def _solve(model: bk.Model, query: bk.Query, options: _Options) -> Iterator[bk.Tick | bk.Estimate]:
    assert query.context
    given = ",".join(f"{name}={each}" for name, each in attrs.asdict(options).items())
    maximum = attrs.evolve(query, task="map", max_marginals=True, time_limit=None)
    plan = query.context.plan(f"bp:damping=0,decimation=false,{given}", maximum)
    with closing(query.context.solve(plan, maximum)) as ticks:
        while isinstance(last := next(ticks), bk.Tick):
            yield bk.Tick(progress=last.progress)
    score = -np.inf if last.assignment is None else model.log_weight(np.ravel(last.assignment))
    yield bk.Estimate(
        # "exact" would pass these off as the true marginals.
        status="converged" if last.status == "exact" else last.status,
        log_marginals=last.log_marginals,
        iterations=last.iterations,
        details={"searched_log_score": score},
    )


class _Plugin:
    @staticmethod
    @bk.hookimpl
    def register_engines() -> Iterable[bk.EngineSpec]:
        yield bk.EngineSpec(
            name=NAME,
            api_version=1,
            summary="the beliefs of plain max-product",
            tasks={"mar"},
            accepts=[bk.Model],
            options=_Options,
            on_request=True,
            first_route=True,
            solve=_solve,
        )


@contextmanager
def offered() -> Iterator[None]:
    """Within this, there is an engine of this `NAME`."""
    plugin = bk.register(_Plugin, "beliefkit-studies")
    try:
        yield
    finally:
        bk.unregister(plugin)


@attrs.frozen(kw_only=True)
class Decoded:
    """The log-scores of a run's two assignments, and how many variables have `tied` best states.

    `read_off` has each original variable in its first best state, whatever the others chose.
    `searched` is the best that `bp` found. An impossible assignment, or none, has minus infinity.
    """

    read_off: float
    searched: float
    tied: int


def decoded(run: Run, model: bk.Model) -> Decoded:
    """Of a run without evidence on `model`, or on a conversion of it."""
    if run.log_marginals is None:
        return Decoded(read_off=-np.inf, searched=-np.inf, tied=0)
    beliefs = (run.log_marginals[start:end] for start, end in pairwise(model.variables.offsets))
    # Rounding must not break ties, or it would differ between two routes to the same beliefs.
    best = [np.flatnonzero(each >= each.max() - _TIE) for each in beliefs]
    return Decoded(
        read_off=model.log_weight(np.array([each[0] for each in best])),
        searched=float(run.details["searched_log_score"]),
        tied=sum(len(each) > 1 for each in best),
    )
