"""One tree, from an order to its answer."""

import math
from collections.abc import Generator
from contextlib import closing
from itertools import chain
from typing import TypeVar

import attrs
import numpy as np

import beliefkit as bk
from beliefkit_junction_tree import _forecast, _matrices, _running
from beliefkit_junction_tree._alignment import workspace_bytes
from beliefkit_junction_tree._layout import Floats, Integers, Scopes, connect
from beliefkit_junction_tree._passes import SCALE, State
from beliefkit_junction_tree._request import Answer, Request
from beliefkit_junction_tree._reuse import Run, carry
from beliefkit_junction_tree._storage import Layout, place
from beliefkit_lib_orders import Order, Reduced

_Result = TypeVar("_Result")
UNADDRESSABLE = 2.0**58
_UPWARD_SHARE = 0.35
"""Of the time that both passes spend on a cell."""


@attrs.frozen(kw_only=True, eq=False)
class Planted:
    """A tree that is ready to run, in `bytes` of memory. Without a `layout` it cannot fit."""

    reduced: Reduced
    order: Order
    request: Request
    layout: Layout | None = None
    bytes: float
    scratch: int = 0
    matrix_room: int = 0

    @property
    def seconds(self) -> float:
        again = 1 + _UPWARD_SHARE if self.layout and self.layout.recomputes else 1
        return seconds(self.reduced, self.request, again * self.order.cells)


def seconds(reduced: Reduced, request: Request, cells: float) -> float:
    """For a tree of so many cells, planning included."""
    tables = reduced.tables
    size = bk.Size(
        variables=len(tables.sizes),
        factors=len(tables.scope_offsets) - 1,
        entries=len(tables.log_values),
    )
    return _forecast.tree_seconds("mar" if request.marginals else request.task, size, cells)


def with_joints(reduced: Reduced, request: Request) -> Reduced:
    """For finding an order alone: each joint has a scope, but no table."""
    if not request.joints:
        return reduced
    tables, joints = reduced.tables, _joint_scopes(reduced, request)
    offsets = np.concatenate([tables.scope_offsets, len(tables.members) + joints.offsets[1:]])
    members = np.concatenate([tables.members, joints.members], dtype=np.int32)
    wider = tables._replace(scope_offsets=bk.freeze(offsets), members=bk.freeze(members))
    return attrs.evolve(reduced, tables=wider)


def plant(
    reduced: Reduced, order: Order, request: Request, room: float, threads: int, keep: float = 0.0
) -> Planted:
    """In `room` bytes if it can be. All messages are kept if they take at most `keep`."""
    largest = 8 * float(order.message_entries.max(initial=0))
    with np.errstate(over="ignore"):
        total = 8 * float(order.message_entries.sum())
    if total > UNADDRESSABLE:
        needed = largest if request.task == "pr" else total
        return Planted(reduced=reduced, order=order, request=request, bytes=max(needed, room + 1))
    asked = np.flatnonzero(request.asked[reduced.variables])
    questions = Scopes(np.arange(len(asked) + 1), asked)
    if request.joints:
        joints = _joint_scopes(reduced, request)
        offsets = np.concatenate([questions.offsets, len(asked) + joints.offsets[1:]])
        questions = Scopes(offsets, np.concatenate([asked, joints.members]))
    tree, needs = connect(reduced.tables, order, questions, request.decided[reduced.variables])
    scratch = matrix_room = 0
    if order.cells >= _running.CUTTING.large:
        scratch = int(min(_running.CUTTING.scratch, order.cells / 16)) * request.marginals
        matrix_room = 0 if request.task == "map" else _matrices.room_for(tree)
    other = tree.members.nbytes + threads * workspace_bytes(needs) + 8 * scratch
    values = (room - other) / 8
    keep_all, recompute = min(keep / 8, values), request.task != "sample"
    layout = place(tree, needs, values, keep_all=keep_all, recompute=recompute)
    matrix_room = int(max(min(matrix_room, values - layout.spare), 0))
    return Planted(
        reduced=reduced,
        order=order,
        request=request,
        layout=layout,
        bytes=other + 8 * (layout.spare + matrix_room),
        scratch=scratch,
        matrix_room=matrix_room,
    )


def run(
    planted: Planted, threads: int, earlier: Run | None = None
) -> Generator[float, None, tuple[Answer, Run]]:
    """Yields the share of its work that is done. It may overwrite the `earlier` run."""
    reduced, order, request, layout = (
        planted.reduced,
        planted.order,
        planted.request,
        planted.layout,
    )
    assert layout
    tree, log_values, count = layout.tree, reduced.tables.log_values, len(order.variables)
    in_place = earlier and earlier.tree is tree
    values = (
        earlier.state.values if earlier and in_place else np.empty(layout.spare + planted.scratch)
    )
    values[: len(log_values)] = log_values
    scales, states = np.zeros(len(tree.tables), SCALE), np.zeros(count, np.int64)
    state = State(values, scales, states, layout.spare, request.maximise)
    this = Run(tree, state, reduced.variables[order.variables], log_values)
    upward, rest = layout.visits[:count], layout.visits[count:]
    if earlier:
        upward, earlier = upward[~carry(earlier, this)], None
    rest = rest[:0] if request.task == "sample" else rest

    runner, done, cells = _running.Runner(layout, state, threads, planted.matrix_room), 0.0, 0.0
    for visits in (upward, rest):
        weight = _UPWARD_SHARE if visits is upward else 1 - _UPWARD_SHARE
        for more in runner.visit(visits):
            done += more * weight
            if done > _running.TICK_WORK / 100:
                cells = cells or _weighted_cells(layout, upward, rest)
                yield min(done / cells, 1.0)
        if visits is upward:
            roots = scales[tree.messages : tree.replies][order.parents < 0]
            log_total = reduced.log_constant + float(roots["offset"].sum() + roots["high"].sum())
            if log_total == -np.inf:
                raise bk.ImpossibleEvidenceError
    return _read(planted, this, log_total), this


def _weighted_cells(layout: Layout, upward: Integers, rest: Integers) -> float:
    tree = layout.tree
    cells = tree.tables["entries"][tree.messages : tree.replies] * tree.buckets["size"].astype(
        float
    )
    down = cells[~rest[rest < 0]] @ tree.buckets["revisited"][~rest[rest < 0]]
    later = down + cells[rest[rest >= 0]].sum()
    return float(_UPWARD_SHARE * cells[upward].sum() + (1 - _UPWARD_SHARE) * later)


def _read(planted: Planted, run: Run, log_total: float) -> Answer:
    reduced, request, start = planted.reduced, planted.request, len(run.log_values)
    log_marginals = assignment = None
    if request.marginals:
        asked = request.asked[reduced.variables].repeat(reduced.tables.sizes)
        logs, end = np.zeros(len(asked)), start + int(asked.sum())
        logs[asked], start = run.state.values[start:end], end
        log_marginals = reduced.original_marginals(logs)
    if request.maximise:
        states = np.empty_like(planted.order.variables)
        states[planted.order.variables] = run.state.states
        assignment = reduced.original_assignment(states)
    joints = _read_joints(planted, run, start) if request.joints else []
    return Answer(log_total, log_marginals, joints, assignment)


def _read_joints(planted: Planted, run: Run, start: int) -> list[Floats]:
    """Each lies on the states that remain, with its axes in the order of their buckets."""
    original, possible = planted.reduced.original, planted.reduced.possible
    ranks = np.full(len(original), -1)
    ranks[run.variables] = np.arange(len(run.variables))
    joints = []
    for scope in map(list, planted.request.joints):
        states = [np.flatnonzero(possible[slice(*original.offsets[i : i + 2])]) for i in scope]
        axes = ranks[scope].argsort()
        shape = [len(states[axis]) for axis in axes]
        entries, joint = math.prod(shape), np.full(original.cardinalities[scope], -np.inf)
        found = run.state.values[start : start + entries].reshape(shape)
        joint[np.ix_(*states)] = found.transpose(axes.argsort()) if entries > 1 else 0.0
        joints.append(joint)
        start += entries
    return joints


def _joint_scopes(reduced: Reduced, request: Request) -> Scopes:
    """Less the variables that are certain."""
    numbers = np.full(len(reduced.original), -1)
    numbers[reduced.variables] = np.arange(len(reduced.variables))
    members = numbers[np.fromiter(chain(*request.joints), np.int64)]
    remain = np.flatnonzero(members >= 0)
    offsets = remain.searchsorted(bk.offsets_of([len(scope) for scope in request.joints]))
    return Scopes(offsets, members[remain])


def rescaled(
    steps: Generator[float, None, _Result], start: float, share: float
) -> Generator[float, None, _Result]:
    """The progress of `steps` as a `share` of a larger job."""
    with closing(steps):
        while True:
            try:
                yield start + share * next(steps)
            except StopIteration as end:
                return end.value  # type: ignore[no-any-return]
