"""Digests of models and evidence, by their content."""

import hashlib
from collections.abc import Iterator, Mapping
from functools import cached_property

import cloudpickle
import numpy as np

import beliefkit as bk


def digest(value: object) -> str:
    """A SHA-256 of the content of a model, or of any nest of arrays, records and plain values."""
    hashed = hashlib.sha256()
    for part in _parts(value):
        hashed.update(len(part).to_bytes(8, "little"))
        hashed.update(part)
    return hashed.hexdigest()


def _parts(value: object) -> Iterator[bytes]:
    """Stores are searched by these bytes, so they must be the same in every release."""
    value = value.item() if isinstance(value, np.generic) else value
    kind = type(value)
    yield kind.__name__.encode()
    if isinstance(value, bytes):
        yield value
    elif value is None or isinstance(value, str | int | float):
        yield ascii(value).encode()
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield f"{value.dtype}{value.shape}".encode()
        yield value.tobytes()
    elif isinstance(value, tuple) and all(type(each) is str for each in value):
        yield ascii(value).encode()
    elif isinstance(value, list | tuple):
        yield str(len(value)).encode()
        for each in value:
            yield from _parts(each)
    elif isinstance(value, Mapping):
        yield from _parts(sorted(value.items(), key=lambda item: repr(item[0])))
    elif isinstance(value, set | frozenset):
        yield from _parts(sorted(value, key=repr))
    elif isinstance(value, bk.Evidence):
        yield from _parts([value.allowed, value.likelihoods])
    elif isinstance(value, bk.Model | bk.Variables | bk.Scopes):
        # What has been cached depends on how the model was used, not on what it is.
        cached = [
            name for name in vars(value) if isinstance(getattr(kind, name, 0), cached_property)
        ]
        yield from _parts({name: each for name, each in vars(value).items() if name not in cached})
    else:
        yield cloudpickle.dumps(value)
