"""Whole-process wall time, best of 15, in a fresh install and in the editable checkout.

pyAgrum's process imports it, loads alarm and prints all posteriors. The first run is one with an
empty cache of compiled kernels. The checkout is slower: it has a folder on Python's path for each
member, and where `PYTHONDONTWRITEBYTECODE` is set, as it was here, it has no bytecode.
"""

import gzip
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measure import at_least
from support.corpus import CORPUS, ROOT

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


def one_round(python, alarm):
    infer = python.with_name("infer")
    with tempfile.TemporaryDirectory() as empty:
        return (
            milliseconds(python, "-c", "import numpy"),
            milliseconds(infer, "--list-engines"),
            milliseconds(python, "-c", PEER, alarm),
            milliseconds(infer, "run", alarm),
            milliseconds(infer, "run", alarm, NUMBA_CACHE_DIR=empty),
        )


def installed(folder):
    uv, python = os.environ.get("UV", "uv"), folder / "bin" / "python"
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, folder], check=True)
    flags = "--quiet", "--no-sources", "--compile-bytecode", "--python", python
    subprocess.run([uv, "pip", "install", *flags, ROOT, "pyagrum"], check=True)
    return python


def rows():
    with tempfile.TemporaryDirectory() as folder:
        alarm = Path(folder, "alarm.bif")
        alarm.write_bytes(gzip.decompress((CORPUS / "bif" / "alarm.bif.gz").read_bytes()))
        places = {"installed": installed(Path(folder, "venv")), "checkout": Path(sys.executable)}
        for place, python in places.items():
            rounds = [one_round(python, alarm) for _ in range(15)]
            numpy, listing, peer, later, first = map(min, zip(*rounds, strict=True))
            yield at_least(
                0.4, f"{place}: infer --list-engines", "ms", listing, numpy, "import numpy"
            )
            yield at_least(0.4, f"{place}: infer run alarm.bif", "ms", later, peer, "pyAgrum")
            yield at_least(
                0.4, f"{place}: the same, on the first run", "ms", first, peer, "pyAgrum"
            )
