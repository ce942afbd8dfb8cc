"""The passes: which bound is kept, when to stop, and what the answer may be called."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

import beliefkit as bk
from beliefkit_lib_jit import Pausing, ticks
from beliefkit_lib_mini_bucket import Elimination, Incumbent, MiniBuckets, maximised, plan
from beliefkit_mini_bucket._cost import job
from beliefkit_mini_bucket._options import Options

_MOST_DAMPING = 0.95
_CLOSED_GAP = 1e-10


def solve(
    model: bk.FactorGraph, query: bk.Query, options: Options
) -> Iterator[bk.Tick | bk.Estimate]:
    run = _Run(query, options)
    yield from ticks(run.pauses(model), run.tick)
    yield run.estimate()


class _Run:
    _buckets: MiniBuckets
    """Those of the latest whole pass."""
    _incumbent: Incumbent

    def __init__(self, query: bk.Query, options: Options) -> None:
        self._query, self._options = query, options
        self._iterations, self._bound = 0, math.inf
        self._marginals: NDArray[np.float64] | None = None
        self._status: bk.Status | None = None

    def pauses(self, model: bk.FactorGraph) -> Pausing[None]:
        *early, last = yield from plan(model, self._query, job(self._options))
        self._incumbent = Incumbent(last.reduced, self._query.seed)
        for buckets in early:
            yield from self._pass(buckets, self._elimination(buckets), 0.0)
        status = yield from self._tighten(last)
        if self._query.task in ("map", "mmap"):
            yield from self._incumbent.insist()
        self._status = "exact" if self._optimal() else status

    def _tighten(self, buckets: MiniBuckets) -> Pausing[bk.Status]:
        options, elimination = self._options, self._elimination(buckets)
        damping, previous = options.damping or 0.0, math.inf
        while True:
            bound = yield from self._pass(buckets, elimination, damping)
            self._iterations += 1
            last = self._iterations == options.max_iterations
            if options.tolerance or last:
                if buckets.exact or self._optimal():
                    return "exact"
                # The first pass has no backward messages, so it cannot show a fixed point.
                if self._iterations > 1 and elimination.residual <= options.tolerance:
                    return "converged"
                if last:
                    return "iteration-limit"
            if options.damping is None and bound > previous + _CLOSED_GAP:
                damping = min((1 + damping) / 2, _MOST_DAMPING)
            previous = bound
            if self._query.task != "mar":
                yield from elimination.backward()

    def _elimination(self, buckets: MiniBuckets) -> Elimination:
        return Elimination(buckets, maximise=maximised(buckets.reduced, self._query))

    def _pass(
        self, buckets: MiniBuckets, elimination: Elimination, damping: float
    ) -> Pausing[float]:
        bound = yield from elimination.forward(damping)
        if self._query.task == "mmap" and (bound < self._bound or buckets.exact):
            yield from self._replace_incumbent(buckets, elimination)
        self._buckets, self._bound = buckets, min(self._bound, bound)
        if self._query.task == "map":
            yield from self._incumbent.consider(elimination.tables())
        if self._query.task == "mar":
            self._marginals = yield from elimination.backward()
        return bound

    def _replace_incumbent(self, buckets: MiniBuckets, elimination: Elimination) -> Pausing[None]:
        """Scoring an answer to `mmap` would take a sum, so the tightest tables choose it."""
        fresh = Incumbent(buckets.reduced, self._query.seed)
        yield from fresh.consider(elimination.tables())
        if fresh.log_score > -math.inf or self._incumbent.log_score == -math.inf:
            self._incumbent = fresh

    def _optimal(self) -> bool:
        return self._bound - self._incumbent.log_score <= _CLOSED_GAP

    def tick(self) -> bk.Tick:
        answered = self._bound < math.inf and (
            self._query.task != "mar" or self._marginals is not None
        )
        progress = self._iterations / self._options.max_iterations
        return bk.Tick(estimate=self.estimate if answered else None, progress=progress)

    def estimate(self) -> bk.Estimate:
        buckets, marginals = self._buckets, self._marginals
        return bk.Estimate(
            status=self._status,
            log_marginals=None
            if marginals is None
            else buckets.reduced.original_marginals(marginals),
            log_z=self._bound,
            log_z_lower=self._bound if self._status == "exact" else None,
            log_z_upper=self._bound,
            assignment=self._incumbent.assignment(),
            log_score=self._bound if self._status == "exact" else None,
            log_score_lower=self._bound if self._status == "exact" else None,
            log_score_upper=self._bound,
            iterations=self._iterations,
            details={"i_bound": buckets.i_bound, "width": buckets.order.width},
        )
