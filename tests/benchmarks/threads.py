"""`bp` and `gibbs` on two threads against one, with default options.

These are wall seconds of the whole `infer` call, set-up included, and the better of two. Both
cores must be idle. A row is met only if the two answers are also the same, bit for bit.
"""

import time

import numpy as np

import beliefkit as bk
from benchmarks.loopy import stereo
from benchmarks.measure import Row

SLOW = True
GAIN = 1.6


def triples(count, labels=3):
    """As many random factors on three variables as there are variables."""
    rng = np.random.default_rng(0)
    steps = np.column_stack(
        [rng.integers(count, size=count), rng.integers(1, count // 2, (count, 2))]
    )
    members = steps.cumsum(axis=1).ravel() % count
    scopes = bk.Scopes(bk.Variables(np.full(count, labels)), 3 * np.arange(count + 1), members)
    return bk.FactorGraph.from_arrays(scopes, rng.normal(size=count * labels**3))


def glass(side):
    return bk.load(f"spin-glass:n={side}")


def grid(height, labels=64):
    return bk.GridMRF(stereo(height, 741 * height // 500, labels) / 10, 2.0, "linear", 3)


def potts(side, labels=16):
    pixels = grid(side, labels)
    return bk.PottsModel(-pixels.costs.reshape(-1, labels), pixels.neighbour_pairs(), 0.5)


def timed(model, task, engine, threads):
    start = time.perf_counter()
    result = bk.infer(model, task, engine, threads=threads)
    seconds = time.perf_counter() - start
    answer = result.assignment.states if task == "map" else result.marginals.log_values
    return seconds, (answer.tobytes(), result.log_z, result.iterations)


def rows():
    for engine, name, task, make, size in [
        ("bp", "1000x1000 spin glass", "mar", glass, 1000),
        ("bp", "741x500 grid, 64 labels", "map", grid, 500),
        ("bp", "741x500 Potts grid, 16 labels", "mar", potts, 500),
        ("bp", "100,000 factors on three variables", "mar", triples, 100_000),
        ("gibbs", "1000x1000 spin glass", "mar", glass, 1000),
        ("gibbs", "370x250 Potts grid, 16 labels", "mar", potts, 250),
        ("gibbs", "10,000 factors on three variables", "mar", triples, 10_000),
    ]:
        bk.infer(make(size // 5), task, engine, threads=2, time_limit=2)  # Loads the kernels.
        runs = [timed(make(size), task, engine, threads) for threads in (1, 2, 1, 2)]
        (one, expected), (two, found) = (min(runs[first::2]) for first in (0, 1))
        met = one / two >= GAIN and found == expected
        yield Row(f"{engine}, {name}, {task}", "s", two, one, "one thread", f"ratio >= {GAIN}", met)
