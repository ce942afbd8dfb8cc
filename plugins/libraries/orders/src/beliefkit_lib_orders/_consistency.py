"""Arc consistency on zeros, and tables cut down to the states that it leaves."""

from typing import NamedTuple

import numpy as np

from beliefkit_lib_jit import Flags, Floats, Integers, kernel
from beliefkit_lib_orders._tables import Tables

# Long chains of inequalities lose one state a round. Stopping early only leaves more states.
_MOST_ROUNDS = 30
_FREE_ENTRIES = 10_000_000


class Domains(NamedTuple):
    """The states that may still have positive weight."""

    possible: Flags
    """(states,)"""
    counts: Integers
    """(variables,) int32"""


@kernel
def prune(
    tables: Tables, offsets: Integers, factors: Integers, domains: Domains, places: Integers
) -> bool:
    """Remove the states that some table rules out. False if a variable has none left.

    `offsets` and `factors` are those of `Incidence`. `places` is scratch, for the largest table.
    """
    count = len(tables.scope_offsets) - 1
    queue, idle = np.zeros(count, np.int64), np.zeros(count, np.int32)
    head = tail = 0
    for factor in range(count):
        for place in range(tables.table_offsets[factor], tables.table_offsets[factor + 1]):
            if tables.log_values[place] == -np.inf:
                queue[tail] = factor  # A table without a zero is never queued, nor ever idle.
                tail += 1
                break
    budget = _MOST_ROUNDS * len(tables.log_values) + _FREE_ENTRIES
    while head < tail and budget > 0:
        factor = queue[head % count]
        head += 1
        entries = _select(tables, domains, factor, places)
        budget -= entries
        stride = entries
        for member in range(tables.scope_offsets[factor], tables.scope_offsets[factor + 1]):
            variable = tables.members[member]
            before = domains.counts[variable]
            stride //= before
            _revise(tables, domains, variable, places[:entries], stride)
            if domains.counts[variable] == 0:
                return False
            if domains.counts[variable] < before:
                for other in factors[offsets[variable] : offsets[variable + 1]]:
                    if idle[other]:
                        idle[other] = 0
                        queue[tail % count] = other
                        tail += 1
        idle[factor] = 1
    return True


@kernel(inline=True)
def _revise(tables: Tables, domains: Domains, variable: int, places: Integers, stride: int) -> None:
    """Remove the states of `variable` at which all the entries at `places` are zero."""
    start, period = 0, stride * domains.counts[variable]
    for state in range(tables.state_offsets[variable], tables.state_offsets[variable + 1]):
        if domains.possible[state]:
            if not _supported(tables.log_values, places[start:], stride, period):
                domains.possible[state] = False
                domains.counts[variable] -= 1
            start += stride


@kernel
def _supported(log_values: Floats, places: Integers, run: int, period: int) -> bool:
    for start in range(0, len(places), period):
        for place in range(start, start + run):
            if log_values[places[place]] > -np.inf:
                return True
    return False


@kernel
def _select(tables: Tables, domains: Domains, factor: int, places: Integers) -> int:
    """List the places of a table's entries whose states are all possible, and count them."""
    places[0], count, stride = tables.table_offsets[factor], 1, 1
    for member in range(tables.scope_offsets[factor + 1] - 1, tables.scope_offsets[factor] - 1, -1):
        variable = tables.members[member]
        end = count * domains.counts[variable]
        for state in range(tables.sizes[variable] - 1, -1, -1):
            if domains.possible[tables.state_offsets[variable] + state]:
                end -= count
                copy = places[end : end + count]
                for place in range(count):
                    copy[place] = places[place] + state * stride
        count *= domains.counts[variable]
        stride *= tables.sizes[variable]
    return count


@kernel
def restrict(
    tables: Tables, domains: Domains, places: Integers, numbers: Integers, into: Tables
) -> tuple[int, float]:
    """Copy the possible entries, leaving out variables with one state and renumbering the rest.

    Returns the number of tables written, and the sum of those that came down to one entry.
    """
    written, constant = 0, 0.0
    for factor in range(len(tables.scope_offsets) - 1):
        entries = _select(tables, domains, factor, places)
        if entries == 1:
            constant += tables.log_values[places[0]]
            continue
        end = into.scope_offsets[written]
        for member in range(tables.scope_offsets[factor], tables.scope_offsets[factor + 1]):
            if domains.counts[tables.members[member]] > 1:
                into.members[end] = numbers[tables.members[member]]
                end += 1
        table = into.log_values[into.table_offsets[written] :]
        for entry in range(entries):
            table[entry] = tables.log_values[places[entry]]
        written += 1
        into.scope_offsets[written] = end
        into.table_offsets[written] = into.table_offsets[written - 1] + entries
    return written, constant
