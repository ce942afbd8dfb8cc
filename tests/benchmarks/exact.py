"""Exact marginals by `junction-tree`, from the loaded model, conversion and order search included.

The peer is the fastest on each case of pyAgrum (two whole-tree methods, and two per variable) and
pgmpy (per variable), on one thread and within 6 GB. A method is cut off once it is clearly beaten.
Memory is a whole process's peak, against the limit and 1.3 times the plan plus the interpreter.
"""

import itertools
import statistics
import time
import warnings

import numpy as np

import beliefkit as bk
from benchmarks import _exact_peers
from benchmarks.measure import (
    Row,
    at_least,
    at_most,
    best_cpu_seconds,
    in_fresh_process,
    peak_megabytes,
)
from support.corpus import CORPUS

ENGINE = "junction-tree"
NETWORKS = [
    *("alarm", "barley", "diabetes", "hailfinder", "insurance", "link", "mildew"),
    *("munin1", "munin2", "munin3", "munin4", "pigs", "water"),
]
PEDIGREE_SECONDS = {"pedigree23": 20, "pedigree37": 20, "pedigree38": 300}
MEMORY_CASES = [
    ("uai/Grids_15.uai.gz", "mar", 4000),
    ("uai/Grids_15.uai.gz", "map", 500),
    ("uai/Grids_18.uai.gz", "mar", 600),
    ("uai/Grids_18.uai.gz", "pr", 400),
    ("uai/ObjectDetection_13.uai.gz", "mar", 4000),
    ("bif/munin1.bif.gz", "map", 400),
    ("ergo/pedigree37.erg.gz", "mar", 400),
]


def load(path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", bk.BeliefkitWarning)  # Pedigrees fold evidence into rows.
        return bk.load(CORPUS / path)


def our_seconds(name, observed):
    model = load(f"bif/{name}.bif.gz")
    evidence = bk.load_evidence(CORPUS / f"bif/{name}.evid.json", model) if observed else None
    return best_cpu_seconds(lambda _: bk.infer(model, "mar", ENGINE, evidence=evidence))


def one_run(path, task, megabytes):
    """Its CPU seconds, the planned MB, and the MB of a process that has run a small model."""
    bk.infer("spin-glass:n=13", task, ENGINE)
    engine = bk.Engine(ENGINE, load(path), task, memory_limit=megabytes * 1e6)
    interpreter, planned = peak_megabytes(), engine.plan().cost.memory / 1e6
    return sum(engine.run().cpu_seconds.values()), planned, interpreter


def complete_graph(count):
    tables = np.random.default_rng(0).normal(0, 0.3, (count, count, 2, 2))
    pairs = itertools.combinations(range(count), 2)
    return bk.FactorGraph([2] * count, {pair: tables[pair] for pair in pairs})


def wall_seconds(model, limit, threads):
    start = time.perf_counter()
    bk.infer(model, "mar", ENGINE, threads=threads, memory_limit=limit)
    return time.perf_counter() - start


def speed_rows():
    peers, _ = in_fresh_process(_exact_peers.fastest_on, NETWORKS)
    for observed in (False, True):
        suffix, pairs = " with evidence" * observed, []
        for name in NETWORKS:
            seconds, method = peers[name][observed]
            pairs.append((1000 * our_seconds(name, observed), 1000 * seconds))
            yield at_least(1, name + suffix, "ms", *pairs[-1], method)
        means = map(statistics.geometric_mean, zip(*pairs, strict=True))
        yield at_least(5, f"geometric mean of {len(pairs)}{suffix}", "ms", *means, "the fastest")


def memory_rows():
    for name, limit in PEDIGREE_SECONDS.items():
        (seconds, _, _), peak = in_fresh_process(one_run, f"ergo/{name}.erg.gz", "mar", 4000)
        yield at_most(limit, name, "s", seconds)
        yield at_most(4000, f"{name}, peak memory", "MB", peak)
    for path, task, limit in MEMORY_CASES:
        (_, planned, interpreter), peak = in_fresh_process(one_run, path, task, limit)
        name = (
            f"{path.split('/')[1].split('.')[0]}, {task}, limit {limit} MB, plan {planned:.0f} MB"
        )
        yield at_most(round(min(limit, 1.3 * planned + interpreter)), name, "MB", peak)


def thread_rows():
    for name, model, limit in [
        ("Grids_15", load("uai/Grids_15.uai.gz"), "4GB"),
        ("a 22x22 spin glass", "spin-glass:n=22", "4GB"),
        ("a complete graph of 28 in slices", complete_graph(28), "500MB"),
    ]:
        two, one = (min(wall_seconds(model, limit, count) for _ in range(2)) for count in (2, 1))
        yield at_least(1.6, f"{name}, two threads", "s wall", two, one, "one thread")


def reuse_rows():
    engine = bk.Engine(ENGINE, load("uai/Grids_15.uai.gz"), "pr")
    states = iter([0, 1] * 4)
    changed = best_cpu_seconds(lambda _: engine.run(), lambda: engine.observe({210: next(states)}))
    fresh = best_cpu_seconds(lambda _: bk.infer(engine.model, "pr", ENGINE, evidence={210: 0}))
    yield Row("Grids_15, pr, the middle site changed", "s", changed, fresh, "a new engine")


def rows():
    for task in ("mar", "map"):  # Compiles.
        bk.infer(load("bif/munin1.bif.gz"), task, ENGINE)
    for each in (speed_rows, memory_rows, thread_rows, reuse_rows):
        yield from each()
