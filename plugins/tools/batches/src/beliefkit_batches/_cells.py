"""From what one cell says about a variable to a weight for each of its states."""

import math
import sys
from collections.abc import Collection, Iterable, Mapping
from decimal import Decimal
from functools import cached_property, lru_cache
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

import beliefkit as bk
from beliefkit_batches._names import Names
from beliefkit_format_csv.spelling import UNOBSERVED, folded, number

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = Literal["indices", "names"] | None
"""What a number in a cell is. None: either, where only one could be meant."""
_MISSING = {"na", "n/a", "#n/a", "nan", "none", "null", "-"}
_YES = {"true", "t", "yes", "y", "on", "present", "positive"}
_NO = {"false", "no", "off", "absent", "negative", "none"}
_MOST_KEPT = 64


class AmbiguousNumbersError(bk.UsageError):
    """Not the fault of one case: no number in that column can be trusted."""


def is_missing(cell: object) -> bool:
    """Whether a cell is None, NaN or pandas' NA."""
    if isinstance(cell, float | np.floating):
        return math.isnan(cell)
    return cell is None or cell is getattr(sys.modules.get("pandas"), "NA", None)


def is_empty(cell: object) -> bool:
    return is_missing(cell) or not str(cell).strip()


def weight(cell: object, owner: str) -> float:
    """One weight of a likelihood of `owner`."""
    given = number(cell) if isinstance(cell, str) else cell
    if isinstance(given, Real | Decimal) and 0 <= (found := float(given)) < math.inf:
        if found or not given:
            return found
        raise bk.UsageError(f"the weight {cell!r} for {owner} is too small for a double")
    expected = "a finite number, zero or more, with no thousands separator"
    raise bk.UsageError(f"a weight for {owner} must be {expected}, not {cell!r}")


class States:
    """Reads the cells of one variable."""

    def __init__(self, variables: bk.Variables, index: int, integers: Integers) -> None:
        self.variables, self.index, self._integers = variables, index, integers
        self.name = variables.name(index)
        self.names = Names(variables.states(index), "state", f"variable {self.name}")
        self.count = len(self.names.names)
        # The same few cells come back in every block. Bounded, since likelihoods do not.
        self._remembered = lru_cache(min(4 * self.count, _MOST_KEPT), typed=True)(self._weights)

    def weights(self, cell: Any) -> Floats | None:
        """None if the cell observes nothing. The array is not to be changed."""
        return (self._remembered if isinstance(cell, str | int) else self._weights)(cell)

    def _weights(self, cell: Any) -> Floats | None:
        if isinstance(cell, str):
            return self._of_text(cell)
        if is_missing(cell):
            return None
        if isinstance(cell, Mapping):
            return self._likelihood(cell.items())
        if not isinstance(cell, Collection):
            return None if self._is_gap(cell) else self._set([cell])
        # [0, 1] could be two states or a likelihood, so numbers must come as a set.
        if not isinstance(cell, set | frozenset) and not all(isinstance(s, str) for s in cell):
            advice = "give a set of states, or a likelihood as {state: weight}"
            raise bk.UsageError(f"cannot observe {self.name} as {cell!r}: {advice}")
        if not len(cell):
            raise bk.UsageError(f"the set of states of {self.name} is empty")
        return self._set(cell)

    def _of_text(self, text: str) -> Floats | None:
        if not text.strip():
            return None
        if self.names.find(text) is not None:
            return self._set([text])
        if text.strip() in UNOBSERVED:
            return None
        parts = text.split("|")
        if all(":" in part and self.names.find(part) is None for part in parts):
            return self._likelihood(part.rsplit(":", 1) for part in parts)
        if folded(text) in _MISSING:
            advice = "leave the cell empty if it was not observed"
            raise bk.UnknownNameError(f"unknown state {text!r} of variable {self.name}; {advice}")
        return self._set(parts)

    def _set(self, states: Iterable[object]) -> Floats:
        weights = np.zeros(self.count)
        weights[list(map(self._state, states))] = 1.0
        return weights

    def _likelihood(self, pairs: Iterable[Any]) -> Floats:
        given = sorted((self._state(state), weight(each, self.name)) for state, each in pairs)
        if [state for state, _ in given] != list(range(self.count)):
            needed = f"one weight for each of its {self.count} states"
            raise bk.UsageError(f"the likelihood of {self.name} needs {needed}")
        return np.array([each for _, each in given])

    def _state(self, cell: Any) -> int:
        if isinstance(cell, str | bool | np.bool_):
            return self.names.index(str(cell))
        if not isinstance(cell, Real):
            raise bk.UsageError(f"a {type(cell).__name__} is no state of {self.name}")
        whole = math.isfinite(cell) and cell == math.floor(cell)
        if not self._numbers_are_indices or (not whole and self._integers is None):
            return self._named_by(cell)
        return self.variables.state_index(self.index, math.floor(cell) if whole else cell)  # type: ignore[arg-type]

    def _named_by(self, cell: Any) -> int:
        # The number has lost its spelling, so 1 must not settle on "1" where "01" is a state too.
        value = number(str(cell))
        found = [] if value is None else self.names.by_number.get(value, [])
        if len(found) > 1:
            raise bk.UsageError(f"the number {cell} could be several states of {self.name}")
        return found[0] if found else self.names.index(str(cell))

    def _is_gap(self, cell: object) -> bool:
        return isinstance(cell, Real) and cell == -1 and self._numbers_are_indices

    @cached_property
    def _numbers_are_indices(self) -> bool:
        if self._integers:
            return self._integers == "indices"
        named = self.names.by_number
        if all(found == [value] for value, found in named.items()):
            # With "yes" first, index 1 is the opposite of what a column of ones and zeros says.
            first, last = folded(self.names.names[0]), folded(self.names.names[-1])
            if self.count != 2 or (first not in _YES and last not in _NO):
                return True
        elif named.keys().isdisjoint(range(-1, self.count)):
            return False
        states = ", ".join(map(repr, self.names.names[:4]))
        raise AmbiguousNumbersError(
            f"the numbers in column {self.name} may or may not be indices of its states "
            f'({states}); give the states as text, or say integers="indices" or integers="names"'
        )
