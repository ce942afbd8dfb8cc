"""Comparisons whose runs take milliseconds."""

import secrets
from collections.abc import Iterable
from typing import Any

import attrs

from beliefkit_compare import Case, Comparison
from beliefkit_studies._setting import Setting

_WARM_UP = "warm-up"
_WARM_UPS_A_WORKER = 3


def compare_warm(
    setting: Setting, models: Iterable[str], instances: int, engines: Iterable[str], **flags: Any
) -> Comparison:
    """Run engines on the first seeds of generators. A run's parameter `draw` is that seed.

    An engine's first run in a worker takes longer than these do, so some are thrown away first.
    Their models are new each time, or a resumed study would find them in the store and skip them.
    """
    warm_ups = [
        Case(f"spin-glass:n=3,seed={secrets.randbits(31)}", name=_WARM_UP)
        for _ in range(_WARM_UPS_A_WORKER * setting.workers)
    ]
    cases = [
        Case(f"{model},seed={seed}", name=model, parameters={"draw": seed})
        for model in models
        for seed in range(instances)
    ]
    found = setting.compare([*warm_ups, *cases], engines, **flags)
    return attrs.evolve(found, runs=[run for run in found if run.model != _WARM_UP])
