"""Are the small beliefs of IBP and IJGP as sound as their zeros?"""

from beliefkit_studies._findings import Findings
from beliefkit_studies._near_zero import _exhibits
from beliefkit_studies._near_zero._benchmarks import benchmarks
from beliefkit_studies._near_zero._claims import claims
from beliefkit_studies._near_zero._measure import ITERATIONS, measure
from beliefkit_studies._setting import Setting

_METHOD = [
    f"IBP is bp and IJGP(i) is ijgp at that i-bound, both undamped and for at most {ITERATIONS} "
    "iterations. Every state of every unobserved variable is one belief, and the beliefs of a "
    "benchmark's instances are pooled.",
    "Recall error is the mean absolute error over the exact beliefs in an interval, and precision "
    "error over the inferred ones. An inferred belief is correct if its exact one is in the same "
    "interval, smaller if that is in a higher one, and higher if in a lower one. As in the report, "
    "x stands for [x, x + width) on coding and CPCS networks, and elsewhere for (x - width, x], "
    "with 0 for zeros alone. Small beliefs are those of the first interval with a width.",
    "Zeros are judged on log-marginals, so a belief that underflows is no zero. A stored reference "
    "holds rounded probabilities, and its 0 may be a belief too small to write down. So wherever "
    "an exact engine reaches, it decides which of them are zeros.",
    "Benchmarks named 'generated', and the evidence on CPCS, are drawn to the report's "
    "description. They test its claims on the family, not on its own instances. An instance "
    "without an exact answer is listed and left out, so figures can lean towards easier ones.",
]


def run(setting: Setting) -> Findings:
    """The study."""
    chosen, missing = benchmarks(setting)
    measured = measure(setting, chosen)
    scored = [each for each in measured if each.analyses]
    return Findings(
        title="Beliefs near zero",
        source="The report on near-zero beliefs inferred by IBP and IJGP",
        claims=claims(scored),
        method=_METHOD,
        exhibits=[
            _exhibits.small_beliefs(scored),
            _exhibits.zeros(measured),
            *_exhibits.pictures(scored, one_of_each_family=setting.quick),
        ],
        rows=list(_exhibits.rows(scored)),
        left_out=[*missing, *_exhibits.unscored(measured)],
    )
