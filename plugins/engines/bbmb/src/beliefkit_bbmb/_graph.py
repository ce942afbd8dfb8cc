"""One stage's mini-bucket tables, as a search space with its cache."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from beliefkit_bbmb._descent import Descent
from beliefkit_bbmb._kernels import ENTRY, Cache
from beliefkit_bbmb._planning import MOST_SLOTS
from beliefkit_bbmb._space import Space
from beliefkit_lib_jit import Integers, Pausing

_CLOSED_GAP = 1e-10
_SLICE, _SLOTS_PER_SLICE = 4_000_000, 2**18
_CACHE_GROWTH, _FIRST_SLOTS = 4, 2**14


class Graph:
    """Descents in one space, in true log-scores. An assignment's is `offset` plus its value.

    `allowance` covers the rounding in that sum. The cache may grow to `spare_bytes`.
    """

    def __init__(
        self,
        space: Space,
        offset: float,
        allowance: float,
        counters: NDArray[Any],
        spare_bytes: float,
    ) -> None:
        self._space, self._offset, self._tolerance = space, offset, _CLOSED_GAP + allowance
        # The old cache is still there while the new one is made.
        room = min(spare_bytes / (1.5 * ENTRY.itemsize), MOST_SLOTS)
        self._most_slots = 2 ** int(math.log2(max(room, 4 * len(space.nodes))))
        first = min(max(_FIRST_SLOTS, 8 << len(space.nodes).bit_length()), self._most_slots)
        self._cache = Cache(np.zeros(first, ENTRY), counters)
        self._nodes_before = int(counters["nodes"][0])

    def descent(self, guess: Integers, log_score: float, *, forced: bool = False) -> Descent:
        """A search for something better than `log_score`, by more than rounding."""
        floor = log_score - self._offset + self._tolerance
        tie = self._tolerance / len(self._space.nodes)
        return Descent(self._space, guess, floor, tie, forced=forced)

    def advance(self, descent: Descent, work: int) -> Pausing[None]:
        """Go on for about so much work. A crowded cache gives way to a larger, empty one."""
        for _ in range(math.ceil(work / _SLICE)):
            descent.advance(self._cache, min(work, _SLICE))
            yield
            if descent.finished:
                return
        entries, counters = self._cache
        crowded = 2 * (counters["nodes"][0] - self._nodes_before) > len(entries)
        if crowded and len(entries) < self._most_slots:
            slots = min(_CACHE_GROWTH * len(entries), self._most_slots)
            larger = np.empty(slots, ENTRY)
            # Left to the search, the page faults of fresh memory would all fall in one slice.
            for start in range(0, slots, _SLOTS_PER_SLICE):
                larger["owner"][start : start + _SLOTS_PER_SLICE] = 0
                yield
            self._cache = Cache(larger, counters)

    def harvest(self, descent: Descent) -> Integers:
        """The best assignment that a descent has found, or its best guess."""
        return descent.harvest(self._cache)

    def log_score(self, descent: Descent) -> float | None:
        """Of what a finished descent found, if anything."""
        return None if descent.value is None else self._offset + descent.value

    def log_bound(self, descent: Descent) -> float:
        """No assignment scores more."""
        return self._offset + descent.bound() + 2 * self._tolerance


class Scorer:
    """Works out the sums of guesses at `mmap`, one at a time, and gives each to `keep`."""

    def __init__(self, graph: Graph, keep: Callable[[Integers, float | None], None]) -> None:
        self._graph, self._keep = graph, keep
        self._states: Integers = np.full(1, -1)
        self._descent: Descent | None = None

    def turn(self, guess: Integers, work: int) -> Pausing[None]:
        """Go on with the sum in hand, or else begin that of `guess`, if it is new."""
        graph = self._graph
        if self._descent is None and not np.array_equal(guess, self._states):
            self._states, self._descent = guess, graph.descent(guess, -math.inf, forced=True)
        if self._descent:
            yield from graph.advance(self._descent, work)
            if self._descent.finished:
                self._keep(self._states, graph.log_score(self._descent))
                self._descent = None
