"""The report's statements, each judged by a rule on the measurements at width 0.05."""

from collections.abc import Sequence
from itertools import pairwise

import attrs

from beliefkit_compare import NearZero
from beliefkit_studies._findings import Claim, Verdict, lacking
from beliefkit_studies._near_zero._benchmarks import CPCS, Family
from beliefkit_studies._near_zero._determinism import claims_on, unseen_pedigrees
from beliefkit_studies._near_zero._judging import (
    SMALL,
    absent,
    claim,
    misplaced,
    precision_of,
    recall_of,
)
from beliefkit_studies._near_zero._measure import AS_STORED, ENGINES, IJGP, Measured

_All = Sequence[Measured]


def claims(measured: _All) -> list[Claim]:
    """In the report's order, after its conclusions."""
    coding, pedigrees, grids, noisy_ors, cpcs = (
        [each for each in measured if each.benchmark.family == family] for family in Family
    )
    unseen_cpcs = [name for name in CPCS if not any(each.name.startswith(name) for each in cpcs)]
    return [
        _sound_zeros(measured),
        lacking(
            _unsound_near_zero(pedigrees + grids),
            unseen_pedigrees(pedigrees) + absent(measured, Family.GRID),
            refutable=False,
        ),
        lacking(
            _sound_near_zero(
                "Without determinism (noisy-OR and CPCS), inference", noisy_ors + cpcs
            ),
            absent(measured, Family.NOISY_OR) + unseen_cpcs,
        ),
        _sound_near_zero("On coding networks, despite their determinism, inference", coding),
        _quiet_channel(coding),
        _noisier_channels(coding),
        *claims_on(pedigrees, grids),
        _neighbours_at_worst(noisy_ors),
        lacking(_small_throughout(cpcs), unseen_cpcs),
    ]


def _extreme(found: NearZero) -> float:
    """The share of beliefs in the first and the last interval."""
    return (found.smallest.inferred + found.intervals[-1].inferred) / found.beliefs


def _precisions(measured: _All) -> list[tuple[float, str]]:
    return [
        (precision_of(each.of(engine)), f"{engine} on {each.name}")
        for each in measured
        for engine in ENGINES
        if each.of(engine).smallest.inferred
    ]


def _worst(errors: list[tuple[float, str]]) -> str:
    return "{:.2g}, for {}".format(*max(errors, default=(0.0, "")))


def _sound_zeros(measured: _All) -> Claim:
    found = [each.of(engine) for each in measured for engine in ENGINES]
    inferred, false = sum(f.inferred_zeros for f in found), sum(f.false_zeros for f in found)
    said = f"{false:,} of {inferred:,} inferred zeros are not true zeros."
    if trusted := [each.name for each in measured if each.runs[0].reference == AS_STORED]:
        said += f" On {', '.join(trusted)} a stored 0 was taken for a true zero."
    parts = [not false] if inferred else []
    return claim("The zeros that IBP and IJGP infer are sound.", parts, said, "none is false")


def _unsound_near_zero(deterministic: _All) -> Claim:
    errors = _precisions(deterministic)
    above = sum(error > SMALL for error, _ in errors)
    return claim(
        "Small beliefs are not always sound: on pedigrees and grids they are inaccurate.",
        (
            any(error > SMALL for error, _ in _precisions(own))
            for family in Family
            if (own := [each for each in deterministic if each.benchmark.family == family])
        ),
        f"Their precision error is above {SMALL} for {above} of {len(errors)} pairs of benchmark "
        f"and engine. The largest is {_worst(errors)}.",
        f"in each of the two families, some engine's is above {SMALL} on some benchmark",
    )


def _sound_near_zero(subject: str, measured: _All) -> Claim:
    errors = _precisions(measured)
    return claim(
        f"{subject} near zero is sound.",
        (error < SMALL for error, _ in errors),
        f"The precision error of small beliefs is at most {_worst(errors)}.",
        f"it is below {SMALL} for every benchmark and engine",
    )


def _quiet_channel(coding: _All) -> Claim:
    parts, said = [], ""
    for found in (each.of("IBP") for each in coding if each.benchmark.level == 0.2):
        parts = [_extreme(found) >= 0.99, max(precision_of(found), recall_of(found)) < 1e-10]
        said = (
            f"{_extreme(found):.2%} are within {SMALL} of 0 or 1. Small ones have precision error "
            f"{precision_of(found):.2g} and recall error {recall_of(found):.2g}."
        )
    return claim(
        "At noise 0.2 all of IBP's beliefs are extreme, with errors of the order of 1e-11.",
        parts,
        said,
        "at least 99% are extreme; both errors are below 1e-10",
    )


def _middle_error(found: NearZero) -> float | None:
    """The largest precision error from 0.4 to 0.6; None if no belief is there."""
    errors = (each.precision_error for each in found.intervals if 0.4 <= each.low < 0.6)
    return max((each for each in errors if each is not None), default=None)


def _noisier_channels(coding: _All) -> Claim:
    found = [each.of("IBP") for each in coding]
    middles = list(map(_middle_error, found))
    fewer = [_extreme(low) > _extreme(high) for low, high in pairwise(found)]
    noisier = zip(found[1:], middles[1:], strict=True)
    bells = [middle > precision_of(own) for own, middle in noisier if middle is not None]
    said = (
        f"At noise {each.benchmark.level}, {_extreme(own):.1%} are extreme, and precision error is "
        f"{precision_of(own):.2g} near 0"
        + ("; no belief is near 0.5." if middle is None else f" and up to {middle:.2g} near 0.5.")
        for each, own, middle in zip(coding, found, middles, strict=True)
    )
    judged = claim(
        "With more noise fewer beliefs are extreme, and IBP errs most near 0.5.",
        fewer + bells,
        " ".join(said),
        "the share falls with each step; at 0.4 and 0.6 the error near 0.5 exceeds that near 0",
    )
    if judged.verdict == Verdict.HOLDS and None in middles[1:]:
        rule = f"{judged.rule} Without beliefs near 0.5, 'holds' becomes inconclusive."
        return attrs.evolve(judged, verdict=Verdict.OPEN, rule=rule)
    return judged


def _neighbours_at_worst(noisy_ors: _All) -> Claim:
    found = [each.of(engine) for each in noisy_ors for engine in IJGP]
    shares = [misplaced(each) / each.beliefs for each in found]
    most = (
        f"{max(misplaced(each.of(engine)) for engine in IJGP) / each.of('IBP').beliefs:.1%} on "
        f"{each.name}"
        for each in noisy_ors
    )
    distances = [
        max(max(each.distance_up or 0, each.distance_down or 0) for each in own.intervals)
        for own in found
    ]
    return claim(
        "On noisy-OR networks IJGP misplaces very few beliefs, and those by one interval.",
        [*(share <= 0.05 for share in shares), *(distance <= 1 for distance in distances)],
        f"It misplaces up to {'; '.join(most)}. The largest mean distance is "
        f"{max(distances, default=0):.2g}.",
        "on each benchmark and at each i-bound: at most 5% are misplaced; none by more than 1",
    )


def _small_throughout(cpcs: _All) -> Claim:
    errors = [
        (
            max(max(i.precision_error or 0, i.recall_error or 0) for i in each.of("IBP").intervals),
            each.name,
        )
        for each in cpcs
    ]
    return claim(
        "On CPCS networks the error is small in all intervals.",
        (error < SMALL for error, _ in errors),
        f"IBP's largest precision or recall error in any interval is {_worst(errors)}.",
        f"it is below {SMALL} on each benchmark",
    )
