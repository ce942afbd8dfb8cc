"""From a block of cells to the weights that an engine takes. Each distinct cell is read once."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import count
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import beliefkit as bk
from beliefkit_batches._cells import (
    AmbiguousNumbersError,
    Floats,
    States,
    is_empty,
    is_missing,
    weight,
)
from beliefkit_batches._layout import Layout
from beliefkit_batches._tables import Block, Column

Errors = dict[int, bk.BeliefkitError]
_FEW_NUMBERS = 1000


def weights_of(
    block: Block, layout: Layout, variables: bk.Variables, *, all_text: bool
) -> tuple[Floats, Errors]:
    """A row for each case, and the first fault of each faulty one, whose row is zeros."""
    reader = _Reader(block, dict(block.errors), all_text)
    weights, offsets = (
        np.ones((block.count, variables.offsets[variables.visible])),
        variables.offsets,
    )
    for states, places in layout.observed.items():
        own = slice(offsets[states.index], offsets[states.index + 1])
        weights[:, own] = reader.observed(states, places)
    for states, places in layout.weighted.items():
        own = slice(offsets[states.index], offsets[states.index + 1])
        weights[:, own] *= reader.weighted(states, places)
    for place in layout.blank:
        stray = np.array([not is_empty(cell) for cell in block.columns[place]], bool)
        reader.fail(stray, bk.FormatError(f"column {place + 1} has a cell but no name"))
    weights[list(reader.errors)] = 0.0
    return weights, reader.errors


class _Reader:
    def __init__(self, block: Block, errors: Errors, all_text: bool) -> None:
        self.block, self.errors, self.all_text = block, errors, all_text

    def observed(self, states: States, places: list[int]) -> Floats:
        """Where a variable has several columns, those that say anything must agree."""
        weights = self._read(places[0], states.weights, states.count)
        for place in places[1:]:
            other = self._read(place, states.weights, states.count)
            said, says = (weights != 1).any(axis=1), (other != 1).any(axis=1)
            clash = bk.UsageError(f"the columns of {states.name} disagree")
            self.fail(said & says & (weights != other).any(axis=1), clash)
            weights[says] = other[says]
        return weights

    def weighted(self, states: States, places: list[int]) -> Floats:
        def read(cell: object) -> float:
            return np.nan if is_empty(cell) else weight(cell, states.name)

        weights = np.hstack([self._read(place, read, 1) for place in places])
        gaps = np.isnan(weights)
        partial = bk.UsageError(f"give a weight for every state of {states.name}, or for none")
        self.fail(gaps.any(axis=1) & ~gaps.all(axis=1), partial)
        weights[gaps] = 1.0
        return weights

    def fail(self, cases: ArrayLike, error: bk.BeliefkitError) -> None:
        for case in np.flatnonzero(cases).tolist():
            self.errors.setdefault(case, error)

    def _read(self, place: int, read: Callable[[Any], Any], width: int) -> Floats:
        cells, codes = _distinct(self.block.columns[place], self.all_text)
        table, faults = np.ones((len(cells), width)), {}
        for code, cell in enumerate(cells):
            try:
                if (found := read(cell)) is not None:
                    table[code] = found
            except AmbiguousNumbersError as error:
                raise bk.UsageError(str(error)) from None
            except bk.BeliefkitError as error:
                faults[code] = type(error)(str(error))  # Without the frames, which hold the block.
        for case in np.flatnonzero(np.isin(codes, list(faults))).tolist() if faults else ():
            self.errors.setdefault(case, faults[codes[case]])
        return table.take(codes, axis=0)


def _distinct(column: Column, all_text: bool) -> tuple[Sequence[Any], np.ndarray]:
    """Cells, and for each case the index of its own among them."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        if column.dtype.kind == "i" and len(column):
            least, most = int(column.min()), int(column.max())
            if most - least < min(len(column), _FEW_NUMBERS):  # Listing them beats sorting.
                return range(least, most + 1), column.astype(np.intp) - least
        numbers, codes = np.unique(column, return_inverse=True)
        return numbers.tolist(), codes
    cells = column.tolist() if isinstance(column, np.ndarray) else column
    plain = all_text or set(map(type, cells)) <= {str, int, type(None)}
    # True equals 1, and a set cannot be a key.
    keys = cells if plain else [_key(cell) for cell in cells]
    numbered = defaultdict[Any, int](count().__next__)
    found = itemgetter(*keys)(numbered) if len(keys) > 1 else [numbered[key] for key in keys]
    # NumPy reads bytes several times as fast as it reads integers.
    codes = np.frombuffer(bytes(found), np.uint8) if len(numbered) <= 256 else np.array(found)
    return list(numbered if plain else dict(zip(keys, cells, strict=True)).values()), codes


def _key(cell: object) -> object:
    if is_missing(cell):
        return None
    return type(cell), cell if isinstance(cell, str | int | float | np.number) else id(cell)
