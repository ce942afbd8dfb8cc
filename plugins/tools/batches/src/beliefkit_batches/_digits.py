"""Probabilities as text, a whole array at a time.

Each gets 32 bytes from small tables: a lead, four groups of digits and an exponent. Where its text
is shorter there are zero bytes, which are dropped at the end.
"""

from functools import cache

import numpy as np

from beliefkit_batches._cells import Floats

_DIGITS = 15
"""As many as a spreadsheet keeps."""
_PLAIN = 4
"""Down to 1e-4, a number has no exponent."""
_DEEPEST, _SHIFT = 324, 100
_CHUNK = 2**15


def lines_of(probabilities: Floats, separator: str) -> list[bytes]:
    """Each row's numbers from 0 to 1, each after a separator, then a newline. NaN is blank."""
    count, width = probabilities.shape
    step, lines = 1 + _CHUNK // (width + 1), list[bytes]()
    for start in range(0, count, step):
        rows = probabilities[start : start + step]
        words = np.zeros((len(rows), 8 * width + 2), np.uint32)
        words[:, -1] = ord("\n")
        _spell(rows, words[:, :-2].reshape(len(rows), width, 8), separator)
        lines += words.tobytes().translate(None, b"\0").splitlines(keepends=True)
    return lines


def _spell(values: Floats, words: np.ndarray, separator: str) -> None:
    leads, groups, exponents, powers = _tables(separator)
    positive = np.where(values > 0, values, 1.0)
    depth = np.ceil(-np.log10(positive)).astype(np.intp)
    # The logarithm's rounding can misplace a number next to a power of ten, by one either way.
    shifted = positive * 10.0**_SHIFT
    depth += shifted * powers.take(depth) < 10.0 ** (_DIGITS - 1) - 0.05
    digits = np.rint(shifted * powers.take(depth)).astype(np.int64)
    carried = digits >= 10**_DIGITS
    digits[carried], depth[carried] = 10 ** (_DIGITS - 1), depth[carried] - 1
    digits *= 100 * (values > 0)
    ended = np.ones(values.shape, bool)
    for place in range(5, 1, -1):
        rest = digits // 10_000
        group = digits - 10_000 * rest
        words[:, :, place] = groups.take(group + 10_000 * ended)
        ended &= group == 0
        digits = rest
    lead = (np.minimum(depth, _PLAIN + 1) * 10 + digits) * 2 + ended
    lead[np.isnan(values)] = -1
    pairs = words.view(np.uint64)
    pairs[:, :, 0], pairs[:, :, 3] = leads.take(lead), exponents.take(depth)


@cache
def _tables(separator: str) -> tuple[np.ndarray, np.ndarray, np.ndarray, Floats]:
    """Leads go by depth, first digit and whether it is the last; groups by whether they end."""
    leads = [
        f"0.{'0' * (depth - 1)}{digit}" if 0 < depth <= _PLAIN else f"{digit}{point}"
        for depth in range(_PLAIN + 2)
        for digit in range(10)
        for point in (".", "")
    ]
    whole = (np.arange(10_000)[:, None] // [1000, 100, 10, 1] % 10).astype(np.uint8)
    needed = whole[:, ::-1].cumsum(axis=1)[:, ::-1] > 0
    groups = np.vstack([whole + ord("0"), (whole + ord("0")) * needed])
    depths = range(_DEEPEST + 2)
    return (
        np.array([separator + lead for lead in [*leads, ""]], "S8").view(np.uint64),
        groups.view(np.uint32).ravel(),
        np.array([f"e-{each:02}" * (each > _PLAIN) for each in depths], "S8").view(np.uint64),
        np.array([float(f"1e{each + _DIGITS - 1 - _SHIFT}") for each in depths]),
    )
