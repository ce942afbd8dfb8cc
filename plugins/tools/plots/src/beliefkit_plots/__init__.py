"""Pictures of results and models: as functions, and as the formats .png, .svg and .pdf."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

import beliefkit as bk

if TYPE_CHECKING:
    from beliefkit_plots._graph import graph
    from beliefkit_plots._results import bars, image

__getattr__ = bk.lazy_exports(__name__, _graph="graph", _results="bars image")
__all__ = ["bars", "graph", "image"]


@bk.hookimpl
def register_formats() -> Iterable[bk.FormatSpec]:
    for kind in ("pdf", "png", "svg"):
        yield bk.FormatSpec(
            name=f"{kind}-graph",
            api_version=1,
            summary="a drawing of the model's graph",
            extensions=[f".{kind}"],
            write=partial(bk.lazy("beliefkit_plots._graph:write"), kind),
            binary=True,
        )
        yield bk.FormatSpec(
            name=f"{kind}-result",
            api_version=1,
            summary="bars, or for a grid an image",
            extensions=[f".{kind}"],
            holds="result",
            tasks={"mar", "map", "mmap"},
            write=partial(bk.lazy("beliefkit_plots._results:write"), kind),
            binary=True,
        )
