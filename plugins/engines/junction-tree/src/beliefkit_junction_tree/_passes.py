"""The two passes over the tree, in steps so short that the caller can stop between any two.

Going up, a bucket sums the product of its inputs onto its message. Going down, that message has
been replaced by the parent's reply; the bucket sums the product of all onto its marginal and onto
each child's scope, and divides by the child's message to get the reply.

Each table knows the range of its entries that are not zero. A bucket works on plain values, each
table scaled to have 1 in the middle of its range, only if no product can then underflow or
overflow. Otherwise it works on logs. So a zero is always a true zero.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from beliefkit_junction_tree._arithmetic import (
    LINEAR,
    LINEAR_RANGE,
    LOG_MAX,
    LOG_SUM,
    convert,
    divide,
    log_range,
    zero,
)
from beliefkit_junction_tree._layout import Floats, Integers, Layout, Tree, message_of
from beliefkit_junction_tree._product import Workspace, align, contract
from beliefkit_lib_jit import kernel

_RANGE = np.dtype([("low", np.float64), ("high", np.float64), ("linear", np.bool_)], align=True)
_CURSOR = np.dtype(
    [
        (name, np.int64)
        for name in ("visit", "step", "done", "semiring", "inputs", "operands", "slow")
    ]
)
_STEP_WORK, _LOGARITHM_WORK = 250, 10


class State(NamedTuple):
    """All that a run changes, but the workspace."""

    values: Floats
    ranges: NDArray[Any]
    """(tables,) the logs of the extreme entries that are not zero, and how the table is held."""
    log_scales: Floats
    """(N,) what each bucket took out of its inputs on the way up; their sum is log Z."""
    cursor: NDArray[Any]
    """(1,) the visit, the step within it, how much of that is done, and what the visit is like."""
    spare: int
    maximise: bool
    """Whether the buckets that are `decided` take maxima. Any other takes sums."""


def start(layout: Layout, log_values: Floats, *, maximise: bool) -> State:
    tree, values = layout.tree, np.zeros(layout.values)
    values[: len(log_values)] = log_values
    ranges, log_scales = np.zeros(len(tree.starts), _RANGE), np.zeros(len(tree.sizes))
    return State(values, ranges, log_scales, np.zeros(1, _CURSOR), layout.spare, maximise)


@kernel
def advance(tree: Tree, state: State, work: Workspace, visits: int, budget: int) -> int:
    """Do about `budget` operations. Returns the cells done, or -1 on proving that Z is zero.

    It stops after so many `visits`: N end the way up, and 2N the way down.
    A visit's steps are: begin, ready each operand, contract, and finish each output.
    """
    cursor, count, cells = state.cursor[0], len(tree.sizes), 0
    while budget > 0 and cursor["visit"] < visits:
        upward, step, operands = cursor["visit"] < count, cursor["step"], cursor["operands"]
        bucket = cursor["visit"] if upward else 2 * count - 1 - cursor["visit"]
        if not (upward or tree.revisited[bucket]) or step > 2 * operands - cursor["inputs"] + 1:
            cursor["visit"], cursor["step"] = cursor["visit"] + 1, 0
            continue
        if step == 0:
            _list_operands(tree, state, work, bucket, upward)
            if not _choose_semiring(tree, state, work, bucket, upward):
                return -1
            cursor["slow"] = align(tree, work, bucket, cursor["inputs"], cursor["operands"])
            cursor["step"] = 1
            continue
        done = cursor["done"]
        if step == operands + 1:
            block = tree.blocks[bucket]
            total = tree.entries[message_of(tree, bucket)] * tree.sizes[bucket] // block
            unit = block * operands * (_LOGARITHM_WORK if cursor["semiring"] == LOG_SUM else 1)
            amount = min(total - done, budget // unit + 1)
            counts = cursor["inputs"], operands, cursor["slow"], block
            contract(cursor["semiring"], state.values, work, counts, amount)
            cells += amount * block
        else:
            number = step - 1 if step <= operands else step - operands - 2 + cursor["inputs"]
            operand = work.operands[number]
            total, unit = tree.entries[operand["table"]], _LOGARITHM_WORK
            amount = min(total - done, budget // unit + 1)
            if step <= operands:
                _ready(state, operand, number < cursor["inputs"], done, done + amount)
            else:
                _finish(tree, state, work, operand, done, done + amount)
        budget -= amount * unit + _STEP_WORK
        cursor["done"] = (done + amount) % total
        cursor["step"] += done + amount == total
    return cells


@kernel
def _list_operands(tree: Tree, state: State, work: Workspace, bucket: int, upward: bool) -> None:
    """An output that replaces a child's message is summed in the spare room first."""
    cursor, first, operands = state.cursor[0], message_of(tree, 0), work.operands
    count, table = 0, tree.first_inputs[bucket]
    while table >= 0:
        operands[count]["table"] = table
        count, table = count + 1, tree.next_inputs[table]
    children = count
    if not upward and tree.parents[bucket] >= 0:
        operands[count]["table"] = first + bucket
        count += 1
    cursor["inputs"] = count
    if upward or tree.asked[bucket]:
        operands[count]["table"] = first + bucket + (0 if upward else len(tree.sizes))
        count += 1
    for number in range(count):
        operands[number]["start"] = tree.starts[operands[number]["table"]]
    spare = state.spare
    for number in range(0 if upward else children):
        table = operands[number]["table"]
        if table >= first and tree.revisited[table - first]:
            operands[count]["table"], operands[count]["start"] = table, spare
            operands[count]["replaces"] = number
            count, spare = count + 1, spare + tree.entries[table]
    cursor["operands"] = count


@kernel
def _choose_semiring(tree: Tree, state: State, work: Workspace, bucket: int, upward: bool) -> bool:
    """Also choose each input's scale. False if an input is all zeros."""
    cursor, spread = state.cursor[0], 0.0
    for number in range(cursor["inputs"]):
        table = work.operands[number]["table"]
        known = state.ranges[table]
        if upward and table < message_of(tree, 0):
            logs = state.values[tree.starts[table] : tree.starts[table] + tree.entries[table]]
            known["low"], known["high"] = log_range(int(LOG_SUM), logs)
        if known["high"] == -np.inf:
            return False
        spread += known["high"] - known["low"]
    maximise = state.maximise and tree.decided[bucket]
    linear = spread < LINEAR_RANGE and not maximise
    cursor["semiring"] = LINEAR if linear else LOG_MAX if maximise else LOG_SUM
    for number in range(cursor["inputs"]):
        given = work.operands[number]
        known = state.ranges[given["table"]]
        shift = (known["low"] + known["high"]) / 2 if linear else known["high"]
        state.log_scales[bucket] += shift * upward
        given["converts"], given["shift"] = known["linear"] != linear, shift
        if linear and given["converts"]:
            given["scale"] = 1.0
            known["low"], known["high"] = known["low"] - shift, known["high"] - shift
        else:
            given["scale"] = math.exp(-shift) if linear else -shift
        known["linear"] = linear
    return True


@kernel(inline=True)
def _ready(state: State, operand: Any, is_input: bool, done: int, end: int) -> None:
    """Bring part of an input into the bucket's semiring, or clear part of an output."""
    semiring = state.cursor[0]["semiring"]
    part = state.values[operand["start"] + done : operand["start"] + end]
    if not is_input:
        for entry in range(len(part)):
            part[entry] = zero(semiring)
    elif operand["converts"]:
        convert(semiring, part, operand["shift"])


@kernel(inline=True)
def _finish(tree: Tree, state: State, work: Workspace, output: Any, done: int, end: int) -> None:
    """Turn part of an output into a marginal's logs, or into a message whose range is known."""
    semiring, home = state.cursor[0]["semiring"], tree.starts[output["table"]]
    part, known = state.values[home + done : home + end], state.ranges[output["table"]]
    if output["table"] >= len(tree.next_inputs):
        if semiring == LINEAR:
            convert(int(LOG_SUM), part, 0.0)
        return
    if output["start"] != home:
        sums = state.values[output["start"] + done :]
        divide(semiring, part, sums, work.operands[output["replaces"]]["scale"])
    low, high = log_range(semiring, part)
    if done:
        low, high = min(low, known["low"]), max(high, known["high"])
    known["low"], known["high"], known["linear"] = low, high, semiring == LINEAR


@kernel
def decode(tree: Tree, state: State) -> Integers:
    """After maximising upward: from the last bucket back, the state best for its inputs."""
    states = np.zeros(len(tree.sizes), np.int64)
    for bucket in range(len(states) - 1, -1, -1):
        best, best_score = 0, -np.inf
        for option in range(tree.sizes[bucket] if tree.decided[bucket] else 0):
            states[bucket], score, table = option, 0.0, tree.first_inputs[bucket]
            while table >= 0:
                entry = 0
                for member in range(tree.scope_offsets[table], tree.scope_offsets[table + 1]):
                    entry = entry * tree.sizes[tree.members[member]] + states[tree.members[member]]
                score += state.values[tree.starts[table] + entry] - state.ranges[table]["high"]
                table = tree.next_inputs[table]
            if score > best_score:
                best, best_score = option, score
        states[bucket] = best
    return states
