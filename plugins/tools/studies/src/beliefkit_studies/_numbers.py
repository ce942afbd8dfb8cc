"""Error bars, and numbers and lists as they read in a sentence."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

_RESAMPLES = 2000


class Interval(NamedTuple):
    """A mean and its 95% interval."""

    value: float
    low: float
    high: float


def mean_interval(values: Sequence[float]) -> Interval:
    """By the percentile bootstrap, which unlike Student's stays positive for skewed errors."""
    means = np.random.default_rng(0).choice(values, (_RESAMPLES, len(values))).mean(axis=1)
    return Interval(float(np.mean(values)), *np.quantile(means, [0.025, 0.975]).tolist())


def short(value: float) -> str:
    """Two significant digits, or the whole number from 10 on."""
    return f"{value:,.0f}" if 10 <= abs(value) < 1e6 else f"{value:.2g}"


def from_log(log_value: float) -> str:
    """A positive number that may be too small for a float, or 0."""
    if log_value == -math.inf or log_value > -700:
        return short(math.exp(log_value))
    return f"1e{log_value / math.log(10):.0f}"


def listed(items: Iterable[object], empty: str = "none") -> str:
    """As in `a, b and c`."""
    *first, last = list(map(str, items)) or [empty]
    return f"{', '.join(first)} and {last}" if first else last


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves `GBP` as it is."""
    return text[:1].upper() + text[1:]
