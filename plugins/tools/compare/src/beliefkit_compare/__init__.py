"""Fair, repeatable comparisons of engines: `infer compare`, and `compare` for programs."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import beliefkit as bk

if TYPE_CHECKING:
    from beliefkit_compare._cases import Case
    from beliefkit_compare._compare import compare
    from beliefkit_compare._comparison import Comparison
    from beliefkit_compare._metrics import Metrics
    from beliefkit_compare._near_zero import Interval, NearZero, near_zero
    from beliefkit_compare._ranking import Difference, Mean, Standing
    from beliefkit_compare._runs import Run

__all__ = [
    "Case",
    "Comparison",
    "Difference",
    "Interval",
    "Mean",
    "Metrics",
    "NearZero",
    "Run",
    "Standing",
    "compare",
    "near_zero",
]

__getattr__ = bk.lazy_exports(
    __name__,
    _cases="Case",
    _compare="compare",
    _comparison="Comparison",
    _metrics="Metrics",
    _near_zero="Interval NearZero near_zero",
    _ranking="Difference Mean Standing",
    _runs="Run",
)


@bk.hookimpl
def register_commands() -> Iterable[bk.CommandSpec]:
    yield bk.CommandSpec(
        name="compare",
        api_version=1,
        summary="Rank engines on the same models, with the same CPU time.",
        run=bk.lazy("beliefkit_compare._command:compare"),
    )
