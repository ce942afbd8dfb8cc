"""Chooses an engine from what the installed ones declare. It names none of them."""

from collections.abc import Iterable

import attrs

import beliefkit as bk


@attrs.frozen(kw_only=True)
class Options:
    patience: float = bk.option(
        600.0,
        "without a time limit, the forecast seconds past which an approximation is preferred",
        attrs.validators.ge(0),
    )


@bk.hookimpl
def register_engines() -> Iterable[bk.EngineSpec]:
    yield bk.EngineSpec(
        name="auto",
        api_version=1,
        summary="the quickest exact engine that fits the limits, or else an approximate one",
        tasks={"mar", "pr", "map", "mmap", "sample"},
        ranks=True,
        accepts=[bk.Model],
        options=Options,
        on_request=True,
        cost=bk.lazy("beliefkit_auto.choice:cost"),
        solve=bk.lazy("beliefkit_auto.choice:solve"),
        batch=bk.lazy("beliefkit_auto.choice:batch"),
    )
