"""The two plots of a near-zero analysis: bars on the left scale, and lines on the right."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from beliefkit_compare._metrics import Floats
from beliefkit_compare._near_zero import Interval, NearZero

_MOST_BARS = 30
_LINES: dict[str, dict[str, Any]] = {
    "recall_error": {"color": "#1c2128", "marker": "o", "ls": "--", "mfc": "white"},
    "precision_error": {"color": "#c1272d", "marker": "s"},
    "distance_up": {"color": "#a84a00", "marker": "^"},
    "distance_down": {"color": "#4b2e83", "marker": "v", "ls": "--"},
}
_LEAST_SCALE = 1e-12


def draw_errors(found: NearZero, axes: Axes, up_to: float) -> Axes:
    """Exact and inferred beliefs side by side, with recall and precision error."""
    shown, places = _shown(found, axes, up_to)
    for name, colour, side in ("exact", "#b4bcc4", -1), ("inferred", "#56b4e9", 1):
        shares = _shares(found, shown, name)
        if len(shown) > _MOST_BARS:
            look = {"fill": True} if name == "exact" else {"lw": 0.9, "zorder": 2}
            axes.stairs(shares, _edges(found, places), color=colour, label=name, **look)
        else:
            centres = places + side * 0.2 * found.width
            axes.bar(centres, shares, 0.4 * found.width, color=colour, label=name)
    return _lines(
        axes, shown, places, ("recall_error", "precision_error"), "absolute error", _LEAST_SCALE
    )


def draw_distances(found: NearZero, axes: Axes, up_to: float) -> Axes:
    """Inferred beliefs stacked by where their exact ones fall, with the mean distances."""
    shown, places = _shown(found, axes, up_to)
    below = np.zeros(len(shown))
    for name, colour in ("correct", "#8fd0b8"), ("smaller", "#f0a35e"), ("higher", "#a58fd0"):
        shares = _shares(found, shown, name)
        look: dict[str, Any] = {"color": colour, "label": name}
        if len(shown) > _MOST_BARS:
            axes.stairs(below + shares, _edges(found, places), baseline=below, fill=True, **look)
        else:
            axes.bar(places, shares, 0.8 * found.width, below, **look)
        below = below + shares
    axes.set_ylim(0, 1.05 * below.max(initial=0) or 1)
    return _lines(axes, shown, places, ("distance_up", "distance_down"), "intervals away", 1.0)


def _shown(found: NearZero, axes: Axes, up_to: float) -> tuple[list[Interval], Floats]:
    """The intervals to draw, each at its closed end."""
    ends = [each.high if found.closed == "right" else each.low for each in found.intervals]
    count = sum(end <= up_to for end in ends)
    around = "(x - {:g}, x]" if found.closed == "right" else "[x, x + {:g})"
    axes.set(xlabel="belief in " + around.format(found.width), ylabel="% of beliefs")
    return list(found.intervals[:count]), found.width * np.arange(count, dtype=np.float64)


def _shares(found: NearZero, shown: list[Interval], name: str) -> Floats:
    return np.array([100 * getattr(each, name) / max(found.beliefs, 1) for each in shown])


def _edges(found: NearZero, places: Floats) -> Floats:
    return found.width * (np.arange(len(places) + 1) - 0.5)


def _lines(
    axes: Axes,
    shown: list[Interval],
    places: Floats,
    names: tuple[str, str],
    unit: str,
    least: float,
) -> Axes:
    second = axes.twinx()
    # Over many narrow intervals, joining the marks would hide the histogram.
    size = (
        {"ms": 1.8, "ls": "none", "mew": 0.5} if len(shown) > _MOST_BARS else {"ms": 3.5, "lw": 1.2}
    )
    for name in names:
        # None becomes a gap in the line.
        values = np.array([getattr(each, name) for each in shown], np.float64)
        second.plot(places, values, label=name.replace("_", " "), **_LINES[name] | size)
    drawn = [value for each in shown for name in names if (value := getattr(each, name))]
    second.set(ylabel=unit, ylim=(0, 1.08 * max([least, *drawn])))
    second.grid(False)
    second.spines["right"].set_visible(True)
    return second
