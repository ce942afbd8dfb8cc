"""The look of the reports' plots."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from beliefkit_studies._findings import Picture
from beliefkit_studies._numbers import Interval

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
GOOD, FAIR, POOR, BLANK = range(4)
_SHADES = ListedColormap(["#c6e8d0", "#fdeeba", "#f8c9c2", "#f3f4f6"])


def plot(title: str, figure: Figure, caption: str = "") -> Picture:
    """A figure as SVG."""
    stream = io.BytesIO()
    figure.savefig(stream, format="svg", metadata={"Date": None, "Creator": None})
    return Picture(title, stream.getvalue(), "image/svg+xml", caption)


def draw_intervals(axes: Axes, means: Mapping[Any, Interval], **look: Any) -> None:
    """A line through the means at each place, with their intervals as bars."""
    value, low, high = np.reshape(list(means.values()), (-1, 3)).T
    bars = np.abs([value - low, high - value])
    look.setdefault("marker", "o")
    axes.errorbar(list(means), value, bars, markersize=3.5, capsize=2, elinewidth=0.8, **look)


def label_plainly(axes: Axes) -> None:
    """Mark a logarithmic y-axis that spans few decades as 1, 2, 5, 10 and so on."""
    axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_locator(ticker.NullLocator())


def shaded_table(header: Sequence[str], rows: Mapping[str, Sequence[tuple[str, int]]]) -> Figure:
    """Named rows of cells. Each is a text, and one of `GOOD`, `FAIR`, `POOR` and `BLANK`."""
    figure = Figure((11, 0.8 + 0.26 * len(rows)))
    axes = figure.add_subplot(frame_on=False)
    grades = [[grade for _, grade in cells] for cells in rows.values()]
    axes.pcolormesh(grades, cmap=_SHADES, vmin=GOOD, vmax=BLANK, edgecolors="white")
    for down, cells in enumerate(rows.values()):
        for across, (text, _) in enumerate(cells):
            axes.text(across + 0.5, down + 0.5, text, ha="center", va="center")
    axes.set_xticks(np.arange(len(header)) + 0.5, header)
    axes.set_yticks(np.arange(len(rows)) + 0.5, list(rows))
    axes.invert_yaxis()
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.grid(False)
    return figure
