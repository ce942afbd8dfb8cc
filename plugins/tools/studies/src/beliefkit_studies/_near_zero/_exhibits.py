"""The study's tables, plots and lines of results."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import attrs
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from beliefkit_studies._findings import Omission, Picture, Table
from beliefkit_studies._near_zero._benchmarks import Family
from beliefkit_studies._near_zero._measure import ENGINES, WIDTHS, Measured
from beliefkit_studies._plots import plot

_All = Sequence[Measured]
_MOST_NAMED = 10


def small_beliefs(scored: _All) -> Table:
    """Both errors of the small beliefs."""
    rows = [
        [each.name, f"{each.of('IBP').smallest.exact:,}"]
        + [
            f"{_number(small.precision_error)} / {_number(small.recall_error)}"
            for small in (each.of(engine).smallest for engine in ENGINES)
        ]
        for each in scored
    ]
    caption = (
        f"Precision error / recall error of the beliefs up to {WIDTHS[0]}. A precision error "
        f"above {WIDTHS[0]} means that beliefs which the engine calls small are, on average, not."
    )
    return Table("Small beliefs", ["benchmark", "exact small beliefs", *ENGINES], rows, caption)


def zeros(measured: _All) -> Table:
    """Where each benchmark's exact answers came from, and how its zeros fared."""
    rows = []
    for each in measured:
        instances = {run.instance: run.reference for run in each.runs}
        sources = [source for source in instances.values() if source]
        settled = sum(run.status in ("converged", "exact") for run in each.runs) / len(each.runs)
        counts = ["-"] * 3
        if each.analyses:
            found = [each.of(engine) for engine in ENGINES]
            counts = [
                f"{found[0].exact_zeros:,}",
                " / ".join(f"{own.inferred_zeros:,}" for own in found),
                " / ".join(f"{own.false_zeros:,}" for own in found),
            ]
        origin = ", ".join(dict.fromkeys(sources)) or "out of reach"
        scored = f"{len(sources):,} of {len(instances):,}"
        rows.append([each.name, scored, origin, f"{int(100 * settled)}%", *counts])
    header = ["benchmark", "exact answers", "from", "converged", "true zeros", "inferred", "false"]
    caption = f"Inferred zeros, and those that are not true zeros, for {' / '.join(ENGINES)}."
    return Table("Exact answers and zeros", header, rows, caption)


def pictures(scored: _All, *, one_of_each_family: bool) -> Iterator[Picture]:
    """Each benchmark at each width. Those at the finer one start folded."""
    if one_of_each_family:
        scored = list({each.benchmark.family: each for each in scored}.values())
    for width in WIDTHS:
        for each in scored:
            picture = plot(f"{each.name}: width {width}", _figure(each, width))
            yield attrs.evolve(picture, folded=width != WIDTHS[0])


def _figure(measured: Measured, width: float) -> Figure:
    """Errors above and distances below, with a column for each engine and one scale in a row."""
    figure = Figure((11, 4.3))
    figure.set_layout_engine("none")  # Fixed margins take a fraction of the time.
    margins = {"left": 0.06, "right": 0.93, "bottom": 0.11, "top": 0.86}
    bars = figure.subplots(
        2, len(ENGINES), sharex=True, gridspec_kw=margins | {"wspace": 0.1, "hspace": 0.14}
    )
    # Beliefs of binary variables mirror each other around a half.
    up_to = 1.0 if measured.benchmark.family == Family.PEDIGREE else 0.5
    analyses = [measured.analyses[engine, width] for engine in ENGINES]
    lines = [
        [found.plot_errors(axes, up_to) for found, axes in zip(analyses, bars[0], strict=True)],
        [found.plot_distances(axes, up_to) for found, axes in zip(analyses, bars[1], strict=True)],
    ]
    keys: list[Artist] = []
    for left, right in zip(bars, lines, strict=True):
        for row in left, right:
            top = max(axes.get_ylim()[1] for axes in row)
            keys += row[0].get_legend_handles_labels()[0]
            for axes in row:
                axes.set_ylim(0, top)
                axes.locator_params(nbins=4)
                axes.label_outer(remove_inner_ticks=True)
    for engine, axes in zip(ENGINES, bars[0], strict=True):
        axes.set_title(engine, fontsize="medium", y=1)
    figure.legend(handles=keys, loc="upper center", ncols=len(keys), columnspacing=1.1)
    return figure


def rows(scored: _All) -> Iterator[dict[str, object]]:
    """A line for each interval of each plot."""
    for each in scored:
        for (engine, width), found in each.analyses.items():
            first = {"benchmark": each.name, "engine": engine, "width": width}
            totals = {"closed": found.closed, "false_zeros": found.false_zeros}
            yield from (first | totals | attrs.asdict(interval) for interval in found.intervals)


def unscored(measured: _All) -> Iterator[Omission]:
    """The instances that have no exact answer, or on which an engine gave none."""
    for each in measured:
        unreached, failed = {}, defaultdict(list)
        for run in each.runs:
            if not run.reference:
                unreached[run.instance] = f"{run.model} ({run.reference_note})"
            elif not run.answered:
                failed[f"{run.engine}: {run.reason}"].append(run.model)
        if unreached:
            remedy = "Install an exact engine that reaches further, and repeat the command."
            yield Omission(f"Exact answer out of reach: {_some([*unreached.values()])}.", remedy)
        for cause, names in failed.items():
            yield Omission(f"{_some(names)}, since {cause}.", "Repeat the command to try again.")


def _some(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return "; ".join(names[:_MOST_NAMED]) + (f"; and {more:,} more" if more > 0 else "")


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.2g}"
