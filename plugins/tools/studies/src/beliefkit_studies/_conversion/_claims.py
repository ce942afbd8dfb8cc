"""The verdicts on experiment 1."""

import math
from collections.abc import Sequence

from scipy.stats import binomtest

from beliefkit_studies._conversion._pairs import Pair
from beliefkit_studies._findings import Claim, verdict_of
from beliefkit_studies._first_report import OPTIMAL
from beliefkit_studies._numbers import Interval, mean_interval, short

SAME = 1e-6
PUBLISHED_SLOWDOWN = 2.6
_LEEWAY = 1.5


def same_marginals(pairs: Sequence[Pair]) -> Claim:
    return Claim(
        published="Sum-product BP gives identical marginals with and without the conversion, in "
        "every case.",
        measured=_agreement(pairs, "marginals"),
        verdict=verdict_of(
            all(pair.lockstep_difference <= SAME for pair in pairs),
            all(pair.difference <= SAME for pair in pairs),
        ),
        rule=f"holds if no marginal differs by more than {SAME:g}, neither in lockstep nor at the "
        "end of any run; partly if that is true of only one of the two.",
    )


def _agreement(pairs: Sequence[Pair], beliefs: str) -> str:
    lockstep = short(max(pair.lockstep_difference for pair in pairs))
    text = f"In lockstep, the {beliefs} of all {len(pairs)} instances agree to {lockstep}."
    settled = [pair.difference for pair in pairs if pair.converged]
    if same := [each for each in settled if each <= SAME]:
        text += f" Run to the end, {len(same)} of the {len(settled)} on which both runs converge"
        text += f" agree to {short(max(same))}."
    if apart := [each for each in settled if each > SAME]:
        text += f" On {len(apart)}, they reach different fixed points, up to {short(max(apart))}"
        text += " apart."
    if rest := [pair.difference for pair in pairs if not pair.converged]:
        text += f" On {len(rest)}, a run does not converge, and the largest difference is"
        text += f" {short(max(rest))}."
    return text


def mean_slowdown(pairs: Sequence[Pair]) -> Interval:
    """The geometric mean, so that the few pairs of which just one run converges do not rule it."""
    return Interval(*map(math.exp, mean_interval([math.log(pair.slowdown) for pair in pairs])))


def slowdown(pairs: Sequence[Pair]) -> Claim:
    found = mean_slowdown(pairs)
    low, high = PUBLISHED_SLOWDOWN / _LEEWAY, PUBLISHED_SLOWDOWN * _LEEWAY
    ends = [pairs[0].n, pairs[-1].n]
    first, last = (short(mean_slowdown([p for p in pairs if p.n == n]).value) for n in ends)
    return Claim(
        published=f"The conversion makes BP about {PUBLISHED_SLOWDOWN} times slower.",
        measured=f"It takes {short(found.value)} times as long (95% interval {short(found.low)} to "
        f"{short(found.high)}): {first} times at N = {ends[0]}, and {last} at N = {ends[1]}. Here "
        "the direct run has code of its own for binary variables, which mega-nodes rule out.",
        verdict=verdict_of(found.low > 1, found.low > 1 and low <= found.value <= high),
        rule=f"holds if the geometric mean of the ratios of CPU time is within a factor {_LEEWAY} "
        "of the published one; partly if its interval is merely above 1.",
    )


def max_product_suffers(pairs: Sequence[Pair]) -> Claim:
    losses = [pair.converted.read_off_gap - pair.direct.read_off_gap for pair in pairs]
    worse, better = (sum(sign * each > OPTIMAL for each in losses) for sign in (1, -1))
    p_value = binomtest(worse, worse + better, alternative="greater").pvalue if worse else 1.0
    lost = sum(math.isinf(pair.converted.searched_gap) for pair in pairs)
    search = f" A search that must also satisfy the mega-nodes finds nothing possible on {lost}."
    return Claim(
        published="Suspected, but not tested: the conversion's deterministic potentials harm "
        "max-product BP, as they harm Gibbs sampling.",
        measured=f"{_agreement(pairs, 'max-marginals')} The assignment read off the converted "
        f"model is worse on {worse} and better on {better} (p = "
        f"{short(p_value)}).{search if lost else ''}",
        verdict=verdict_of(
            any(pair.lockstep_difference > SAME for pair in pairs), bool(p_value < 0.05)
        ),
        rule=f"holds if max-marginals differ by more than {SAME:g} in lockstep, and a one-sided "
        "sign test at 5% finds the assignments read off worse; partly if one of the two is so.",
    )
