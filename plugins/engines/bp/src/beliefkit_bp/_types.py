"""Names for the arrays, and for work that can pause."""

from collections.abc import Generator
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[Any]
Flags: TypeAlias = NDArray[np.bool_]

_Outcome = TypeVar("_Outcome")
Pausing: TypeAlias = Generator[None, None, _Outcome]
"""Work that yields every few milliseconds, so that a tick can fall, and returns its outcome."""

SLICE = 4_000_000
"""The work between two pauses, in table entries read or their equivalent."""
PIECE = 2**16
"""The terms of a sum that a thread takes at a time. It is fixed, so the rounding is too."""


def outcome_of(work: Pausing[_Outcome]) -> _Outcome:
    """Do it without a pause."""
    while True:
        try:
            next(work)
        except StopIteration as end:
            return cast(_Outcome, end.value)
