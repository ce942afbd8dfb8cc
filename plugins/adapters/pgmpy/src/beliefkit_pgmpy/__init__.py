"""pgmpy as an engine, and its model objects as ours."""

import importlib
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

import beliefkit as bk

if TYPE_CHECKING:
    from beliefkit_pgmpy._objects import from_pgmpy, to_pgmpy

__getattr__ = bk.lazy_exports(__name__, _objects="from_pgmpy to_pgmpy")
__all__ = ["from_pgmpy", "to_pgmpy"]


@bk.hookimpl
def register_engines() -> Iterable[bk.EngineSpec]:
    yield bk.EngineSpec(
        name="pgmpy",
        api_version=1,
        summary="pgmpy's variable elimination, one query a variable",
        tasks={"mar", "pr"},
        accepts=[bk.BayesianNetwork, bk.FactorGraph],
        exact=True,
        blocking=True,
        on_request=True,
        warm_up=partial(importlib.import_module, "beliefkit_pgmpy._solver"),
        solve=bk.lazy("beliefkit_pgmpy._solver:solve"),
    )
