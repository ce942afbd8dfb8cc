"""Clocks, time limits and Ctrl-C. The clocks are fakes, so nothing here depends on real time."""

import itertools
import os
import signal
import time
from types import SimpleNamespace

import psutil
import pytest

import beliefkit as bk
from support import toys
from support.toys import LAWN


@pytest.fixture
def spend(monkeypatch):
    """Advances both clocks, or with `cpu=0` the wall clock alone."""
    clocks = {"cpu": 0.0, "wall": 0.0}
    fake = SimpleNamespace(process_time=lambda: clocks["cpu"], perf_counter=lambda: clocks["wall"])
    monkeypatch.setattr("beliefkit._clock.time", fake)

    def advance(seconds, cpu=1):
        clocks["wall"] += seconds
        clocks["cpu"] += seconds * cpu

    return advance


def endless(step, built=None):
    def solve(model, query, options):
        def estimate():
            (built if built is not None else []).append(count)
            return toys.uniform(model, iterations=count)

        for count in itertools.count(1):
            step(count)
            yield bk.Tick(estimate=estimate)

    return toys.engine(solve=solve)


@pytest.mark.parametrize(("clock", "iterations"), [("wall", 5), ("cpu", 10)])
def test_the_time_limit_returns_the_latest_estimate_and_builds_no_other(
    offer, spend, clock, iterations
):
    offer(endless(lambda count: spend(1, cpu=0.5), built := []))
    result = bk.Engine("toy", LAWN).run(5, clock=clock)
    assert (result.status, result.iterations, built) == ("time-limit", iterations, [iterations])


def test_phases_are_timed_apart_and_warming_up_not_at_all(offer, spend):
    def solve(model, query, options):
        spend(8)
        with bk.off_clock():
            spend(1000)
        return toys.uniform(model, details={"left": query.time_limit})

    offer(
        toys.wrapper("wrap", convert=lambda model, options: spend(2) or toys.Wrapped(model)),
        toys.engine(
            accepts=[toys.Wrapped],
            warm_up=lambda: spend(1000),
            prepare=lambda model, options: spend(4) or model,
            solve=solve,
        ),
    )
    result = bk.infer(LAWN, engine="toy", time_limit=100)
    assert result.cpu_seconds == {"load": 0, "convert": 2, "prepare": 4, "solve": 8}
    assert result.details["left"] == 100 - 2 - 4


def test_watching_is_off_the_clock(offer, spend):
    trace = []

    def watch(moment):
        spend(1000)
        trace.append((moment.seconds, moment.result().iterations))

    offer(endless(lambda count: spend(1)))
    assert bk.Engine("toy", LAWN).run(3, watch=watch).iterations == 3
    assert trace == [(1, 1), (2, 2)]


def test_a_finished_answer_is_not_called_cut_short(offer, spend):
    offer(toys.engine(solve=lambda model, *_: [spend(9) or toys.uniform(model, status="exact")]))
    assert bk.infer(LAWN, engine="toy", time_limit=1).status == "exact"


def test_no_answer_by_the_time_limit_is_an_error(offer, spend):
    offer(toys.engine(solve=lambda *_: (spend(1) or bk.Tick() for _ in itertools.count())))
    with pytest.raises(bk.NoAnswerError, match="toy reached the time limit"):
        bk.infer(LAWN, engine="toy", time_limit=3)


@pytest.fixture
def keyboard():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


def test_ctrl_c_returns_the_best_answer_so_far(offer, keyboard):
    offer(endless(lambda count: count == 4 and signal.raise_signal(signal.SIGINT)))
    result = bk.infer(LAWN, engine="toy")
    assert (result.status, result.iterations) == ("interrupted", 4)


@pytest.mark.parametrize(("at", "presses"), [(1, 1), (4, 2)])
def test_ctrl_c_without_an_answer_or_pressed_twice_stops_at_once(offer, keyboard, at, presses):
    offer(
        endless(lambda n: [signal.raise_signal(signal.SIGINT) for _ in range(presses * (n == at))])
    )
    with pytest.raises(KeyboardInterrupt):
        bk.infer(LAWN, engine="toy")


@pytest.mark.parametrize("series", ["cases", "joint"])
def test_ctrl_c_ends_a_series_of_runs_that_are_too_short_to_be_cut(offer, keyboard, series):
    def solve(model, query, options):
        yield toys.uniform(model)
        if query.evidence:
            signal.raise_signal(signal.SIGINT)
        yield toys.uniform(model, status="converged")

    offer(toys.engine(solve=solve))
    engine = bk.Engine("toy", LAWN)
    with pytest.raises(KeyboardInterrupt):
        engine.run_cases([[1, 0, 1, 1, 1]]) if series == "cases" else engine.joint("rain", "grass")


def test_the_progress_bar_is_drawn_on_standard_error(offer, spend, capsys, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    offer(endless(lambda count: spend(1)))
    bk.infer(LAWN, engine="toy", time_limit=4, progress=True)
    shown = capsys.readouterr()
    assert (shown.out, "75%" in shown.err) == ("", True)


def test_a_blocking_engine_is_ended_at_the_time_limit(offer):
    def solve(model, query, options):
        print("foreign code prints")
        yield toys.uniform(model, details={"process": os.getpid()})
        time.sleep(600)

    offer(toys.engine(solve=solve, blocking=True))
    result = bk.infer(LAWN, engine="toy", time_limit=2)
    assert result.status == "time-limit"
    assert not psutil.pid_exists(result.details["process"])


@pytest.mark.parametrize(
    ("solve", "error", "message"),
    [
        (lambda *_: os._exit(7), bk.EngineError, "exit status 7"),
        (lambda *_: 1 / 0, bk.EngineError, "ZeroDivisionError"),
        (
            lambda *_: toys.uniform(LAWN, status="exact", log_z=-1e999),
            bk.ImpossibleEvidenceError,
            "Z",
        ),
    ],
)
def test_a_blocking_engine_s_failure_comes_back(offer, solve, error, message):
    offer(toys.engine(solve=solve, blocking=True))
    with pytest.raises(error, match=message):
        bk.infer(LAWN, engine="toy", time_limit=60)
