"""The sort behind lists of neighbours, and of each variable's factors."""

import numpy as np

from beliefkit_lib_jit._kernel import kernel
from beliefkit_lib_jit._types import Integers


def grouped(keys: Integers, count: int) -> tuple[Integers, Integers]:
    """`offsets, places`: key `k` lies at `places[offsets[k]:offsets[k + 1]]`, which rise.

    Keys are below `count`. The offsets are int64, and the places int32.
    """
    offsets, places = np.zeros(count + 1, np.int64), np.empty(len(keys), np.int32)
    # A copy has one type, writable or not, so this is compiled once.
    _counting_sort(keys.astype(np.int32), offsets, places)
    return offsets, places


@kernel(allocates=False)
def _counting_sort(keys: Integers, offsets: Integers, places: Integers) -> None:
    for key in keys:
        offsets[key] += 1
    for key in range(1, len(offsets)):
        offsets[key] += offsets[key - 1]
    for place in range(len(keys) - 1, -1, -1):
        offsets[keys[place]] -= 1
        places[offsets[keys[place]]] = place
