"""`@kernel`, and what keys its cache."""

import hashlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, overload

import numba
from numba.extending import is_jitted

from beliefkit_lib_jit import _listeners
from beliefkit_lib_jit._cache import cache_for

_listeners.register()

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Enough to vectorise sums. The other flags assume that no infinity occurs, which log-zero breaks,
# or divide by multiplying with a reciprocal, which can overflow.
_REASSOCIATING = {"reassoc", "contract", "nsz"}


@overload
def kernel(function: _Function, /) -> _Function: ...
@overload
def kernel(
    *, inline: bool = ..., reassociate: bool = ..., allocates: bool = ...
) -> Callable[[_Function], _Function]: ...
def kernel(
    function: Any = None,
    /,
    *,
    inline: bool = False,
    reassociate: bool = False,
    allocates: bool = True,
) -> Any:
    """Compile on first use, off the clock, cached on disk, and without the GIL.

    Division follows NumPy, so nothing raises. `reassociate` lets sums and products be reordered;
    leave it off where the order guards against underflow. A kernel that makes and returns no array
    may say `allocates=False`, which spares it the counting of references. Import kernels and
    constants of other files by name (`from x import f`): the cache then notices when they change.
    """
    if function is None:
        return partial(kernel, inline=inline, reassociate=reassociate, allocates=allocates)
    # numba names a cache file after the function, and checks only that function's own file.
    function.__qualname__ += "_" + _fingerprint(function)
    compiled = numba.njit(
        nogil=True,
        error_model="numpy",
        fastmath=_REASSOCIATING if reassociate else False,
        inline="always" if inline else "never",
        _nrt=allocates,
    )(function)
    if is_jitted(compiled):  # It is not under NUMBA_DISABLE_JIT.
        compiled._cache = cache_for(function)
    return compiled


def _fingerprint(function: Any) -> str:
    """A digest of what `function` could compile in from other files."""
    parts = [_file_digest(__file__)]
    for name, value in sorted(function.__globals__.items()):
        if is_jitted(value) and value.py_func.__module__ != function.__module__:
            parts += [value.py_func.__qualname__, _file_digest(value.py_func.__code__.co_filename)]
        elif isinstance(value, int | float):
            parts.append(f"{name}={value}")
        elif isinstance(value, type) and issubclass(value, tuple):
            parts.append(f"{name}{getattr(value, '_fields', '')}")
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:8]


@cache
def _file_digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()
