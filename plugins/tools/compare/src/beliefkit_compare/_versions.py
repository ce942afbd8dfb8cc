"""The versions of the code that a run depends on."""

import platform
import re
from contextlib import suppress
from functools import cache
from importlib import metadata

import cloudpickle

import beliefkit as bk
from beliefkit_compare._digests import digest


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
