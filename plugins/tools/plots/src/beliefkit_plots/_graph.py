"""A model's graph: a Bayesian network in layers, a grid as it lies, and others by springs."""

from collections.abc import Iterable
from typing import Any, BinaryIO

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.typing import NDArray

import beliefkit as bk
from beliefkit_plots._canvas import PLAIN, canvas, label

_MOST_VARIABLES, _MOST_EDGES = 2000, 20_000
_MOST_NAMED = 150
_SWEEPS = 8
_LAYER_INCHES = 0.6


def graph(model: bk.Model, marked: Iterable[str | int] = (), *, axes: Axes | None = None) -> Figure:
    """Variables, joined where they share a factor. Those `marked`, such as evidence, are shaded.

    Up to 150 variables are drawn with their names and arrows, and up to 2,000 as dots.
    """
    if not isinstance(model, bk.Model):
        kind = type(model).__name__
        raise bk.UsageError(f"a graph is drawn from a model, as bk.load gives one, not {kind}")
    count = len(model.variables)
    if (
        count > _MOST_VARIABLES
        or len(edges := np.unique(model.neighbour_pairs(), axis=0)) > _MOST_EDGES
    ):
        limit = f"{_MOST_VARIABLES:,} variables and {_MOST_EDGES:,} edges"
        raise bk.UsageError(f"a drawing of a graph has at most {limit}")
    shaded = set(map(model.variables.index, [marked] if isinstance(marked, str) else marked))
    colours = ["#f4c27a" if index in shaded else "#dbe9f6" for index in range(count)]
    places = _places(model, edges)
    width, height = np.ptp(places, axis=0) if count else (0, 0)
    named = count <= _MOST_NAMED
    names = [label(model.variables.name(index)) for index in range(count if named else 0)]
    pitch = 0.35 + 0.06 * max(map(len, names), default=0)
    figure, axes = canvas(axes, min(2 + pitch * width, 40), min(1 + _LAYER_INCHES * height, 40))
    boxes = [
        axes.text(x, y, name, ha="center", va="center", fontsize=7, bbox=_box(colour), **PLAIN)
        for (x, y), name, colour in zip(places.tolist(), names, colours, strict=False)
    ]
    if named and isinstance(model, bk.BayesianNetwork):
        for parent, child in edges.tolist():
            ends = {
                "patchA": boxes[parent].get_bbox_patch(),
                "patchB": boxes[child].get_bbox_patch(),
            }
            arrow = {"arrowstyle": "-|>", "color": "0.45", "linewidth": 0.8, **ends}
            if _is_blocked(places, parent, child):  # A bend of half a column passes between boxes.
                across, down = places[parent] - places[child]
                bend = pitch / np.hypot(pitch * across, _LAYER_INCHES * down)
                arrow["connectionstyle"] = f"arc3,rad={bend}"
            head, tail = tuple(places[child]), tuple(places[parent])
            axes.annotate("", head, tail, arrowprops=arrow)
    else:
        axes.add_collection(LineCollection(list(places[edges]), colors="0.55", linewidths=0.8))
    axes.scatter(
        places[:, 0], places[:, 1], s=0 if named else 20, c=colours, edgecolors="0.3", zorder=2
    )
    axes.margins(0.6 / max(width, 1), 0.4 / max(height, 1))
    axes.autoscale_view()
    axes.set_axis_off()
    return figure


def write(kind: str, model: bk.Model, stream: BinaryIO) -> None:
    graph(model).savefig(stream, format=kind)


def _box(colour: str) -> dict[str, Any]:
    return {"boxstyle": "round,pad=0.35", "facecolor": colour, "edgecolor": "0.3"}


def _is_blocked(places: NDArray[np.float64], parent: int, child: int) -> bool:
    """Whether a straight arrow would cross a box in a layer that it skips."""
    ends = places[[child, parent]]
    across, heights = places[(ends[0, 1] < places[:, 1]) & (places[:, 1] < ends[1, 1])].T
    return bool((abs(np.interp(heights, ends[:, 1], ends[:, 0]) - across) < 0.35).any())


def _places(model: bk.Model, edges: NDArray[Any]) -> NDArray[np.float64]:
    """Shape (variables, 2), with neighbours about 1 apart."""
    count = len(model.variables)
    if isinstance(model, bk.BayesianNetwork):
        return _layered(model, edges)
    if len(model.shape) == 2:
        rows, columns = np.divmod(np.arange(count), model.shape[1])
        return np.column_stack([columns, -rows]).astype(float)
    network: nx.Graph[int] = nx.empty_graph(count)
    network.add_edges_from(edges.tolist())
    small = 0 < count <= _MOST_NAMED and nx.is_connected(network)
    found = (
        nx.kamada_kawai_layout(network)
        if small
        else nx.spring_layout(network, iterations=30, seed=0, method="force")
    )
    places = np.array([found[index] for index in range(count)], float).reshape(count, 2)
    places *= 0.8 * count**0.5
    return places


def _layered(model: bk.BayesianNetwork, edges: NDArray[Any]) -> NDArray[np.float64]:
    """Parents above their children, and each layer in the order of its neighbours' mean place."""
    count, order = len(model.variables), model.topological_order.tolist()
    depth = np.zeros(count, int)
    for variable in order:
        depth[variable] = depth[model.parents(variable)].max(initial=-1) + 1
    for variable in reversed(order):
        if len(children := edges[edges[:, 0] == variable, 1]):
            depth[variable] = depth[children].min() - 1
    ends, across = np.concatenate([edges, edges[:, ::-1]]), np.zeros(count)
    degrees = np.bincount(ends[:, 0], minlength=count).clip(1)
    for level in np.tile(np.unique(depth), _SWEEPS):
        layer = np.flatnonzero(depth == level)
        pull = (np.bincount(ends[:, 0], across[ends[:, 1]], count) / degrees)[layer]
        across[layer[np.argsort(pull, kind="stable")]] = (
            np.arange(len(layer)) - (len(layer) - 1) / 2
        )
    return np.column_stack([across, -depth])
