"""A block per factor: labels, numbers of states, and the entries that are not zero.

The first variable of a block varies fastest, so a scope is its block's labels in reverse.
"""

import re
from typing import TextIO

import numpy as np

import beliefkit as bk
from beliefkit_lib_parsing import (
    Fields,
    Integers,
    Numbers,
    Ragged,
    Text,
    blaming,
    first_rows,
    require_room,
    tables_with_constant,
    warn_of_losses,
    write_rows,
)

_LABEL = re.compile(r"0|[1-9][0-9]{0,14}")
_LARGEST_LABEL = 10**15 - 1


def recognises(start: str) -> bool:
    rows = first_rows(start, 6)
    if rows[1:3] == [["0"], ["1"]]:  # The first factor is a constant, with blank lines for a scope.
        return [len(row) for row in rows[:4]] == [1, 1, 1, 2] and rows[3][0] == "0"
    if len(rows) < 6 or not all(word.isdecimal() for row in rows[:5] for word in row):
        return False
    arity = len(rows[2])
    return [len(row) for row in rows] == [1, 1, arity, arity, 1, 2] and rows[1] == [str(arity)]


def read(source: bk.Source) -> bk.MarkovNetwork:
    with Numbers(Text(source)) as numbers:
        count = numbers.integer("the number of factors", bk.limits.MAX_ENTRIES)
        fields = numbers.peek()
        heads, used = _blocks(fields, count)
        numbers.last(used, "the last factor")
    arities = fields.values[heads].astype(np.int64)
    scopes = _scopes(fields, heads, arities)
    require_room(source, 10 * scopes.table_offsets[-1])
    firsts = heads + 2 * arities + 2
    listed = fields.values[firsts - 1].astype(np.int64)
    pairs = fields[bk.ranges(firsts, 2 * listed)]
    sizes = np.repeat(np.diff(scopes.table_offsets), listed)
    places = pairs[::2].integers("an index into the table", 0, sizes - 1)
    places += np.repeat(scopes.table_offsets[:-1], listed)
    entries, values = pairs[1::2], np.zeros(scopes.table_offsets[-1])
    entries.entries()
    entries.scatter(values, places, "this entry")
    return bk.MarkovNetwork.from_arrays(scopes, bk.freeze(values))


def write(model: bk.MarkovNetwork | bk.BayesianNetwork, stream: TextIO) -> None:
    variables, own = model.variables, _own_labels(model.variables)
    warn_of_losses(model, "libDAI", keeps=[] if own is None else ["names"])
    labels = np.arange(len(variables)) if own is None else own
    scopes, values = tables_with_constant(model)
    # A variable exists only in its factors, so one that has none gets a table of ones.
    alone = np.flatnonzero(np.bincount(scopes.members, minlength=len(variables)) == 0)
    ones = bk.Scopes(variables, np.arange(len(alone) + 1), alone)
    stream.write(f"{len(scopes) + len(ones)}\n")
    _write_blocks(stream, scopes, values, labels)
    _write_blocks(stream, ones, np.ones(ones.table_offsets[-1]), labels)


def _blocks(fields: Fields, count: int) -> tuple[Integers, int]:
    """Where each block starts, and where the last one ends."""
    heads, at, limits = [], 0, bk.limits
    for _ in range(count):
        heads.append(at)
        at += 1 + 2 * fields.integer(at, "a factor's number of variables", 0, limits.MAX_ARITY)
        at += 1 + 2 * fields.integer(at, "a factor's number of entries", 0, limits.MAX_ENTRIES)
    return np.array(heads, np.int64), at


def _scopes(fields: Fields, heads: Integers, arities: Integers) -> bk.Scopes:
    given = fields[bk.ranges(heads + 1, arities)].integers("a label", 0, _LARGEST_LABEL)
    labels, first, members = np.unique(given, return_index=True, return_inverse=True)
    sizes = fields[bk.ranges(heads + 1 + arities, arities)]
    cardinalities = sizes[first].cardinalities()
    known = cardinalities[members]
    sizes.require(sizes.values == known, lambda i: f"{known[i]} states of {given[i]}, as before")
    variables = bk.Variables(cardinalities, names=map(str, labels.tolist()))
    offsets = bk.offsets_of(arities)
    with blaming(fields.text, lambda factor: fields.position(heads.item(factor) + 1)):
        return bk.Scopes(variables, offsets, members[_reversing(offsets)])


def _reversing(offsets: Integers) -> Integers:
    """The indices that reverse each of a row of segments."""
    return -bk.ranges(1 - offsets[1:], np.diff(offsets))


def _own_labels(variables: bk.Variables) -> Integers | None:
    """The names as labels, if they would read back as the same names in the same order."""
    if variables.names is None:
        return np.arange(len(variables)) + variables.first_number
    if variables.auxiliary or not all(map(_LABEL.fullmatch, variables.names)):
        return None
    labels = np.array(variables.names).astype(np.int64)
    return labels if (np.diff(labels) > 0).all() else None


def _write_blocks(stream: TextIO, scopes: bk.Scopes, values: np.ndarray, labels: Integers) -> None:
    members, listed = scopes.members[_reversing(scopes.offsets)], np.flatnonzero(values)
    offsets = np.searchsorted(listed, scopes.table_offsets)
    indices = listed - np.repeat(scopes.table_offsets[:-1], np.diff(offsets))
    write_rows(
        stream,
        len(scopes),
        *("\n", scopes.arities),
        *("\n", Ragged(scopes.offsets, [labels[members]])),
        *("\n", Ragged(scopes.offsets, [scopes.variables.cardinalities[members]])),
        *("\n", np.diff(offsets)),
        Ragged(offsets, ["\n", indices, values[listed]]),
    )
