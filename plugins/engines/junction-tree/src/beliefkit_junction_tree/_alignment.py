"""How the operands of one bucket, its inputs and then its outputs, lie along its axes.

The axes are the bucket's own variable, then its message's. The fast axes make up a block. In a
large bucket the states of the slowest axes pick a piece, and no two pieces write to the same entry:
an output that lacks such an axis is summed in several copies. The pieces depend on the bucket
alone, so threads can share them out and still give the same answer to the last bit.
"""

from typing import Any, NamedTuple

import numpy as np

from beliefkit_junction_tree._arithmetic import Indices
from beliefkit_junction_tree._layout import Needs, Records, Tree
from beliefkit_lib_jit import Floats, Integers, kernel

_OPERAND = np.dtype(
    [
        ("table", np.int64),
        ("start", np.int64),  # Of what is read or written, in the array of values.
        ("scale", np.float64),  # Of an input, or of an output's divisor.
        ("divisor", np.int64),  # The start of the message that an output replies to, or -1.
        ("copies", np.int64),  # Of an output.
        ("extent", np.int64),  # How many of its entries a piece writes.
        ("low", np.float64),  # The range of logs written so far.
        ("high", np.float64),
        ("place", np.int64),  # Where the present block begins in it.
        ("level", np.int64),  # The fastest slow axis that it has, or -1.
        ("index", np.int64),  # For these four, see `_arithmetic`.
        ("runs", np.int64),
        ("run", np.int64),
        ("moves", np.int64),
        ("row", np.int64),  # The product up to this input is the block here times `factor`.
        ("factor", np.float64),
    ]
)
_VISIT = np.dtype(
    [
        ("semiring", np.int64),
        ("offset", np.float64),  # The log of what scaling took out of the product.
        ("inputs", np.int64),
        ("operands", np.int64),
        ("axes", np.int64),
        ("slow", np.int64),  # The axes outside a block.
        ("block", np.int64),  # Cells.
        ("blocks", np.int64),
        ("piece", np.int64),  # Blocks.
    ]
)
_PADDING = 16
"""Keeps the odometers of two threads off one cache line."""


class Cutting(NamedTuple):
    """A bucket of `large` cells or more is cut into pieces of about `piece`, as far as the copies
    of its outputs fit in `scratch` values."""

    large: int
    piece: int
    scratch: int


class Workspace(NamedTuple):
    """The state of one bucket. A further thread needs its own `operands`, `rows` and `odometer`."""

    visit: Records
    """(1,)"""
    operands: Records
    sequence: Integers
    """(operands,) the inputs by level"""
    strides: Integers
    """(operands, axes)"""
    indices: Indices
    """(operands x block,) see `_arithmetic`"""
    rows: Floats
    """(operands x block,) the product up to each input, then a block of ones"""
    shape: Integers
    odometer: Integers
    """Both (axes,)"""
    axes: Integers
    """(N,) the axis of each variable of the bucket"""


def workspace(needs: Needs, buckets: int) -> Workspace:
    return Workspace(
        np.zeros(1, _VISIT),
        np.zeros(needs.operands + 1, _OPERAND),
        np.empty(needs.operands, np.int64),
        np.empty((needs.operands, needs.axes), np.int64),
        np.empty(needs.block_cells, np.uint32),
        np.empty(needs.block_cells),
        np.empty(needs.axes, np.int64),
        np.empty(needs.axes + _PADDING, np.int64),
        np.empty(buckets, np.int64),
    )


def workspace_bytes(needs: Needs) -> int:
    """For each lane, at most."""
    return 12 * needs.block_cells + needs.operands * (_OPERAND.itemsize + 8 + 8 * needs.axes)


@kernel(allocates=False)
def lay_axes(tree: Tree, work: Workspace, bucket: int) -> None:
    """Find the bucket's shape, and each operand's strides."""
    visit, message = work.visit[0], tree.tables[tree.messages + bucket]
    block, cells = tree.buckets[bucket]["block"], 1
    for axis in range(message["arity"], -1, -1):
        variable = tree.members[message["first"] + axis - 1] if axis else bucket
        work.axes[variable], work.shape[axis] = axis, tree.buckets[variable]["size"]
        if cells < block:
            visit["slow"] = axis
        cells *= work.shape[axis]
    visit["axes"], visit["block"] = message["arity"] + 1, block
    visit["blocks"] = visit["piece"] = cells // block
    for number in range(visit["operands"]):
        operand, stride = work.operands[number], 1
        table = tree.tables[operand["table"]]
        for axis in range(visit["axes"]):
            work.strides[number, axis] = 0
        for member in range(table["arity"] - 1, -1, -1):
            axis = work.axes[tree.members[table["first"] + member]]
            work.strides[number, axis] = stride
            stride *= work.shape[axis]
        operand["start"], operand["extent"], operand["copies"] = table["start"], stride, 1


@kernel(allocates=False)
def cut(tree: Tree, work: Workspace, cutting: Cutting, spare: int, upward: bool) -> None:
    """Choose the axes of the pieces. On the way up, the axis that is summed moves behind them."""
    visit, operands, shape, strides = work.visit[0], work.operands, work.shape, work.strides
    for axis in range(visit["slow"] - upward):
        size, scratch = shape[axis + upward], 0
        for number in range(visit["inputs"], visit["operands"]):
            copies = operands[number]["copies"] * (1 if strides[number, axis + upward] else size)
            scratch += (copies > 1) * copies * tree.tables[operands[number]["table"]]["entries"]
        if scratch > cutting.scratch or visit["piece"] * visit["block"] <= cutting.piece:
            break
        shape[axis + upward], shape[axis] = shape[axis], size
        visit["piece"] //= size
        for number in range(visit["operands"]):
            operand, stride = operands[number], strides[number, axis + upward]
            if number >= visit["inputs"] and not stride:
                stride = operand["copies"] * tree.tables[operand["table"]]["entries"]
                operand["copies"] *= size
            else:
                operand["extent"] //= size
            strides[number, axis + upward] = strides[number, axis]
            strides[number, axis] = stride
    for number in range(visit["inputs"], visit["operands"]):
        if operands[number]["copies"] > 1:
            operands[number]["start"] = spare
            spare += operands[number]["copies"] * tree.tables[operands[number]["table"]]["entries"]


@kernel(allocates=False)
def index_blocks(work: Workspace) -> None:
    """Find how a block meets each operand, and put the inputs in order of level."""
    visit, placed = work.visit[0], 0
    slow = visit["slow"]
    for number in range(visit["operands"]):
        operand, strides = work.operands[number], work.strides[number]
        operand["index"], operand["level"] = number * visit["block"], -1
        for axis in range(slow):
            if strides[axis]:
                operand["level"] = axis
        _find_runs(operand, work.shape[slow : visit["axes"]], strides[slow:], work.indices)
    for level in range(-1, slow):
        for number in range(visit["inputs"]):
            if work.operands[number]["level"] == level:
                work.sequence[placed] = number
                placed += 1


@kernel(allocates=False)
def _find_runs(operand: Any, shape: Integers, strides: Integers, indices: Indices) -> None:
    """From the shape of a block, and the operand's strides along it."""
    axes, run, moves = len(shape), 1, int(strides[len(shape) - 1] > 0)
    while axes and strides[axes - 1] == run * moves:
        axes -= 1
        run *= shape[axes]
    index, runs = indices[operand["index"] :], 1
    index[0] = 0
    for axis in range(axes - 1, -1, -1):
        for state in range(1, shape[axis]):
            first = np.uint64(state * runs)
            for number in range(runs):
                index[first + np.uint64(number)] = index[number] + state * strides[axis]
        runs *= shape[axis]
    operand["runs"], operand["run"], operand["moves"] = runs, run, moves
