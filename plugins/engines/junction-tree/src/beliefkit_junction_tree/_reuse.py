"""Carrying messages over from an earlier run. A message stands if all below it is just as it was.

The tables themselves are compared, so it does not matter how the evidence came to change them.
"""

from typing import NamedTuple

import numpy as np

from beliefkit_junction_tree._layout import Tree
from beliefkit_junction_tree._passes import State
from beliefkit_lib_jit import Flags, Floats, Integers, kernel


class Run(NamedTuple):
    """`variables` has the model's own index for each bucket, and `log_values` the factors."""

    tree: Tree
    state: State
    variables: Integers
    log_values: Floats


def carry(old: Run, new: Run) -> Flags:
    """Give `new` the messages that still stand, and mark their buckets."""
    count = max(old.variables.max(initial=0), new.variables.max(initial=0)) + 1
    places = np.full(count, -1)
    places[old.variables] = np.arange(len(old.variables))
    carried = np.zeros(len(new.variables), bool)
    _carry(old, new, places[new.variables], carried.copy(), carried)
    return carried


@kernel(allocates=False)
def _carry(old: Run, new: Run, twins: Integers, same: Flags, carried: Flags) -> None:
    """`twins` has the old bucket of each new one, or -1."""
    in_place = old.state.values.ctypes.data == new.state.values.ctypes.data
    for bucket in range(len(twins)):
        twin = twins[bucket]
        if twin < 0 or old.tree.buckets[twin]["decided"] != new.tree.buckets[bucket]["decided"]:
            continue
        sent, message = old.tree.messages + twin, new.tree.messages + bucket
        same[bucket] = _same_scope(old.tree, new.tree, twins, sent, message) and _same_inputs(
            old, new, twins, same, bucket
        )
        if same[bucket] and old.tree.buckets[twin]["kept"] and new.tree.buckets[bucket]["kept"]:
            source = old.state.values[old.tree.tables[sent]["start"] :]
            target = new.state.values[new.tree.tables[message]["start"] :]
            for entry in range(0 if in_place else new.tree.tables[message]["entries"]):
                target[entry] = source[entry]
            new.state.scales[message], carried[bucket] = old.state.scales[sent], True


@kernel(allocates=False)
def _same_inputs(old: Run, new: Run, twins: Integers, same: Flags, bucket: int) -> bool:
    was, now = old.tree.buckets[twins[bucket]]["tables"], new.tree.buckets[bucket]["tables"]
    while True:
        while old.tree.questions <= was < old.tree.messages:
            was = old.tree.tables[was]["next"]
        while new.tree.questions <= now < new.tree.messages:
            now = new.tree.tables[now]["next"]
        if was < 0 or now < 0:
            sizes = old.tree.buckets[twins[bucket]]["size"], new.tree.buckets[bucket]["size"]
            return bool(was == now and sizes[0] == sizes[1])
        if now >= new.tree.messages:
            child = now - new.tree.messages
            if not same[child] or was != old.tree.messages + twins[child]:
                return False
        elif was >= old.tree.messages or not _same_scope(old.tree, new.tree, twins, was, now):
            return False
        else:
            before = old.log_values[old.tree.tables[was]["start"] :]
            after = new.log_values[new.tree.tables[now]["start"] :]
            for entry in range(new.tree.tables[now]["entries"]):
                if before[entry] != after[entry]:
                    return False
        was, now = old.tree.tables[was]["next"], new.tree.tables[now]["next"]


@kernel(allocates=False)
def _same_scope(old: Tree, new: Tree, twins: Integers, was: int, now: int) -> bool:
    if old.tables[was]["arity"] != new.tables[now]["arity"]:
        return False
    for member in range(new.tables[now]["arity"]):
        before = old.members[old.tables[was]["first"] + member]
        after = new.members[new.tables[now]["first"] + member]
        if twins[after] != before or old.buckets[before]["size"] != new.buckets[after]["size"]:
            return False
    return True
