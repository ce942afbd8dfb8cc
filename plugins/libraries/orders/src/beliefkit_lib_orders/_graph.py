"""The graph that joins the variables of each scope, and a bandwidth-like order of it."""

from typing import NamedTuple

import numpy as np

import beliefkit as bk
from beliefkit_lib_jit import Flags, Floats, Integers, kernel
from beliefkit_lib_orders._tables import Tables


class Graph(NamedTuple):
    """Vertex `v` has `neighbours[offsets[v]:offsets[v + 1]]`, and `2 ** bits[v]` states.

    The `late` vertices must be eliminated after the others.
    """

    offsets: Integers
    neighbours: Integers
    bits: Floats
    late: Flags


def graph_of(tables: Tables) -> Graph:
    """Each list of neighbours is in order of degree, as Cuthill and McKee's order needs."""
    count, memberships = len(tables.sizes), tables.incidence()[:2]
    degrees = np.zeros(count, np.int64)
    _join(tables, memberships, np.arange(count), degrees, np.empty(0, np.int32))
    offsets = np.zeros(count + 1, np.int64)
    degrees[:-1].cumsum(out=offsets[2:])
    neighbours = np.empty(degrees.sum(), np.int32)
    _join(tables, memberships, degrees.argsort(kind="stable"), offsets[1:], neighbours)
    return Graph(offsets, neighbours, np.log2(tables.sizes), np.zeros(count, bool))


@kernel
def _join(
    tables: Tables,
    memberships: tuple[Integers, Integers],
    vertices: Integers,
    ends: Integers,
    neighbours: Integers,
) -> None:
    """Append each vertex to its neighbours' lists; with no room for lists, only move the `ends`."""
    offsets, factors = memberships
    last_joined = np.zeros(len(vertices), np.int32)
    for vertex in vertices:
        last_joined[vertex] = vertex + 1
        for membership in range(offsets[vertex], offsets[vertex + 1]):
            factor = factors[membership]
            for member in range(tables.scope_offsets[factor], tables.scope_offsets[factor + 1]):
                other = tables.members[member]
                if last_joined[other] != vertex + 1:
                    last_joined[other] = vertex + 1
                    if len(neighbours):
                        neighbours[ends[other]] = vertex
                    ends[other] += 1


def subgraph(graph: Graph, vertices: Integers) -> Graph:
    """The graph among `vertices`, numbered as they are listed."""
    numbers = np.full(len(graph.bits), -1, np.int32)
    numbers[vertices] = np.arange(len(vertices))
    starts = graph.offsets[vertices]
    degrees = graph.offsets[vertices + 1] - starts
    neighbours = numbers[graph.neighbours[bk.ranges(starts, degrees)]]
    kept = np.flatnonzero(neighbours >= 0)
    offsets = np.searchsorted(kept, bk.offsets_of(degrees))
    return Graph(offsets, neighbours[kept], graph.bits[vertices], graph.late[vertices])


@kernel
def sweep(graph: Graph, start: int) -> Integers:
    """The reverse Cuthill-McKee order, towards the vertex that lies farthest from `start`.

    It is the best order of a tree, and has the width of a grid's shorter side.
    """
    count = len(graph.bits)
    order, searches = np.zeros(count, np.int64), np.zeros(count, np.int32)
    free = count
    for step in range(count):
        source = (start + step) % count
        if searches[source]:
            continue
        for search in range(1, 3):
            head = tail = free - 1
            order[head], searches[source] = source, search
            while head >= tail:
                source = order[head]
                head -= 1
                for place in range(graph.offsets[source], graph.offsets[source + 1]):
                    other = graph.neighbours[place]
                    if searches[other] < search:
                        tail -= 1
                        order[tail], searches[other] = other, search
        free = tail
    return order
