"""One message from a factor f to a variable v, at temperature T:

    m(x_v) = T log sum exp((theta_f(x) + the messages from f's other variables) / T)

At T = 0 the sum becomes a maximum. Both ways leave the message in `state.fresh`.
"""

import numpy as np

from beliefkit_lib_jit import Floats, kernel
from beliefkit_trw._records import Graph, State

_RELIABLE = 1e-280
"""Beside a sum this large, the terms that underflowed do not matter."""
_NEGLIGIBLE = -60.0


@kernel(allocates=False, reassociate=True)
def by_products(graph: Graph, state: State, slot: int, temperature: float) -> bool:
    """Without an `exp` for each entry. False if the range of the numbers was too wide."""
    tables, factor = graph.tables, graph.owners[slot]
    before, after, fresh, powered = state.before, state.after, state.fresh, graph.powered
    start, end = tables.scope_offsets[factor], tables.scope_offsets[factor + 1]
    offsets, inputs = graph.message_offsets, state.to_factors
    outer, shift = _outer_product(offsets, inputs, start, slot, temperature, before)
    inner, other_shift = _outer_product(offsets, inputs, slot + 1, end, temperature, after)
    size, place = offsets[slot + 1] - offsets[slot], tables.table_offsets[factor]
    for own in range(size):
        fresh[own] = 0.0
    for row in range(outer):
        weight = before[row]
        if inner == 1:
            for own in range(size):
                fresh[own] += weight * powered[np.uint64(place + own)]
        else:
            for own in range(size):
                total, first = 0.0, place + own * inner
                for column in range(inner):
                    total += after[column] * powered[np.uint64(first + column)]
                fresh[own] += weight * total
        place += size * inner
    least = np.inf
    for own in range(size):
        least = min(least, fresh[own])
        fresh[own] = temperature * np.log(fresh[own]) + (shift + other_shift)
    return bool(least >= _RELIABLE)


@kernel(allocates=False)
def by_logs(graph: Graph, state: State, slot: int, temperature: float) -> None:
    """Right for any range, and for T = 0."""
    tables, factor = graph.tables, graph.owners[slot]
    before, after, logs = state.before, state.after, tables.log_values
    offsets, inputs = graph.message_offsets, state.to_factors
    outer = outer_sum(offsets, inputs, tables.scope_offsets[factor], slot, before)
    inner = outer_sum(offsets, inputs, slot + 1, tables.scope_offsets[factor + 1], after)
    size = offsets[slot + 1] - offsets[slot]
    for own in range(size):
        peak, total, first = -np.inf, 0.0, tables.table_offsets[factor] + own * inner
        for row in range(outer):
            place, given = first + row * size * inner, before[row]
            for column in range(inner):
                peak = max(peak, logs[np.uint64(place + column)] + given + after[column])
        if temperature and peak > -np.inf:
            for row in range(outer):
                place, given = first + row * size * inner, before[row]
                for column in range(inner):
                    gap = logs[np.uint64(place + column)] + given + after[column] - peak
                    if gap > _NEGLIGIBLE * temperature:
                        total += np.exp(gap / temperature) if gap else 1.0
            peak += temperature * np.log(total)
        state.fresh[own] = peak


@kernel(inline=True)
def outer_sum(offsets: np.ndarray, messages: Floats, start: int, end: int, into: Floats) -> int:
    """Tabulate the sum of the messages of slots `start` to `end`, and return the table's length."""
    into[0], length = 0.0, 1
    for slot in range(end - 1, start - 1, -1):
        for own in range(offsets[slot + 1] - offsets[slot] - 1, -1, -1):
            term = messages[offsets[slot] + own]
            for place in range(length):
                into[np.uint64(own * length + place)] = into[place] + term
        length *= offsets[slot + 1] - offsets[slot]
    return length


@kernel(inline=True)
def _outer_product(
    offsets: np.ndarray, messages: Floats, start: int, end: int, temperature: float, into: Floats
) -> tuple[int, float]:
    """The same for exp((sum - shift) / temperature). Returns the length and the shift."""
    into[0], length, shift = 1.0, 1, 0.0
    for slot in range(end - 1, start - 1, -1):
        peak = -np.inf
        for place in range(offsets[slot], offsets[slot + 1]):
            peak = max(peak, messages[place])
        for own in range(offsets[slot + 1] - offsets[slot] - 1, -1, -1):
            gap = messages[offsets[slot] + own] - peak
            term = np.exp(gap / temperature) if gap else 1.0
            for place in range(length):
                into[np.uint64(own * length + place)] = into[place] * term
        length, shift = length * (offsets[slot + 1] - offsets[slot]), shift + peak
    return length, shift
