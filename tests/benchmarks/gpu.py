"""`bp-cuda` against one thread of `bp`, where there is a GPU.

An iteration's wall time is the difference between a long and a short run, so it leaves out setting
up and reading the answer. Whole runs have rows of their own. Bandwidth counts only the bytes that
an iteration cannot avoid, and is set against a copy within the card, read and write both counted.
"""

import os
import sys
import time

import numpy as np

import beliefkit as bk
from benchmarks.loopy import stereo
from benchmarks.measure import Row, at_least

SLOW = True
ITERATIONS = {"bp": 10, "bp-cuda": 1000}


def why_not():
    specs = [spec for spec in bk.engines() if spec.name == "bp-cuda"]
    if os.environ.get("NUMBA_ENABLE_CUDASIM") == "1":
        return "the simulator is no GPU"
    return specs[0].unavailable() if specs else "bp-cuda is not installed"


def wall_seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def run_and_iteration_seconds(name, model, task):
    def seconds(iterations):
        engine = bk.Engine(f"{name}:tolerance=0,max_iterations={iterations}", model, task)
        return wall_seconds(engine.run), wall_seconds(engine.run)

    count = ITERATIONS[name]
    seconds(1)  # Compiles.
    (whole, short), (_, long) = seconds(count), seconds(2 * count)
    return whole, (long - short) / count


def copy_bandwidth(entries=2**27, copies=20):
    from numba import cuda

    source, target = cuda.to_device(np.ones(entries)), cuda.device_array(entries)

    def copy():
        for _ in range(copies):
            target.copy_to_device(source)
        cuda.synchronize()

    return 2 * source.nbytes * copies / min(wall_seconds(copy) for _ in range(3))


def compared(name, model, task, numbers):
    """A message is so many `numbers`. It is read and written, by way of a weight and a slot."""
    (whole, ours), (_, peer) = (
        run_and_iteration_seconds(e, model, task) for e in ("bp-cuda", "bp")
    )
    yield at_least(100, name, "ms/iteration", 1e3 * ours, 1e3 * peer, "bp")
    yield Row(f"{name}, a whole run of {ITERATIONS['bp-cuda']:,} iterations", "s", whole)
    moved = 2 * model.size.factors * (16 * numbers + 12) + 8 * int(model.variables.offsets[-1])
    share = moved / ours / copy_bandwidth()
    yield Row(f"{name}, of the copy bandwidth", "share", share, target=">= 0.5", met=share >= 0.5)


def rows():
    if reason := why_not():
        print(f"no rows: {reason}", file=sys.stderr)
        return
    yield from compared("2048x2048 spin glass", bk.load("spin-glass:n=2048"), "mar", 1)
    grid = bk.GridMRF(stereo(500, 741, 64), 20, "linear", 3)
    yield from compared("741x500 stereo, 64 labels", grid, "map", 64)
