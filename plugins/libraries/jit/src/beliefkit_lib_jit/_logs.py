"""Arithmetic on logs, for kernels to call. The polynomials let the loops around them vectorise."""

import math

import numpy as np

from beliefkit_lib_jit._kernel import kernel

_NEGLIGIBLE = -40.0
_LN2 = math.log(2)
_UNDERFLOW = -1023 * _LN2
"""Its power of two has the bits of 0.0."""
_EXPONENT_BIAS = 2.0**52 + 1023
"""Added to a whole number, it leaves that number's float64 exponent in the low bits."""
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(11, -1, -1))
_ATANH_SERIES = tuple(2 / power for power in range(17, 0, -2))
_HALF_ROOT_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


@kernel(allocates=False)
def log_add(left: float, right: float) -> float:
    """The log of the sum of two weights, given their logs. Either may be minus infinity."""
    high, low = max(left, right), min(left, right)
    return high + math.log(1.0 + math.exp(low - high)) if low > high + _NEGLIGIBLE else high


@kernel(allocates=False, reassociate=True)
def quick_exp(log: float) -> float:
    """For `log` <= 0, to 1e-13 of itself. Underflow and NaN give zero."""
    log = log if log > _UNDERFLOW else _UNDERFLOW
    power = np.rint(log * (1 / _LN2))
    rest, series = log - power * _LN2, 0.0
    for coefficient in _EXP_SERIES:
        series = series * rest + coefficient
    exponent = np.float64(power + _EXPONENT_BIAS).view(np.int64)
    return series * float(np.int64(exponent << 52).view(np.float64))


@kernel(inline=True)
def quick_log(total: float) -> float:
    """For a positive number of moderate size. Zero gives about -709, not minus infinity."""
    bits = np.float64(total).view(np.int64)
    power = (bits - _HALF_ROOT_BITS) >> 52
    mantissa = np.int64(bits - (power << 52)).view(np.float64)
    ratio, series = (mantissa - 1) / (mantissa + 1), 0.0
    for coefficient in _ATANH_SERIES:
        series = series * (ratio * ratio) + coefficient
    return float(np.int32(power) * _LN2 + series * ratio)
