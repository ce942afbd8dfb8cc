"""Whether there is a GPU, asked of the driver itself so that listings need not import numba."""

import ctypes
import os
import sys
from importlib.util import find_spec

_LIBRARY = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"


def unavailable() -> str | None:
    if os.environ.get("NUMBA_ENABLE_CUDASIM") == "1":
        return None
    try:
        driver = ctypes.CDLL(_LIBRARY)
    except OSError:
        return f"no NVIDIA driver is installed ({_LIBRARY} cannot be loaded)"
    if not find_spec("numba_cuda"):
        return (
            "numba-cuda is not installed; install numba-cuda[cu13], or [cu12] for an older driver"
        )
    if code := driver.cuInit(0):
        return f"the NVIDIA driver finds no usable GPU (CUDA error {code})"
    return None
