"""Bucket-tree elimination (Kask, Dechter, Larrosa and Dechter, 2005), with Hugin's division."""

from collections.abc import Generator, Iterator
from contextlib import closing

import numpy as np

import beliefkit as bk
from beliefkit_junction_tree import _planning, _summing, _trees
from beliefkit_junction_tree._options import Options
from beliefkit_junction_tree._planning import Memory, Sliced, Workings, memories
from beliefkit_junction_tree._request import Answer
from beliefkit_junction_tree._reuse import Run

_samples = bk.lazy("beliefkit_junction_tree._sampling:samples")


def solve(
    model: bk.FactorGraph, query: bk.Query, options: Options
) -> Iterator[bk.Tick | bk.Estimate]:
    workings = query.cost.workings if query.cost else None
    if not isinstance(workings, Workings):
        workings = _planning.work_out(model, query, options)
    answers, runs = list[Answer](), list[Run]()
    with closing(_solve_parts(workings, query, answers, runs)) as steps:
        for done in steps:
            yield bk.Tick(progress=min(done, 1.0))
    width, cells = _planning.size(workings)
    details = {"width": width, "cells": round(cells)}
    if query.task == "sample":
        yield from _samples(workings.parts[0], runs[0].state, query, details)
        return
    if query.context and workings.keeps:
        memories[query.context] = Memory(workings, runs)
    first, request = answers[0], workings.parts[0].request
    for part, answer in zip(workings.parts[1:], answers[1:], strict=True):
        asked = part.request.asked.repeat(model.variables.cardinalities)
        np.copyto(first.log_marginals, answer.log_marginals, where=asked)  # type: ignore[arg-type]
    joints = dict(zip(request.joints, first.log_joints, strict=True))
    score = first.log_total if query.task == "mmap" else None
    yield bk.Estimate(
        status="exact",
        log_z=None if request.maximise else first.log_total,
        log_score=score,
        log_score_lower=score,
        log_score_upper=score,
        log_marginals=first.log_marginals,
        log_joints=[joints.get(scope) for scope in query.joints],
        assignment=first.assignment,
        details=details,
    )


def _solve_parts(
    workings: Workings, query: bk.Query, answers: list[Answer], runs: list[Run]
) -> Generator[float, None, None]:
    """Append each part's answer, and its run if that is needed. Yields the share that is done."""
    earlier, done = _take_runs(workings, query.context), 0.0
    seconds = sum(part.seconds for part in workings.parts)
    for part in workings.parts:
        share = part.seconds / seconds
        if isinstance(part, Sliced):
            steps = _summing.solve(part.slicer, part.whole, query.threads, query.scheduler)
            if (answer := (yield from _trees.rescaled(steps, done, share))) is None:
                raise bk.ImpossibleEvidenceError
        else:
            running = _trees.run(part, query.threads, earlier.pop(0) if earlier else None)
            answer, run = yield from _trees.rescaled(running, done, share)
            if workings.keeps or query.task == "sample":
                runs.append(run)
            del run
        answers.append(answer)
        done += share


def _take_runs(workings: Workings, context: bk.Context | None) -> list[Run]:
    """The previous query's, which nobody else may use from now on, since they get overwritten."""
    if context is None:
        return []
    previous, memories[context] = memories.get(context), Memory(workings, [])
    if previous is None or not workings.keeps:
        return []
    maximise = workings.parts[0].request.maximise
    return [run for run in previous.runs if run.state.maximise == maximise]
