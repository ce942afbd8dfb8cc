"""Probabilities as text, laid out as `%.15g` does it, but far faster and without the GIL."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import beliefkit as bk
from beliefkit_batches._cells import Floats
from beliefkit_lib_jit import kernel

_DIGITS = 15
_PLAIN = 4
"""Down to 1e-4, a number has no exponent."""
_LONGEST = len(",1.23456789012345e-308")
_DEEP = 200
"""From this depth on, a number is scaled in two steps, since one power of ten would overflow."""
_ZERO, _POINT, _E, _MINUS, _NEWLINE = b"0.e-\n"


class _Powers(NamedTuple):
    """By depth: its least number, and the two factors that make such a one a whole number."""

    least: Floats
    first: Floats
    second: Floats


_POWERS = _Powers._make(
    np.array([float(f"1e{each}") for each in exponents])
    for exponents in (
        [-depth for depth in range(325)],
        [_DEEP * (depth >= _DEEP) for depth in range(325)],
        [depth % _DEEP + _DIGITS - 1 for depth in range(325)],
    )
)


def lines(starts: list[bytes], probabilities: Floats, separator: str) -> bytes:
    """Each start, then its row of numbers from 0 to 1, each after a separator. NaN is blank."""
    offsets = bk.offsets_of(np.fromiter(map(len, starts), np.int64, len(starts)))
    text = np.empty(offsets[-1] + len(starts) + _LONGEST * probabilities.size, np.uint8)
    given = np.frombuffer(b"".join(starts), np.uint8)
    numbers = np.require(probabilities, np.float64, ["C", "W"])
    return text[: _write_lines(text, given, offsets, numbers, ord(separator), _POWERS)].tobytes()


def warm_up() -> None:
    lines([b""], np.zeros((1, 1)), ",")


@kernel(allocates=False)
def _write_lines(
    text: NDArray[np.uint8],
    starts: NDArray[np.uint8],
    offsets: np.ndarray,
    numbers: Floats,
    separator: int,
    powers: _Powers,
) -> int:
    end = 0
    for row in range(len(numbers)):
        for place in range(offsets[row], offsets[row + 1]):
            text[end] = starts[place]
            end += 1
        for value in numbers[row]:
            text[end] = separator
            end += 1
            if 0 < value < 1:
                end += _write_fraction(text[end:], value, powers)
            elif value >= 0:
                text[end] = _ZERO + (value > 0)
                end += 1
        text[end] = _NEWLINE
        end += 1
    return end


@kernel(inline=True)
def _write_fraction(text: NDArray[np.uint8], value: float, powers: _Powers) -> int:
    """Returns the length. The scaling rounds, so the last digit may be one off."""
    depth = 1
    while value < powers.least[depth]:
        depth += 1
    digits = np.uint64(value * powers.first[depth] * powers.second[depth] + 0.5)
    if digits >= 10**_DIGITS:
        digits, depth = digits // np.uint64(10), depth - 1
    plain = 0 < depth <= _PLAIN
    first = depth + 1 if plain else 1
    for place in range(_PLAIN + 1):
        text[place] = _ZERO
    for place in range(_DIGITS - 1, -1, -1):
        rest = digits // np.uint64(10)
        text[np.uint64(first + place)] = np.uint64(_ZERO) + digits - rest * np.uint64(10)
        digits = rest
    if not plain:
        text[0] = text[1]
    text[1], end = _POINT, first + _DIGITS
    while text[end - 1] == _ZERO:
        end -= 1
    end -= end == 2
    if depth <= _PLAIN:
        return end
    text[end], text[end + 1], text[end + 2] = _E, _MINUS, _ZERO + depth // 100
    end += 2 + (depth >= 100)
    text[end], text[end + 1] = _ZERO + depth // 10 % 10, _ZERO + depth % 10
    return end + 2
