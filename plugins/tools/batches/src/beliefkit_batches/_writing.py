"""Batches as the bytes of a CSV or a JSON file."""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import Any

from beliefkit_batches._batch import Batch, Question, columns, probabilities
from beliefkit_batches._digits import lines_of
from beliefkit_batches._names import NUMBER

_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")
# All three separators, since a spreadsheet splits at its own, whichever the file has.
_NEEDS_QUOTES = re.compile(r'[,;\t"\r\n]|^ ')
_TROUBLE = re.compile(r'[,;\t"\r\n]|\0[\s=+\-@\uff1d\uff0b\uff0d\uff20]')


class CsvWriter:
    """`start`, then `rows` for each batch, then `end`."""

    end = b""

    def __init__(self, question: Question, separator: str) -> None:
        self._separator, self._passed = separator, len(question.passed)
        self._assigned = len(question.asked) * (question.total == "log_score")
        self.start = (separator.join(_cells(question.header)) + "\n").encode()

    def rows(self, batch: Batch) -> bytes:
        every = columns(batch)
        cells = [map(str, next(every)), *map(_cells, islice(every, self._passed + 3))]
        cells.append(["" if total != total else repr(total) for total in next(every).tolist()])
        cells += map(_cells, islice(every, self._assigned))
        texts = map(str.encode, map(self._separator.join, zip(*cells, strict=True)))
        numbers = lines_of(probabilities(batch), self._separator)
        return b"".join(chain.from_iterable(zip(texts, numbers, strict=True)))


class JsonWriter:
    """A list with one case a line."""

    start, end = b"[", b"\n]\n"

    def rows(self, batch: Batch) -> bytes:
        encode = json.JSONEncoder(allow_nan=False, ensure_ascii=False).encode
        lines = (("," if case["case"] > 1 else "") + "\n" + encode(_finite(case)) for case in batch)
        return "".join(lines).encode()


def _finite(case: dict[str, Any]) -> dict[str, Any]:
    infinite = float("inf"), float("-inf")
    return case | {key: str(case[key]) for key in ("log_z", "log_score") if case[key] in infinite}


def _cells(texts: Sequence[str | None]) -> Iterable[str]:
    plain = [text or "" for text in texts]
    if not _TROUBLE.search("\0".join(["", *plain])):
        return plain
    return map({text: _cell(text) for text in set(plain)}.__getitem__, plain)


def _cell(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running the text as a formula."""
    if _FORMULA.match(text) and not NUMBER.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
