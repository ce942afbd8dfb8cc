"""Mini-bucket tables in memory, the links to their small tables, and the running of steps."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

import beliefkit as bk
from beliefkit_lib_jit import Flags, Floats, Integers, Pausing, kernel
from beliefkit_lib_mini_bucket._partition import MiniBuckets
from beliefkit_lib_mini_bucket._rows import CONSTANT, CONTIGUOUS, SCATTERED
from beliefkit_lib_mini_bucket._steps import ALL_ZERO, CURSOR, LINK, PAUSED, Memory, advance

PAUSE_CELLS = 3_000_000
_LINK_BYTES = 200
"""Its record, its steps, and the arrays from which those are made."""
MOST_CELLS = 2**32
"""In one table, since maps have 32 bits."""


class _Wiring(NamedTuple):
    """Link `l` joins mini-bucket `parts[l]` to a table on `members[starts[l]:][:counts[l]]`."""

    parts: Integers
    starts: Integers
    counts: Integers
    members: Integers


class Machine:
    """Reserve the small tables, make the links, `start`, then `run` steps.

    Link `f` is that of factor `f`. The table of mini-bucket `m` starts at `starts[m]`.
    """

    memory: Memory

    def __init__(self, buckets: MiniBuckets, *, maximise: bool | Flags) -> None:
        if (largest := buckets.cells.max(initial=0)) > MOST_CELLS:
            cause = f"a table would have {largest:.3g} entries, and the limit is {MOST_CELLS:,}"
            raise bk.ResourceLimitError(f"{cause}; lower i_bound")
        tables = buckets.reduced.tables
        self.buckets, self._size, self._count = buckets, len(tables.log_values), len(buckets.homes)
        self.cursor = np.zeros(1, CURSOR)
        self._maximising = np.full(len(tables.sizes), maximise)[buckets.scopes[:, 0]]
        self.starts = self.reserve(buckets.cells)
        scopes = tables.scope_offsets
        self._links = [
            (
                buckets.homes,
                buckets.scopes.size + scopes[:-1],
                scopes[1:] - scopes[:-1],
                tables.table_offsets[:-1],
            )
        ]

    def reserve(self, entries: NDArray[Any]) -> Integers:
        """Where new tables of these sizes start. They hold logs, at first 0."""
        starts, self._size = _lay_out(entries.astype(np.int64), self._size)
        return starts

    def link_messages(self, parts: Integers, senders: Integers, tables: Integers) -> Integers:
        """New links from `parts` to `tables`, which are on the scopes of `senders`' messages."""
        starts = senders * self.buckets.scopes.shape[1] + 1
        return self._link(parts, starts, self.buckets.arities[senders] - 1, tables)

    def link_variables(self, parts: Integers, tables: Integers) -> Integers:
        """New links from `parts` to `tables`, which are on the variables that they eliminate."""
        starts = parts * self.buckets.scopes.shape[1]
        return self._link(parts, starts, np.ones(len(parts), int), tables)

    def start(self, weights: Floats) -> Pausing[None]:
        """Allocate the tables and work out the maps. `weights` go by mini-bucket."""
        buckets, tables = self.buckets, self.buckets.reduced.tables
        parts, starts, counts, smalls = map(np.concatenate, zip(*self._links, strict=True))
        self._links.clear()
        members = np.concatenate([buckets.scopes.ravel(), tables.members])
        wiring, links = _Wiring(parts, starts, counts, members), np.zeros(len(parts), LINK)
        by_part = self.starts, buckets.cells, buckets.row_cells, weights, self._maximising
        maps, done = np.empty(_describe(links, parts, smalls, by_part), np.uint32), 0
        strides = np.zeros(len(tables.sizes), np.int64)
        while done < len(links):
            yield
            done = _map(
                wiring, buckets.scopes, buckets.arities, tables.sizes, strides, links, maps, done
            )
        scratch = int(links["entries"][len(buckets.homes) :].max(initial=0))
        values = np.zeros(self._size + scratch)
        values[: len(tables.log_values)] = tables.log_values
        terms = np.empty(int(buckets.row_cells.max(initial=0)))
        self.memory = Memory(values, maps, links, self._size, np.empty(scratch), terms, self.cursor)

    def run(self, steps: Integers, damping: float = 0.0) -> Pausing[float]:
        """Returns the largest change that the steps called for, before damping."""
        outcome = PAUSED
        while outcome == PAUSED:
            yield
            outcome = advance(self.memory, steps, float(damping), PAUSE_CELLS)
        if outcome == ALL_ZERO:
            raise bk.ImpossibleEvidenceError
        return outcome

    def summed(self, tables: Integers) -> Floats:
        """The sum over each bucket of `tables`, one on the first variable of each mini-bucket."""
        offsets = self.buckets.reduced.tables.state_offsets
        return _sum_by_variable(self.memory.values, tables, self.buckets.scopes, offsets)

    def _link(self, *columns: Integers) -> Integers:
        parts, starts, counts, tables = columns
        self._links.append((parts, starts, counts, tables))
        self._count += len(parts)
        return np.arange(self._count - len(parts), self._count)


def footprint(buckets: MiniBuckets, *, messages: int, links: int) -> float:
    """Bytes, with so many message tables and links for each mini-bucket, its inputs apart."""
    sizes = buckets.cells, buckets.row_cells, buckets.states, buckets.inputs
    copies = 16 * len(buckets.reduced.tables.log_values) + 12 * buckets.scopes.size
    return _bytes(*sizes, messages, links) + copies


@kernel
def _bytes(
    cells: Floats, row_cells: Floats, states: Integers, inputs: Integers, messages: int, links: int
) -> float:
    """For the tables, the links, and the scratch that the largest message and row need."""
    total = most_entries = longest_row = 0.0
    for part in range(len(cells)):
        entries, width = cells[part] / states[part], row_cells[part]
        total += 8 * (cells[part] + messages * entries + 8 * states[part])
        total += (inputs[part] + links) * (4 * (width + cells[part] / width) + _LINK_BYTES)
        most_entries, longest_row = max(most_entries, entries), max(longest_row, width)
    return total + 8 * (2 * most_entries + longest_row)


def alike(kind: int, links: Integers, others: ArrayLike = 0) -> Integers:
    """Steps of one kind."""
    steps = np.empty((len(links), 3), np.int32)
    steps[:, 0], steps[:, 1], steps[:, 2] = kind, links, others
    return steps


def program(*groups: tuple[Integers, int, Integers, ArrayLike]) -> Integers:
    """Steps, from groups `(time, kind, link, other)`. At one time, they go in the order given."""
    times = np.concatenate([group[0] for group in groups])
    steps = np.concatenate([alike(*group[1:]) for group in groups])
    return steps.take(times.argsort(kind="stable"), axis=0)


@kernel
def _lay_out(sizes: Integers, end: int) -> tuple[Integers, int]:
    """Where runs of these sizes start if they follow `end`, and where the last one ends."""
    starts = np.zeros(len(sizes), np.int64)
    for run in range(len(sizes)):
        starts[run] = end
        end += sizes[run]
    return starts, end


@kernel
def _sum_by_variable(
    values: Floats, tables: Integers, scopes: Integers, offsets: Integers
) -> Floats:
    sums = np.zeros(offsets[-1])
    for part in range(len(tables)):
        variable = scopes[part, 0]
        for state in range(offsets[variable + 1] - offsets[variable]):
            sums[offsets[variable] + state] += values[tables[part] + state]
    return sums


@kernel
def _describe(
    links: NDArray[Any],
    parts: Integers,
    smalls: Integers,
    by_part: tuple[Integers, Floats, Floats, Floats, Flags],
) -> int:
    """Fill in what links take from their mini-buckets. Returns the length of all their maps."""
    starts, cells, row_cells, weights, maximising = by_part
    end = 0
    for number in range(len(links)):
        link, part = links[number], parts[number]
        width, rows = int(row_cells[part]), int(cells[part] / row_cells[part])
        link["large"], link["small"], link["maps"] = starts[part], smalls[number], end
        link["row_cells"], link["rows"] = width, rows
        link["weight"], link["maximising"] = weights[part], maximising[part]
        end += width + rows
    return end


@kernel(allocates=False)
def _map(
    wiring: _Wiring,
    scopes: Integers,
    arities: Integers,
    sizes: Integers,
    strides: Integers,
    links: NDArray[Any],
    maps: NDArray[np.uint32],
    first: int,
) -> int:
    """Complete some links from `first` on, and return where to go on. `strides` stay all 0."""
    parts, starts, counts, members = wiring
    work = 0
    for number in range(first, len(links)):
        if work > PAUSE_CELLS:
            return number
        link, part, entries = links[number], parts[number], 1
        for place in range(starts[number] + counts[number] - 1, starts[number] - 1, -1):
            strides[members[place]] = entries
            entries *= sizes[members[place]]
        start, width = int(np.int64(link["maps"])), int(np.int64(link["row_cells"]))
        maps[start] = maps[start + width] = 0
        filled, in_row, contiguous, constant = 1, True, True, True
        for place in range(arities[part] - 1, -1, -1):
            stride, size = strides[scopes[part, place]], sizes[scopes[part, place]]
            if in_row:
                contiguous, constant = contiguous and stride == filled, constant and stride == 0
            for cell in range(np.uint64(start), np.uint64(start + filled * (size - 1))):
                maps[cell + np.uint64(filled)] = maps[cell] + stride
            filled *= size
            if in_row and filled == width:
                start, filled, in_row = start + width, 1, False
        for place in range(starts[number], starts[number] + counts[number]):
            strides[members[place]] = 0
        link["entries"] = entries
        link["pattern"] = CONTIGUOUS if contiguous else CONSTANT if constant else SCATTERED
        work += width + filled + 50
    return len(links)
