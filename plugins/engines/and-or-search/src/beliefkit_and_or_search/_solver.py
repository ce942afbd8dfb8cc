"""The run: several orders race on one cache, and the most promising gets most of the work."""

from collections.abc import Iterator

import attrs
import numpy as np

import beliefkit as bk
from beliefkit_and_or_search._forecast import fixed_bytes
from beliefkit_and_or_search._network import network_of
from beliefkit_and_or_search._orders import Guide, guide_for
from beliefkit_and_or_search._progress import expected_work, log_lower_bound
from beliefkit_and_or_search._propagation import drop_barren, propagate, undo
from beliefkit_and_or_search._records import Floats, Integers
from beliefkit_and_or_search._search import advance, stack_for
from beliefkit_and_or_search._storage import Cache, Recording
from beliefkit_lib_jit import ticks
from beliefkit_lib_orders import Reduced, reduce

_STEP_WORK, _TURN_WORK = 2**19, 2**22
_WORK_PER_SECOND = 1.5e8
_MOST_ORDERS = 12
_SCOUTING = 0.1
"""The share of the expected work that may go into trying new orders."""
_GRAPH_SHARE = 0.6
_ROUNDING = 1e-12


def solve(
    model: bk.FactorGraph, query: bk.Query, options: object
) -> Iterator[bk.Tick | bk.Estimate]:
    reduced = reduce(model, query.evidence)
    wanted = np.full(len(reduced.variables), query.task == "mar")
    if query.task == "mar" and query.variables is not None:
        wanted = np.isin(reduced.variables, query.variables)
    run = Run(reduced, wanted, query.memory_limit - fixed_bytes(model), query.seed)
    yield from ticks(run.steps(), lambda: run.tick(bounded=query.task == "pr"))
    yield bk.Estimate(
        status="exact",
        log_z=run.log_z,
        log_marginals=reduced.original_marginals(run.logs) if query.task == "mar" else None,
        details=run.details(),
    )


@attrs.define(eq=False)
class _Entrant:
    guide: Guide
    spent: Integers
    """By variable."""
    expected: float = 0.0


class Run:
    """Once `steps` is exhausted, `log_z` is known, and `logs` has the `wanted` marginals."""

    def __init__(self, reduced: Reduced, wanted: np.ndarray, room: float, seed: int) -> None:
        self._reduced, self._seed = reduced, seed
        self._net = net = network_of(reduced.tables, wanted, seed)
        if not propagate(net):
            raise bk.ImpossibleEvidenceError
        drop_barren(net, 0)
        self._tally, self._stack = net.tally[0], stack_for(net)
        self._log_constant = reduced.log_constant + float(self._tally.log_weight)
        share = _GRAPH_SHARE if wanted.any() else 0.0
        self._cache = Cache(room * (1 - share))
        self._recording = Recording(room * share if share else 0.0, len(net.states))
        self._entrants = [self._entrant(0, 0.0)]
        self._running = self._entrants[0]
        net.variables["rank"] = self._running.guide.ranks
        self._lower, self._progress = -np.inf, 0.0
        self.log_z = -np.inf
        self.logs: Floats = np.zeros(len(net.states))

    def steps(self) -> Iterator[None]:
        while self._stack.tally[0].depth >= 0:
            self._switch_to(self._choice())
            yield from self._turn(max(_TURN_WORK, self._running.spent.sum() // 4))
        root = self._stack.frames[0]
        if root.log_sum == -np.inf:
            raise bk.ImpossibleEvidenceError
        self.log_z = self._log_constant + float(root.log_sum)
        if root.node:
            self.logs = yield from self._recording.log_marginals(int(root.node))

    def tick(self, *, bounded: bool) -> bk.Tick:
        self._assess()
        lower = self._log_constant + self._lower
        lower -= _ROUNDING * (len(self._net.variables) + abs(self._lower) + abs(lower))
        bound = bk.Estimate(log_z_lower=lower, details=self.details())
        return bk.Tick(
            estimate=(lambda: bound) if bounded and lower > -np.inf else None,
            progress=self._progress,
        )

    def details(self) -> dict[str, int]:
        return {
            "width": self._running.guide.width,
            "orders": len(self._entrants),
            "components": int(self._tally.solved),
            "collapses": self._recording.collapses,
        }

    def _turn(self, work: int) -> Iterator[None]:
        net, stack, recording = self._net, self._stack, self._recording
        until = self._tally.work + work
        while stack.tally[0].depth >= 0 and self._tally.work < until:
            yield from self._cache.grow(int(self._tally.solved))
            if not advance(net, stack, self._cache.entries, recording.graph, _STEP_WORK):
                yield from self._make_room()
            yield
        self._assess()

    def _make_room(self) -> Iterator[None]:
        recording, items = self._recording, int(self._stack.tally[0].items)
        if recording.grow(items):
            return
        yield from recording.collapse(self._stack)
        yield from self._cache.clear()
        if not recording.grow(items):
            raise bk.ResourceLimitError(
                "the marginals that the search must keep do not fit; raise the memory limit"
            )

    def _assess(self) -> None:
        stack, running = self._stack, self._running
        if (depth := stack.tally[0].depth) < 0:
            return
        self._lower = max(
            self._lower, log_lower_bound(stack.frames[: depth + 1], stack.tally[0].waiting)
        )
        running.expected = expected_work(self._net, stack, running.guide.tree, 0.2)
        left = min(each.expected - each.spent.sum() for each in self._entrants)
        self._progress = float(self._tally.work / (self._tally.work + max(left, 0) + _STEP_WORK))

    def _choice(self) -> _Entrant:
        if self._recording.collapses:
            return self._running
        best, count = min(self._entrants, key=lambda each: each.expected), len(self._entrants)
        if count < _MOST_ORDERS and 2 * count * _TURN_WORK < _SCOUTING * best.expected:
            best = self._entrant(count, _TURN_WORK / _WORK_PER_SECOND)
            self._entrants.append(best)
        return best

    def _entrant(self, number: int, seconds: float) -> _Entrant:
        self._rewind()
        guide = guide_for(self._net, self._reduced, self._seed + number, seconds, number % 2)
        return _Entrant(guide, np.zeros(len(guide.ranks), np.int64))

    def _switch_to(self, entrant: _Entrant) -> None:
        """Little is lost: the cache leads the search back to where that order had come."""
        if entrant is not self._running or not self._stack.frames[0].tried:
            self._rewind()
            self._net.variables["rank"] = entrant.guide.ranks
            self._running, self._stack = entrant, self._stack._replace(spent=entrant.spent)

    def _rewind(self) -> None:
        undo(self._net, self._stack.frames[0].removed, self._stack.frames[0].replaced)
        self._stack = stack_for(self._net)
