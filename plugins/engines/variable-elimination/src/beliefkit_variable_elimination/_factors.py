"""Tables of log-potentials. Every scope is sorted, so broadcasting lines them up."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Factor(NamedTuple):
    scope: tuple[int, ...]
    logs: NDArray[np.float64]


def product(factors: Sequence[Factor]) -> Factor:
    sizes = {
        variable: size
        for factor in factors
        for variable, size in zip(factor.scope, factor.logs.shape, strict=True)
    }
    scope = tuple(sorted(sizes))
    logs = np.zeros([sizes[variable] for variable in scope])
    for factor in factors:
        logs += factor.logs.reshape([sizes[each] if each in factor.scope else 1 for each in scope])
    return Factor(scope, logs)


def reduced(factor: Factor, kept: Collection[int], *, maximise: bool = False) -> Factor:
    """Summed, or maximised, over all variables but those `kept`."""
    axes = tuple(axis for axis, variable in enumerate(factor.scope) if variable not in kept)
    logs = np.array(factor.logs.max(axes, keepdims=True))
    if not maximise:
        peaks = np.where(logs == -np.inf, 0.0, logs)
        with np.errstate(divide="ignore"):
            logs = np.log(np.exp(factor.logs - peaks).sum(axes, keepdims=True)) + peaks
    return Factor(tuple(each for each in factor.scope if each in kept), logs.squeeze(axes))


def quotient(belief: Factor, message: Factor) -> Factor:
    """On one scope. Where the message is zero the belief is too, and 0 / 0 counts as 0."""
    return Factor(belief.scope, belief.logs - np.where(message.logs == -np.inf, 0.0, message.logs))
