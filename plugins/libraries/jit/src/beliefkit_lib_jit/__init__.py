"""What compiled engines share. Only `kernel` imports numba."""

import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

import beliefkit as bk

if TYPE_CHECKING:
    from beliefkit_lib_jit._crew import Crew
    from beliefkit_lib_jit._kernel import kernel

__getattr__ = bk.lazy_exports(__name__, _crew="Crew", _kernel="kernel")
__all__ = ["LOAD_SECONDS", "Crew", "kernel", "startup_seconds", "ticks"]

LOAD_SECONDS = 0.7
"""What importing numba and loading a first cached kernel take."""
_TICK_SECONDS = 0.03


def startup_seconds() -> float:
    """What this process has yet to pay before a kernel runs: a forecast's `startup`."""
    return 0.0 if "numba" in sys.modules else LOAD_SECONDS


def ticks(pauses: Iterable[object], tick: Callable[[], bk.Tick]) -> Iterator[bk.Tick]:
    """Run `pauses` to the end, and yield `tick()` every few hundredths of a second."""
    due = bk.now() + _TICK_SECONDS
    for _ in pauses:
        if bk.now() >= due:
            yield tick()
            due = bk.now() + _TICK_SECONDS
