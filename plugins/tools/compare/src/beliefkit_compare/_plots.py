"""The report's figures, as SVG."""

import io
import itertools
import math
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Real
from typing import Any

import attrs
import matplotlib
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from beliefkit.display import format_seconds, printable
from beliefkit_compare._metrics import RESOLUTION
from beliefkit_compare._near_zero import NearZero
from beliefkit_compare._ranking import mean_of, values_of
from beliefkit_compare._runs import Run, grouped, marginal_pairs

_STYLE: Any = {
    # Names are users' text: a dollar sign in one starts no formula.
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "beliefkit",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#e8e8e8",
    "axes.axisbelow": True,
    "legend.frameon": False,
}
_COLOURS = "#0072b2 #d55e00 #009e73 #cc79a7 #e69f00 #56b4e9 #6a3d9a #333333 #8c564b".split()  # noqa: SIM905
_MARKERS = "osD^vP*X"
_MOST_POINTS, _MOST_LETTERS, _PANELS_ACROSS, _MOST_ROWS = 4000, 40, 4, 12
_Engines = Mapping[str, Sequence[Run]]


@attrs.frozen
class Plot:
    """A figure, with what to say about it."""

    title: str
    caption: str
    svg: bytes


def plots(engines: _Engines, metric: str) -> list[Plot]:
    """All figures that there is data for. `engines` has each one's runs, in the order of rank."""
    with _styled():
        found = [_against_time(engines, metric), *_sweeps(engines, metric), _marginals(engines)]
    return [each for each in found if each]


def near_zero_plot(analyses: Mapping[str, NearZero]) -> Plot | None:
    """A row for each engine that misplaces some belief."""
    erring = [
        (name, found)
        for name, found in analyses.items()
        if any(each.correct < each.inferred for each in found.intervals)
    ]
    if not (shown := erring[:_MOST_ROWS]):
        return None
    with _styled():
        figure = Figure((8.4, 1.9 * len(shown) + 0.4), layout="constrained")
        rows = figure.subplots(len(shown), 2, squeeze=False)
        for (name, found), (left, right) in zip(shown, rows, strict=True):
            drawn = left, found.plot_errors(left), right, found.plot_distances(right)
            left.set_title(_label(name), fontsize=9, loc="left", fontweight="bold")
        keys = [key for axes in drawn for key in axes.get_legend_handles_labels()[0]]
        figure.legend(handles=keys, loc="outside upper center", ncols=5)
        svg = _svg(figure)
    caption = (
        "Left: where exact and inferred beliefs fall, and the mean error of each kind. Right: "
        "inferred beliefs that are in the exact one's interval, in a smaller or in a higher one, "
        "and how far up or down the exact one then is. The bar at 0 is for zeros alone. Engines "
        "that put every belief in its interval are not drawn"
    )
    cut = f", and of the rest only the first {_MOST_ROWS}" * (len(erring) > _MOST_ROWS)
    return Plot("Beliefs by interval", f"{caption}{cut}.", svg)


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # The browser draws the text, with fonts of its own.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def _look(engines: _Engines, name: str) -> dict[str, Any]:
    index = list(engines).index(name)
    return {"color": _COLOURS[index % len(_COLOURS)], "marker": _MARKERS[index % len(_MARKERS)]}


def _label(text: object) -> str:
    shown = printable(str(text))
    return shown if len(shown) <= _MOST_LETTERS else shown[: _MOST_LETTERS - 1] + "…"


def _svg(figure: Figure) -> bytes:
    stream = io.BytesIO()
    figure.savefig(
        stream, format="svg", bbox_inches="tight", dpi=150, metadata={"Date": None, "Creator": None}
    )
    return stream.getvalue()


def _floor(values: Iterable[float], metric: str) -> float:
    """Where on a logarithmic axis to draw errors that are no more than rounding."""
    real = [each for each in values if RESOLUTION[metric] < each < math.inf]
    return float(10.0 ** math.floor(math.log10(min(real, default=1.0)) - 1))


def _finished(axes: Axes, engines: _Engines, drawn: list[str], metric: str, floor: float) -> bytes:
    axes.set_ylabel(metric)
    axes.set_yscale("log")
    axes.set_ylim(bottom=max(axes.get_ylim()[0], floor / 2))
    axes.set_ylim(top=max(axes.get_ylim()[1], 12 * axes.get_ylim()[0]))
    # Counted up from the floor, so that it has a tick of its own.
    low, high = axes.get_ylim()
    decades = math.floor(math.log10(high) - math.log10(floor))
    ticks = floor * 10.0 ** np.arange(0, decades + 1, decades // 9 + 1)
    axes.set_yticks(ticks[ticks >= low])
    axes.yaxis.set_major_formatter(lambda y, _: "exact" if math.isclose(y, floor) else f"{y:g}")
    axes.yaxis.set_minor_locator(ticker.NullLocator())
    figure = axes.get_figure()
    assert isinstance(figure, Figure)
    keys = [Line2D([], [], label=" " + _label(name), **_look(engines, name)) for name in drawn]
    figure.legend(handles=keys, loc="outside right upper")
    return _svg(figure)


def _new_axes(engines: _Engines) -> Axes:
    height = max(3.8, 0.2 * len(engines) + 0.4)
    return Figure((8.4, height), layout="constrained").add_subplot()


def _mean_trace(runs: Sequence[Run], metric: str) -> Any:
    """Mean times and errors, shape (2, points), if each run were stopped at a share of its time."""
    shares, total = np.geomspace(1e-4, 1, 120), np.zeros((2, 120))
    for run in runs:
        trace = np.array([(p["cpu_seconds"], p[metric]) for p in run.trace if metric in p])
        reached = np.searchsorted(trace[:, 0], shares * trace[-1, 0], side="right")
        total += trace[np.maximum(reached - 1, 0)].T
    return total / len(runs)


def _against_time(engines: _Engines, metric: str) -> Plot | None:
    scored = {name: values for name, own in engines.items() if (values := values_of(own, metric))}
    if not scored:
        return None
    curves = {name: _mean_trace([run for run, _ in own], metric) for name, own in scored.items()}
    singles = [error for own in scored.values() for _, error in own]
    floor = _floor(itertools.chain(singles, *(errors for _, errors in curves.values())), metric)
    axes = _new_axes(engines)
    for name, own in scored.items():
        look = _look(engines, name)
        times, errors = curves[name]
        if errors.max() > errors.min() + RESOLUTION[metric]:
            axes.plot(times, np.maximum(errors, floor), color=look["color"], lw=1.3)
        if len(own) > 1:
            some = own[:: len(own) // 200 + 1]
            spots = [run.seconds for run, _ in some], [max(error, floor) for _, error in some]
            axes.plot(*spots, ls="none", ms=3, alpha=0.25, mew=0, **look)
        axes.plot(times[-1], max(errors[-1], floor), ms=8, mec="white", mew=0.7, zorder=3, **look)
    on_wall = any(own[0][0].clock == "wall" for own in scored.values())
    axes.set(xscale="log", xlabel="CPU time" + " (on a GPU, wall time)" * on_wall)
    first, last = axes.get_xlim()
    axes.set_xlim(min(first, math.sqrt(first * last / 12)), max(last, math.sqrt(first * last * 12)))
    if last < 300 * first:
        axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(lambda seconds, _: format_seconds(seconds))
    axes.xaxis.set_minor_formatter(ticker.NullFormatter())
    caption = (
        "Lower and further left is better. A large mark is an engine's mean final error at its "
        "mean time, faint marks are single runs, and a line shows those means had the runs been "
        "stopped earlier. Runs without an answer, and infinite errors, are not drawn."
    )
    return Plot("Error against time", caption, _finished(axes, engines, [*scored], metric, floor))


def _sweeps(engines: _Engines, metric: str) -> Iterator[Plot]:
    runs = [run for own in engines.values() for run, _ in values_of(own, metric)]
    for parameter in dict.fromkeys(name for run in runs for name in run.parameters):
        having = (run.parameters[parameter] for run in runs if parameter in run.parameters)
        settings = list({repr(each): each for each in having}.values())
        if len(settings) > 1:
            yield _against_parameter(engines, metric, parameter, settings)


def _against_parameter(engines: _Engines, metric: str, parameter: str, settings: list[Any]) -> Plot:
    numeric = all(isinstance(each, Real) and math.isfinite(each) for each in settings)
    places = {repr(each): each if numeric else index for index, each in enumerate(settings)}
    curves = {}
    for name, own in engines.items():
        swept = (run for run in own if parameter in run.parameters)
        points = [
            (places[repr(runs[0].parameters[parameter])], mean, not all(r.answered for r in runs))
            for runs in grouped(swept, lambda run: repr(run.parameters[parameter]))
            if (mean := mean_of(values_of(runs, metric))) and mean.value < math.inf
        ]
        if points:
            curves[name] = sorted(points, key=lambda point: point[0])
    floor = _floor((mean.value for curve in curves.values() for _, mean, _ in curve), metric)
    axes = _new_axes(engines)
    for name, curve in curves.items():
        look = _look(engines, name)
        axes.plot(*zip(*((x, max(m.value, floor)) for x, m, _ in curve), strict=True), ms=5, **look)
        for x, mean, partial in curve:
            if mean.low is not None and mean.high is not None:
                ends = max(mean.low, floor), max(mean.high, floor)
                axes.plot([x, x], ends, color=look["color"], marker="_", lw=1, alpha=0.5)
            if partial:
                axes.plot(x, max(mean.value, floor), ms=7, mfc="white", **look)
    if len(settings) <= 12 or not numeric:
        axes.set_xticks(list(places.values()), [_label(each) for each in settings])
    axes.set_xlabel(_label(parameter))
    caption = (
        "Means, with 95% intervals where there are independent repeats; one that reaches zero is "
        "drawn to the bottom. A hollow mark leaves out runs that gave no answer."
    )
    svg = _finished(axes, engines, [*curves], metric, floor)
    return Plot(f"Error against {printable(parameter)}", caption, svg)


def _marginals(engines: _Engines) -> Plot | None:
    clouds = {name: cloud for name, own in engines.items() if (cloud := _cloud(own)) is not None}
    if not clouds:
        return None
    down = math.ceil(len(clouds) / _PANELS_ACROSS)
    figure = Figure((8.4, 2.3 * down), layout="constrained")
    for index, (name, cloud) in enumerate(clouds.items(), 1):
        axes = figure.add_subplot(down, _PANELS_ACROSS, index, aspect="equal")
        axes.plot([0, 1], [0, 1], color="#999999", lw=0.7)
        colour = _look(engines, name)["color"]
        axes.plot(*cloud, ".", color=colour, ms=3.5, mew=0, alpha=0.5, rasterized=True)
        axes.set(xticks=[0, 0.5, 1], yticks=[0, 0.5, 1], xlabel="exact")
        axes.set_ylabel("estimated" if index % _PANELS_ACROSS == 1 else "")
        axes.set_title(_label(name), fontsize=9)
    caption = (
        "One point for each state of each unobserved variable, over all runs; at most "
        f"{_MOST_POINTS:,} an engine, drawn at random. An exact answer lies on the diagonal."
    )
    return Plot("Estimated against exact marginals", caption, _svg(figure))


def _cloud(runs: Sequence[Run]) -> Any:
    pairs = marginal_pairs(runs)
    if not (total := sum(len(exact) for exact, _ in pairs)):
        return None
    random, kept = np.random.default_rng(0), []
    for exact, found in pairs:
        chosen = random.random(len(exact)) < _MOST_POINTS / total
        kept.append([exact[chosen], found[chosen]])
    return np.exp(np.hstack(kept)[:, :_MOST_POINTS])
