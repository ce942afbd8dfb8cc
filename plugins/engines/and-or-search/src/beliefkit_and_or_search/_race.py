"""Orders of equal width differ tenfold and more in their work, so several race on one cache."""

import math

import attrs
import numpy as np

from beliefkit_and_or_search._forecast import most_orders
from beliefkit_and_or_search._network import Network
from beliefkit_and_or_search._orders import Guide, guide_for
from beliefkit_and_or_search._progress import expected_work
from beliefkit_and_or_search._propagation import undo
from beliefkit_and_or_search._records import Integers
from beliefkit_and_or_search._stack import stack_for
from beliefkit_lib_orders import Reduced

_LEAST_TURN, _TURN_PER_VARIABLE = 2**21, 2**10
_WORK_PER_SECOND = 1e8
_SCOUTING = 0.15
"""The share of the expected work that may go into trying new orders."""
_NEAR, _BELIEVED = 4, 16
"""Multiples of the work done: within which an end is near, and past which no forecast counts."""


@attrs.define(eq=False)
class Entrant:
    guide: Guide
    spent: Integers
    """By variable."""
    expected: float = 0.0

    @property
    def work(self) -> int:
        return int(self.spent.sum()) + 1

    def handicap(self) -> float:
        """The work to come. Early forecasts are hopeful, and what has run long tends to run on."""
        return max(self.expected * math.sqrt(self.expected / self.work) - self.work, self.work / 2)


class Race:
    """Changing the order loses little: the cache leads back to where each one had come."""

    def __init__(self, net: Network, reduced: Reduced, seed: int) -> None:
        self._net, self._reduced, self._seed = net, reduced, seed
        self._root = int(net.tally[0].removed), int(net.tally[0].replaced)
        self._least_turn = max(_LEAST_TURN, _TURN_PER_VARIABLE * len(net.variables))
        self._most_orders = most_orders(len(net.variables) + len(net.factors))
        self.entrants: list[Entrant] = []
        self._start(self._newcomer(0.0))

    def turn(self) -> int:
        """The work that the running order gets before the next choice."""
        return max(self._least_turn, self.running.work // 4)

    def work_left(self) -> float:
        """By the latest forecast of the most promising order."""
        self.running.expected = expected_work(self._net, self.stack, self.running.guide.tree)
        best = min(self.entrants, key=Entrant.handicap)
        return max(best.expected - best.work, 0.0)

    def choose(self) -> None:
        """Run a new order while that is cheap beside what is expected, and else the best."""
        self.work_left()
        best, count = min(self.entrants, key=Entrant.handicap), len(self.entrants)
        leader, total = max(self.entrants, key=lambda each: each.work), self._net.tally[0].work
        if leader.expected < _NEAR * leader.work < _NEAR * total / 2:
            best = leader  # Where every order always seems near its end, they would all take turns.
        believed = min(best.expected, _BELIEVED * total)
        if count < self._most_orders and 2 * count * self._least_turn < _SCOUTING * believed:
            best = self._newcomer(self._least_turn / _WORK_PER_SECOND)
        if best is not self.running:
            self._start(best)

    def _newcomer(self, seconds: float) -> Entrant:
        undo(self._net, *self._root)
        number = len(self.entrants)
        guide = guide_for(self._net, self._reduced, self._seed + number, seconds, number % 2 > 0)
        self.entrants.append(Entrant(guide, np.zeros(len(guide.ranks), np.int64)))
        return self.entrants[-1]

    def _start(self, entrant: Entrant) -> None:
        undo(self._net, *self._root)
        self._net.variables["rank"] = entrant.guide.ranks
        self.running, self.stack = entrant, stack_for(self._net, entrant.spent)
