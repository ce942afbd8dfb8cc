"""Figures that need no screen, and text that stays text."""

import io
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

import beliefkit as bk

PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Keeps Matplotlib from reading a name such as `$5-$10` as mathematics."""
_LONGEST_LABEL = 40


class _Shown(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a figure by itself only once pyplot has been imported."""
        self.savefig(picture := io.BytesIO(), format="png")
        return picture.getvalue()


def canvas(axes: Axes | None, width: float, height: float) -> tuple[Figure, Axes]:
    """The caller's axes, or new ones in a figure of this many inches."""
    axes = axes or _Shown(figsize=(width, height), layout="constrained").add_subplot()
    figure = axes.get_figure(root=True)
    assert figure
    return figure, axes


def label(name: object) -> str:
    text = bk.display.printable(str(name))
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"
