"""Many cases on one tree, shared out among threads."""

import math
from collections import deque
from typing import Any

import numpy as np

import beliefkit as bk
from beliefkit_junction_tree._batch_kernels import Cases, Circuit, Scratch, answer
from beliefkit_junction_tree._batch_tree import Tree, tree_for
from beliefkit_lib_jit import Crew, Floats

_SLICED_SECONDS = 3e-9
"""For a cell that one case's evidence leaves, when that case is solved alone."""
_INSTANT_SECONDS, _SAMPLE = 0.05, 16
_STRETCH_SECONDS = 0.05
"""Of one call of the kernel: between calls a thread takes more work, and Ctrl-C is heard."""
_LEAST_STRETCHES = 4
"""For each thread, so that one which shares its core with a reader keeps no other waiting."""


def batch(prepared: object, query: bk.Query, weights: Floats, options: Any) -> bk.Answers | None:
    """None where lanes do not pay. A case whose range is too wide for them gets no status."""
    assert query.context
    model = query.context.model
    assert isinstance(model, bk.FactorGraph)
    tree = tree_for(model, query)
    if not (tree and len(weights) and (lanes := tree.lanes(query.room(model), query.threads))):
        return None
    if not (_pays(tree, lanes, query.cases, weights) and tree.circuit):
        return None
    count, maximises = len(weights), query.task in ("map", "mmap")
    cases = Cases(
        weights=np.require(weights, np.float64, ["C", "W"]),
        marginals=np.empty((count, weights.shape[1] * (query.task == "mar"))),
        assignment=np.zeros((count, len(model.variables) * maximises), np.int32),
        log_total=np.empty(count),
        safe=np.empty(count, bool),
    )
    groups = _STRETCH_SECONDS / (tree.seconds(lanes, lanes) - tree.seconds(0, lanes))
    groups = min(groups, count / lanes / query.threads / _LEAST_STRETCHES)
    _share_out(tree.circuit, cases, query.threads, lanes, lanes * math.ceil(groups))
    status = np.array([None, "exact"])[cases.safe.view(np.uint8)]
    if maximises:
        return bk.Answers(status=status, assignment=cases.assignment, log_score=cases.log_total)
    marginals = cases.marginals if query.task == "mar" else None
    return bk.Answers(status=status, marginals=marginals, log_z=cases.log_total)


def _pays(tree: Tree, lanes: int, cases: int, weights: Floats) -> bool:
    seconds = tree.seconds(cases, lanes)
    in_lanes = seconds / cases
    if in_lanes <= tree.overhead or seconds <= _INSTANT_SECONDS:
        return True
    return in_lanes <= tree.overhead + _SLICED_SECONDS * tree.sliced_cells(weights[:_SAMPLE])


def _share_out(circuit: Circuit, cases: Cases, threads: int, lanes: int, stretch: int) -> None:
    count = len(cases.weights)
    starts = iter(range(0, count, stretch))

    def work(thread: int) -> None:
        scratch = _scratch(circuit, min(lanes, count))
        try:
            for start in starts:
                answer(circuit, scratch, cases, start, min(start + stretch, count))
        finally:
            deque(starts, maxlen=0)  # After Ctrl-C, the other threads stop too.

    Crew(threads).map(work, range(min(threads, math.ceil(count / stretch))))


def _scratch(circuit: Circuit, lanes: int) -> Scratch:
    rows, messages = circuit.row_offsets[-1], len(circuit.row_offsets) - 1
    return Scratch(
        up=np.empty((rows, lanes)),
        down=np.empty((rows, lanes)),
        peaks=np.empty((messages, lanes)),
        lows=np.empty((messages, lanes)),
        chosen=np.zeros(messages, np.int64),
        product=np.empty(lanes),
    )
