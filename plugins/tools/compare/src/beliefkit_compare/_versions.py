"""Digests of models, and the versions of the code that a run depends on."""

import hashlib
import platform
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from importlib import metadata

import cloudpickle
import numpy as np

import beliefkit as bk


def delegates(spec: bk.EngineSpec) -> bool:
    """Whether the engine takes any model at all, as only one that hands it to others can."""
    return bk.Model in spec.accepts


def versions(engine: str | None) -> dict[str, str]:
    """The packages that can change this engine's runs; for None, those of any engine's."""
    specs = [spec for spec in bk.engines() if spec.name == engine]
    if engine is None or any(map(delegates, specs)):
        specs += [spec for spec in bk.engines() if not spec.on_request]
    used = {*specs, *bk.specs(bk.ConverterSpec)}
    found = _with_requirements("beliefkit-compare", False) | _with_requirements("numpy", False)
    found["python"] = platform.python_version()
    for plugin in bk.plugins():
        if used.intersection(plugin.specs):
            # Code that was registered in the process has no version, so it stands for itself.
            code = plugin.version or digest(cloudpickle.dumps(plugin.specs))[:12]
            found |= {**_with_requirements(plugin.distribution), plugin.distribution: code}
    return dict(sorted(found.items()))


@cache
def _with_requirements(name: str, own: bool = True) -> dict[str, str]:
    found = {}
    with suppress(metadata.PackageNotFoundError):
        found[name] = metadata.version(name)
        # The core's own requirements draw tables and read flags; they change no answer.
        for line in (metadata.requires(name) or ()) if own and name != "beliefkit-core" else ():
            if "extra ==" not in line:
                needed = re.split(r"[^\w.-]", line)[0]
                found |= _with_requirements(needed, needed.startswith("beliefkit"))
    return found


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
