"""The product of a bucket's inputs, summed onto each of its outputs, a block of cells at a time.

An odometer runs over the slow axes. Inputs are multiplied in from the most slowly changing on, and
each partial product is kept, so a step of the odometer redoes only the inputs that it moves. Once a
partial product is all zeros, the rest of the work on its blocks is skipped.
"""

from typing import Any

import numpy as np

from beliefkit_junction_tree._alignment import Workspace
from beliefkit_junction_tree._arithmetic import (
    accumulate,
    divide,
    log_range,
    multiply,
    one,
    plus,
    times,
    total,
    zero,
)
from beliefkit_lib_jit import Floats, kernel


@kernel(allocates=False)
def contract(values: Floats, work: Workspace, first: int, end: int) -> None:
    """Do these blocks. A piece clears and finishes its own part of each output, in cache."""
    visit = work.visit[0]
    semiring, piece = visit["semiring"], visit["piece"]
    while first < end:
        origin = first - first % piece
        stop = min(end, origin + piece)
        _seek(work, first)
        for number in range(visit["inputs"], visit["operands"] if first == origin else 0):
            part = values[work.operands[number]["place"] :]
            for entry in range(work.operands[number]["extent"]):
                part[entry] = zero(semiring)
        _add_blocks(semiring, values, work, stop - first)
        _seek(work, origin)
        for number in range(visit["inputs"], visit["operands"] if stop == origin + piece else 0):
            if work.operands[number]["copies"] == 1:
                finish(semiring, values, work.operands[number])
        first = stop


@kernel(allocates=False)
def finish(semiring: int, values: Floats, output: Any) -> None:
    """Divide the part at `place` by the message that it replies to, if any, and note its range."""
    part = values[output["place"] : output["place"] + output["extent"]]
    if output["divisor"] >= 0:
        divisor = values[output["divisor"] + output["place"] - output["start"] :]
        divide(semiring, part, divisor, output["scale"])
    low, high = log_range(semiring, part)
    output["low"], output["high"] = min(output["low"], low), max(output["high"], high)


@kernel(allocates=False)
def _seek(work: Workspace, block: int) -> None:
    operands, count = work.operands, work.visit[0]["operands"]
    for number in range(count):
        operands[number]["place"] = operands[number]["start"]
    for axis in range(work.visit[0]["slow"] - 1, -1, -1):
        work.odometer[axis], block = block % work.shape[axis], block // work.shape[axis]
        for number in range(count):
            operands[number]["place"] += work.odometer[axis] * work.strides[number, axis]


@kernel(allocates=False)
def _add_blocks(semiring: int, values: Floats, work: Workspace, blocks: int) -> None:
    visit, operands, sequence, strides, indices, rows, shape, odometer, _ = work
    inputs, everything, block = visit[0]["inputs"], visit[0]["operands"], visit[0]["block"]
    nothing, moved, ones = zero(semiring), -1, inputs * block
    for cell in range(block):
        rows[np.uint64(ones + cell)] = one(semiring)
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
        for moved in range(visit[0]["slow"] - 1, -1, -1):
            step = 1 if odometer[moved] + 1 < shape[moved] else -odometer[moved]
            odometer[moved] += step
            for number in range(everything):
                operands[number]["place"] += step * strides[number, moved]
            if step > 0:
                break


@kernel(allocates=False)
def _any(rows: Floats, row: int, block: int, nothing: float) -> bool:
    cell = row
    while cell < row + block and rows[np.uint64(cell)] == nothing:
        cell += 1
    return cell < row + block
