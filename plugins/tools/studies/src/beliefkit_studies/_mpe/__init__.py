"""Experiment 4: the most probable explanation in Bayesian networks."""

from beliefkit_studies._findings import Findings
from beliefkit_studies._first_report import SOURCE
from beliefkit_studies._mpe import _claims, _exhibits
from beliefkit_studies._mpe._networks import chosen_networks
from beliefkit_studies._mpe._outcomes import FULL_LIMITS, QUICK_LIMITS, solve
from beliefkit_studies._setting import Setting


def run(setting: Setting) -> Findings:
    networks, left_out = chosen_networks(setting)
    limits = setting.size(full=FULL_LIMITS, quick=QUICK_LIMITS)
    outcomes = solve(setting, networks, limits)
    return Findings(
        title="The most probable explanation in Bayesian networks",
        source=f"{SOURCE}, experiment 4 and Table 2.",
        claims=_claims.claims(outcomes),
        method=[
            "The networks have no evidence. Quality is the probability of the assignment found "
            "over that of the optimum. The optimum is proved by a run, or else taken from the data "
            "folder's reference answers.",
            "Plain max-product BP is undamped and sequential, without decimation, and has "
            f"{limits.iterations:,} iterations. It runs on the pairwise model with a mega-node for "
            "every table, as published, and on the factor graph itself. The report does not say "
            "how it chose an assignment, so there are two. One is read off the last beliefs: each "
            "variable takes its first best state. The other is the best that the bp engine finds "
            "on the way, by searching for states that agree with each other.",
            f"BBMB, at i-bound 10, has {limits.exact_seconds:g} s, and GLS+ has "
            f"{limits.search_seconds[-1]:g} s; the published runs were cut off at "
            "100 s. Plain GLS+ starts greedily, and the default from mini-buckets. A local search "
            "can seldom tell that it is done, so its time is when it was first seen at the "
            "optimum, which is up to a tenth of a second late. All times are CPU times.",
        ],
        exhibits=[
            _exhibits.quality(outcomes),
            _exhibits.propagation(outcomes),
            _exhibits.searches(outcomes),
            _exhibits.networks(outcomes),
        ],
        rows=[row for outcome in outcomes for row in outcome.rows()],
        left_out=[*left_out, *_exhibits.unanswered(outcomes)],
    )
