"""Run the named suites, or all of them, and print ratios. `quick` leaves out the slow ones."""

import importlib
import os
import pkgutil
import sys
from pathlib import Path

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ[variable] = "1"
os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
sys.path[0] = str(Path(__file__).parents[1])


def suites():
    for found in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if not found.name.startswith("_"):
            module = importlib.import_module(f"benchmarks.{found.name}")
            if hasattr(module, "rows"):
                yield found.name, module


def line(row):
    """A row of a Markdown table."""
    peer = f"{row.peer_name} {'fails' if row.peer is None else figure(row.peer)}"
    verdict = {True: "met", False: "MISSED", None: ""}[None if row.met is None else bool(row.met)]
    ratio = "" if row.ratio is None else figure(row.ratio)
    cells = row.name, row.unit, figure(row.ours), row.peer_name and peer, ratio, row.target, verdict
    return f"| {' | '.join(cells)} |"


def figure(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def main(names):
    known = dict(suites())
    if names == ["quick"]:
        names = [name for name, suite in known.items() if not getattr(suite, "SLOW", False)]
    if unknown := set(names) - set(known):
        sys.exit(f"unknown suite {', '.join(unknown)}; choose from {', '.join(known)}")
    for name in names or known:
        print(f"\n### {name}\n\n{known[name].__doc__.strip()}\n")
        print("| measure | unit | beliefkit | peer | ratio | target | |\n" + "| --- " * 7 + "|")
        for row in known[name].rows():
            print(line(row), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
