"""A guess at the time, from the width and the zeros. It loads no compiled code."""

import heapq
import itertools
import math

import numpy as np

import beliefkit as bk
from beliefkit_lib_jit import LOAD_SECONDS
from beliefkit_lib_orders import open_sizes

_SET_UP_SECONDS, _SECONDS_PER_ITEM, _SECONDS_PER_ENTRY = 2e-3, 1e-6, 5e-8
_SECONDS_PER_VISIT, _MOST_VISITS = 1e-8, 800
"""Of a variable in a table, and how many of those a component takes at most."""
_BYTES_PER_COMPONENT = {"pr": 128, "mar": 256}
_LEAST_ROOM = 2**18
_DETERMINED = 0.55
"""The share of the width that is saved, roughly, if every table has zeros."""
_FEW_ZEROS, _HOPELESS_BITS = 0.1, 40
_MOST_MEMBERS, _MOST_BITS = 20_000, 200.0
_MOST_ORDERS, _MOST_ORDERED_PARTS = 32, 2**19


def cost(model: bk.FactorGraph, query: bk.Query, options: object) -> bk.Cost:
    size, members = model.size, len(model.scopes.members)
    sizes = np.array(open_sizes(model, query.evidence), np.float64)
    measured = size.variables + members <= _MOST_MEMBERS
    width_bits = _min_degree_bits if measured else _square_grid_bits
    zeros, bits = _share_with_zeros(model), min(width_bits(model, np.log2(sizes)), _MOST_BITS)
    components = size.variables + 4 * 2 ** (bits * (1 - _DETERMINED * zeros))
    reading = _SECONDS_PER_ITEM * (size.variables + members) + _SECONDS_PER_ENTRY * size.entries
    searching = _SECONDS_PER_VISIT * (
        components * min(members, _MOST_VISITS) + float(sizes @ sizes)
    )
    least = fixed_bytes(model) + _LEAST_ROOM
    likely = least + _BYTES_PER_COMPONENT[query.task] * components
    return bk.Cost(
        startup=LOAD_SECONDS,
        seconds=LOAD_SECONDS + _SET_UP_SECONDS + reading + searching,
        memory=max(min(likely, query.room(model)), least),
        # Without zeros the width decides, and a try would only take time from other engines.
        uncertain=zeros >= _FEW_ZEROS or not (measured or bits >= _HOPELESS_BITS),
        notes=[
            f"a guess from a width of about {bits:.0f} bits, and zeros in {zeros:.0%} of tables"
        ],
    )


def fixed_bytes(model: bk.FactorGraph) -> int:
    """All but the cache and the graph: two copies of the tables, the memo, and the stacks."""
    size, scopes, sizes = model.size, model.scopes, model.variables.cardinalities
    largest = int(np.diff(scopes.table_offsets).max(initial=0))
    tables = 16 * size.entries + 12 * largest + 64 * min(16 * size.entries, 2**17)
    trails = 40 * int(sizes[scopes.members].sum()) + 100 * int(model.variables.offsets[-1])
    parts = size.variables + size.factors
    records = 700 * size.variables + 250 * size.factors + 80 * len(scopes.members)
    return tables + trails + records + 24 * min(_MOST_ORDERS * parts, _MOST_ORDERED_PARTS + parts)


def most_orders(parts: int) -> int:
    """How many orders may be tried on so many variables and factors."""
    return min(_MOST_ORDERS, _MOST_ORDERED_PARTS // (parts + 1) + 1)


def _share_with_zeros(model: bk.FactorGraph) -> float:
    """Of the tables on several variables."""
    joining = model.scopes.arities > 1
    if not joining.any():
        return 0.0
    least = np.minimum.reduceat(model.log_values, model.scopes.table_offsets[:-1])
    return float(np.mean(least[joining] == -np.inf))


def _square_grid_bits(model: bk.FactorGraph, bits: np.ndarray) -> float:
    """The log2 of the largest clique of a square grid with as many loops."""
    loops = np.maximum(model.scopes.arities - 1, 0).sum() - len(bits) + 1
    return float((2 + math.sqrt(max(loops, 0))) * bits.mean())


def _min_degree_bits(model: bk.FactorGraph, bits: np.ndarray) -> float:
    """The log2 of the largest clique, by min-degree."""
    scopes = model.scopes
    # On wide graphs, these bit sets are several times quicker than lib-orders' rough orders.
    near = dict.fromkeys(np.flatnonzero(bits).tolist(), 0)
    members = scopes.members.tolist()
    for start, end in itertools.pairwise(scopes.offsets.tolist()):
        scope = [each for each in members[start:end] if each in near]
        clique = sum(1 << each for each in scope)
        for each in scope:
            near[each] |= clique
    heap, widest = sorted((clique.bit_count(), each) for each, clique in near.items()), 0
    while heap and widest < min(len(near), _MOST_BITS):
        degree, variable = heapq.heappop(heap)
        if variable not in near or degree != near[variable].bit_count():
            continue
        widest = max(widest, degree)
        rest = clique = near.pop(variable) & ~(1 << variable)
        while rest:
            other = rest.bit_length() - 1
            rest ^= 1 << other
            near[other] = (near[other] | clique) ^ 1 << variable
            heapq.heappush(heap, (near[other].bit_count(), other))
    return widest * float(bits.sum()) / max(int(np.count_nonzero(bits)), 1)
