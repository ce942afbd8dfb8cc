"""What happens while numba compiles."""

import sys
import threading
from contextlib import AbstractContextManager
from typing import Any

from numba.core import event

import beliefkit as bk


class _StopClock(event.Listener):  # type: ignore[misc]
    """numba holds its lock while it compiles a kernel, or loads one from the cache."""

    def __init__(self) -> None:
        self._pauses: dict[int, list[AbstractContextManager[None]]] = {}

    def on_start(self, started: object) -> None:
        pause = bk.off_clock()
        pause.__enter__()
        self._pauses.setdefault(threading.get_ident(), []).append(pause)

    def on_end(self, ended: object) -> None:
        if pauses := self._pauses.get(threading.get_ident()):
            pauses.pop().__exit__(None, None, None)


class _ExplainWait(event.Listener):  # type: ignore[misc]
    """Says once why the first run is slow."""

    _said = False

    def on_start(self, started: Any) -> None:
        ours = started.data["dispatcher"].py_func.__module__.startswith("beliefkit")
        if ours and not self._said and sys.stderr:
            print("compiling kernels, once; `infer warm-up` compiles them all", file=sys.stderr)
            self._said = True

    def on_end(self, ended: object) -> None:
        pass


def register() -> None:
    event.register("numba:compiler_lock", _StopClock())
    event.register("numba:compile", _ExplainWait())
