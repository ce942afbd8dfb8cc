"""Which columns of a table are evidence, and which are only passed through."""

import difflib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from numbers import Integral
from typing import Any

import attrs

import beliefkit as bk
from beliefkit_batches._cells import Integers, States, is_missing
from beliefkit_batches._names import Names, folded
from beliefkit_batches._tables import Column, Table

_ALIKE = 0.75
_MOST_COMPARISONS = 200_000
_OWN_COLUMN = re.compile(r"(case|status|engine|cause|log_z|log_score)( \((run|input)\))*")
"""Those of an earlier run's output."""


@attrs.frozen
class Layout:
    """Columns, by their place in the header.

    `observed` has each variable's columns, and `weighted` a column for each of its states.
    `passed` has labels. `blank` columns have neither a name nor, at first, any cells.
    """

    observed: dict[States, list[int]]
    weighted: dict[States, list[int]]
    passed: dict[int, Any]
    blank: list[int]


def lay_out(
    table: Table, variables: bk.Variables, integers: Integers, keep: Collection[object]
) -> Layout:
    """Refuses a column that is all but surely a misspelt variable. `keep` passes it through."""
    names = Names(list(map(variables.name, range(variables.visible))), "variable")
    readers: dict[int, States] = {}

    def states(index: int) -> States:
        if index not in readers:
            readers[index] = States(variables, index, integers or table.integers)
        return readers[index]

    observed, by_state = defaultdict(list), defaultdict(list)
    passed, blank = {}, []
    for place, label in enumerate(table.header):
        if label in keep:
            passed[place] = label
        elif (index := _variable(label, names)) is not None:
            observed[states(index)].append(place)
        elif pair := _variable_and_state(str(label), names):
            by_state[states(pair[0])].append((states(pair[0]).names.index(pair[1]), place))
        elif str(label).strip() or _filled(table.preview.columns[place]):
            passed[place] = label.strip() if table.all_text else label
        else:
            blank.append(place)
    unnamed = [place for place, label in passed.items() if label not in keep]
    spellings = {_letters(name): index for index, name in enumerate(names.names)}
    for place in unnamed[: 1 + _MOST_COMPARISONS // (1 + len(spellings))]:
        close = difflib.get_close_matches(_letters(str(passed[place])), spellings, 1, _ALIKE)
        if close:
            _doubt(passed[place], table.preview.columns[place], states(spellings[close[0]]))
    if unnamed and not observed and not by_state:
        names.index(str(passed[unnamed[0]]))
    weighted = {each: _in_order(each, columns) for each, columns in by_state.items()}
    return Layout(dict(observed), weighted, passed, blank)


def _variable(label: object, names: Names) -> int | None:
    if not isinstance(label, Integral):
        return names.find(str(label))
    named, index = names.find(str(label)), int(label)
    if not 0 <= index < len(names.names):
        return named
    if named not in (None, index) or (named is None and names.by_number):
        advice = "label the columns with names, as text"
        raise bk.UsageError(f"column {index} could be a variable's name or its index; {advice}")
    return index


def _variable_and_state(label: str, names: Names) -> tuple[int, str] | None:
    for cut in re.finditer("=", label):
        if (index := names.find(label[: cut.start()])) is not None:
            return index, label[cut.end() :]
    return None


def _in_order(states: States, columns: list[tuple[int, int]]) -> list[int]:
    if sorted(state for state, _ in columns) != list(range(states.count)):
        needed = f"one column {states.name}=STATE for each of its {states.count} states"
        raise bk.UsageError(f"a likelihood of {states.name} in columns needs {needed}")
    return [place for _, place in sorted(columns)]


def _doubt(label: object, cells: Column, states: States) -> None:
    filled = _filled(cells)
    if sum(_observes(states, cell) for cell in filled) * 2 > len(filled):
        raise bk.UnknownNameError(
            f"column {label!r} names no variable, but holds states of {states.name}: "
            f"call it {states.name!r}, or to pass it through, something less alike"
        )
    if not _OWN_COLUMN.fullmatch(str(label)):
        bk.warn(f"column {label!r} is passed through, not observed; did you mean {states.name!r}?")


def _observes(states: States, cell: Any) -> bool:
    with suppress(bk.BeliefkitError):
        return states.weights(cell) is not None
    return False


def _filled(cells: Iterable[Any]) -> list[Any]:
    return [cell for cell in cells if not is_missing(cell) and str(cell).strip()]


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", folded(name)) or name
