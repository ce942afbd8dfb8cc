"""The six studies in full, on the corpus, with two workers.

Memory is the largest sum of the resident sizes of the command and its workers.
"""

import subprocess
import tempfile
import time
from contextlib import suppress

import psutil

from beliefkit_studies import STUDIES
from benchmarks.measure import Row, at_most
from support.command import INFER
from support.corpus import CORPUS, MISSING

SLOW = True
_SECONDS_BETWEEN_READINGS = 0.2


def rows():
    if not CORPUS.is_dir():
        raise SystemExit(MISSING)
    measured = []
    for study in STUDIES:
        minutes, gigabytes = _measured(study)
        measured.append((minutes, gigabytes))
        yield Row(f"{study}: wall time", "min", minutes)
        yield Row(f"{study}: peak memory", "GB", gigabytes)
    times, peaks = zip(*measured, strict=True)
    yield at_most(60, "all six: wall time", "min", sum(times))
    yield at_most(8, "all six: peak memory", "GB", max(peaks))


def _measured(study):
    with tempfile.TemporaryDirectory() as out:
        command = [*INFER, "reproduce", study, "--out", out, "--data", CORPUS, "--workers", "2"]
        start, peak = time.perf_counter(), 0
        with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                peak = max(peak, _resident_bytes(process))
                time.sleep(_SECONDS_BETWEEN_READINGS)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        return (time.perf_counter() - start) / 60, peak / 1e9


def _resident_bytes(process):
    total = 0
    for each in (process, *process.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += each.memory_info().rss
    return total
