"""Finding the separator and the header by the model's own names, then streaming the rows."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import beliefkit as bk

_HEAD_LINES = 100
_DECLARATION = re.compile(r'"?sep=(.)"?[,;\s]*', re.IGNORECASE)


class _Header(NamedTuple):
    """A line that could be the header. `named` has the variable of each cell that names one."""

    line: int
    separator: str
    named: dict[int, int]
    filled: int

    @property
    def merit(self) -> tuple[int, int]:
        return len(self.named), self.filled


def read(source: bk.Source, model: bk.Model) -> Iterator[list[str]]:
    """The header, then every line below it that is not blank."""
    with source.open_text() as stream:
        head = list(islice(stream, _HEAD_LINES))
        header = _header(source, head, model.variables)
        # A blank line after the last comes back as no cells, unless an open quote swallows it.
        rows = _split(chain(head[header.line :], stream, ["\n"]), header.separator)
        row, before, done = list[str](), 0, 0
        try:
            for row in rows:
                before, done = done, rows.line_num  # type: ignore[attr-defined]
                if row:
                    yield row
        except csv.Error as error:
            cause = f"{error}; is a quote left open?"
            raise source.error(cause, header.line + done + 1) from None
        if row:
            raise source.error("a quote is opened and never closed", header.line + before + 1)


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")


def _header(source: bk.Source, head: list[str], variables: bk.Variables) -> _Header:
    if not "".join(head).strip():
        raise source.error("the table is empty; its first row must name variables", 1)
    declared = _DECLARATION.fullmatch(head[0])
    usual = "\t,;" if ".tsv" in source.path.name.lower() else ",;\t"
    names = {_folded(variables.name(index)): index for index in range(variables.visible)}
    found = [
        header
        for separator in (declared[1] if declared else usual)
        if (header := _best_line(head, separator, names, variables))
    ]
    if not found:
        some = ", ".join(map(variables.name, range(min(variables.visible, 3))))
        cause = f"no header names a variable of the model, such as {some}"
        raise source.error(f"{cause}, with commas, semicolons or tabs between the names", 1)
    return max(found, key=lambda header: header.merit)


def _best_line(
    head: list[str], separator: str, names: dict[str, int], variables: bk.Variables
) -> _Header | None:
    """A title may name a variable too, so a fuller line wins until the cases begin."""
    best, widest = None, 0
    for line in range(len(head)):
        try:
            cells = list(map(_folded, next(_split(head[line:], separator), [])))
        except csv.Error:
            continue
        if best and _holds_a_state(cells, best, variables):
            break
        found = ((place, _variable(cell, names)) for place, cell in enumerate(cells))
        named = {place: variable for place, variable in found if variable is not None}
        this = _Header(line, separator, named, sum(map(bool, cells)))
        # Where variables are numbered, a case under an unknown header would pass for one.
        a_case = this.filled <= widest and all(cells[place].isdecimal() for place in named)
        if named and not a_case and (best is None or this.merit > best.merit):
            best = this
        widest = max(widest, this.filled)
    return best


def _holds_a_state(cells: list[str], header: _Header, variables: bk.Variables) -> bool:
    return any(
        cells[place] in map(_folded, variables.states(variable))
        for place, variable in header.named.items()
        if place < len(cells)
    )


def _variable(cell: str, names: dict[str, int]) -> int | None:
    """That of a cell `variable` or `variable=state`."""
    starts = [cell, *(cell[: cut.start()].strip() for cut in islice(re.finditer("=", cell), 8))]
    return next((names[start] for start in starts if start in names), None)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().lstrip("'").casefold()
