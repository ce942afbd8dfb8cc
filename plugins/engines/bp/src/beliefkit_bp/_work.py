"""How work is cut up, between pauses and between threads."""

from typing import TypeVar, cast

from beliefkit_lib_jit import Pausing

_Outcome = TypeVar("_Outcome")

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
