"""Tables with one case a row, as spreadsheets save them."""

from collections.abc import Iterable

import beliefkit as bk

__all__: list[str] = []


@bk.hookimpl
def register_formats() -> Iterable[bk.FormatSpec]:
    yield bk.FormatSpec(
        name="csv",
        api_version=1,
        summary="a table with one case a row, split by commas, semicolons or tabs",
        holds="cases",
        extensions=[".csv", ".tsv"],
        read=bk.lazy(f"{__name__}._reader:read"),
    )
