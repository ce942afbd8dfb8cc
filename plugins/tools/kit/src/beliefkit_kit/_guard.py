"""Breaking into a plugin that does not come back."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from beliefkit_kit._verdicts import BrokenPromiseError

_POLL_SECONDS = 0.1


class _Overrun(BaseException):
    """Not an `Exception`, which the plugin or the core would catch."""


@contextmanager
def cpu_guard(allowed: float, spent: Callable[[], float], fault: str) -> Iterator[None]:
    """Fail once `spent()` passes `allowed` CPU seconds.

    Python code in the main thread of a Unix process is broken into; any other is judged at its end.
    """

    def look(*_: object) -> None:
        if spent() > allowed:
            raise _Overrun

    armed = hasattr(signal, "SIGVTALRM") and threading.current_thread() is threading.main_thread()
    if armed:
        previous = signal.signal(signal.SIGVTALRM, look)
        signal.setitimer(signal.ITIMER_VIRTUAL, allowed, _POLL_SECONDS)
    try:
        yield
        look()
    except _Overrun:
        raise BrokenPromiseError(fault) from None
    finally:
        if armed:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            signal.signal(signal.SIGVTALRM, previous)
