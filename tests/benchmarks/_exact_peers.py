"""All marginals of a network by each method of pyAgrum and pgmpy, to find the fastest."""

import gzip
import json
import math
import multiprocessing
import resource
import signal
import tempfile
import time
from pathlib import Path

import beliefkit as bk
from support.corpus import CORPUS

PEER_BYTES = 6 * 10**9
CUT_OFFS = 0.4, 2.0
REPEATS, ENOUGH_SECONDS = 5, 0.5


def fastest_on(names):
    """For each network, without evidence and then with it: the least seconds, and the method."""
    found = {}
    for name in names:
        methods = _methods(CORPUS / f"bif/{name}.bif.gz")
        evidence = json.loads((CORPUS / f"bif/{name}.evid.json").read_text(encoding="utf-8"))
        found[name] = [_fastest(methods, each) for each in ({}, evidence)]
    return found


def _methods(path):
    import pyagrum
    from pgmpy.inference import VariableElimination

    from beliefkit_pgmpy import to_pgmpy

    pyagrum.setNumberOfThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, "network.bif")
        plain.write_bytes(gzip.decompress(path.read_bytes()))
        network = pyagrum.loadBN(str(plain))
    other = to_pgmpy(bk.load(path))

    def whole(kind, evidence):
        inference = kind(network)
        inference.setEvidence(evidence)
        inference.makeInference()
        return [inference.posterior(name) for name in network.names() - evidence.keys()]

    def per_variable(kind, evidence):
        inference = kind(network)
        inference.setEvidence(evidence)
        for name in network.names() - evidence.keys():
            inference.setTargets({name})
            inference.makeInference()
            inference.posterior(name)

    def by_pgmpy(evidence):
        inference = VariableElimination(other)
        for name in other.nodes - evidence.keys():
            inference.query([name], evidence, show_progress=False)

    return {
        "pyAgrum lazy tree": lambda given: whole(pyagrum.LazyPropagation, given),
        "pyAgrum Shafer-Shenoy": lambda given: whole(pyagrum.ShaferShenoyInference, given),
        "pyAgrum lazy per variable": lambda given: per_variable(pyagrum.LazyPropagation, given),
        "pyAgrum per variable": lambda given: per_variable(pyagrum.VariableElimination, given),
        "pgmpy per variable": by_pgmpy,
    }


def _fastest(methods, evidence):
    """If every method is cut off, the last cut-off stands in for the peers' time."""
    best = math.inf, ""
    for cut_off in CUT_OFFS:
        for name, method in methods.items():
            # A first, cold run may be slower than the best of several.
            allowed = cut_off if best[0] == math.inf else 1.3 * best[0] + 0.03
            best = min(best, (_seconds(method, evidence, allowed), name))
        if best[0] < math.inf:
            return best
    return cut_off, "every method over"


def _seconds(method, evidence, allowed):
    """In a forked process, which the timer ends if a run takes more CPU time than `allowed`."""
    context = multiprocessing.get_context("fork")
    least = context.RawValue("d", math.inf)

    def measure():
        resource.setrlimit(resource.RLIMIT_AS, (PEER_BYTES, PEER_BYTES))
        times = []
        while len(times) < REPEATS and sum(times) < ENOUGH_SECONDS:
            signal.setitimer(signal.ITIMER_PROF, allowed)
            start = time.thread_time()  # The process clock is coarse while a timer is set.
            try:
                method(evidence)
            except Exception as error:
                if "bad_alloc" in str(error) or isinstance(error, MemoryError):
                    return
                raise
            times.append(time.thread_time() - start)
            least.value = min(times)

    process = context.Process(target=measure)
    process.start()
    process.join()
    return least.value
