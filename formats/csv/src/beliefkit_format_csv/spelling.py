"""Names and numbers as people and spreadsheets write them."""

import re
import unicodedata
from decimal import Decimal

from beliefkit.display import inert

NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,4})?", re.ASCII)
UNOBSERVED = frozenset({"", "?", "*"})
# All three separators, since a spreadsheet splits at its own, whichever the file has.
_NEEDS_QUOTES = re.compile(r'[,;\t"\r\n]|^ ')
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def number(text: str) -> Decimal | None:
    """What a numeral stands for, with a decimal point or a decimal comma."""
    if not NUMBER.fullmatch(text := text.strip()):
        return None
    return None if _THOUSANDS.fullmatch(text) else Decimal(text.replace(",", "."))


def folded(text: str) -> str:
    """Without padding, letter case, or the apostrophe that keeps a spreadsheet's cell text."""
    return unicodedata.normalize("NFKC", text).strip().removeprefix("'").casefold()


def cell(text: str) -> str:
    """`text` as it is written in a table: quoted where it must be, and never a formula."""
    text = text if NUMBER.fullmatch(text) else inert(text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
