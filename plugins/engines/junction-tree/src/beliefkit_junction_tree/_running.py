"""Driving the visits: runs of small buckets in one kernel, and a large one across threads."""

import math
from collections.abc import Iterator
from itertools import accumulate, repeat

import numpy as np

import beliefkit as bk
from beliefkit_junction_tree import _matrices
from beliefkit_junction_tree._alignment import Cutting, Workspace, cut, index_blocks, workspace
from beliefkit_junction_tree._arithmetic import LINEAR, LOG_SUM
from beliefkit_junction_tree._passes import (
    IMPOSSIBLE,
    LARGE,
    LOGARITHM_WORK,
    State,
    advance,
    conclude,
)
from beliefkit_junction_tree._product import contract
from beliefkit_junction_tree._storage import Layout
from beliefkit_lib_jit import Crew, Integers

TICK_WORK = 80_000_000
CUTTING = Cutting(large=2**18, piece=2**15, scratch=2**17)
_SHARES = 7, 1
"""A long run of pieces for each thread, and a short one for whichever thread is free first."""


def most_lanes(threads: int) -> int:
    """How many workspaces a run may need."""
    return len(_SHARES) * threads if threads > 1 else 1


class Runner:
    """Makes visits on one tree. Products of matrices may take `matrix_room` further values."""

    def __init__(self, layout: Layout, state: State, threads: int, matrix_room: int) -> None:
        self._layout, self._state, self._threads = layout, state, threads
        self._matrix_room = matrix_room
        self._lanes = [workspace(layout.needs, len(layout.tree.buckets))]
        self._crew: Crew | None = None

    def visit(self, visits: Integers) -> Iterator[int]:
        """Yields the cells done since it last did, every so often."""
        tree, state, work = self._layout.tree, self._state, self._lanes[0]
        while len(visits):
            stop, done, cells = advance(tree, state, work, visits, CUTTING, TICK_WORK)
            if stop == IMPOSSIBLE:
                raise bk.ImpossibleEvidenceError
            if stop == LARGE:
                for more in self._large(upward=bool(visits[done] >= 0)):
                    yield cells + more
                    cells = 0
                conclude(tree, state, work)
            else:
                yield cells
            visits = visits[done + (stop == LARGE) :]

    def _large(self, *, upward: bool) -> Iterator[int]:
        tree, state, work = self._layout.tree, self._state, self._lanes[0]
        crew = self._crew = self._crew or Crew(self._threads)
        visit = work.visit[0]
        if visit["semiring"] == LINEAR and (
            split := _matrices.split(work, upward, self._matrix_room)
        ):
            yield from _matrices.contract(state.values, work, split, crew)
            return
        cutting = CUTTING._replace(scratch=len(state.values) - state.spare)
        cut(tree, work, cutting, state.spare, upward)
        index_blocks(work)
        semiring, _, _, operands, _, _, block, blocks, piece = visit.item()
        pieces, effort = blocks // piece, LOGARITHM_WORK if semiring == LOG_SUM else 1
        bounds = [bound * piece for bound in _bounds(pieces, crew.size)]
        lanes = self._lanes_for(len(bounds) - 1)
        firsts, step = bounds[:-1], math.ceil(TICK_WORK / (block * operands * effort))
        while firsts != bounds[1:]:
            ends = [min(first + step, end) for first, end in zip(firsts, bounds[1:], strict=True)]
            crew.map(contract, repeat(state.values), lanes, firsts, ends)
            yield (sum(ends) - sum(firsts)) * block
            firsts = ends
        for lane in lanes[1:]:
            np.minimum(work.operands["low"], lane.operands["low"], out=work.operands["low"])
            np.maximum(work.operands["high"], lane.operands["high"], out=work.operands["high"])

    def _lanes_for(self, count: int) -> list[Workspace]:
        work = self._lanes[0]
        while len(self._lanes) < count:
            own = {name: getattr(work, name).copy() for name in ("operands", "rows", "odometer")}
            self._lanes.append(work._replace(**own))
        for lane in self._lanes[1:count]:
            lane.operands.view(np.int64)[:] = work.operands.view(np.int64)
        return self._lanes[:count]


def _bounds(pieces: int, threads: int) -> list[int]:
    shares = [share for share in _SHARES for _ in range(threads)][: most_lanes(threads)]
    return sorted({round(pieces * done / sum(shares)) for done in accumulate(shares, initial=0)})
