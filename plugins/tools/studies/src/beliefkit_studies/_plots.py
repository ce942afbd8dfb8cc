"""The look of the reports' plots."""

import io
from typing import Any

from matplotlib.figure import Figure

from beliefkit_studies._findings import Picture

STYLE: Any = {
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "figure.constrained_layout.use": True,
    "font.size": 9.5,
    "grid.color": "#ececec",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "studies",
}
"""In force while a study runs."""
COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#555555"


def plot(title: str, figure: Figure, caption: str = "") -> Picture:
    """A figure as SVG."""
    stream = io.BytesIO()
    figure.savefig(stream, format="svg", metadata={"Date": None, "Creator": None})
    return Picture(title, stream.getvalue(), "image/svg+xml", caption)
