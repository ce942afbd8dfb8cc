"""Whole-process wall time, best of 15, in the checkout as it stands.

pyAgrum's process imports it, loads alarm and prints all posteriors. The first run is one with an
empty cache of compiled kernels.
"""

import gzip
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measure import at_least
from support.corpus import CORPUS

INFER = Path(sys.executable).with_name("infer")
PEER = """
import sys, pyagrum
network = pyagrum.loadBN(sys.argv[1])
engine = pyagrum.LazyPropagation(network)
engine.makeInference()
for node in network.nodes():
    print(engine.posterior(node))
"""


def milliseconds(*command, **environment):
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=os.environ | environment)
    return 1000 * (time.perf_counter() - start)


def one_round(alarm):
    with tempfile.TemporaryDirectory() as empty:
        return (
            milliseconds(sys.executable, "-c", "import numpy"),
            milliseconds(INFER, "--list-engines"),
            milliseconds(sys.executable, "-c", PEER, alarm),
            milliseconds(INFER, "run", alarm),
            milliseconds(INFER, "run", alarm, NUMBA_CACHE_DIR=empty),
        )


def rows():
    with tempfile.TemporaryDirectory() as folder:
        alarm = Path(folder, "alarm.bif")
        alarm.write_bytes(gzip.decompress((CORPUS / "bif" / "alarm.bif.gz").read_bytes()))
        rounds = [one_round(alarm) for _ in range(15)]
    numpy, listing, peer, answering, first = map(min, zip(*rounds, strict=True))
    yield at_least(1 / 2.5, "infer --list-engines", "ms", listing, numpy, "import numpy")
    yield at_least(1 / 2.5, "infer run alarm.bif", "ms", answering, peer, "pyAgrum")
    yield at_least(1 / 2.5, "the same, on the first run", "ms", first, peer, "pyAgrum")
