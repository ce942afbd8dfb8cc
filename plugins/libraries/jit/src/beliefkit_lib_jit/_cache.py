"""numba's cache, extended to installs that cannot be written.

numba ignores a folder that it cannot write, and with it the kernels that whoever installed
beliefkit compiled there. If it can write nowhere at all, it refuses the function.
"""

import inspect
from typing import Any

from numba.core import caching, config


def cache_for(function: Any) -> Any:
    """The usual cache if it lies beside the source, or where NUMBA_CACHE_DIR says."""
    try:
        writable = caching.FunctionCache(function)
    except RuntimeError:
        writable = caching.NullCache()
    beside = caching.InTreeCacheLocator(function, inspect.getfile(function)).get_cache_path()
    if config.CACHE_DIR or writable.cache_path == beside:
        return writable
    return _Installed(function, writable)


class _AnyFolder(caching.InTreeCacheLocator):  # type: ignore[misc]
    @classmethod
    def from_function(cls, function: Any, path: str) -> "_AnyFolder":
        return cls(function, path)

    def get_source_stamp(self) -> Any:
        try:
            return super().get_source_stamp()
        except OSError:  # A function typed at a prompt has no file, and so nothing cached.
            return None


class _InAnyFolder(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_AnyFolder,)


class _Installed(caching.FunctionCache):  # type: ignore[misc]
    """Reads what lies beside the source, and leaves all else to the writable cache."""

    _impl_class = _InAnyFolder

    def __init__(self, function: Any, writable: Any) -> None:
        super().__init__(function)
        self._writable = writable

    def load_overload(self, signature: Any, context: Any) -> Any:
        found = super().load_overload(signature, context)
        return self._writable.load_overload(signature, context) if found is None else found

    def save_overload(self, signature: Any, compiled: Any) -> None:
        self._writable.save_overload(signature, compiled)
