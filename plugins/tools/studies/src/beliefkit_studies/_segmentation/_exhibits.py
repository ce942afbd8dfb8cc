"""The study's tables, pictures with boxes, and lines of results."""

import io
from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from scipy import ndimage
from skimage.transform import downscale_local_mean

from beliefkit.display import format_seconds
from beliefkit_studies._findings import Omission, Picture, Table
from beliefkit_studies._segmentation._measure import (
    CLASSIFIER,
    SEARCHES,
    Method,
    Segmented,
    counts,
    rate,
)
from beliefkit_studies._segmentation._scenes import BLOCK, Floats, Labels, blocks
from beliefkit_studies._setting import row_of

_Scenes = Sequence[Segmented]
_PANEL_PIXELS = 400
_MOST_BOXES = 64
"""Along a side of a panel. More would be finer than its pixels, so blocks are tinted instead."""
_BOX = np.array([(0.1, 0.1), (0.9, 0.1), (0.9, 0.9), (0.1, 0.9)])
_KNOWN = "White boxes are man-made blocks that were found, orange ones false, and blue ones missed."
_UNKNOWN = (
    "White marks the blocks that are called man-made. The weights were fitted to brick, grass and "
    "gravel alone, so smooth things such as sky may pass for man-made."
)


def rates(title: str, tests: _Scenes) -> Table:
    """Each method against the known masks."""
    kinds = "detection", "false_positive", "error"
    rows = [
        [
            method.field or "none",
            method.engine,
            *(str(rate(tests, method, k) or "-") for k in kinds),
        ]
        for method in tests[0].labels
    ]
    header = ["field", "method", "detection rate", "false-positive rate", "wrong blocks"]
    caption = (
        "Percent of the man-made, of the natural and of all blocks. The 95% intervals come from "
        f"resampling the {len(tests)} test scenes, so they speak of these three textures only."
    )
    return Table(title, header, rows, caption)


def searches(*sizes: _Scenes) -> Table:
    """Each engine against the optimum, at each size of scene."""
    header, rows = ["field", "method"], [[method.field, method.engine] for method in SEARCHES]
    for scenes in sizes:
        header += [f"optimal, {scenes[0].labels[CLASSIFIER].size:,} blocks", "gap", "CPU time"]
        for row, method in zip(rows, SEARCHES, strict=True):
            runs = [each.runs[method] for each in scenes]
            gaps = [gap for run in runs if (gap := run.metrics.log_score_gap) is not None]
            row += [
                f"{sum(each.optimal(method) for each in scenes)} of {len(scenes)}",
                f"{fmean(gaps):.2f}" if gaps else "-",
                format_seconds(fmean(run.seconds for run in runs)),
            ]
    caption = "The gap is the mean log-weight by which a labelling falls short of graph cut's."
    return Table("Finding the most probable labelling", header, rows, caption)


def boxes(found: Segmented) -> Picture:
    """The scene under each method's boxes, with two rows of panels for each field."""
    scene, half = found.scene, len(SEARCHES) // 2
    rows, columns = found.labels[CLASSIFIER].shape
    pixels = _reduced(blocks(scene.pixels).reshape(rows * BLOCK, -1))
    height = 2.7 * np.clip(rows / columns, 0.2, 1.5) + 0.3
    figure = Figure((11, 4 * height))
    figure.set_layout_engine("none")
    margins = {"left": 0, "right": 1, "bottom": 0, "top": 1 - 0.07 / height}
    panels = figure.subplots(4, 4, gridspec_kw=margins | {"wspace": 0.03, "hspace": 0.33 / height})
    methods = [None, *SEARCHES[:half], CLASSIFIER, *SEARCHES[half:]]
    for axes, method in zip(panels.flat, methods, strict=True):
        axes.imshow(pixels, "gray", vmin=0, vmax=1, extent=(0, columns, rows, 0))
        axes.set_axis_off()
        labels = found.labels.get(method) if method else scene.truth
        axes.set_title(_title(found, method), fontsize="medium", y=1, pad=4)
        if labels is not None:
            truth = labels if scene.truth is None else scene.truth
            _draw(axes, labels & truth, "white")
            _draw(axes, labels & ~truth, "#ff9d1c")
            _draw(axes, ~labels & truth, "#35a7ff")
    stream = io.BytesIO()
    figure.savefig(stream, format="jpeg", dpi=140, pil_kwargs={"quality": 80, "subsampling": 0})
    caption = _UNKNOWN if scene.truth is None else _KNOWN
    return Picture(f"Boxes on {scene.name}", stream.getvalue(), "image/jpeg", caption)


def _reduced(pixels: Floats) -> Floats:
    """About the size of a panel, smoothed against noise, and dimmed so that white stands out."""
    step = min(max(max(pixels.shape) // _PANEL_PIXELS, 1), BLOCK).bit_length() - 1
    small: Floats = downscale_local_mean(pixels, 2**step)  # type: ignore[no-untyped-call]
    small = ndimage.gaussian_filter(small, 0.8)
    dark, light = np.percentile(small, [1, 99])
    return np.asarray(0.75 * ((small - dark) / (light - dark or 1)).clip(0, 1))


def _title(found: Segmented, method: Method | None) -> str:
    if method is None:
        return "the picture" if found.scene.truth is None else "the known mask"
    if method not in found.labels:
        return f"{method}: no answer"
    cut_short = method in found.runs and found.runs[method].status == "time-limit"
    return f"{method}{' (out of time)' * cut_short}"


def _draw(axes: Axes, marked: Labels, colour: str) -> None:
    rows, columns = marked.shape
    if max(rows, columns) > _MOST_BOXES:
        tint = np.where(marked[..., None], to_rgba(colour, 0.5), 0.0)
        axes.imshow(tint, extent=(0, columns, rows, 0))
        return
    corners = np.argwhere(marked)[:, None, ::-1] + _BOX
    width = min(20 / max(rows, columns), 1.0)
    axes.add_collection(
        PolyCollection(list(corners), facecolor="none", edgecolor=colour, lw=width), autolim=False
    )


def rows(scenes: _Scenes, **first: object) -> Iterator[dict[str, object]]:
    """A line for each scene and method."""
    for each in scenes:
        for method in {**each.labels, **each.runs}:
            row = {"scene": each.scene.name, **first, "field": method.field}
            row["method"] = method.engine
            if (labels := each.labels.get(method)) is not None:
                row |= {"blocks": labels.size, "called_man_made": int(labels.sum())}
                if each.scene.truth is not None:
                    for kind, (part, whole) in counts(labels, each.scene.truth).items():
                        row[f"{kind}_rate"] = part / whole
            yield row_of(each.runs[method], **row) if method in each.runs else row


def unanswered(scenes: _Scenes) -> Iterator[Omission]:
    """The runs that gave no labelling."""
    for method in SEARCHES:
        if missed := [each for each in scenes if method not in each.labels]:
            where = ", ".join(each.scene.name for each in missed)
            yield Omission(f"{method} on {where}.", f"The cause: {missed[0].runs[method].reason}.")
