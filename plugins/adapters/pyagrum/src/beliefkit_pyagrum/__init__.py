"""pyAgrum as an engine, and its model objects as ours."""

import importlib
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Literal

import attrs

import beliefkit as bk

if TYPE_CHECKING:
    from beliefkit_pyagrum._objects import from_pyagrum, to_pyagrum

__getattr__ = bk.lazy_exports(__name__, _objects="from_pyagrum to_pyagrum")
__all__ = ["from_pyagrum", "to_pyagrum"]


@attrs.frozen(kw_only=True)
class _Options:
    method: Literal["lazy-propagation", "shafer-shenoy", "variable-elimination"] = bk.option(
        "lazy-propagation", "or shafer-shenoy, or variable-elimination (one query a variable)"
    )


def _check(model: bk.Model, query: bk.Query, options: _Options) -> str | None:
    if query.task == "pr" and options.method == "variable-elimination":
        return "method=variable-elimination gives only marginals"
    return None


@bk.hookimpl
def register_engines() -> Iterable[bk.EngineSpec]:
    yield bk.EngineSpec(
        name="pyagrum",
        api_version=1,
        summary="pyAgrum's exact inference",
        tasks={"mar", "pr"},  # Its `mpe` fails on most networks, alarm among them.
        accepts=[bk.BayesianNetwork, bk.FactorGraph],
        options=_Options,
        exact=True,
        blocking=True,
        on_request=True,
        check=_check,
        warm_up=partial(importlib.import_module, "pyagrum"),
        solve=bk.lazy("beliefkit_pyagrum._solver:solve"),
    )
