"""Tables, sizes, JSON and CSV as the `infer` command shows them, for plugins' commands to match."""

import json
import math
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import islice
from numbers import Real
from typing import IO, Any

import numpy as np

from beliefkit._errors import UsageError

_NOTEBOOK_ROWS = 200
_LONG_TIMES = {"years": 365.25 * 86400, "days": 86400, "hours": 3600}
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}
_UNITS |= {"ki": 2**10, "mi": 2**20, "gi": 2**30, "ti": 2**40}


def printable(text: str) -> str:
    """`text` with control characters escaped, so that a name cannot steer the terminal."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def table(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> str:
    """Left-aligned columns of plain text."""
    cells = [[printable(str(cell)) for cell in row] for row in (header, *rows) if row]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def html_table(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> str:
    """The first rows as a table for a notebook, with every cell escaped."""
    from html import escape

    def line(cells: Iterable[object], tag: str) -> str:
        shown = (escape(printable(str(cell))) for cell in cells)
        return "".join(f'<{tag} style="text-align:left">{cell}</{tag}>' for cell in shown)

    first = list(islice(rows, _NOTEBOOK_ROWS + 1))
    if len(first) > _NOTEBOOK_ROWS:
        first[-1] = ["…"]
    lines = [line(header, "th"), *(line(row, "td") for row in first)]
    body = "".join(f"<tr>{each}</tr>" for each in lines if each)
    # The classes keep a notebook from reading $...$ in a name as mathematics.
    return f'<table class="tex2jax_ignore mathjax_ignore">{body}</table>'


def write_csv(rows: Sequence[Mapping[str, object]], stream: IO[str]) -> None:
    """Columns come in the order in which they first appear. No cell can run as a formula."""
    import csv

    writer = csv.DictWriter(stream, dict.fromkeys(name for row in rows for name in row))
    writer.writeheader()
    writer.writerows({name: _cell(cell) for name, cell in row.items()} for row in rows)


def _cell(value: object) -> object:
    return value if value is None or isinstance(value, Real) else inert(printable(str(value)))


def inert(text: str) -> str:
    """`text`, after an apostrophe if a spreadsheet would run it as a formula."""
    start = unicodedata.normalize("NFKC", text.lstrip()[:1])  # Full-width signs run as well.
    runs = start.startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return "'" + text if runs else text


@contextmanager
def progress_bar(*, forecast: bool = False) -> Iterator[Callable[[str, float, float | None], None]]:
    """Gives `show(note, done, total)`. Nothing is imported or drawn before its first call.

    The bar is on standard error, with the time spent or, as a `forecast`, the time left.
    """

    @cache
    def started() -> tuple[Any, Any]:
        from rich import console, progress

        bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn() if forecast else progress.TimeElapsedColumn(),
            console=console.Console(file=sys.stderr),
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
        )
        return stack.enter_context(bar), bar.add_task("", total=None)

    def show(note: str, done: float, total: float | None) -> None:
        bar, task = started()
        bar.update(task, description=printable(note), completed=done, total=total, refresh=True)

    with ExitStack() as stack:
        yield show


def counted(count: int, noun: str) -> str:
    """A number of things, such as `1 case` or `2,000 cases`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def format_bytes(count: float) -> str:
    """A size such as `4.2 GB`."""
    for unit in ("B", "kB", "MB", "GB", "TB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:.3g} PB" if math.isfinite(count) else "more than 1e300 B"


def format_seconds(seconds: float) -> str:
    """A duration such as `12 ms` or `4.78 hours`."""
    for unit, length in _LONG_TIMES.items():
        if seconds >= 2 * length:
            return f"{seconds / length:.3g} {unit}"
    if seconds >= 999.5:
        return f"{seconds:,.0f} s"
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def parse_bytes(size: str | float) -> int:
    """The bytes in `4GB` (4e9), `512MiB` or a plain number."""
    match = re.fullmatch(r"(\d+\.?\d*(?:e\+?\d\d?)?) *([kmgt]i?|)b?", str(size).strip().lower())
    if not match or float(match[1]) * _UNITS[match[2]] < 1:
        raise UsageError(f"{size!r} is not an amount of memory; write it like 4GB or 500MB")
    return int(float(match[1]) * _UNITS[match[2]])


def to_json(value: object) -> str:
    """Strict JSON: infinities become the strings `"inf"` and `"-inf"`."""
    return json.dumps(_plain(value), allow_nan=False, ensure_ascii=False, default=str)


def _plain(value: object) -> object:
    if isinstance(value, float):
        return str(value) if math.isinf(value) else value
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, list | tuple) else value
