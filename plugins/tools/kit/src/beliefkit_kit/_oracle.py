"""The truth by brute force. It relies on `Model.log_weight` alone, and on no plugin."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any, TypeAlias

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

import beliefkit as bk
from beliefkit_kit._verdicts import BrokenPromiseError

Floats: TypeAlias = NDArray[np.float64]
MOST_ASSIGNMENTS = 20_000
_TOLERANCE = 1e-6
_MILD_RANGE = 30
_EXTREME_RANGE = 700


def is_small(model: bk.Model) -> bool:
    sizes = model.variables.cardinalities
    return len(sizes) <= 32 and math.prod(sizes.tolist()) <= MOST_ASSIGNMENTS


def log_weights(model: bk.Model) -> Floats:
    """Of every assignment, with an axis for each variable."""
    shape = tuple(model.variables.cardinalities.tolist())
    return np.reshape([model.log_weight(np.array(each)) for each in np.ndindex(shape)], shape)


def summed_to(logs: Floats, kept: Iterable[int]) -> Floats:
    """The other axes summed out, and these in the given order."""
    order = list(kept)
    moved = np.moveaxis(logs, order, range(len(order)))
    return np.asarray(np.logaddexp.reduce(moved.reshape(*moved.shape[: len(order)], -1), axis=-1))


def agree(got: ArrayLike, expected: ArrayLike) -> NDArray[np.bool_]:
    """Entry by entry, for probabilities and for logs alike."""
    return np.asarray(np.isclose(np.asarray(got), np.asarray(expected), 1e-9, _TOLERANCE))


def shown(numbers: ArrayLike) -> str:
    array = np.asarray(numbers)
    return f"[{', '.join(map(shown, array))}]" if array.ndim else f"{array:.9g}"


def named(variables: bk.Variables, states: Iterable[Any]) -> dict[str, str]:
    return {variables.name(i): variables.states(i)[state] for i, state in enumerate(states)}


def listed(variables: bk.Variables) -> list[tuple[str, tuple[str, ...]]]:
    """The visible variables' names and states, in order."""
    return [(variables.name(i), variables.states(i)) for i in range(variables.visible)]


@attrs.frozen(slots=False, eq=False)
class Example:
    """A model that is small enough to enumerate."""

    name: str
    model: bk.Model

    @cached_property
    def logs(self) -> Floats:
        """The log-weight of every assignment, auxiliary variables included."""
        return log_weights(self.model)

    @property
    def is_mild(self) -> bool:
        """Whether it has no zeros and no steep slopes, so that any method can get about."""
        return bool(np.isfinite(self.logs).all() and np.ptp(self.logs) < _MILD_RANGE)

    @property
    def is_extreme(self) -> bool:
        """Whether some of its weights are beyond the range of doubles."""
        return bool((np.abs(self.logs[self.logs > -np.inf]) > _EXTREME_RANGE).any())

    def given(self, evidence: bk.Evidence) -> Floats:
        """The log-weight of every assignment of the visible variables, with the evidence."""
        variables = self.model.variables
        logs = summed_to(self.logs, range(variables.visible))
        for index, added in evidence.log_weights(variables).items():
            logs = logs + added.reshape(-1, *[1] * (logs.ndim - index - 1))
        return logs

    def require_everywhere(self, holds: NDArray[np.bool_], fault: str, *tables: Any) -> None:
        """`fault` is filled with the first assignment where it fails, and the entries there."""
        if not holds.all():
            states = np.argwhere(~holds)[0]
            entries = (table[*states] for table in tables)
            raise BrokenPromiseError(fault.format(named(self.model.variables, states), *entries))

    def require_weights(self, got: Floats) -> None:
        fault = "the log-weight of {} has changed: expected {}, got {}"
        self.require_everywhere(agree(got, self.logs), fault, self.logs, got)

    def __str__(self) -> str:
        return f"model: {self.name!r}, {type(self.model).__name__} of {self.model.size}"
