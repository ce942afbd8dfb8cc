"""Which node sends its messages next: in a fixed order, or by residual.

The residual schedule is that of Elidan, McGraw and Koller (2006), by node instead of by message.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

import beliefkit as bk
from beliefkit_bp._stages import Stages, private
from beliefkit_bp._work import SLICE
from beliefkit_lib_jit import Crew, Floats, Integers, Pausing, kernel

CONTRADICTION = -1.0
"""What a kernel returns, in place of a change, when a variable has no state left."""
_STEP, STRIDE, WORK_LEFT = range(3)
_UNSENT = 1e300
_LARGEST_CHANGE = 1e6


class Agenda(NamedTuple):
    """One thread's nodes in `order`. `costs` go by node; the next three are only for residuals.

    `priorities` is the change in a node's inputs since it last sent, times its `shares` (one over
    its degree, lest a hub be redone for each neighbour). `winners` is a tournament over them, with
    the most urgent node at index 1. `cursor` is the place in `order`, its stride, and the work
    left in this stage.
    """

    order: Integers
    costs: Integers
    priorities: Floats
    shares: Floats
    winners: Integers
    cursor: Integers


class Sweeper:
    """Runs iterations of one schedule over nodes with the given costs.

    Sequential iterations go against the order and along it by turns, so two suffice on a forest.
    The residual schedule takes one stage for one thread, and the `offsets` of the nodes' links.
    """

    def __init__(
        self,
        schedule: str,
        stages: Stages,
        costs: Integers,
        crew: Crew,
        offsets: Integers | None = None,
    ) -> None:
        self._alternates, self._backward, self._crew = schedule == "sequential", False, crew
        self.threads = max(map(len, stages))
        degrees = np.empty(0, np.int64)
        if schedule == "residual":
            assert offsets is not None
            degrees = np.diff(offsets)
        self._shared = shared = Agenda(
            order=np.empty(0, np.int64),
            costs=costs,
            priorities=np.zeros(len(degrees)),
            shares=1 / np.maximum(degrees, 1),
            winners=np.tile(np.arange(len(degrees)), 2),
            cursor=np.empty(0, np.int64),
        )
        self._stages = [
            [
                (
                    shared._replace(order=order, cursor=private(3).view(np.int64)),
                    int(costs[order].sum()),
                )
                for order in stage
            ]
            for stage in stages
        ]
        self.unsettle()

    def unsettle(self) -> None:
        """Have every node send again, whatever its inputs did."""
        if len(self._shared.priorities):
            _rank_all(self._stages[0][0][0])

    def iterate(
        self, sweep: Callable[..., float], graph: object, states: Sequence[object], given: object
    ) -> Pausing[float]:
        """One iteration of a kernel, which runs until the work left is as low as it is told.

        Each of the `threads` has one of the `states`, which differ only in their scratch.
        """
        backward = self._backward = self._alternates and not self._backward
        stride, residual = -1 if backward else 1, 0.0

        def advance(state: object, agenda: Agenda) -> float:
            return sweep(graph, state, agenda, max(agenda.cursor.item(WORK_LEFT) - SLICE, 0), given)

        for stage in self._stages[::stride]:
            agendas = []
            for agenda, work in stage:
                agenda.cursor[:] = len(agenda.order) - 1 if backward else 0, stride, work
                agendas.append(agenda)
            while agendas:
                if len(agendas) == 1:  # An iteration of a small model takes only microseconds.
                    changes = [advance(states[0], agendas[0])]
                else:
                    changes = self._crew.map(advance, states, agendas)
                if CONTRADICTION in changes:
                    raise bk.ImpossibleEvidenceError
                residual = max(residual, *changes)
                agendas = [each for each in agendas if each.cursor.item(WORK_LEFT) > 0]
                yield
        if len(priorities := self._shared.priorities):
            return float((np.minimum(priorities, _LARGEST_CHANGE) / self._shared.shares).max())
        return residual


@kernel(inline=True)
def take(agenda: Agenda) -> int:
    """The next node. Its cost comes off the work left."""
    cursor = agenda.cursor
    if len(agenda.priorities):
        node = agenda.winners[1]
        _rank(agenda.priorities, agenda.winners, node, 0.0)
    else:
        node = agenda.order[cursor[_STEP]]
        cursor[_STEP] += cursor[STRIDE]
    cursor[WORK_LEFT] -= agenda.costs[node]
    return int(node)


@kernel(allocates=False)
def notify(agenda: Agenda, sender: int, receiver: int, change: float, damping: float) -> None:
    """Note that a message moved towards a value `change` away. Damping leaves its sender work."""
    change = min(change, _LARGEST_CHANGE)
    for side in range(2):
        node, owed = (sender, change * damping) if side else (receiver, change * (1 - damping))
        if owed > 0:
            priority = agenda.priorities[node] + owed * agenda.shares[node]
            _rank(agenda.priorities, agenda.winners, node, priority)


@kernel(allocates=False)
def _rank(priorities: Floats, winners: Integers, node: int, priority: float) -> None:
    priorities[node] = priority
    match = (len(priorities) + node) // 2
    while match:
        left, right = winners[2 * match], winners[2 * match + 1]
        winners[match] = left if priorities[left] >= priorities[right] else right
        match //= 2


@kernel(allocates=False)
def _rank_all(agenda: Agenda) -> None:
    for place, node in enumerate(agenda.order):
        urgency = _UNSENT * ((place + 1) / len(agenda.order))
        _rank(agenda.priorities, agenda.winners, node, urgency)
