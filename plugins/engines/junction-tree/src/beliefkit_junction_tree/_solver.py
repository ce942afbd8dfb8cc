"""Bucket-tree elimination (Kask, Dechter, Larrosa and Dechter, 2005), with Hugin's division."""

from collections.abc import Iterator

import numpy as np

import beliefkit as bk
from beliefkit_junction_tree import Options, _forecast, _passes, _planning, _product

TICK_WORK = 80_000_000
_samples = bk.lazy("beliefkit_junction_tree._sampling:samples")


def solve(
    model: bk.FactorGraph, query: bk.Query, options: Options
) -> Iterator[bk.Tick | bk.Estimate]:
    workings = query.cost.workings if query.cost else None
    if not isinstance(workings, _planning.Workings):
        workings = _planning.work_out(model, query, options, start=workings)
    reduced, order, layout, memory, known = workings
    bk.require_memory(memory, query.memory_limit)
    if layout is None:
        raise bk.ResourceLimitError(f"a tree of width {order.width} fits in no memory")
    if query.context:
        _forecast.last_orders[query.context] = known

    tree, tables = layout.tree, reduced.tables
    state = _passes.start(layout, tables.log_values, maximise=query.task in ("map", "mmap"))
    work, done = _product.workspace(layout), 0

    def advance(visits: int) -> Iterator[bk.Tick]:
        nonlocal done
        while (cells := _passes.advance(tree, state, work, visits, TICK_WORK)) >= 0:
            done += cells
            if state.cursor[0]["visit"] == visits:
                return
            yield bk.Tick(progress=min(done / order.cells / (1 + tree.revisited.any()), 1.0))
        raise bk.ImpossibleEvidenceError

    yield from advance(len(tree.sizes))
    roots = len(tables.scope_offsets) - 1 + np.flatnonzero(tree.parents < 0)
    log_total = reduced.log_constant + state.log_scales.sum() + state.ranges["high"][roots].sum()
    if log_total == -np.inf:
        raise bk.ImpossibleEvidenceError
    details = {"width": order.width, "cells": round(order.cells)}
    if query.task == "sample":
        yield from _samples(workings, state, query, details)
        return
    log_marginals = assignment = None
    if state.maximise:  # Before the way down replaces the messages.
        states = np.empty_like(order.variables)
        states[order.variables] = _passes.decode(tree, state)
        assignment = reduced.original_assignment(states)
    if _forecast.wants_marginals(query):
        yield from advance(2 * len(tree.sizes))
        logs = state.values[len(tables.log_values) :][: tables.state_offsets[-1]]
        log_marginals = reduced.original_marginals(logs)
    score = log_total if query.task == "mmap" else None
    yield bk.Estimate(
        status="exact",
        log_z=None if state.maximise else log_total,
        log_score=score,
        log_score_lower=score,
        log_score_upper=score,
        log_marginals=log_marginals,
        assignment=assignment,
        details=details,
    )
