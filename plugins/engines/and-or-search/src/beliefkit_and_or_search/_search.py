"""Depth-first AND/OR search, with its stack in arrays so that it can stop at any step."""

import math
from typing import NamedTuple

import numpy as np

from beliefkit_and_or_search._cache import find, store
from beliefkit_and_or_search._graph import Graph
from beliefkit_and_or_search._network import Network
from beliefkit_and_or_search._propagation import drop_barren, propagate, remove, undo
from beliefkit_and_or_search._records import KEY, Integers, Record, Records, log_add, record
from beliefkit_and_or_search._residuals import first_alive
from beliefkit_lib_jit import kernel

COMPONENT = record(**KEY, start="i4", end="i4", variable="i4")
"""The variables `order[start:end]`, and the one to branch on."""
FRAME = record(
    log_sum="f8",  # Of the finished branches.
    log_weight="f8",  # Of the open branch, so far.
    node="i8",  # Of the finished branches.
    state="i8",  # The next to try.
    tried="i8",
    branches="i8",
    # What the tallies were when the component was entered.
    removed="i8",
    replaced="i8",
    waiting="i8",
    items="i8",
    work="i8",
)
TALLY = record(depth="i8", waiting="i8", items="i8")


class Stack(NamedTuple):
    """Frame 0 has the whole model as its one branch, and the search ends when that is closed."""

    frames: Records
    waiting: Records
    """The components yet to be solved. A frame's own lies just below those of its open branch."""
    items: Integers
    """What the open branches have settled and solved, as in `Graph`."""
    order: Integers
    """(variables,): a component is a run of these, within its parent's."""
    scratch: Integers
    spent: Integers
    """(variables,): the work of the branches on each."""
    tally: Records


def stack_for(net: Network) -> Stack:
    """At the start of a search from the network's present state."""
    count = len(net.variables)
    frames, waiting = np.zeros(count + 1, FRAME), np.zeros(2 * count + 1, COMPONENT)
    frames[0].log_sum = frames[0].log_weight = -np.inf
    frames[0].branches = frames[0].waiting = 1
    frames[0].removed, frames[0].replaced = net.tally[0].removed, net.tally[0].replaced
    waiting[0].end = count
    tally = np.zeros(1, TALLY)
    tally[0].waiting = 1
    items, scratch = np.zeros(count + 1, np.int32), np.zeros(count + 1, np.int32)
    order, spent = np.arange(count, dtype=np.int32), np.zeros(count, np.int64)
    return Stack(frames, waiting, items, order, scratch, spent, tally)


@kernel(allocates=False)
def advance(net: Network, stack: Stack, cache: Records, graph: Graph, work: int) -> bool:
    """Search for about so much `work`. False if it stops because `graph` has no more room.

    A graph without nodes records nothing.
    """
    tally, until = stack.tally[0], net.tally[0].work + work
    while tally.depth >= 0 and net.tally[0].work < until:
        frame = stack.frames[tally.depth]
        net.tally[0].work += 16
        if frame.log_weight > -np.inf and tally.waiting > frame.waiting:
            slot = find(cache, stack.waiting[tally.waiting - 1])
            if slot < 0:
                _enter(net, stack)
            else:
                _take(stack, cache[slot].log_sum, cache[slot].node)
            continue
        if frame.log_weight > -np.inf:
            frame.log_sum, before = log_add(frame.log_sum, frame.log_weight), frame.log_sum
            if len(graph.nodes) and not _record(stack, frame, graph):
                frame.log_sum = before
                return False
        undo(net, frame.removed, frame.replaced)
        tally.waiting, tally.items = frame.waiting, frame.items
        if frame.tried < frame.branches:
            _branch(net, stack, frame)
            continue
        tally.depth -= 1
        if tally.depth >= 0:
            worth = int(4 * math.log2(net.tally[0].work - frame.work))
            store(cache, stack.waiting[tally.waiting - 1], frame.log_sum, frame.node, worth)
            net.tally[0].solved += 1
            _take(stack, frame.log_sum, frame.node)
    return True


@kernel(inline=True)
def _enter(net: Network, stack: Stack) -> None:
    """Open a frame for the topmost waiting component."""
    tally = stack.tally[0]
    tally.depth += 1
    frame, index = stack.frames[tally.depth], stack.waiting[tally.waiting - 1].variable
    frame.log_sum = frame.log_weight = -np.inf
    frame.node = frame.tried = 0
    frame.state, frame.branches = net.variables[index].first_state, net.variables[index].count
    frame.removed, frame.replaced = net.tally[0].removed, net.tally[0].replaced
    frame.waiting, frame.items, frame.work = tally.waiting, tally.items, net.tally[0].work


@kernel(inline=True)
def _take(stack: Stack, log_sum: float, node: int) -> None:
    """Multiply the open branch by the sum of its topmost component."""
    tally = stack.tally[0]
    stack.frames[tally.depth].log_weight += log_sum
    stack.items[tally.items] = node
    tally.items += 1
    tally.waiting -= 1


@kernel(inline=True)
def _record(stack: Stack, frame: Record, graph: Graph) -> bool:
    used = graph.used[0]
    first, count = graph.nodes[used - 1].end, stack.tally[0].items - frame.items
    if used == len(graph.nodes) or first + count >= len(graph.items):
        return False
    graph.items[first] = frame.node
    for place in range(count):
        graph.items[first + 1 + place] = stack.items[frame.items + place]
    node = graph.nodes[used]
    node.log_weight, node.log_sum, node.end = frame.log_weight, frame.log_sum, first + 1 + count
    frame.node, graph.used[0] = used, used + 1
    return True


@kernel(allocates=False)
def _branch(net: Network, stack: Stack, frame: Record) -> None:
    """Give the frame's variable its next state, and split what is then left of its component."""
    component, work = stack.waiting[frame.waiting - 1], net.tally[0].work
    frame.tried += 1
    if stack.tally[0].depth:
        variable = net.variables[component.variable]
        while not net.states[frame.state].alive:
            frame.state += 1
        for state in range(variable.first_state, variable.end_state):
            if net.states[state].alive and state != frame.state:
                remove(net, state)
        frame.state += 1
    net.tally[0].log_weight, frame.log_weight = 0.0, -np.inf
    if propagate(net):
        drop_barren(net, frame.replaced)
        _split(net, stack, component)
        frame.log_weight = net.tally[0].log_weight
    stack.spent[component.variable] += net.tally[0].work - work


@kernel(allocates=False)
def _split(net: Network, stack: Stack, whole: Record) -> None:
    """Settle the variables that have one state, and put the components of the rest in waiting.

    The largest goes lowest, to be solved last: a small one may have no weight.
    """
    tally, order, scratch = stack.tally[0], stack.order, stack.scratch
    end, count, lowest = whole.start, 0, tally.waiting
    for place in range(whole.start, whole.end):
        index = order[place]
        variable = net.variables[index]
        if variable.count > 1:
            scratch[count] = index
            count += 1
            continue
        order[end] = index
        end += 1
        if variable.count:
            state = first_alive(net, variable)
            net.tally[0].log_weight += net.states[state].log_weight
            if variable.wanted:
                stack.items[tally.items] = ~state
                tally.items += 1
    net.tally[0].mark += 1
    for place in range(count):
        if net.variables[scratch[place]].mark != net.tally[0].mark:
            found, largest = stack.waiting[tally.waiting], stack.waiting[lowest]
            order[end], found.start = scratch[place], end
            _explore(net, order, found, net.tally[0].mark)
            end = found.end
            tally.waiting += 1
            if found.end - found.start > largest.end - largest.start:
                stack.waiting[tally.waiting] = largest
                stack.waiting[lowest] = found
                stack.waiting[tally.waiting - 1] = stack.waiting[tally.waiting]


@kernel(allocates=False)
def _explore(net: Network, order: Integers, found: Record, mark: int) -> None:
    """Complete the component of `order[found.start]`, breadth first."""
    head, tail, work = found.start, found.start + 1, 0
    net.variables[order[head]].mark = mark
    high, low, rank = np.uint64(0), np.uint64(0), -1
    while head < tail:
        variable = net.variables[order[head]]
        high, low = high + variable.high, low + variable.low
        if variable.rank > rank:
            rank, found.variable = variable.rank, order[head]
        head += 1
        work += 2 + variable.end_link - variable.first_link
        for place in range(variable.first_link, variable.end_link):
            link = net.links[place]
            residual, factor = net.residuals[link.factor], net.factors[link.factor]
            if factor.mark == mark or not residual.axes >> link.axis & 1:
                continue
            factor.mark = mark
            high, low = high + residual.high, low + residual.low
            for axis in range(factor.end_member - factor.first_member):
                other = net.members[factor.first_member + axis].variable
                if residual.axes >> axis & 1 and net.variables[other].mark != mark:
                    net.variables[other].mark, order[tail] = mark, other
                    tail += 1
    found.high, found.low, found.end = high, low, tail
    net.tally[0].work += work
