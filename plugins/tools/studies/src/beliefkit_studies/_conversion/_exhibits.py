"""The plots and tables of experiment 1."""

import math
from collections.abc import Sequence
from itertools import groupby
from statistics import fmean

import numpy as np
from matplotlib.figure import Figure

from beliefkit_studies._conversion._claims import PUBLISHED_SLOWDOWN, SAME, mean_slowdown
from beliefkit_studies._conversion._pairs import Pair, Side
from beliefkit_studies._findings import Picture, Table
from beliefkit_studies._first_report import OPTIMAL
from beliefkit_studies._numbers import mean_interval, short
from beliefkit_studies._plots import COLOURS, draw_intervals, label_plainly, plot

_FLOOR = 1e-16


def _sized(pairs: Sequence[Pair]) -> dict[int, list[Pair]]:
    return {n: list(own) for n, own in groupby(pairs, lambda pair: pair.n)}


def differences(sums: Sequence[Pair], maxima: Sequence[Pair]) -> Picture:
    figure = Figure((11, 3.6))
    panels = figure.subplots(1, 2, sharey=True)
    for axes, title, pairs in zip(panels, ("sum", "max"), (sums, maxima), strict=True):
        kinds = {
            "a run did not converge": [(p.n, p.difference) for p in pairs if not p.converged],
            "both converged": [(p.n, p.difference) for p in pairs if p.converged],
            "in lockstep": [(p.n, p.lockstep_difference) for p in pairs],
        }
        colours = COLOURS[1], COLOURS[0], COLOURS[2]
        for place, (label, points) in enumerate(kinds.items()):
            n, apart = np.reshape(points, (-1, 2)).T
            shown = n + 0.18 * (1 - place), np.maximum(apart, _FLOOR)
            axes.scatter(*shown, s=14, alpha=0.6, linewidths=0, color=colours[place], label=label)
        axes.axhline(SAME, color="grey", linestyle=":")
        axes.set(title=f"{title}-product", xlabel="N", yscale="log", xticks=list(_sized(pairs)))
    panels[0].set_ylabel("largest difference in a belief")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right upper")
    caption = f"A dot is an instance. Below the dotted line, {SAME:g}, beliefs count as identical. "
    return plot("Direct against converted", figure, f"{caption}Zero is drawn at {_FLOOR:g}.")


def times(sums: Sequence[Pair], maxima: Sequence[Pair]) -> Picture:
    figure = Figure((11, 3.4))
    absolute, relative = figure.subplots(1, 2)
    groups = _sized(sums)
    for colour, side in zip(COLOURS, ("direct", "converted"), strict=False):
        means = {
            n: mean_interval([1000 * getattr(pair, side).seconds for pair in own])
            for n, own in groups.items()
        }
        draw_intervals(absolute, means, color=colour, label=side)
    absolute.set(title="sum-product", ylabel="CPU time (ms)", yscale="log")
    label_plainly(absolute)
    for colour, label, pairs in ((COLOURS[2], "sum", sums), (COLOURS[3], "max", maxima)):
        means = {n: mean_slowdown(own) for n, own in _sized(pairs).items()}
        draw_intervals(relative, means, color=colour, label=f"{label}-product")
    relative.axhline(PUBLISHED_SLOWDOWN, color="grey", linestyle="--", label="published")
    relative.set(title="slowdown", ylabel="converted / direct", ylim=(0, None))
    for axes in (absolute, relative):
        axes.set(xlabel="N", xticks=list(groups))
        axes.legend()
    return plot("Time", figure, "Means with 95% intervals. Converting counts as part of the run.")


def by_size(title: str, pairs: Sequence[Pair]) -> Table:
    header = [
        "N",
        "converged: direct",
        "converted",
        "median iterations: direct",
        "converted",
        "largest difference: lockstep",
        "both converged",
        "all",
        "slowdown",
        "edges, converted / direct",
    ]
    rows = [[str(n), *_summary(own), _edge_ratio(n)] for n, own in _sized(pairs).items()]
    return Table(title, header, rows)


def _sides(pairs: Sequence[Pair]) -> tuple[list[Side], list[Side]]:
    return [pair.direct for pair in pairs], [pair.converted for pair in pairs]


def _summary(pairs: Sequence[Pair]) -> list[str]:
    settled = [pair.difference for pair in pairs if pair.converged]
    return [
        *(f"{sum(side.converged for side in own)} of {len(own)}" for own in _sides(pairs)),
        *(f"{np.median([side.iterations for side in own]):,.0f}" for own in _sides(pairs)),
        short(max(pair.lockstep_difference for pair in pairs)),
        short(max(settled)) if settled else "",
        short(max(pair.difference for pair in pairs)),
        short(mean_slowdown(pairs).value),
    ]


def _edge_ratio(n: int) -> str:
    """Each edge becomes two, and each field gets one."""
    edges = 2 * n * (n - 1)
    return short((2 * edges + n * n) / edges)


def assignments(pairs: Sequence[Pair]) -> Table:
    rows = []
    for name, decoding in (("read_off_gap", "read off"), ("searched_gap", "searched")):
        for route, sides in zip(("direct", "converted"), _sides(pairs), strict=True):
            gaps = [getattr(side, name) for side in sides]
            possible = [each for each in gaps if not math.isinf(each)]
            counts = sum(each <= OPTIMAL for each in gaps), len(gaps) - len(possible)
            mean = short(fmean(possible)) if possible else ""
            rows.append([decoding, route, *map(str, counts), mean])
    header = ["assignment", "model", "optimal", "none possible", "mean log-score below the optimum"]
    caption = f"Out of {len(pairs)} instances. The mean leaves out those without an assignment."
    return Table("Max-product's assignments", header, rows, caption)
