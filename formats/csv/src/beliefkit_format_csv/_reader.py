"""Streaming the rows of a table."""

import csv
from collections.abc import Iterator
from itertools import chain, islice

import beliefkit as bk
from beliefkit_format_csv._header import find_header, split

_HEAD_LINES = 100


def read(source: bk.Source, model: bk.Model) -> Iterator[list[str]]:
    """The header, then every line below it that is not blank."""
    with source.open_text() as stream:
        head = list(islice(stream, _HEAD_LINES))
        start, separator = find_header(source, head, model.variables)
        # A blank line after the last comes back as no cells, unless an open quote swallows it.
        rows = split(chain(head[start:], stream, ["\n"]), separator)
        row, before, done = list[str](), 0, 0
        try:
            for row in rows:
                before, done = done, rows.line_num  # type: ignore[attr-defined]
                if row:
                    yield row
        except csv.Error as error:
            cause = f"{error}; is a quote left open?"
            raise source.error(cause, start + done + 1) from None
        if row:
            raise source.error("a quote is opened and never closed", start + before + 1)
