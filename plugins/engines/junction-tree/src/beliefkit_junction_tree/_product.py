"""The product of a bucket's inputs, summed onto each of its outputs, a block of cells at a time.

The bucket's axes are its own variable, then its message's. The fast axes make up a block, and an
odometer runs over the slow ones. Inputs are multiplied in from the most slowly changing on, and
each partial product is kept, so a step of the odometer redoes only the inputs that it moves.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from beliefkit_junction_tree._arithmetic import (
    Indices,
    accumulate,
    multiply,
    one,
    plus,
    times,
    total,
    zero,
)
from beliefkit_junction_tree._layout import Floats, Integers, Layout, Tree, message_of
from beliefkit_lib_jit import kernel

_OPERAND = np.dtype(
    [
        ("table", np.int64),
        ("start", np.int64),  # Of what is read or written, in the array of values.
        ("scale", np.float64),  # Of an input.
        ("converts", np.int64),  # Whether an input first goes to logs, or from logs less `shift`.
        ("shift", np.float64),
        ("replaces", np.int64),  # The input that an output is the reply to.
        ("place", np.int64),  # Where the present block begins in it.
        ("level", np.int64),  # The fastest slow axis that it has, or -1.
        ("index", np.int64),  # For these four, see `arithmetic`.
        ("runs", np.int64),
        ("run", np.int64),
        ("moves", np.int64),
        ("row", np.int64),  # The product up to this input is the block here times `factor`.
        ("factor", np.float64),
    ]
)


class Workspace(NamedTuple):
    """The state of one bucket. Its operands are its inputs, and then its outputs."""

    operands: NDArray[Any]
    sequence: Integers
    """(operands,) the inputs by level"""
    strides: Integers
    """(operands, axes)"""
    indices: Indices
    """(operands x block,) see `arithmetic`"""
    rows: Floats
    """(operands x block,) the product up to each input, then a block of ones"""
    shape: Integers
    odometer: Integers
    """Both (axes,)"""
    axes: Integers
    """(N,) the axis of each variable of the bucket"""


def workspace(layout: Layout) -> Workspace:
    operands, axes = layout.most_operands, layout.most_axes
    return Workspace(
        np.zeros(operands, _OPERAND),
        np.empty(operands, np.int64),
        np.empty((operands, axes), np.int64),
        np.empty(layout.most_block_cells, np.uint32),
        np.empty(layout.most_block_cells),
        np.empty(axes, np.int64),
        np.empty(axes, np.int64),
        np.empty(len(layout.tree.sizes), np.int64),
    )


@kernel
def align(tree: Tree, work: Workspace, bucket: int, inputs: int, operands: int) -> int:
    """Work out how each operand lies along the bucket's axes. Returns how many axes are slow."""
    message, block = message_of(tree, bucket), tree.blocks[bucket]
    start = tree.scope_offsets[message]
    slow = axes = tree.scope_offsets[message + 1] - start + 1
    cells = 1
    for axis in range(axes - 1, -1, -1):
        variable = tree.members[start + axis - 1] if axis else bucket
        work.axes[variable], work.shape[axis], work.odometer[axis] = axis, tree.sizes[variable], 0
        if cells < block:
            cells, slow = cells * tree.sizes[variable], axis
    for number in range(operands):
        operand, stride = work.operands[number], 1
        operand["place"], operand["level"] = operand["start"], -1
        for axis in range(axes):
            work.strides[number, axis] = 0
        first, end = tree.scope_offsets[operand["table"]], tree.scope_offsets[operand["table"] + 1]
        for member in range(end - 1, first - 1, -1):
            axis = work.axes[tree.members[member]]
            work.strides[number, axis] = stride
            stride *= work.shape[axis]
            if operand["level"] < axis < slow:
                operand["level"] = axis
        operand["index"] = number * block
        _find_runs(operand, work.shape[slow:axes], work.strides[number, slow:], work.indices)
    placed = 0
    for level in range(-1, slow):
        for number in range(inputs):
            if work.operands[number]["level"] == level:
                work.sequence[placed] = number
                placed += 1
    return int(slow)


@kernel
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


@kernel
def contract(
    semiring: int,
    values: Floats,
    work: Workspace,
    counts: tuple[int, int, int, int],
    blocks: int,
) -> None:
    """Do the next `blocks` blocks. `counts`: inputs, operands, slow axes, and cells in a block."""
    inputs, everything, slow, block = counts
    operands, sequence, strides, indices, rows, shape, odometer, _ = work
    nothing, moved, ones = zero(semiring), -1, inputs * block
    for cell in range(block):
        rows[ones + cell] = one(semiring)
    for _ in range(blocks):
        row, factor = ones, one(semiring)
        for position in range(inputs):
            given = operands[sequence[position]]
            if given["level"] >= moved:
                if factor != nothing and given["run"] == block and not given["moves"]:
                    weight = times(semiring, values[given["place"]], given["scale"])
                    factor = times(semiring, factor, weight)
                elif factor != nothing:
                    multiply(semiring, values, indices, rows, given, row)
                    row = given["index"]
                    factor = factor if _any(rows, row, block, nothing) else nothing
                given["row"], given["factor"] = row, factor
            row, factor = given["row"], given["factor"]
        whole = nothing
        for number in range(inputs, everything if factor != nothing else 0):
            output = operands[number]
            if output["run"] == block and not output["moves"]:
                whole = total(semiring, rows, row, block) if whole == nothing else whole
                values[output["place"]] = plus(semiring, values[output["place"]], whole, factor)
            else:
                accumulate(semiring, values, indices, rows, output, row, factor)
        for moved in range(slow - 1, -1, -1):
            step = 1 if odometer[moved] + 1 < shape[moved] else -odometer[moved]
            odometer[moved] += step
            for number in range(everything):
                operands[number]["place"] += step * strides[number, moved]
            if step > 0:
                break


@kernel
def _any(rows: Floats, row: int, block: int, nothing: float) -> bool:
    cell = row
    while cell < row + block and rows[np.uint64(cell)] == nothing:
        cell += 1
    return cell < row + block
