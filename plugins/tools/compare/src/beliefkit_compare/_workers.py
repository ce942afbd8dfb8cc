"""Worker processes on this machine, each of which can be lost at the price of one run."""

import io
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path

import psutil

from beliefkit_compare._jobs import Job, Outcome
from beliefkit_compare._serve import BEAT_SECONDS, Beat
from beliefkit_compare._watchdog import OFF_CLOCK_BYTES, Family, Watchdog

_THREAD_SETTINGS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)
_FROM_OUTSIDE = "SIGKILL", "SIGTERM", "SIGHUP", "SIGINT"
_COMPILING = "compiling kernels"
_first_to_compile = threading.Lock()
"""Taken for good by the first worker that says so: each would, and once is enough."""


class Workers:
    """Runs each job in an idle process, or else a new one. Several threads may call `run`."""

    def __init__(self, plugins: bytes, threads: int) -> None:
        self._plugins, self._threads = plugins, threads
        self._idle: list[_Worker] = []
        self._lock, self._closed = threading.Lock(), threading.Event()

    def run(self, job: Job) -> Outcome:
        """The job's outcome, whatever happens to the process."""
        worker = self._take()
        try:
            return worker.run(job, self._closed)
        finally:
            with self._lock:
                if keep := worker.reusable and not self._closed.is_set():
                    self._idle.append(worker)
            if not keep:
                worker.end()

    def close(self) -> None:
        """End all processes. Calls of `run` that are under way raise `CancelledError`."""
        with self._lock:
            self._closed.set()
            idle, self._idle = self._idle, []
        for worker in idle:
            worker.end()

    def _take(self) -> "_Worker":
        with self._lock:
            if self._closed.is_set():
                raise CancelledError
            while self._idle:
                if (worker := self._idle.pop()).alive:
                    return worker
                worker.end()
        return _Worker(self._plugins, self._threads)


class _Worker:
    def __init__(self, plugins: bytes, threads: int) -> None:
        settings = os.environ | dict.fromkeys(_THREAD_SETTINGS, str(threads))
        settings["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
        # A fresh interpreter, unlike multiprocessing's, does not run the user's script again.
        # In a session of its own it is spared the terminal's Ctrl-C.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", "from beliefkit_compare._serve import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=settings,
            start_new_session=True,
        )
        self._guard = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("_guard.py"), str(self._process.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            env=settings,
            start_new_session=True,
        )
        self._family = Family(self._process.pid)
        self._messages: queue.SimpleQueue[Beat | Outcome | EOFError] = queue.SimpleQueue()
        self.reusable = False
        threading.Thread(target=self._listen, daemon=True).start()
        self._relay = threading.Thread(target=self._pass_on_stderr, daemon=True)
        self._relay.start()
        self._send(plugins)

    @property
    def alive(self) -> bool:
        # Not poll(), which would free the process's id before the guard has used it.
        with suppress(psutil.Error):
            return self._family.root.status() != psutil.STATUS_ZOMBIE
        return False

    def run(self, job: Job, cancelled: threading.Event) -> Outcome:
        self.reusable, watchdog, lost = False, Watchdog(self._family, job), False
        self._send(job)
        message: Beat | Outcome | EOFError | None
        while not cancelled.is_set():
            try:
                message = self._messages.get(timeout=2 * BEAT_SECONDS)
            except queue.Empty:
                message = None if self.alive else EOFError()
            if isinstance(message, Outcome):
                self._family.measure()
                self.reusable = self._family.memory < OFF_CLOCK_BYTES
                return message
            if isinstance(message, Beat) and not self._messages.empty():
                continue  # A stale beat says nothing about the memory that is in use now.
            cause: str | None
            if isinstance(message, EOFError):
                cause, lost = self._cause_of_death()
            elif not (cause := watchdog.look(message)):
                continue
            return Outcome(
                status="failed",
                reason=cause,
                cpu_seconds=watchdog.beat.cpu or None,
                wall_seconds=watchdog.beat.wall or None,
                lost=lost,
            )
        raise CancelledError

    def end(self) -> None:
        if self._guard.returncode is None:
            self._guard.communicate(b".")
            self._process.kill()
            self._process.wait()
            self._relay.join(timeout=1)
            assert self._process.stdin
            with suppress(OSError):
                self._process.stdin.close()

    def _cause_of_death(self) -> tuple[str, bool]:
        # The channel can close a moment before the process has its exit status.
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout=5)
        self.end()
        if (status := self._process.returncode) >= 0:
            return f"crashed: its process ended with exit status {status}", False
        name = next((each.name for each in signal.Signals if each == -status), str(-status))
        hint = ", as when the machine is out of memory" if name == "SIGKILL" else ""
        return f"crashed: its process was ended by signal {name}{hint}", name in _FROM_OUTSIDE

    def _send(self, message: object) -> None:
        assert self._process.stdin
        with suppress(OSError):  # The listener reports a process that has died.
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()

    def _pass_on_stderr(self) -> None:
        assert self._process.stderr
        with io.TextIOWrapper(self._process.stderr, errors="replace") as lines:
            for line in lines:
                repeated = line.startswith(_COMPILING) and not _first_to_compile.acquire(False)
                if sys.stderr and not repeated:
                    with suppress(OSError, ValueError):  # The pipe must be drained regardless.
                        sys.stderr.write(line)

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as channel, suppress(Exception):
            while True:
                self._messages.put(pickle.load(channel))
        self._messages.put(EOFError())
