"""The sweeps: when to damp, when to read the beliefs, and when to stop."""

import math
from collections.abc import Iterator

import attrs

import beliefkit as bk
from beliefkit_ijgp._cost import job
from beliefkit_ijgp._options import Options
from beliefkit_lib_jit import Pausing, ticks
from beliefkit_lib_mini_bucket import Incumbent, JoinGraph, MiniBuckets, plan

_PATIENCE = 5
_FALLBACK_DAMPING = 0.5
_READING_GAP, _READING_CELLS, _CELLS_PER_CLUSTER = 4, 1_000_000, 30


def solve(
    model: bk.FactorGraph, query: bk.Query, options: Options
) -> Iterator[bk.Tick | bk.Estimate]:
    sweeps = _Sweeps(query, options)
    yield from ticks(sweeps.run(model), sweeps.tick)
    yield sweeps.estimate()


class _Sweeps:
    _incumbent: Incumbent
    _buckets: MiniBuckets

    def __init__(self, query: bk.Query, options: Options) -> None:
        self._query, self._options, self._maximise = query, options, query.task == "map"
        self._count, self._residual, self._damping = 0, math.inf, options.damping or 0.0
        self._reading: bk.Estimate | None = None
        """The latest whole answer, but for an assignment."""

    def run(self, model: bk.FactorGraph) -> Pausing[None]:
        stages = yield from plan(model, self._query, job(self._options))
        self._incumbent = Incumbent(stages[0].reduced, self._query.seed)
        for self._buckets in stages:
            graph = JoinGraph(self._buckets, maximise=self._maximise)
            yield from graph.start()
            status = None
            if self._buckets is stages[-1]:
                status = yield from self._converge(graph)
            else:
                yield from graph.iterate()
            yield from self._read(graph, status)
            del graph  # Before the next is allocated.

    def _converge(self, graph: JoinGraph) -> Pausing[bk.Status]:
        options, earlier, buckets = self._options, math.inf, self._buckets
        # Beliefs are read by work done, not by the clock, since a reading changes the rounding.
        work = buckets.total_cells + _CELLS_PER_CLUSTER * len(buckets.cells)
        unread = _READING_CELLS // (work + 1)
        gap = 1 if self._maximise else max(_READING_GAP, unread)
        while True:
            self._residual = yield from graph.iterate(self._damping)
            self._count += 1
            if status := self._verdict():
                return status
            if options.damping is None and self._count % _PATIENCE == 0:
                if self._residual > earlier / 2:
                    self._damping = _FALLBACK_DAMPING
                earlier = self._residual
            if self._count % gap == 0 or (self._count == 1 and unread < _READING_GAP):
                yield from self._read(graph, None)

    def _verdict(self) -> bk.Status | None:
        spent = self._count == self._options.max_iterations
        if not (spent or self._options.tolerance):
            return None
        if self._buckets.exact:
            return "exact"
        if self._residual <= self._options.tolerance:
            return "converged"
        return "iteration-limit" if spent else None

    def _read(self, graph: JoinGraph, status: bk.Status | None) -> Pausing[None]:
        details = {
            "i_bound": self._buckets.i_bound,
            "width": self._buckets.order.width,
            "damping": self._damping,
            "residual": self._residual if self._residual < math.inf else None,
        }
        marginals = log_z = None
        if self._maximise:
            yield from self._incumbent.consider((yield from graph.tables()))
            if status:
                yield from self._incumbent.insist()
        else:
            marginals, log_z = yield from graph.beliefs()
            marginals = self._buckets.reduced.original_marginals(marginals)
        self._reading = bk.Estimate(
            status=status,
            log_marginals=marginals,
            log_z=log_z,
            iterations=self._count,
            details=details,
        )

    def tick(self) -> bk.Tick:
        progress = self._count / self._options.max_iterations
        return bk.Tick(estimate=self.estimate if self._reading else None, progress=progress)

    def estimate(self) -> bk.Estimate:
        reading = self._reading
        assert reading
        if self._maximise:
            return attrs.evolve(reading, assignment=self._incumbent.assignment())
        return reading
