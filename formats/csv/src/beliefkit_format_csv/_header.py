"""Finding the separator and the header by the model's own names.

A title may name a variable too, so the header is the line whose variables have their states below
it. Where variables are numbered, a case may look like a header as well.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import cache, cached_property
from itertools import islice
from typing import TypeAlias

import attrs

import beliefkit as bk
from beliefkit_format_csv.spelling import UNOBSERVED, folded, number

_DECLARATION = re.compile(r'"?sep=(.)"?[,;\s]*', re.IGNORECASE)
_TITLE_LINES = 3
"""How far below a supposed header another is looked for, among lines that pass for cases."""
_Key: TypeAlias = str | Decimal


def split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")


def find_header(source: bk.Source, head: list[str], variables: bk.Variables) -> tuple[int, str]:
    """The index of the header among the first lines, and the separator."""
    if not "".join(head).strip():
        raise source.error("the table is empty; its first row must name variables", 1)
    declared = _DECLARATION.fullmatch(head[0])
    usual = "\t,;" if ".tsv" in source.path.name.lower() else ",;\t"
    names = _Names(variables)
    readings = [_lines(head, each, names) for each in (declared[1] if declared else usual)]
    found = [line for lines in readings for line in _possible_headers(lines)]
    if not found:
        some = ", ".join(map(variables.name, range(min(variables.visible, 3))))
        cause = f"no header names a variable of the model, such as {some}"
        cause += ", with commas, semicolons or tabs between the names"
        if numerals := [line for lines in readings for line in lines if line.named]:
            cause += f"; line {numerals[0].index + 1} reads as a case"
            cause += ", so if it is the header, delete any title above it and any repeated column"
        raise source.error(cause, 1)
    header = max(found, key=lambda line: (line.support, len(line.named), line.filled))
    _doubt(source, header, found)
    return header.index, header.separator


class _Names:
    """What cells stand for. The same few come back in every line, so each is read once."""

    def __init__(self, variables: bk.Variables) -> None:
        self._indices = {_key(variables.name(i)): i for i in range(variables.visible)}
        self.key, self.variable = cache(_key), cache(self._variable)
        self.states = cache(lambda index: set(map(self.key, variables.states(index))))

    def _variable(self, cell: str) -> int | None:
        """That of a cell `variable` or `variable=state`."""
        starts = [cell, *(cell[: cut.start()] for cut in islice(re.finditer("=", cell), 8))]
        return next((self._indices[key] for key in map(_key, starts) if key in self._indices), None)


@attrs.frozen(slots=False, eq=False)
class _Line:
    """A line that is not blank. `lines` are all of them, as this separator splits them."""

    index: int
    separator: str
    cells: list[str]
    lines: list["_Line"]
    names: _Names

    @cached_property
    def keys(self) -> list[_Key]:
        return list(map(self.names.key, self.cells))

    @cached_property
    def filled(self) -> int:
        return len(self.keys) - self.keys.count("")

    @cached_property
    def named(self) -> dict[int, int]:
        """The variable of each cell that names one."""
        found = enumerate(map(self.names.variable, self.cells))
        return {place: variable for place, variable in found if variable is not None}

    @cached_property
    def numerals(self) -> list[Decimal]:
        return [key for key in self.keys if isinstance(key, Decimal)]

    @property
    def is_numbered(self) -> bool:
        return all(isinstance(self.keys[place], Decimal) for place in self.named)

    @property
    def is_surely_a_case(self) -> bool:
        repeats = len(set(self.numerals)) < len(self.numerals)
        return self.is_numbered and (repeats or -1 in self.numerals)

    @cached_property
    def below(self) -> list["_Line"]:
        return [line for line in self.lines if line.index > self.index]

    @cached_property
    def support(self) -> int:
        """The cells that make sense with this line as the header, less twice those that do not."""
        columns = (self.verdicts(place, self.below) for place in self.named)
        return sum(max(each[True] + bool(each[True]) - 2 * each[False], 0) for each in columns)

    def verdicts(self, place: int, lines: list["_Line"]) -> Counter[bool]:
        """Of the filled cells of these lines in a column: whether they fit the name over it."""
        verdicts = Counter[bool]()
        column = Counter(line.keys[place] for line in lines if place < len(line.keys))
        for key, count in column.items():
            if key != "":
                verdicts[self._fits(place, key)] += count
        return verdicts

    def _fits(self, place: int, key: _Key) -> bool:
        states = self.names.states(self.named[place])
        if key in states or key in UNOBSERVED:
            return True
        if isinstance(key, Decimal):
            return "=" in self.cells[place]  # A weight.
        return _key(re.split("[|:]", key)[0]) in states


def _key(cell: str) -> _Key:
    value = number(text := folded(cell))
    return text if value is None else value


def _lines(head: list[str], separator: str, names: _Names) -> list[_Line]:
    """Each is split afresh, since a title may leave a quote open."""
    lines: list[_Line] = []
    for index in range(len(head)):
        try:
            line = _Line(index, separator, next(split(head[index:], separator), []), lines, names)
        except csv.Error:
            continue
        if line.filled:
            lines.append(line)
    return lines


def _possible_headers(lines: list[_Line]) -> Iterator[_Line]:
    """Numerals pass for a case unless they are more than any line above has cells."""
    widest, seen = 0, []
    for line in lines:
        if line.named and line.keys not in seen:
            a_case = line.is_numbered and (line.filled <= widest or line.is_surely_a_case)
            if not a_case:
                seen.append(line.keys)
                yield line
        widest = max(widest, line.filled)


def _doubt(source: bk.Source, header: _Line, found: list[_Line]) -> None:
    """Where another line could be the header: a warning if this one is flawless, else an error."""
    stray = len(header.named) < len(header.numerals) == header.filled
    rivals = [line for line in found if _has_cases_up_to(line, header)]
    for line in header.below[:_TITLE_LINES]:
        if not (line.named and line.below and line.is_numbered) or line.is_surely_a_case:
            continue
        better, as_good = line.support > header.support, len(line.named) >= len(header.named)
        if (
            "id" in line.keys
            or (as_good and (stray or line.filled > header.filled))
            or (better and any(header.verdicts(place, [line])[False] for place in header.named))
        ):
            cause = f"either this line or line {line.index + 1} could be the header"
            advice = "delete this one if it is a title, or else check both against the model"
            raise source.error(f"{cause}; {advice}", header.index + 1)
        if better:
            rivals.append(line)
    if rivals:
        taken = f"line {header.index + 1} is taken for the header"
        other = f"line {rivals[0].index + 1} could be one too"
        bk.warn(f"{source.path}: {taken}, but {other}; delete any title above the header")


def _has_cases_up_to(line: _Line, header: _Line) -> bool:
    """Whether to skip `line` as a title is to skip what would be states under it."""
    between = [each for each in line.below if each.index <= header.index]
    return line.lines is header.lines and any(
        line.verdicts(place, between)[True] for place in line.named
    )
