"""What the rules for the report's statements are made of."""

from collections.abc import Iterable, Sequence

from beliefkit_compare import NearZero
from beliefkit_studies._findings import Claim, Verdict, verdict_of
from beliefkit_studies._near_zero._benchmarks import Family
from beliefkit_studies._near_zero._measure import WIDTHS, Measured

SMALL = WIDTHS[0]
"""The report calls an error small if it is within the length of an interval."""


def claim(published: str, parts: Iterable[bool], measured: str, rule: str) -> Claim:
    """Untested if it has no parts."""
    verdict = verdict_of(*parts)
    said = "There were no such networks to score." if verdict == Verdict.UNTESTED else measured
    stated = f"holds if {rule}; partly if only some of that is so."
    return Claim(published=published, measured=said, verdict=verdict, rule=stated)


def absent(measured: Sequence[Measured], family: Family) -> list[str]:
    """The family, if it has no benchmark here."""
    return [f"any {family} network"] * all(each.benchmark.family != family for each in measured)


def precision_of(found: NearZero) -> float:
    """Of the small beliefs."""
    return found.smallest.precision_error or 0.0


def recall_of(found: NearZero) -> float:
    """Of the small beliefs."""
    return found.smallest.recall_error or 0.0


def misplaced(found: NearZero) -> int:
    """How many beliefs are in another interval than their exact ones."""
    return sum(each.smaller + each.higher for each in found.intervals)
