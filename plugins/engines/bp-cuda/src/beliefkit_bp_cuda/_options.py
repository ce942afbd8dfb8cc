"""The options of `bp-cuda`."""

from typing import Literal

import attrs
from attrs.validators import ge, lt, optional

import beliefkit as bk


@attrs.frozen(kw_only=True)
class Options:
    max_iterations: int = bk.option(1000, "the most passes over all messages", ge(1))
    tolerance: float = bk.option(1e-8, "as for bp, but checked at every tenth pass", ge(0))
    damping: float | None = bk.option(None, "as for bp", optional([ge(0), lt(1)]))
    schedule: Literal["sequential", "parallel"] = bk.option(
        "sequential", "the colours of the graph in turn, as on a checkerboard, or all at once"
    )
