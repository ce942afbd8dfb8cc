"""The bucket tree as flat arrays, and a place for each table in one array of values.

Variable `b` here is the one that bucket `b` eliminates. With F factors and N buckets, the tables
are numbered: factors, then the message of each bucket from F, then its marginal from F + N.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from beliefkit_lib_jit import kernel
from beliefkit_lib_orders import Order, Tables

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.signedinteger[Any]]
Flags: TypeAlias = NDArray[np.bool_]

BLOCK = 1024
"""The cells of a bucket that exist at once, as nearly as its variables allow."""
_ALL_BLOCKS = 2**18
"""Each operand has a block of its own, so with very many operands the blocks shrink."""


class Tree(NamedTuple):
    """A scope lists its variables from slowest to fastest; a message's are in rising order."""

    sizes: Integers
    """(N,) states"""
    parents: Integers
    """(N,) or -1"""
    asked: Flags
    """(N,) whether its marginal is wanted"""
    revisited: Flags
    """(N,) whether a marginal is wanted in its subtree"""
    decided: Flags
    """(N,) whether its state is chosen from its inputs afterwards; if so, its parent's is too"""
    first_inputs: Integers
    """(N,) a factor or a child's message, or -1"""
    next_inputs: Integers
    """(F + N,) another input of the same bucket, or -1"""
    scope_offsets: Integers
    """(F + 2N + 1,) into `members`"""
    members: Integers
    starts: Integers
    """(F + 2N,) in the array of values"""
    entries: Integers
    """(F + 2N,)"""
    blocks: Integers
    """(N,) the cells in a block: the joint states of the bucket's fastest variables"""


class Layout(NamedTuple):
    """The array of values holds factors, marginals, messages, and from `spare` on, scratch."""

    tree: Tree
    spare: int
    values: int
    most_operands: int
    most_block_cells: int
    """Over all operands of one bucket."""
    most_axes: int

    @property
    def bytes(self) -> int:
        """What the messages, their scopes and the scratch take."""
        operands = self.most_operands * (128 + 8 * self.most_axes)
        return 8 * self.values + 12 * self.most_block_cells + operands + self.tree.members.nbytes


def lay_out(tables: Tables, order: Order, asked: Flags, decided: Flags) -> Layout:
    """The flags go by bucket. A message that is read only once is overwritten."""
    count, given = len(order.variables), len(tables.log_values)
    ranks = np.empty(count, np.int32)
    ranks[order.variables] = np.arange(count)
    sizes = tables.sizes[order.variables]
    ends = np.cumsum(np.concatenate([order.widths, np.ones(count, np.int64)])) + len(tables.members)
    blank = np.zeros(count, np.int64)
    tree = Tree(
        sizes=sizes,
        parents=order.parents,
        asked=asked,
        revisited=asked.copy(),
        decided=decided,
        first_inputs=np.full(count, -1),
        next_inputs=np.full(len(tables.scope_offsets) - 1 + count, -1),
        scope_offsets=np.concatenate([tables.scope_offsets, ends]),
        members=np.concatenate(
            [ranks[tables.members], np.empty(order.widths.sum(), np.int32), ranks[order.variables]]
        ),
        starts=np.concatenate(
            [tables.table_offsets[:-1], blank, given + tables.state_offsets[order.variables]]
        ),
        entries=np.concatenate([np.diff(tables.table_offsets), blank + 1, sizes]),
        blocks=blank,
    )
    _connect(tree)
    spare = _place_messages(tree, given + int(tables.state_offsets[-1]))
    scratch, operands, block_cells = _choose_blocks(tree, BLOCK)
    return Layout(tree, spare, spare + scratch, operands, block_cells, order.width + 1)


@kernel(inline=True)
def message_of(tree: Tree, bucket: int) -> int:
    """The number of a bucket's message."""
    return len(tree.next_inputs) - len(tree.sizes) + bucket


@kernel
def _connect(tree: Tree) -> None:
    """Give each table to the bucket of its first variable, and fill in the messages' scopes."""
    offsets, members, first = tree.scope_offsets, tree.members, message_of(tree, 0)
    last_seen = np.zeros(len(tree.sizes), np.int64)
    for table in range(len(tree.next_inputs)):
        if table >= first:
            bucket, end = table - first, offsets[table]
            last_seen[bucket], given = table, tree.first_inputs[bucket]
            while given >= 0:
                for member in range(offsets[given], offsets[given + 1]):
                    variable, place = members[member], end
                    if last_seen[variable] != table:
                        last_seen[variable] = table
                        while place > offsets[table] and members[place - 1] > variable:
                            members[place] = members[place - 1]
                            place -= 1
                        members[place] = variable
                        tree.entries[table] *= tree.sizes[variable]
                        end += 1
                given = tree.next_inputs[given]
            if tree.revisited[bucket] and tree.parents[bucket] >= 0:
                tree.revisited[tree.parents[bucket]] = True
        if offsets[table] < offsets[table + 1]:
            receiver = members[offsets[table]]
            for member in range(offsets[table], offsets[table + 1]):
                receiver = min(receiver, members[member])
            tree.next_inputs[table] = tree.first_inputs[receiver]
            tree.first_inputs[receiver] = table


@kernel
def _place_messages(tree: Tree, start: int) -> int:
    """Place the messages from `start` on, and return where they end.

    Those read only once go on two stacks, by the parity of their depth, so that a bucket reads the
    top of one while it writes to the other. A third area holds the ones that are kept.
    """
    count, first = len(tree.sizes), message_of(tree, 0)
    areas = np.zeros(count, np.int64)
    for bucket in range(count - 1, -1, -1):
        parent = tree.parents[bucket]
        kept = parent < 0 or tree.revisited[parent] or tree.decided[parent]
        areas[bucket] = 2 if kept else areas[parent] == 0
    tops, peaks = np.zeros(3, np.int64), np.zeros(3, np.int64)
    for bucket in range(count):
        area = areas[bucket]
        tree.starts[first + bucket] = tops[area]
        tops[area] += tree.entries[first + bucket]
        peaks[area] = max(peaks[area], tops[area])
        given = tree.first_inputs[bucket]
        while given >= first and areas[given - first] < 2:
            tops[areas[given - first]] -= tree.entries[given]
            given = tree.next_inputs[given]
    tops[0], tops[1], tops[2] = start, start + peaks[0], start + peaks[0] + peaks[1]
    for bucket in range(count):
        tree.starts[first + bucket] += tops[areas[bucket]]
    return int(tops[2] + peaks[2])


@kernel
def _choose_blocks(tree: Tree, most_cells: int) -> tuple[int, int, int]:
    """Returns the most that a bucket needs of: scratch for replies, operands, cells of blocks."""
    first = message_of(tree, 0)
    most_scratch = most_operands = most_block_cells = 0
    for bucket in range(len(tree.sizes)):
        scratch, operands, given = 0, 3, tree.first_inputs[bucket]
        while given >= 0:
            replied = given >= first and tree.revisited[given - first]
            scratch += tree.entries[given] * replied
            operands += 1 + replied
            given = tree.next_inputs[given]
        block, start = 1, tree.scope_offsets[first + bucket]
        for member in range(tree.scope_offsets[first + bucket + 1] - 1, start - 2, -1):
            size = tree.sizes[tree.members[member] if member >= start else bucket]
            # A tiny block is slower than one that overflows the cache.
            limit = most_cells * (64 if block * 16 < most_cells else 1)
            if block > 1 and block * size > min(limit, _ALL_BLOCKS // operands):
                break
            block *= size
        tree.blocks[bucket] = block
        most_scratch, most_operands = max(most_scratch, scratch), max(most_operands, operands)
        most_block_cells = max(most_block_cells, operands * block)
    return most_scratch, most_operands, most_block_cells
