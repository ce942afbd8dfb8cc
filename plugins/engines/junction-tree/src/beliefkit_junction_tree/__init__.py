"""Exact inference by passing messages on a tree of buckets."""

from collections.abc import Iterable

import attrs

import beliefkit as bk


@attrs.frozen(kw_only=True)
class Options:
    order_seconds: float = bk.option(
        2.0,
        "about the most time to spend on finding an order; easy models take far less",
        [attrs.validators.ge(0), attrs.validators.lt(float("inf"))],
    )
    drop_barren: bool = bk.option(
        True, "where it saves time, drop barren variables whose rows sum to 1 within 1e-6"
    )
    slice_seconds: float = bk.option(
        3600.0,
        "past the memory limit, refuse slices that are forecast to take longer; 0: never slice",
        [attrs.validators.ge(0)],
    )


@bk.hookimpl
def register_engines() -> Iterable[bk.EngineSpec]:
    yield bk.EngineSpec(
        name="junction-tree",
        api_version=1,
        summary="exact and compiled; time and memory grow exponentially with the width",
        tasks={"mar", "pr", "map", "mmap", "sample"},
        accepts=[bk.FactorGraph],
        options=Options,
        exact=True,
        sound_zeros=True,
        startup=bk.lazy("beliefkit_lib_jit:startup_seconds"),
        cost=bk.lazy("beliefkit_junction_tree._forecast:cost"),
        solve=bk.lazy("beliefkit_junction_tree._solver:solve"),
        batch=bk.lazy("beliefkit_junction_tree._batch:batch"),
    )
