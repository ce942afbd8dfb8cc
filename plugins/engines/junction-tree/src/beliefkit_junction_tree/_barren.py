"""Barren variables: those that can be summed out, one table at a time, leaving nothing behind.

They are found from the tables alone, so a Bayesian network is recognised in any guise. A barren
variable matters only to itself and its descendants, which lets several small trees, each for some
of the marginals, stand in for one that is far larger.
"""

import heapq
import math
from collections.abc import Callable
from itertools import chain, count
from typing import NamedTuple

import attrs
import numpy as np

import beliefkit as bk
from beliefkit_junction_tree._layout import Flags, Integers
from beliefkit_junction_tree._request import Request
from beliefkit_junction_tree._trees import seconds
from beliefkit_lib_jit import kernel
from beliefkit_lib_orders import Order, Reduced, Tables

TOLERANCE = 1e-6
"""How nearly the rows of a barren variable's table must sum to 1."""
_ESSENTIAL, _CONSTANT = -1, -2
_MOST_ANCESTRY = 2**24
_MOST_SECONDS = 2.0
_SEARCH_SHARE = 0.25
"""Of the time of the best trees so far, that may go into looking for better ones."""


class Part(NamedTuple):
    """A problem, an order for it, and what is asked of it."""

    reduced: Reduced
    order: Order
    request: Request

    @property
    def seconds(self) -> float:
        return seconds(self.reduced, self.request, self.order.cells)


class Families(NamedTuple):
    """`peeled` lists the tables of barren variables, children first."""

    peeled: Integers
    children: Integers
    """(factors,) the barren variable of each; or `_ESSENTIAL`, or `_CONSTANT` for a table of ones."""


def families(tables: Tables) -> Families:
    factors, variables = len(tables.scope_offsets) - 1, len(tables.sizes)
    found = Families(np.empty(factors, np.int64), np.full(factors, _ESSENTIAL))
    peeled = _peel(tables, found, np.zeros((3, variables), np.int64))
    return found._replace(peeled=found.peeled[:peeled])


def relevant(reduced: Reduced, request: Request, found: Families | None = None) -> Reduced:
    """Without the barren variables that have no descendant in the request."""
    tables, found = reduced.tables, found or families(reduced.tables)
    wanted = request.asked.copy()
    wanted[list(chain(*request.joints))] = True
    needed = wanted[reduced.variables]
    _inherit(tables, found, needed.reshape(-1, 1))
    dropped = found.peeled[~needed[found.children[found.peeled]]]
    if not len(dropped):
        return reduced
    factors, variables = found.children != _CONSTANT, np.ones(len(tables.sizes), bool)
    factors[dropped] = variables[found.children[dropped]] = False
    arities, entries = np.diff(tables.scope_offsets), np.diff(tables.table_offsets)
    numbers = np.cumsum(variables, dtype=np.int32) - np.int32(1)
    kept = Tables(
        tables.sizes[variables],
        bk.offsets_of(tables.sizes[variables]),
        bk.offsets_of(arities[factors]),
        numbers[tables.members[factors.repeat(arities)]],
        bk.offsets_of(entries[factors]),
        tables.log_values[factors.repeat(entries)],
    )
    frozen = Tables._make(bk.freeze(np.asarray(each)) for each in kept)
    return attrs.evolve(reduced, tables=frozen, variables=reduced.variables[variables])


def divide(whole: Part, ordered: Callable[[Reduced, Request], Part]) -> list[Part]:
    """Parts that answer the request between them, or else `whole` itself.

    The asked variables without an asked descendant are halved again and again, by their ancestors.
    """
    reduced, request = whole.reduced, whole.request
    found = families(reduced.tables)
    if (pruned := relevant(reduced, request, found)) is not reduced:
        whole = min(whole, ordered(pruned, request), key=lambda part: part.seconds)
        reduced, found = pruned, families(pruned.tables)
    tables, barren = reduced.tables, found.children[found.peeled]
    live = (found.children != _CONSTANT).repeat(np.diff(tables.scope_offsets))
    sinks = barren[np.bincount(tables.members[live])[barren] == 1]
    sinks = sinks[request.asked[reduced.variables[sinks]]]
    if request.joints or not 1 < len(sinks) <= _MOST_ANCESTRY // len(tables.sizes):
        return [whole]
    ancestry = np.zeros((len(tables.sizes), len(sinks)), bool)
    ancestry[sinks, np.arange(len(sinks))] = True
    _inherit(tables, found, ancestry)

    def part_for(group: Integers) -> Part:
        asked = np.zeros_like(request.asked)
        asked[reduced.variables[sinks[group]]] = True
        narrow = attrs.evolve(request, asked=asked)
        return ordered(relevant(reduced, narrow, found), narrow)

    parts = _cheapest_halving(whole, ancestry[barren].T, part_for)
    covered = np.concatenate([part.reduced.variables for part in parts])
    asked = reduced.variables[request.asked[reduced.variables]]
    return _sharing(parts, request) if len(parts) > 1 and np.isin(asked, covered).all() else [whole]


def _sharing(parts: list[Part], request: Request) -> list[Part]:
    """Each asked variable goes to the smallest part that has it. The first takes the certain."""
    left, shared = request.asked.copy(), []
    for part in sorted(parts, key=lambda part: part.order.cells):
        asked = np.zeros_like(left)
        asked[part.reduced.variables] = left[part.reduced.variables]
        left &= ~asked
        shared.append(part._replace(request=attrs.evolve(request, asked=asked)))
    shared[0].request.asked[left] = True
    return shared


@attrs.define(eq=False)
class _Group:
    sinks: Integers
    part: Part
    halves: list["_Group"] = attrs.field(factory=list)

    def best(self) -> tuple[float, list[Part]]:
        below = [half.best() for half in self.halves]
        total = sum(each[0] for each in below) if below else math.inf
        if self.part.seconds <= total:
            return self.part.seconds, [self.part]
        return total, [part for _, parts in below for part in parts]


def _cheapest_halving(
    whole: Part, ancestry: Flags, part_for: Callable[[Integers], Part]
) -> list[Part]:
    """The dearest group is halved next. `ancestry` has a row for each sink.

    Every part repeats the work on the variables that are not barren.
    """
    root, spent, repeated, arrival = _Group(np.arange(len(ancestry)), whole), 0.0, 0.0, count()
    heap, essential = [(0.0, next(arrival), root)], part_for(root.sinks[:0]).seconds
    while heap:
        group = heapq.heappop(heap)[2]
        overhead = 2 * seconds(group.part.reduced, group.part.request, 0)
        if len(group.sinks) < 2 or group.part.seconds < 2 * max(overhead, essential):
            continue
        spent, repeated = spent + overhead, repeated + essential / 2
        if spent > _MOST_SECONDS or max(spent / 2, repeated) > _SEARCH_SHARE * root.best()[0]:
            break
        for sinks in _halves(ancestry, group.sinks):
            group.halves.append(half := _Group(sinks, part_for(sinks)))
            heapq.heappush(heap, (-half.part.seconds, next(arrival), half))
    return root.best()[1]


def _halves(ancestry: Flags, sinks: Integers) -> list[Integers]:
    """By which of two far-apart sinks each has more ancestors in common with."""
    rows = ancestry[sinks]
    one = rows[rows.sum(1).argmax()]
    other = rows[(rows & ~one).sum(1).argmax()]
    leaning = (rows & one).sum(1) - (rows & other).sum(1)
    return np.array_split(sinks[leaning.argsort(kind="stable")], 2)


@kernel(allocates=False)
def _peel(tables: Tables, found: Families, scratch: Integers) -> int:
    """Take away the table of a variable that is in no other, while there is one. Counts them."""
    degrees, factor_sums, stack, top, peeled = scratch[0], scratch[1], scratch[2], 0, 0
    for factor in range(len(found.children)):
        entry, end = tables.table_offsets[factor], tables.table_offsets[factor + 1]
        while entry < end and tables.log_values[entry] == 0:
            entry += 1
        if entry == end:
            found.children[factor] = _CONSTANT
            continue
        for member in range(tables.scope_offsets[factor], tables.scope_offsets[factor + 1]):
            degrees[tables.members[member]] += 1
            factor_sums[tables.members[member]] += factor
    for variable in range(len(degrees)):
        if degrees[variable] == 1:
            stack[top], top = variable, top + 1
    while top:
        top -= 1
        child, factor = stack[top], factor_sums[stack[top]]
        if degrees[child] == 1 and _sums_to_one(tables, factor, child):
            found.children[factor], found.peeled[peeled], peeled = child, factor, peeled + 1
            for member in range(tables.scope_offsets[factor], tables.scope_offsets[factor + 1]):
                variable = tables.members[member]
                degrees[variable] -= 1
                factor_sums[variable] -= factor
                if degrees[variable] == 1:
                    stack[top], top = variable, top + 1
    return peeled


@kernel(allocates=False)
def _sums_to_one(tables: Tables, factor: int, variable: int) -> bool:
    member, stride = tables.scope_offsets[factor + 1] - 1, 1
    while tables.members[member] != variable:
        member, stride = member - 1, stride * tables.sizes[tables.members[member]]
    period = stride * tables.sizes[variable]
    for start in range(tables.table_offsets[factor], tables.table_offsets[factor + 1], period):
        for row in range(start, start + stride):
            total = 0.0
            for entry in range(row, row + period, stride):
                if tables.log_values[entry] > -np.inf:
                    total += math.exp(tables.log_values[entry])
            if abs(total - 1) > TOLERANCE:
                return False
    return True


@kernel(allocates=False)
def _inherit(tables: Tables, found: Families, marks: Flags) -> None:
    """Pass the `marks`, of shape (variables, any), from barren variables to all their ancestors."""
    for factor in found.peeled:
        child = marks[found.children[factor]]
        for member in range(tables.scope_offsets[factor], tables.scope_offsets[factor + 1]):
            parent = marks[tables.members[member]]
            for mark in range(len(child)):
                parent[mark] |= child[mark]
