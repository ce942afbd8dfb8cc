"""For authors of plugins: `infer new-plugin`, and the conformance suite."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import beliefkit as bk

if TYPE_CHECKING:
    from beliefkit_kit._models import example_models
    from beliefkit_kit._suite import check_plugin, checks, parametrize_with_checks
    from beliefkit_kit._verdicts import Check, Outcome, Report

__all__ = [
    "Check",
    "Outcome",
    "Report",
    "check_plugin",
    "checks",
    "example_models",
    "parametrize_with_checks",
]

__getattr__ = bk.lazy_exports(
    __name__,
    _models="example_models",
    _suite="check_plugin checks parametrize_with_checks",
    _verdicts="Check Outcome Report",
)


@bk.hookimpl
def register_commands() -> Iterable[bk.CommandSpec]:
    yield bk.CommandSpec(
        name="new-plugin",
        api_version=1,
        summary="Start a plugin: a package that works, with its tests.",
        run=bk.lazy("beliefkit_kit._commands:new_plugin"),
    )
    yield bk.CommandSpec(
        name="check-plugin",
        api_version=1,
        summary="Check that a plugin does what it declares.",
        run=bk.lazy("beliefkit_kit._commands:check_plugin"),
    )
