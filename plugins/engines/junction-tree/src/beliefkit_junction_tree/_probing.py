"""What slicing would take, from a few random paths to a tree (Knuth, 1975)."""

import math
from typing import NamedTuple

import attrs
import numpy as np

from beliefkit_junction_tree._planting import Planted, seconds
from beliefkit_junction_tree._slicing import Slice, Slicer, has_zeros, with_shares

_PROBES = 4
_HASTY_SECONDS = 0.04
_BRIEF_SEARCH, _SEARCH_SHARE = 0.2, 0.01
"""The most for one slice's order: in seconds, or if that is more, as a share of the whole job."""
_LEAST_EFFORT = 0.5
_ZEROS_MAY_GAIN, _GAIN_PER_VARIABLE = 1e4, 3
"""How much smaller zeros may yet make the work. Each variable conditioned on uses some of it up."""
_TREES_PER_SLICE = 3
"""Choosing a slice takes about as long as planning this many trees."""


class Forecast(NamedTuple):
    """`bytes` is for the largest tree met. `seconds` is infinite if none was found to fit."""

    seconds: float = math.inf
    slices: float = 0
    bytes: float = 0

    @property
    def order_seconds(self) -> float:
        """What the job may spend on one order."""
        return max(_BRIEF_SEARCH, _SEARCH_SHARE * self.seconds)


def forecast(slicer: Slicer, whole: Slice, most_seconds: float) -> Forecast:
    """It gives up once the time is plainly past `most_seconds`, or its own effort is spent."""
    reduced, rng = slicer.reduce(whole.evidence), np.random.default_rng(slicer.seed)
    zeros, overhead = has_zeros(reduced), _TREES_PER_SLICE * seconds(reduced, slicer.request, 0)
    hasty = attrs.evolve(slicer, order_seconds=min(slicer.order_seconds, _HASTY_SECONDS) * zeros)
    opened: dict[int, Planted | list[Slice]] = {}
    effort = max(slicer.order_seconds, _LEAST_EFFORT)

    def probe() -> Forecast | None:
        nonlocal effort
        path, count, spent, gain = whole, 1.0, 0.0, _ZEROS_MAY_GAIN if zeros else 1.0
        while (guess := count * seconds(reduced, slicer.request, path.cells)) < most_seconds * gain:
            if id(path) not in opened:
                if effort < 0:
                    return None
                opened[id(path)] = hasty.open(path)
                effort -= 2 * hasty.effort(path) + overhead
            spent += count * (1 + zeros) * min(slicer.effort(path), _BRIEF_SEARCH)
            if isinstance(found := opened[id(path)], Planted):
                total = spent + count * found.seconds
                return (
                    Forecast(total, count, found.bytes)
                    if found.bytes <= slicer.room
                    else Forecast()
                )
            spent += count * len(found) * overhead
            if not found:
                return Forecast(spent)
            slices = with_shares(found)
            path, share = slices[rng.choice(len(slices), p=[share for _, share in slices])]
            count, gain = count / share, max(gain / _GAIN_PER_VARIABLE, 1.0)
        return Forecast(guess, count)

    probes: list[Forecast] = []
    while len(probes) < _PROBES and (found := probe()):
        if found.seconds >= most_seconds:
            return found
        probes.append(found)
    if not probes:
        return Forecast()
    total, slices, _ = np.mean(probes, axis=0).tolist()
    return Forecast(total, slices, max(each.bytes for each in probes))
