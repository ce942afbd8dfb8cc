"""All marginals by `and-or-search` on wide models with many zeros, each in a process of its own."""

import math

import beliefkit as bk
from benchmarks.measure import Row, at_most, best_cpu_seconds, in_fresh_process
from support.corpus import all_cases

SECONDS = {
    **dict.fromkeys(["sat-grid-pbl-0010.cnf", "2bitcomp_5.cnf", "c432.isc.cnf", "log-1.cnf"], 20),
    **dict.fromkeys(["cnf_uf50-01", "cnf_ssa0432-003", "cnf_MANN_a9.clq"], 20),
    **dict.fromkeys(["cnf_brock200_4.clq", "pedigree23", "pedigree37"], 20),
    "pedigree38": 300,
}
MEGABYTES = 4000


def solved(name):
    """The CPU seconds to an exact answer, or to a proof that Z is 0. A wrong log Z fails."""
    (case,) = (each for each in all_cases() if each.name == name)
    model, evidence = case.load()

    def solve(_):
        try:
            log_z = bk.infer(model, "mar", "and-or-search", evidence=evidence, **limits).log_z
        except bk.ImpossibleEvidenceError:
            log_z = -math.inf
        # Official answers have six digits.
        assert math.isclose(log_z, case.reference["log_z"] or log_z, rel_tol=1e-5)

    limits = {"memory_limit": "4GB", "time_limit": 2 * SECONDS[name]}
    bk.infer("spin-glass:n=8", "mar", "and-or-search")  # Loads the kernels.
    return best_cpu_seconds(solve, repeats=1)


def rows():
    for name, most in SECONDS.items():
        if (outcome := in_fresh_process(solved, name)) is None:
            yield Row(name, "s", math.inf, target=f"<= {most} s", met=False)
            continue
        yield at_most(most, name, "s", outcome[0])
        yield at_most(MEGABYTES, f"{name}, peak memory", "MB", outcome[1])
