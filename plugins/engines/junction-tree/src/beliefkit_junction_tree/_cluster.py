"""Solving slices on a dask.distributed cluster."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import beliefkit as bk

_CONNECT_SECONDS = 10


@contextmanager
def connected(
    address: str, shared: object, work: Callable[[Any, Any], object]
) -> Iterator[tuple[Callable[[object], Any], int]]:
    """A function from a task to the future of `work(shared, task)`, and the number of workers."""
    try:
        import distributed
    except ImportError:
        advice = "install beliefkit with its extra `cluster`"
        raise bk.UsageError(f"a scheduler needs dask.distributed: {advice}") from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise bk.UsageError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    try:
        if not (workers := sum(client.nthreads().values())):
            bk.warn(f"the scheduler at {address} has no workers yet; waiting for some")
        # As bytes, which Dask neither searches for keys nor maps to unaligned arrays.
        held = client.submit(bytes, pickle.dumps(shared), pure=False)
        yield (
            lambda task: client.submit(_there, work, held, pickle.dumps(task), pure=False),
            workers,
        )
    except (bk.BeliefkitError, Warning):
        raise
    except Exception as error:  # Dask passes on whatever went wrong at the other end.
        cause = f"the cluster at {address} failed: {type(error).__name__}: {error}"
        advice = "check that it is up, and that its workers have beliefkit and enough memory"
        raise bk.EngineError(f"{cause}; {advice}") from error
    finally:
        client.close()


def _there(work: Callable[[Any, Any], object], shared: bytes, task: bytes) -> object:
    return work(pickle.loads(shared), pickle.loads(task))
