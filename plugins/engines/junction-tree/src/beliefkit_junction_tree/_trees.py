"""Running one planted tree, and reading its answer."""

import math
from collections.abc import Generator
from contextlib import closing
from typing import TypeVar

import numpy as np

import beliefkit as bk
from beliefkit_junction_tree import _running
from beliefkit_junction_tree._passes import SCALE, State
from beliefkit_junction_tree._planting import UPWARD_SHARE, Planted
from beliefkit_junction_tree._request import Answer
from beliefkit_junction_tree._reuse import Run, carry
from beliefkit_junction_tree._storage import Layout
from beliefkit_lib_jit import Floats, Integers

_Result = TypeVar("_Result")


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
        weight = UPWARD_SHARE if visits is upward else 1 - UPWARD_SHARE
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
    return float(UPWARD_SHARE * cells[upward].sum() + (1 - UPWARD_SHARE) * later)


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
