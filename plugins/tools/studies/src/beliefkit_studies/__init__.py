"""Published experiments, run again: `infer reproduce`, and `reproduce` for programs."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import beliefkit as bk

if TYPE_CHECKING:
    from beliefkit_studies._findings import Claim, Findings, Verdict
    from beliefkit_studies._reproduce import STUDIES, reproduce

__all__ = ["STUDIES", "Claim", "Findings", "Verdict", "reproduce"]

__getattr__ = bk.lazy_exports(
    __name__, _findings="Claim Findings Verdict", _reproduce="STUDIES reproduce"
)


@bk.hookimpl
def register_commands() -> Iterable[bk.CommandSpec]:
    yield bk.CommandSpec(
        name="reproduce",
        api_version=1,
        summary="Run a published experiment again, and say which of its claims hold.",
        run=bk.lazy("beliefkit_studies._command:reproduce"),
    )
