"""The report's statements on pedigrees and grids."""

from collections.abc import Sequence
from itertools import pairwise

from beliefkit_studies._findings import Claim, lacking
from beliefkit_studies._near_zero._benchmarks import PEDIGREES, REPORTED_GRIDS
from beliefkit_studies._near_zero._judging import SMALL, claim, misplaced, precision_of, recall_of
from beliefkit_studies._near_zero._measure import ENGINES, IJGP, Measured

_LOWEST, *_, _HIGHEST = IJGP
_All = Sequence[Measured]


def claims_on(pedigrees: _All, grids: _All) -> list[Claim]:
    """In the report's order."""
    unseen = unseen_pedigrees(pedigrees)
    shapes = {(each.benchmark.side, each.benchmark.level) for each in grids}
    return [
        lacking(_all_zeros([*pedigrees, *grids]), unseen),
        lacking(_too_many_small(pedigrees), unseen),
        lacking(_far_misplaced(pedigrees), [name for name in unseen if name != "pedigree1"]),
        lacking(_better_with_bound([*pedigrees, *grids]), unseen),
        lacking(_poor_on_grids(grids), [str(e) for e in REPORTED_GRIDS if e not in shapes]),
        _worse_with_determinism(grids),
    ]


def unseen_pedigrees(pedigrees: _All) -> list[str]:
    """Those of the report that are not among these."""
    return [name for name in PEDIGREES if all(each.name != name for each in pedigrees)]


def _all_zeros(deterministic: _All) -> Claim:
    having = [each for each in deterministic if each.of("IBP").exact_zeros]
    total = sum(each.of("IBP").exact_zeros for each in having)
    missed = (f"{name} {sum(each.of(name).missed_zeros for each in having):,}" for name in ENGINES)
    parts = [not any(each.of(engine).missed_zeros for engine in IJGP) for each in having]
    return claim(
        "On pedigrees and grids, IJGP infers all the true zeros.",
        parts,
        f"It does on {sum(parts)} of {len(parts)} benchmarks. Missed, of {total:,} true zeros: "
        f"{', '.join(missed)}.",
        "on every benchmark that has zeros, no i-bound misses one",
    )


def _too_many_small(pedigrees: _All) -> Claim:
    parts, said = [], []
    for each in pedigrees:
        small, precision, recall = (
            (found := each.of(_LOWEST)).smallest,
            precision_of(found),
            recall_of(found),
        )
        too_many = small.inferred > small.exact and precision > recall
        parts.append(max(precision, recall) < SMALL if each.name == "pedigree1" else too_many)
        said.append(
            f"{each.name}: {small.inferred} inferred for {small.exact} exact, precision error "
            f"{precision:.2g}, recall error {recall:.2g}."
        )
    return claim(
        "IJGP is accurate on pedigree1. On the other pedigrees it infers too many small beliefs, "
        "so precision error is high and recall error low.",
        parts,
        " ".join(said),
        f"for {_LOWEST}, both errors are below {SMALL} on pedigree1; on each other one, there are "
        "more inferred than exact small beliefs, and precision error exceeds recall error",
    )


def _far_misplaced(pedigrees: _All) -> Claim:
    distances = {
        each.name: each.of(_LOWEST).smallest.distance_up or 0.0
        for each in pedigrees
        if each.name != "pedigree1"
    }
    said = ", ".join(f"{distance:.1f} on {name}" for name, distance in distances.items())
    return claim(
        "On those pedigrees, misplaced small beliefs are 5 to 8 intervals from where they belong.",
        (5 <= round(distance) <= 8 for distance in distances.values()),
        f"The mean distance up is {said}.",
        f"for {_LOWEST} it rounds to between 5 and 8 on each",
    )


def _better_with_bound(deterministic: _All) -> Claim:
    ends = [(e.of(_LOWEST), e.of(_HIGHEST)) for e in deterministic if misplaced(e.of(_LOWEST))]
    parts = [misplaced(b) < misplaced(a) and precision_of(b) <= precision_of(a) for a, b in ends]
    before, after = (sum(misplaced(pair[side]) for pair in ends) for side in (0, 1))
    return claim(
        "On pedigrees and grids, accuracy improves with the i-bound.",
        parts,
        f"It does on {sum(parts)} of {len(parts)} benchmarks. In all, {_LOWEST} misplaces "
        f"{before:,} beliefs and {_HIGHEST} {after:,}.",
        f"wherever {_LOWEST} misplaces some, {_HIGHEST} misplaces fewer, and the precision error "
        "of its small beliefs is no larger",
    )


def _poor_on_grids(grids: _All) -> Claim:
    errors = {
        shape: precision_of(each.of(_LOWEST))
        for each in grids
        if (shape := (each.benchmark.side, each.benchmark.level)) in REPORTED_GRIDS
    }
    said = ", ".join(f"{error:.2g} on {shape}" for shape, error in errors.items())
    return claim(
        f"On grids the precision error of small beliefs is below {SMALL} only for (16, 50).",
        ((error < SMALL) == (shape == (16, 50)) for shape, error in errors.items()),
        f"On generated grids, for {_LOWEST}, it is {said}.",
        f"it is below {SMALL} on (16, 50), and not on each of the report's other three",
    )


def _worse_with_determinism(grids: _All) -> Claim:
    parts = [
        error(more.of(engine)) > error(less.of(engine))
        for less, more in pairwise(grids)
        if less.benchmark.side and less.benchmark.side == more.benchmark.side
        for engine in IJGP
        for error in (precision_of, recall_of)
    ]
    return claim(
        "For one size of grid and one i-bound, both errors grow with determinism.",
        parts,
        f"On generated grids they grow in {sum(parts)} of {len(parts)} steps.",
        "precision and recall error of small beliefs each grow with every step, at every i-bound",
    )
