"""The counting numbers of the inner regions, their links to outer ones, and an order for both.

Outer regions count once, and an inner region so that it is counted once in all: c = 1 - the sum of
c over the regions around it. Outer regions that agree on a larger region already agree on this one,
so only one link to each such group is essential. A junction tree's essential links form a tree.
"""

from typing import NamedTuple

import numpy as np

import beliefkit as bk
from beliefkit_gbp._families import ALL, COUNT, WORK, Family, Sets, around, set_at
from beliefkit_gbp._regions import largest_first
from beliefkit_gbp._work import SLICE, in_slices
from beliefkit_lib_jit import Flags, Floats, Integers, Pausing, kernel

_OUTER, _INNER, _ROOT, _LOOPS = range(4)


class RegionGraph(NamedTuple):
    """The inner regions and `outer_order` go breadth first. `links` has outer regions, by inner."""

    outer: Sets
    outer_order: Integers
    inner: Sets
    counts: Floats
    links: Sets
    forest: bool


class _Links(NamedTuple):
    """Inner region `r` lies in the outer regions `ends[offsets[r]:offsets[r + 1]]`.

    The essential links of an outer region form a chain, from its `latest` through `earlier` to -1.
    """

    offsets: Integers
    ends: Integers
    owners: Integers
    essential: Flags
    earlier: Integers
    latest: Integers
    counts: Floats


class _Walk(NamedTuple):
    """`totals` has the lengths of the two orders, the next root to try, and the loops met."""

    outer: Integers
    inner: Integers
    outer_seen: Flags
    inner_seen: Flags
    totals: Integers


def link(outer: Family, inner: Family) -> Pausing[RegionGraph]:
    outers, inners = int(outer.totals[COUNT]), int(inner.totals[COUNT])
    degrees = np.zeros(inners, np.int64)
    yield from in_slices(inners, _measure, outer, inner, degrees)
    offsets = bk.offsets_of(degrees)
    links = _Links(
        offsets=offsets,
        ends=np.empty(offsets[-1], np.int32),
        owners=np.empty(offsets[-1], np.int32),
        essential=np.zeros(offsets[-1], bool),
        earlier=np.empty(offsets[-1], np.int64),
        latest=np.full(outers, -1),
        counts=np.zeros(inners),
    )
    order, leaders = largest_first(inner.sets()), np.empty(outers, np.int32)
    yield from in_slices(inners, _count, outer, inner, order, links, leaders)
    orders = np.empty(outers, np.int64), np.empty(inners, np.int64)
    walk = _Walk(*orders, np.zeros(outers, bool), np.zeros(inners, bool), np.zeros(4, np.int64))
    yield from in_slices(outers, _spread, links, walk)

    kept = walk.inner[: walk.totals[_INNER]]
    ties, forest = Sets(offsets, links.ends), not walk.totals[_LOOPS]
    if forest:  # Where there are loops, the other links make for far steadier updates.
        groups = np.add.reduceat(links.essential, offsets[:-1], dtype=np.int64)
        ties = Sets(bk.offsets_of(groups), links.ends[links.essential])
    ties = yield from _chosen(ties, kept)
    regions = yield from _chosen(inner.sets(), kept)
    return RegionGraph(outer.sets(), walk.outer, regions, links.counts[kept], ties, forest)


def _chosen(sets: Sets, indices: Integers) -> Pausing[Sets]:
    arities, parts = np.diff(sets.offsets)[indices], [sets.members[:0]]
    for part in np.array_split(np.arange(len(indices)), 1 + 16 * len(indices) // SLICE):
        parts.append(sets.members[bk.ranges(sets.offsets[indices[part]], arities[part])])
        yield
    return Sets(bk.offsets_of(arities), np.concatenate(parts))


@kernel
def _measure(outer: Family, inner: Family, degrees: Integers, region: int) -> int:
    pause = outer.totals[WORK] + SLICE
    while region < len(degrees) and outer.totals[WORK] < pause:
        degrees[region] = around(outer, set_at(inner, region), ALL)
        region += 1
    return region


@kernel
def _count(
    outer: Family, inner: Family, order: Integers, links: _Links, leaders: Integers, step: int
) -> int:
    """Larger regions come first. `leaders` is a union-find forest of the regions around."""
    pause = outer.totals[WORK] + inner.totals[WORK] + SLICE
    while step < len(order) and outer.totals[WORK] + inner.totals[WORK] < pause:
        region = order[step]
        first, variables = links.offsets[region], set_at(inner, region)
        groups = degree = around(outer, variables, ALL)
        for place in range(degree):
            end = outer.found[place]
            links.ends[first + place], leaders[end] = end, end
        count = 1.0 - degree
        for larger in inner.found[: around(inner, variables, ALL)]:
            if larger != region:
                count -= links.counts[larger]
                for tie in range(links.offsets[larger] + 1, links.offsets[larger + 1]):
                    one = _leader(leaders, links.ends[tie - 1])
                    other = _leader(leaders, links.ends[tie])
                    leaders[one] = other
                    groups -= one != other
                    inner.totals[WORK] += 4
        links.counts[region] = count
        if count or groups > 1:  # Otherwise the region plays no part.
            for tie in range(first, first + degree):
                end = links.ends[tie]
                if leaders[end] == end:
                    links.essential[tie], links.owners[tie] = True, region
                    links.earlier[tie], links.latest[end] = links.latest[end], tie
        step += 1
    return step


@kernel
def _leader(leaders: Integers, member: int) -> int:
    while leaders[member] != member:
        leaders[member] = leaders[leaders[member]]
        member = leaders[member]
    return member


@kernel
def _spread(links: _Links, walk: _Walk, head: int) -> int:
    """Breadth first along the essential links."""
    totals, work = walk.totals, 0
    while head < len(walk.outer) and work < SLICE:
        if head == totals[_OUTER]:
            while walk.outer_seen[totals[_ROOT]]:
                totals[_ROOT] += 1
            walk.outer[head], walk.outer_seen[totals[_ROOT]] = totals[_ROOT], True
            totals[_OUTER] += 1
        place = links.latest[walk.outer[head]]
        while place >= 0:
            region, place = links.owners[place], links.earlier[place]
            if not walk.inner_seen[region]:
                walk.inner[totals[_INNER]], walk.inner_seen[region] = region, True
                totals[_INNER] += 1
                for tie in range(links.offsets[region], links.offsets[region + 1]):
                    end, work = links.ends[tie], work + 20
                    if not links.essential[tie]:
                        continue
                    if not walk.outer_seen[end]:
                        walk.outer[totals[_OUTER]], walk.outer_seen[end] = end, True
                        totals[_OUTER] += 1
                    elif end != walk.outer[head]:
                        totals[_LOOPS] += 1
        head += 1
    return head
