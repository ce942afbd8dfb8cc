"""A place for every message in one array of values, and the visits that the places allow.

A message that is read only once goes on one of two stacks, by the parity of its depth, so that a
bucket reads the top of one while it writes to the other. So does every reply. A message that the
way down needs again is kept. If those do not fit, the buckets are cut into stretches that share one
area: only messages that leave a stretch are kept, and the way down computes the others once more.
"""

from typing import NamedTuple

import numpy as np

from beliefkit_junction_tree._layout import Needs, Tree
from beliefkit_lib_jit import Integers, kernel

_KEPT, _SHARED = 2, 3
"""Areas 0 and 1 are the stacks."""
_ALL = 2**62
_MOST_HALVINGS = 10


class Layout(NamedTuple):
    """The array of values holds factors, questions, messages, and from `spare` on, scratch."""

    tree: Tree
    needs: Needs
    visits: Integers
    """A bucket's number on the way up, and its complement on the way down."""
    spare: int
    recomputes: bool


def place(tree: Tree, needs: Needs, room: float, *, keep_all: float, recompute: bool) -> Layout:
    """Within `room` values if it can. All messages are kept if that takes at most `keep_all`."""
    count, last = len(tree.buckets), tree.tables[: tree.messages][-1:]
    start = int((last["start"] + last["entries"]).sum())
    total = int(tree.tables["entries"][tree.messages : tree.replies].sum())
    areas, stretches = np.empty(count, np.int64), np.zeros(count, np.int64)

    def end(stretch: int, keep: bool = False) -> int:
        _choose_areas(tree, areas, stretches, stretch, keep)
        return _place(tree, areas, stretches, np.zeros((3, 4), np.int64), start)

    spare = end(_ALL, keep=total <= keep_all)
    if spare > room:
        ends = {_ALL: end(_ALL)}
        for halvings in range(1, _MOST_HALVINGS * recompute):
            if min(ends.values()) > room:
                ends[total >> halvings] = end(total >> halvings)
        spare = end(min(ends, key=ends.__getitem__))
    visits = np.empty(3 * count, np.int64)
    visits = visits[: _schedule(tree, areas, stretches, visits)]
    return Layout(tree, needs, visits, spare, bool(stretches[-1:].any()))


@kernel(allocates=False)
def _choose_areas(
    tree: Tree, areas: Integers, stretches: Integers, stretch: int, keep_all: bool
) -> None:
    """A stretch of buckets holds about `stretch` entries that the way down needs."""
    buckets, held, current = tree.buckets, 0, 0
    for number in range(len(buckets)):
        if buckets[number]["revisited"] or buckets[number]["decided"]:
            if held > stretch:
                held, current = 0, current + 1
            held += tree.tables[tree.messages + number]["entries"]
        stretches[number] = current
    for number in range(len(buckets) - 1, -1, -1):
        bucket, parent = buckets[number], buckets[number]["parent"]
        if parent < 0 or keep_all:
            areas[number] = _KEPT
        elif not (buckets[parent]["revisited"] or buckets[parent]["decided"]):
            areas[number] = areas[parent] == 0
        elif bucket["revisited"] or bucket["decided"]:
            areas[number] = _SHARED if current and stretches[parent] == stretches[number] else _KEPT
        else:
            areas[number] = _KEPT
        bucket["kept"] = areas[number] == _KEPT


@kernel(allocates=False)
def _place(tree: Tree, areas: Integers, stretches: Integers, marks: Integers, start: int) -> int:
    """Place messages and replies from `start` on, and return where they end. `marks` is scratch.

    It goes through the run twice: for the size of each area, and then for the places.
    """
    buckets, tables, count = tree.buckets, tree.tables, len(tree.buckets)
    bases, tops, peaks, end = marks[0], marks[1], marks[2], start
    for _ in range(2):
        for area in range(4):
            tops[area] = 0
        for number in range(count):
            area, message = areas[number], tables[tree.messages + number]
            if number and stretches[number] != stretches[number - 1]:
                tops[_SHARED] = 0
            message["start"] = bases[area] + tops[area]
            tops[area] += message["entries"]
            peaks[area] = max(peaks[area], tops[area])
            given = buckets[number]["tables"]
            while given >= tree.messages:
                if areas[given - tree.messages] < _KEPT:
                    tops[areas[given - tree.messages]] -= tables[given]["entries"]
                given = tables[given]["next"]
        for number in range(count - 1, -1, -1):
            # A reply is in no bucket's list, so its link can hold the stack that it is on.
            reply, given = tables[tree.replies + number], buckets[number]["tables"]
            area = 1 - reply["next"] if buckets[number]["parent"] >= 0 else 0
            while given >= tree.messages and buckets[number]["revisited"]:
                tops[area] += tables[given]["entries"] * buckets[given - tree.messages]["revisited"]
                given = tables[given]["next"]
            top, given = tops[area], buckets[number]["tables"]
            peaks[area] = max(peaks[area], top)
            while given >= tree.messages:
                top -= tables[given]["entries"] * buckets[given - tree.messages]["revisited"]
                tables[given + count]["start"] = bases[area] + top
                tables[given + count]["next"] = area
                given = tables[given]["next"]
            if buckets[number]["revisited"] and buckets[number]["parent"] >= 0:
                tops[1 - area] -= reply["entries"]
        end = start
        for area in range(4):
            bases[area], end = end, end + peaks[area]
    return end


@kernel(allocates=False)
def _schedule(tree: Tree, areas: Integers, stretches: Integers, visits: Integers) -> int:
    """List the visits, and count them."""
    end = done = len(tree.buckets)
    for number in range(end):
        visits[number] = number
    while end:
        first = end - 1
        while first and stretches[first - 1] == stretches[first]:
            first -= 1
        for number in range(first, end if end < len(tree.buckets) else 0):
            if areas[number] == _SHARED:
                visits[done], done = number, done + 1
        for number in range(end - 1, first - 1, -1):
            if tree.buckets[number]["revisited"] or tree.buckets[number]["decided"]:
                visits[done], done = ~number, done + 1
        end = first
    return done
