"""`auto` over the corpus cases that have references, at 20 CPU seconds and 4 GB.

A case's error is the Hellinger distance, averaged over its unobserved variables; no answer counts
as uniform marginals. With exact engines off, `auto` and every approximate engine that takes all
models get 1 s a case, and then 20 s. At 20 s an engine is dropped as soon as its errors add up to
more than another's on all cases, since it cannot then be the best.
Where toulbar2 has no proof within 5 s, it is credited with 5 s.
"""

import contextlib
import math
import statistics
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

import beliefkit as bk
from benchmarks import optimising
from benchmarks.measure import Row, at_least, at_most
from support import corpus

SLOW = True
SECONDS, SHORT_SECONDS, WORKERS = 20, 1, 2
LOG_Z_SLACK, SCORE_SLACK = 0.05, 1e-6
ROUNDED_SCORES = {"lg": 1e-3}
"""By family: references that the corpus gives to fewer digits."""


def answer(engine, model, evidence, task, seconds):
    runner = bk.Engine(engine, model, task, memory_limit="4GB")
    runner.observe(evidence)
    with contextlib.suppress(bk.NoAnswerError, bk.ResourceLimitError):
        return runner.run(seconds, clock="cpu", progress=False, advise=False)
    return None


def marginal_error(case, engine, seconds):
    model, evidence = case.load()
    variables, result = model.variables, answer(engine, model, evidence, "mar", seconds)
    sizes = variables.cardinalities[: variables.visible]
    found = np.exp(result.marginals.log_values) if result else (1 / sizes).repeat(sizes)
    squares = (np.sqrt(found) - np.sqrt(case.marginals())) ** 2
    distances = np.sqrt(np.add.reduceat(squares, variables.offsets[: variables.visible]) / 2)
    return float(np.delete(distances, list(evidence.states) if evidence else []).mean())


def log_z_error(case):
    result = answer("auto", *case.load(), "pr", SECONDS)
    known = result and result.log_z is not None
    return abs(result.log_z - case.reference["log_z"]) if known else math.inf


def finds_the_best(case):
    result, best = answer("auto", *case.load(), "map", SECONDS), case.reference["map_log_score"]
    slack = ROUNDED_SCORES.get(case.family, SCORE_SLACK)
    return bool(result and result.log_score >= best - slack)


def over(pool, field, measure, *arguments):
    """`measure` for each case whose reference has this field, by the case's name."""
    cases = [case for case in corpus.all_cases() if case.reference.get(field) is not None]
    jobs = {case.name: pool.submit(measure, case, *arguments) for case in cases}
    return {name: job.result() for name, job in jobs.items()}


def accuracy_rows(pool):
    errors = over(pool, "marginals", marginal_error, "auto", SECONDS)
    worst, mean = max(errors, key=errors.get), statistics.mean(errors.values())
    yield at_most(0.001, f"auto, mean error over {len(errors)} cases", "Hellinger", mean)
    yield at_most(0.02, f"auto, greatest error ({worst})", "Hellinger", errors[worst])
    errors = over(pool, "log_z", log_z_error)
    missed = [name for name, error in errors.items() if error > LOG_Z_SLACK]
    name = f"auto, log Z off by over {LOG_Z_SLACK}, of {len(errors)}{listed(missed)}"
    yield at_most(1, name, "cases", len(missed))
    found = over(pool, "map_log_score", finds_the_best)
    missed = [name for name, best in found.items() if not best]
    name = f"auto, map short of the best known, of {len(found)}{listed(missed)}"
    yield at_most(5, name, "%", 100 * len(missed) / len(found))


def approximate_rows(pool):
    short = {
        spec.name: over(pool, "marginals", marginal_error, spec.name, SHORT_SECONDS)
        for spec in bk.engines()
        if "mar" in spec.tasks and bk.FactorGraph in spec.accepts
        if not (spec.exact or spec.on_request or spec.unavailable)
    }
    totals = {engine: sum(errors.values()) for engine, errors in short.items()}
    yield approximate_row(pool, SHORT_SECONDS, totals)
    full = {}
    for engine in sorted(totals, key=totals.get):
        worst_first = sorted(short[engine], key=short[engine].get, reverse=True)
        full[engine] = total_error(pool, engine, worst_first, min(full.values(), default=math.inf))
    yield approximate_row(pool, SECONDS, full)


def total_error(pool, engine, names, most):
    """Over the named cases, or infinity once it is over `most`."""
    cases, total = {case.name: case for case in corpus.all_cases()}, 0.0
    jobs = [pool.submit(marginal_error, cases[name], engine, SECONDS) for name in names]
    for job in jobs:
        if (total := total + job.result()) > most:
            for each in jobs:
                each.cancel()
            return math.inf
    return total


def approximate_row(pool, seconds, totals):
    errors = over(pool, "marginals", marginal_error, "auto:exact=false", seconds)
    best, ours = min(totals, key=totals.get), statistics.mean(errors.values())
    name = f"auto with no exact engine, mean error in {seconds} s"
    return at_least(1, name, "Hellinger", ours, totals[best] / len(errors), best)


def proof_row():
    bk.infer("spin-glass:n=14", "map", "bbmb")  # The first run in a process loads the kernels.
    ours, theirs = [], []
    for _, model, best in optimising.loaded(optimising.NETWORKS + optimising.PEDIGREES):
        ours.append(optimising.proof_milliseconds("auto", model, best, SECONDS) or math.inf)
        theirs.append(optimising.peer_milliseconds(model, best) or 1000 * optimising.PEER_SECONDS)
    name, mean = "auto to a proof, 13 networks and 4 pedigrees, geometric mean", geometric_mean
    if "toulbar2" not in {spec.name for spec in bk.engines()}:
        return Row(name, "ms", mean(ours), None, "toulbar2")
    return at_least(1, name, "ms", mean(ours), mean(theirs), "toulbar2")


def geometric_mean(values):
    return math.exp(statistics.fmean(map(math.log, values)))


def listed(names):
    return f" ({', '.join(names)})" if names else ""


def rows():
    yield proof_row()
    with ProcessPoolExecutor(WORKERS, get_context("spawn")) as pool:
        yield from accuracy_rows(pool)
        yield from approximate_rows(pool)
