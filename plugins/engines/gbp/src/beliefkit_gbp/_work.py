"""How work is cut up between pauses."""

from collections.abc import Callable

from beliefkit_lib_jit import Pausing

SLICE = 4_000_000
"""The work between two pauses, in table entries read or their equivalent."""


def in_slices(count: int, step: Callable[..., int], *arguments: object) -> Pausing[None]:
    """Cover `count` items. `step(*arguments, first)` does a slice, and returns the next item."""
    done = 0
    while done < count:
        done = step(*arguments, done)
        yield
