"""A region graph's tables, and views of them, as the flat arrays that kernels read."""

from typing import NamedTuple

import numpy as np

import beliefkit as bk
from beliefkit_gbp._families import Sets
from beliefkit_gbp._links import RegionGraph
from beliefkit_gbp._views import Indices
from beliefkit_gbp._work import SLICE
from beliefkit_lib_jit import Floats, Integers, Pausing, kernel

_SHORTEST_ROW = 64
_REMEMBERED = 4093
_INNER_COPIES = 3
"""Beliefs, anchors and sent messages."""


class Layout(NamedTuple):
    """A view shows an outer region's table as a table on some of its variables.

    It is a row `(table, rows, columns, end)`. The big table starts at `table`, and is read as a
    matrix; its entry `(i, j)` belongs to entry `steps[rows + i] + steps[columns + j]` of the small
    one. Views of one shape mostly share `steps[rows:columns]` and `steps[columns:end]`.
    """

    steps: Indices
    links: Indices
    """(links, 4): views of inner regions, in the order of a sweep."""
    link_offsets: Indices
    """(inner + 1,), into `links`."""
    inner_offsets: Indices
    """(inner + 1,), into the inner regions' entries."""
    counts: Floats
    """(inner,): the counting numbers."""


class Compiled(NamedTuple):
    """The `layout` that sweeps need, and what else is needed before and after them."""

    layout: Layout
    outer: Sets
    outer_order: Integers
    outer_offsets: Indices
    factor_views: Indices
    variable_views: Indices
    forest: bool


class _Viewer(NamedTuple):
    """`known` has earlier views, by a hash of their steps. `used` counts the steps in use."""

    outer: Sets
    outer_offsets: Indices
    sizes: Integers
    known: Indices
    used: Integers


def lay_out(
    graph: RegionGraph, scopes: Sets, homes: Integers, sizes: Integers, memory_limit: float
) -> Pausing[Compiled]:
    """`scopes` are the factors' and then each single variable, and lie in their `homes`."""
    outer_entries = graph.outer.entries(sizes)
    yield
    inner_entries, degrees = graph.inner.entries(sizes), np.diff(graph.links.offsets)
    needed = outer_entries.sum() + _INNER_COPIES * inner_entries.sum()
    needed += (inner_entries * (degrees + 2)).max(initial=0) + 4 * (len(homes) + degrees.sum())
    bk.require_memory(8 * needed, memory_limit)
    yield
    outer_offsets = bk.offsets_of(outer_entries.astype(np.int64)).astype(np.uint64)
    known = np.zeros((_REMEMBERED, 3), np.uint64)
    viewer = _Viewer(graph.outer, outer_offsets, sizes, known, np.zeros(1, np.int64))
    steps, views = np.empty(0, np.uint64), []
    one_each = Sets(np.arange(len(homes) + 1), homes)
    for smalls, bigs in ((scopes, one_each), (graph.inner, graph.links)):
        views.append(np.empty((len(bigs.members), 4), np.uint64))
        smalls, bigs, done = _plain(smalls), _plain(bigs), 0
        while done < len(bigs.offsets) - 1:
            done, steps = _view(viewer, smalls, bigs, views[-1], steps, done)
            yield
    layout = Layout(
        steps=steps[: viewer.used[0]],
        links=views[1],
        link_offsets=graph.links.offsets.astype(np.uint64),
        inner_offsets=bk.offsets_of(inner_entries.astype(np.int64)).astype(np.uint64),
        counts=graph.counts,
    )
    factors, variables = np.split(views[0], [len(homes) - len(sizes)])
    return Compiled(
        layout, graph.outer, graph.outer_order, outer_offsets, factors, variables, graph.forest
    )


def _plain(sets: Sets) -> Sets:
    """Of one type whatever their origin, so that the kernel is compiled once."""
    return Sets(bk.freeze(sets.offsets), bk.freeze(sets.members.astype(np.int32, copy=False)))


@kernel
def _view(
    viewer: _Viewer, smalls: Sets, bigs: Sets, views: Indices, steps: Indices, index: int
) -> tuple[int, Indices]:
    """Show each small set in each of its big regions. `steps` is replaced when it is full."""
    outer, work = viewer.outer, 0
    while index < len(smalls.offsets) - 1 and work < SLICE:
        small = smalls.members[smalls.offsets[index] : smalls.offsets[index + 1]]
        for view in range(bigs.offsets[index], bigs.offsets[index + 1]):
            region, start = bigs.members[view], viewer.used[0]
            big = outer.members[outer.offsets[region] : outer.offsets[region + 1]]
            entries = np.int64(viewer.outer_offsets[region + 1] - viewer.outer_offsets[region])
            split, columns = len(big), 1
            while split and (columns < _SHORTEST_ROW or columns * columns < entries):
                split -= 1
                columns *= viewer.sizes[big[split]]
            middle = start + entries // columns
            end = middle + columns
            if end > len(steps):
                steps, old = np.empty(2 * end, np.uint64), steps
                for place in range(start):
                    steps[place] = old[place]
            _fill(steps[start:middle], big[:split], small, viewer.sizes)
            _fill(steps[middle:end], big[split:], small, viewer.sizes)
            known = _share(viewer, steps, start, middle, end)
            views[view, 0] = viewer.outer_offsets[region]
            views[view, 1], views[view, 2], views[view, 3] = known[0], known[1], known[2]
            work += 100 + 4 * (end - start)
        index += 1
    return index, steps


@kernel
def _fill(steps: Indices, axes: Integers, small: Integers, sizes: Integers) -> None:
    """For each joint state of `axes`, how far it moves in a table on `small`."""
    steps[0], filled = 0, 1
    for axis in range(len(axes) - 1, -1, -1):
        stride = 0
        for variable in small:
            stride = 1 if variable == axes[axis] else stride * sizes[variable]
        for place in range(filled, filled * sizes[axes[axis]]):
            steps[place] = steps[place - filled] + np.uint64(stride)
        filled *= sizes[axes[axis]]


@kernel
def _share(viewer: _Viewer, steps: Indices, start: int, middle: int, end: int) -> Indices:
    """The bounds of an earlier copy of the newest steps if there is one; or else keep these."""
    code = np.uint64(middle - start)
    for place in range(start, end):
        code = code * np.uint64(1_000_003) + steps[place]
    known: Indices = viewer.known[code % np.uint64(_REMEMBERED)]
    shift = np.int64(known[0]) - start
    same = np.int64(known[1]) == middle + shift and np.int64(known[2]) == end + shift
    for place in range(start, end):
        same = same and steps[place] == steps[place + shift]
    if not same:
        known[0], known[1], known[2], viewer.used[0] = start, middle, end, end
    return known
