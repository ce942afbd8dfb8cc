"""What the stack says of an unfinished search: how far it has come, and a lower bound."""

from typing import NamedTuple

import numpy as np

from beliefkit_and_or_search._network import Network
from beliefkit_and_or_search._records import Integers, Records, log_add
from beliefkit_and_or_search._search import Stack
from beliefkit_lib_jit import kernel


class Tree(NamedTuple):
    """The elimination tree that the search follows. A variable's bucket is its rank."""

    parents: Integers
    """(variables,), by bucket."""
    lowest: Integers
    """(factors,): the bucket that each starts in."""


@kernel
def expected_work(net: Network, stack: Stack, tree: Tree, doubt: float) -> float:
    """Of the whole search: each variable's work so far, over the share of its contexts seen."""
    count = len(tree.parents)
    seen, open_share, reached = np.zeros(count), np.ones(count), np.zeros(count, np.int64)
    sizes = np.ones(count, np.int64)
    for bucket in range(count):
        if tree.parents[bucket] >= 0:
            sizes[tree.parents[bucket]] += sizes[bucket]
    for depth in range(1, stack.tally[0].depth + 1):
        frame = stack.frames[depth]
        variable = net.variables[stack.waiting[frame.waiting - 1].variable]
        reached[variable.rank] = depth
        for place in range(variable.first_link, variable.end_link):
            bucket = tree.lowest[net.links[place].factor]
            while 0 <= bucket < variable.rank and reached[bucket] != depth:
                reached[bucket], bucket = depth, tree.parents[bucket]
        done = max(frame.tried - 1, 0)
        for bucket in range(variable.rank - sizes[variable.rank] + 1, variable.rank + 1):
            novelty = 1.0 if reached[bucket] == depth else doubt
            share = open_share[bucket] / (1 + novelty * (frame.branches - 1))
            seen[bucket] += share * (1 + novelty * (done - 1)) if done else 0.0
            open_share[bucket] = share * novelty if done else share
    total = 0.0
    for index in range(count):
        bucket = net.variables[index].rank
        if stack.spent[index]:
            total += stack.spent[index] / (seen[bucket] + open_share[bucket])
    return total


@kernel(allocates=False)
def log_lower_bound(frames: Records, waiting: int) -> float:
    """The finished branches, and the open ones in which no component is still untouched."""
    bound = 0.0
    for frame in frames[::-1]:
        untouched, waiting = waiting > frame.waiting, frame.waiting - 1
        bound = log_add(frame.log_sum, -np.inf if untouched else frame.log_weight + bound)
    return bound
