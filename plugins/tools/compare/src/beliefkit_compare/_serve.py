"""A worker process's side: take jobs, do them, and report the clock meanwhile."""

import importlib
import os
import pickle
import threading
import time
from collections.abc import Mapping
from contextlib import suppress

import attrs
import cloudpickle

import beliefkit as bk
from beliefkit_compare._jobs import Outcome
from beliefkit_compare._perform import perform

BEAT_SECONDS = 0.04


@attrs.frozen
class Beat:
    """The seconds by phase that the present run has been charged, and when that was read."""

    cpu: Mapping[str, float] = attrs.field(factory=dict)
    wall: Mapping[str, float] = attrs.field(factory=dict)
    time: float = attrs.field(factory=time.monotonic)


def in_process_plugins() -> bytes:
    """What `bk.register` has added to this process, for a worker to register too."""
    added = [plugin for plugin in bk.plugins() if plugin.distribution.endswith("(in process)")]
    return bytes(cloudpickle.dumps([(plugin.name, plugin.specs) for plugin in added]))


def serve() -> None:
    """Read the plugins and then jobs from standard input, and answer on standard output."""
    jobs, channel = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Whatever an engine prints or reads must stay out of the channels.
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # NumPy loads these on first use, which would be charged to whichever engine came first.
    for module in ("numpy.ma", "numpy.random"):
        importlib.import_module(module)
    sending, busy = threading.RLock(), threading.Event()
    engines: list[bk.Engine] = []

    def send(message: Beat | Outcome) -> None:
        with sending:
            channel.write(cloudpickle.dumps(message))
            channel.flush()

    def beat() -> None:
        with suppress(BrokenPipeError):
            while busy.wait():
                time.sleep(BEAT_SECONDS)
                with sending:
                    if busy.is_set():
                        clocks = [(each.seconds("cpu"), each.seconds("wall")) for each in engines]
                        send(Beat(*clocks[-1]) if clocks else Beat())

    def started(engine: bk.Engine) -> None:
        with sending:
            engines[:] = [engine]
            send(Beat())

    threading.Thread(target=beat, daemon=True).start()
    with suppress(EOFError, BrokenPipeError):
        plugins = pickle.load(jobs)
        while job := pickle.load(jobs):
            busy.set()
            try:
                _register(plugins)
                plugins, outcome = None, perform(job, started)
            except Exception as error:
                cause = f"the worker could not start it: {type(error).__name__}: {error}"
                outcome = Outcome(status="failed", reason=cause, lost=True)
            with sending:
                busy.clear()
                engines.clear()
                send(outcome)


def _register(plugins: bytes | None) -> None:
    for name, specs in pickle.loads(plugins) if plugins else ():
        hooks = {
            f"register_{kind}s": _hook([spec for spec in specs if spec.kind == kind])
            for kind in {spec.kind for spec in specs}
        }
        bk.register(type("Plugin", (), hooks), name)


def _hook(specs: list[object]) -> object:
    return staticmethod(bk.hookimpl(lambda: specs))
