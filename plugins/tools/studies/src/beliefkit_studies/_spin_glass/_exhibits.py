"""The plots and tables of experiment 2."""

from collections.abc import Callable, Mapping
from statistics import fmean

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from beliefkit_studies._findings import Picture, Table
from beliefkit_studies._numbers import mean_interval, short
from beliefkit_studies._plots import COLOURS, draw_intervals, label_plainly, plot
from beliefkit_studies._spin_glass._claims import crossing, winners
from beliefkit_studies._spin_glass._trials import GBP, PLAIN_GBP, Axis, Point, Trial

_MARKERS = "osD^vPX*"


def curves(title: str, trial: Trial, *, times: bool) -> Picture:
    measures = {"sum of squared errors": trial.errors}
    if times:
        measures["CPU time (ms)"] = trial.milliseconds
    figure = Figure((11, 4.2 + 2.4 * times))
    heights = [3, 2][: len(measures)]
    grid = figure.subplots(len(measures), 3, sharey="row", squeeze=False, height_ratios=heights)
    for row, (name, values) in zip(grid, measures.items(), strict=True):
        row[0].set_ylabel(name)
        for axes, axis in zip(row, trial.axes, strict=True):
            _panel(axes, trial, axis, values)
    if times:
        label_plainly(grid[1, 0])
    keys = grid[0, 0].get_legend_handles_labels()
    figure.legend(*keys, loc="outside upper center", ncols=len(trial.engines))
    caption = "Means with 95% bootstrap intervals. The dashed lines are the published crossovers."
    return plot(title, figure, caption)


def _panel(
    axes: Axes, trial: Trial, axis: Axis, values: Callable[[Point, str], list[float]]
) -> None:
    for label, colour, marker in zip(trial.engines, COLOURS, _MARKERS, strict=False):
        found = {value: values(axis.point(value), label) for value in axis.values}
        means = {value: mean_interval(own) for value, own in found.items() if own}
        draw_intervals(axes, means, color=colour, marker=marker, label=label)
    axes.axvline(axis.threshold, color="grey", linestyle="--", linewidth=0.8)
    axes.set(xlabel=axis.label, xscale="linear" if axis.label == "N" else "log", yscale="log")
    axes.set_xticks(axis.values, [f"{value:g}" for value in axis.values])
    axes.set_xticks([], minor=True)


def duels(trials: Mapping[str, Trial]) -> Table:
    rows = [
        [variant, name, f"GBP for {axis.region}", crossing(axis, winners(trial, axis, variant))]
        for variant in (GBP, PLAIN_GBP)
        for name, trial in trials.items()
        for axis in trial.axes
    ]
    return Table("Crossovers", ["against BP", "protocol", "published", "measured"], rows)


def errors(title: str, trial: Trial) -> Table:
    def cell(values: list[float]) -> str:
        if not values:
            return "no answer"
        mean = mean_interval(values)
        return f"{short(mean.value)} ±{(mean.high - mean.low) / 2 / (mean.value or 1):.0%}"

    rows = [
        [*map("{:g}".format, point), *(cell(trial.errors(point, each)) for each in trial.engines)]
        for point in trial.points
    ]
    caption = "With half the width of the 95% interval, as a share of the mean."
    return Table(title, ["N", "psi", "lsi", *trial.engines], rows, caption)


def endings(trials: Mapping[str, Trial]) -> Table:
    rows = []
    for name, trial in trials.items():
        for label, engine in trial.engines.items():
            runs = trial.runs.where(engine=engine)
            counts = (
                len(runs),
                sum(run.status in ("converged", "exact") for run in runs),
                sum(not run.answered for run in runs),
            )
            times = [1000 * run.seconds for run in runs]
            cells = *map("{:,}".format, counts), short(fmean(times)), short(max(times))
            rows.append([name, label, engine, *cells])
    header = ["protocol", "engine", "-e", "runs", "converged", "no answer", "mean ms", "most ms"]
    return Table("How the runs ended", header, rows)
