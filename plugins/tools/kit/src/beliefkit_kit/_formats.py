"""The checks of a file format."""

import codecs
import gzip
import re
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from unittest import SkipTest

import attrs
import numpy as np

import beliefkit as bk
from beliefkit_kit._contents import Content, contents, fingerprint
from beliefkit_kit._examples import HOW_TO_SUPPLY, Stock
from beliefkit_kit._guard import cpu_guard
from beliefkit_kit._models import example_models
from beliefkit_kit._verdicts import Named, about, require

_NO_FILE = "it writes no file; pass some that it should read as `examples` (--example)"
_NONSENSE = {"prose": b"This is not what it should be.\n", "binary noise": bytes(range(255, 0, -1))}
_WRONG_WORDS = b"", b"x", b"-1", b"0", b"7", b"nan", b"1e999", b"99999999999999"
_DAMAGED_FILES, _DAMAGES = 3, 40
_UNREAD_FILES = 4
"""Little is learned from a file that cannot be read back, and a picture is slow to draw."""
_PATIENCE_SECONDS = 20.0


def format_checks(spec: bk.FormatSpec, options: dict[str, str], stock: Stock) -> Named:
    suite = _Suite(spec, stock)
    if spec.write:
        yield "writes", suite.writes
    if spec.write and spec.read:
        yield "round trip", suite.round_trip
    if spec.read:
        yield "nonsense", suite.nonsense
        yield "same file otherwise saved", suite.variants
        yield "damaged files", suite.damage
    if spec.read and spec.recognises:
        yield "recognition", suite.recognition


@attrs.frozen
class _File:
    """`model` is the one that the file is about, if it holds something else."""

    description: str
    data: bytes
    model: bk.Model


@attrs.frozen(slots=False)
class _Suite:
    spec: bk.FormatSpec
    stock: Stock

    @cached_property
    def written(self) -> list[tuple[Content, bytes, bool]]:
        """All that the format did not refuse: its bytes, and whether a loss was warned of."""
        found = []
        for content in contents(self.spec, self.stock):
            with (
                about(content.description),
                self._scratch() as path,
                warnings.catch_warnings(record=True) as caught,
                suppress(bk.FormatError, bk.NotApplicableError),
            ):
                warnings.simplefilter("always", bk.BeliefkitWarning)
                content.save(path)
                found.append((content, path.read_bytes(), bool(caught)))
            if not self.spec.read and len(found) == _UNREAD_FILES:
                break
        return found

    @cached_property
    def files(self) -> list[_File]:
        """The caller's files of this format, then its own."""
        found = []
        for path in self.stock.files:
            if path.name.lower().endswith(tuple(each.lower() for each in self.spec.extensions)):
                found.append(_File(f"file: {path}", path.read_bytes(), self._subject))
        for content, data, _ in self.written if self.spec.write else ():
            found.append(_File(content.description, data, content.model))
        if not found:
            raise SkipTest(_NO_FILE)
        return found

    def writes(self) -> None:
        fault = f"it wrote nothing for any example; {HOW_TO_SUPPLY}"
        require(any(data for _, data, _ in self.written), fault)

    def round_trip(self) -> None:
        for content, data, warned in self.written:
            with about(content.description):
                content.compare(self._read(data, content.model), warned)
        if not self.written:
            raise SkipTest("it refused every example")

    def nonsense(self) -> None:
        """Any text is a table with one column, so a reader of cases need only not crash."""
        for what, data in _NONSENSE.items():
            with about(f"file: {what}, {data[:40]!r}"):
                refused = self._refuses(data, self._subject)
                require(refused or self.spec.holds == "cases", "expected a FormatError, got none")
        with about("file: empty"):
            self._refuses(b"", self._subject)

    def variants(self) -> None:
        for file in self.files[:_DAMAGED_FILES]:
            with about(file.description):
                expected = fingerprint(self._read(file.data, file.model))
            for how, data, suffix in _variants(file.data, binary=self.spec.binary):
                with about(f"{file.description}\nsaved {how}"):
                    got = fingerprint(self._read(data, file.model, suffix))
                    require(got == expected, f"expected {expected}, got {got}"[:1000])

    def damage(self) -> None:
        """A damaged file may still be a valid one. If not, it is refused without a crash."""
        rng = np.random.default_rng(0)
        for file in self.files[:_DAMAGED_FILES]:
            for how, data in _damaged(file.data, rng):
                with about(f"{file.description}\ndamage: {how}"):
                    self._refuses(data, file.model)

    def recognition(self) -> None:
        assert self.spec.recognises
        for file in self.files:
            start = file.data.decode("utf-8-sig", "replace").replace("\r\n", "\n")
            with about(file.description):
                fault = f"`recognises` does not know a file of its own, {start[:60]!r}"
                require(self.spec.recognises(start), fault)

    @property
    def _subject(self) -> bk.Model:
        """What the caller's files of evidence, queries, cases and results are about."""
        return self.stock.supplied[0].model if self.stock.supplied else example_models()["network"]

    @contextmanager
    def _scratch(self, suffix: str = "") -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder, "".join(["file", *self.spec.extensions[:1], suffix]))

    def _read(self, data: bytes, model: bk.Model, suffix: str = "") -> Any:
        """Not through the core, which would word a crash as a fault of the file."""
        assert self.spec.read
        with self._scratch(suffix) as path:
            path.write_bytes(data)
            read = self.spec.read(bk.Source(path), *[model] * (self.spec.holds != "model"))
            return list(map(list, read)) if self.spec.holds == "cases" else read

    def _refuses(self, data: bytes, model: bk.Model) -> bool:
        start, fault = time.process_time(), f"reading took over {_PATIENCE_SECONDS:g} s of CPU"
        try:
            with cpu_guard(_PATIENCE_SECONDS, lambda: time.process_time() - start, fault):
                self._read(data, model)
        except bk.PluginError:
            raise
        except bk.BeliefkitError:
            return True
        return False


def _variants(data: bytes, *, binary: bool) -> Iterator[tuple[str, bytes, str]]:
    yield "with gzip", gzip.compress(data), ".gz"
    if not binary:
        plain = data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
        yield "with a byte order mark", codecs.BOM_UTF8 + plain, ""
        yield "with CRLF", plain.replace(b"\n", b"\r\n"), ""
        yield "without the last newline", plain.removesuffix(b"\n"), ""


def _damaged(data: bytes, rng: np.random.Generator) -> Iterator[tuple[str, bytes]]:
    for length in np.unique(np.linspace(0, len(data), 10, endpoint=False, dtype=int)):
        yield f"cut to {length} of {len(data)} bytes", data[:length]
    words = list(re.finditer(rb"[\w.+-]+", data))
    for turn in range(_DAMAGES if words else 0):
        # Headers and counts come first, and matter most.
        word = words[int(len(words) * rng.random() ** 2)]
        wrong = _WRONG_WORDS[turn % len(_WRONG_WORDS)]
        how = f"{word[0]!r} at byte {word.start()} replaced by {wrong!r}"
        yield how, data[: word.start()] + wrong + data[word.end() :]
