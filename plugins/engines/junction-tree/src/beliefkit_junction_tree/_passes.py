"""The visits of the two passes over the tree.

Going up, a bucket sums the product of its inputs onto its message. Going down, the parent's reply
is one more input; the bucket sums the product onto its questions and onto each child's scope, and
divides by the child's message to get the reply.

Each table knows the range of its entries that are not zero. A bucket works on plain values, each
table scaled to have 1 in the middle of its range, only if no product can then underflow or
overflow. Otherwise it works on logs. So a zero is always a true zero.
"""

import math
from typing import NamedTuple

import numpy as np

from beliefkit_junction_tree._alignment import Cutting, Workspace, index_blocks, lay_axes
from beliefkit_junction_tree._arithmetic import (
    LINEAR,
    LINEAR_RANGE,
    LOG_MAX,
    LOG_SUM,
    convert,
    log_range,
    one,
    plus,
)
from beliefkit_junction_tree._layout import Records, Tree
from beliefkit_junction_tree._product import contract, finish
from beliefkit_lib_jit import Floats, Integers, kernel

PAUSED, LARGE, IMPOSSIBLE = 0, 1, 2
LOGARITHM_WORK = 10
_VISIT_WORK, _FIRST_BLOCK = 1000, 0
SCALE = np.dtype(
    [
        ("low", np.float64),  # The logs of the extreme entries that are not zero.
        ("high", np.float64),
        ("offset", np.float64),  # The log of the factor that has been taken out of all entries.
        ("linear", np.bool_),  # Whether it holds plain values, or else logs.
        ("known", np.bool_),  # Whether the above hold.
    ],
    align=True,
)


class State(NamedTuple):
    """All that a run changes, but the workspace."""

    values: Floats
    scales: Records
    """(tables,) of SCALE"""
    states: Integers
    """(N,) what the buckets that are `decided` have chosen."""
    spare: int
    maximise: bool
    """Whether the buckets that are `decided` take maxima. Any other takes sums."""


@kernel(allocates=False)
def advance(
    tree: Tree, state: State, work: Workspace, visits: Integers, cutting: Cutting, budget: int
) -> tuple[int, int, int]:
    """Make visits for about `budget` operations. Returns why it stopped, and visits and cells done.

    A `LARGE` bucket is left begun, for the caller to contract and conclude. `IMPOSSIBLE` proves
    that Z is zero.
    """
    visit, done, cells = work.visit[0], 0, 0
    while budget > 0 and done < len(visits):
        upward = visits[done] >= 0
        bucket = visits[done] if upward else ~visits[done]
        if not upward and state.maximise and tree.buckets[bucket]["decided"]:
            _decide(tree, state, bucket)
        budget -= _VISIT_WORK
        if upward or tree.buckets[bucket]["revisited"]:
            _list_operands(tree, work, bucket, upward)
            if not _choose_semiring(tree, state, work, bucket):
                return IMPOSSIBLE, done, cells
            lay_axes(tree, work, bucket)
            size = visit["blocks"] * visit["block"]
            if size >= cutting.large:
                return LARGE, done, cells
            index_blocks(work)
            contract(state.values, work, int(_FIRST_BLOCK), visit["blocks"])
            conclude(tree, state, work)
            effort = LOGARITHM_WORK if visit["semiring"] == LOG_SUM else 1
            budget, cells = budget - size * visit["operands"] * effort, cells + size
        done += 1
    return PAUSED, done, cells


@kernel(allocates=False)
def _list_operands(tree: Tree, work: Workspace, bucket: int, upward: bool) -> None:
    """Until the semiring is chosen, an output's `divisor` is the number of that input."""
    operands, count, table = work.operands, 0, tree.buckets[bucket]["tables"]
    while table >= 0:
        operands[count]["table"] = table
        count += table < tree.questions or table >= tree.messages
        table = tree.tables[table]["next"]
    if not upward and tree.buckets[bucket]["parent"] >= 0:
        operands[count]["table"] = tree.replies + bucket
        count += 1
    work.visit[0]["inputs"] = count
    # A bucket lists its tables from the highest number down, so the messages come first.
    table, child = tree.messages + bucket if upward else tree.buckets[bucket]["tables"], 0
    while table >= tree.questions:
        output, replies = operands[count], not upward and table >= tree.messages
        output["table"] = table + len(tree.buckets) * replies
        output["divisor"], output["low"], output["high"] = child if replies else -1, np.inf, -np.inf
        count += not replies or tree.buckets[table - tree.messages]["revisited"]
        table, child = -1 if upward else tree.tables[table]["next"], child + 1
    work.visit[0]["operands"] = count


@kernel(allocates=False)
def _choose_semiring(tree: Tree, state: State, work: Workspace, bucket: int) -> bool:
    """Also bring each input into it, and choose its scale. False if an input is all zeros."""
    visit, operands, spread = work.visit[0], work.operands, 0.0
    for given in operands[: visit["inputs"]]:
        scale = state.scales[given["table"]]
        if not scale["known"]:
            logs = entries_of(tree, state.values, given["table"])
            scale["low"], scale["high"] = log_range(int(LOG_SUM), logs)
            scale["known"] = True
        if scale["high"] == -np.inf:
            return False
        spread += scale["high"] - scale["low"]
    maximise = state.maximise and tree.buckets[bucket]["decided"]
    linear = spread < LINEAR_RANGE and not maximise
    visit["semiring"], visit["offset"] = LINEAR if linear else LOG_MAX if maximise else LOG_SUM, 0.0
    for given in operands[: visit["inputs"]]:
        scale = state.scales[given["table"]]
        shift = (scale["low"] + scale["high"]) / 2 if linear else scale["high"]
        visit["offset"] += scale["offset"] + shift
        given["scale"] = math.exp(-shift) if linear else -shift
        if scale["linear"] != linear:
            convert(visit["semiring"], entries_of(tree, state.values, given["table"]), shift)
            scale["linear"] = linear
            if linear:
                scale["low"], scale["high"] = scale["low"] - shift, scale["high"] - shift
                scale["offset"], given["scale"] = scale["offset"] + shift, 1.0
    for output in operands[visit["inputs"] : visit["operands"]]:
        if output["divisor"] >= 0:
            given = operands[output["divisor"]]
            output["divisor"], output["scale"] = (
                tree.tables[given["table"]]["start"],
                given["scale"],
            )
    return True


@kernel(allocates=False)
def conclude(tree: Tree, state: State, work: Workspace) -> None:
    """Add up the copies of each output, and record its scale. A question's answer is in logs."""
    visit, values = work.visit[0], state.values
    semiring = visit["semiring"]
    for output in work.operands[visit["inputs"] : visit["operands"]]:
        home, scale = entries_of(tree, values, output["table"]), state.scales[output["table"]]
        if output["copies"] > 1:
            for copy in range(output["copies"]):
                part = values[output["start"] + copy * len(home) :]
                for entry in range(len(home)):
                    so_far = plus(semiring, home[entry], part[entry], one(semiring))
                    home[entry] = so_far if copy else part[entry]
            output["place"] = output["start"] = tree.tables[output["table"]]["start"]
            output["extent"] = len(home)
            finish(semiring, values, output)
        scale["low"], scale["high"], scale["known"] = output["low"], output["high"], True
        scale["linear"] = semiring == LINEAR
        scale["offset"] = visit["offset"] if output["table"] < tree.replies else 0.0
        if output["table"] < tree.messages and semiring == LINEAR:
            convert(int(LOG_SUM), home, 0.0)


@kernel(inline=True)
def entries_of(tree: Tree, values: Floats, table: int) -> Floats:
    """A table's part of the values."""
    start = tree.tables[table]["start"]
    return values[start : start + tree.tables[table]["entries"]]


@kernel(allocates=False)
def _decide(tree: Tree, state: State, bucket: int) -> None:
    """Choose the state that is best for the bucket's inputs, given those of the later buckets."""
    best, best_score = 0, -np.inf
    for option in range(tree.buckets[bucket]["size"]):
        state.states[bucket], score, number = option, 0.0, tree.buckets[bucket]["tables"]
        while number >= 0:
            table, scale, entry = tree.tables[number], state.scales[number], 0
            for variable in tree.members[table["first"] : table["first"] + table["arity"]]:
                entry = entry * tree.buckets[variable]["size"] + state.states[variable]
            if number < tree.questions or number >= tree.messages:
                value = state.values[table["start"] + entry]
                score += (np.log(value) if scale["linear"] else value) - scale["high"]
            number = table["next"]
        if score > best_score:
            best, best_score = option, score
    state.states[bucket] = best
