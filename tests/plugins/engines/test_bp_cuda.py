"""numba chooses between its simulator and a GPU when it is imported, so each has a process."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
NO_TESTS_RAN = 5


def python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def assert_passes(name, simulated):
    arguments = "-m", "pytest", "-q", "-p", "no:cacheprovider", HERE / "cuda" / name
    done = python(*arguments, NUMBA_ENABLE_CUDASIM=str(int(simulated)))
    if done.returncode == NO_TESTS_RAN and "SKIPPED" in done.stdout:
        pytest.skip(done.stdout.split("SKIPPED")[1].splitlines()[0].split(": ", 1)[1])
    assert done.returncode == 0, done.stdout + done.stderr


def test_answers_under_the_simulator():
    assert_passes("answers.py", simulated=True)


def test_answers_on_a_gpu():
    assert_passes("answers.py", simulated=False)


def test_every_kernel_compiles_for_real_hardware():
    assert_passes("compiling.py", simulated=False)


def test_without_a_gpu_it_gives_the_reason_and_imports_no_numba():
    script = """
import sys, beliefkit as bk
try:
    bk.Engine("bp-cuda", "spin-glass:n=2").run(advise=False)
except bk.NotApplicableError as error:
    print(error, "numba" in sys.modules)
"""
    done = python("-c", script, NUMBA_ENABLE_CUDASIM="0", CUDA_VISIBLE_DEVICES="")
    assert done.stdout.startswith("bp-cuda is unavailable: "), done.stderr
    assert "NVIDIA driver" in done.stdout or "numba-cuda" in done.stdout
    assert done.stdout.split()[-1] == "False"
