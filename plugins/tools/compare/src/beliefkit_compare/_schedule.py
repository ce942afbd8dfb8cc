"""Keeping the workers busy: for each problem its ground truth first, and then its runs."""

import queue
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future
from functools import partial
from typing import Any

import attrs

from beliefkit_compare._cases import Problem
from beliefkit_compare._runner import Runner
from beliefkit_compare._runs import Attempt, Run, scored_runs
from beliefkit_compare._truth import Truth


def run_all(
    problems: Iterable[Problem],
    runner: Runner,
    threads: Executor,
    slots: int,
    finished: Callable[[], object],
) -> list[Run]:
    """All rows, in the order of problems, repeats and engines. `finished` is told of each run."""
    settings, waiting = runner.settings, iter(problems)
    done: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()
    pending: dict[Future[Any], Callable[[Any], None]] = {}
    rows: list[list[Run]] = []
    streams: dict[str, str] = {}

    def submit(then: Callable[[Any], None], work: Callable[..., object], *arguments: Any) -> None:
        future = threads.submit(work, *arguments)
        pending[future] = then
        future.add_done_callback(done.put)

    def start(problem: Problem, own: list[Run], truth: Truth) -> None:
        order = [(engine, repeat) for repeat in problem.draw.repeats for engine in settings.engines]
        attempts: dict[tuple[str, int], Attempt] = {}

        def collect(attempt: Attempt) -> None:
            attempts[attempt.engine, attempt.repeat] = attempt
            finished()
            if len(attempts) == len(order):
                ordered = [attempts[each] for each in order]
                own.extend(scored_runs(problem, settings.task, settings.time_limit, truth, ordered))

        for engine, repeat in order:
            submit(collect, runner.attempt, problem, truth, engine, repeat)

    drawn: list[str | None] = []
    while True:
        while len(pending) <= slots and (problem := next(waiting, None)):
            rows.append([])
            drawn.append(problem.draw.stream)
            submit(partial(start, problem, rows[-1]), runner.truth, problem)
        if not pending:
            break
        future = done.get()
        pending.pop(future)(future.result())
    # Equal problems are one sample, and so are the points of a sweep that share their seed.
    return [
        attrs.evolve(run, sample=streams.setdefault(run.sample, stream or run.sample))
        for own, stream in zip(rows, drawn, strict=True)
        for run in own
    ]
