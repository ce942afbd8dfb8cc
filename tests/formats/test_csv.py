"""Tables of cases: the separator, the header and the quoting."""

import pytest

import beliefkit as bk
from support.toys import LAWN

ROWS = [["id", "rain", "grass"], ["1", "yes", ""], ["2", "", "wet"]]
CLEAN = "id,rain,grass\n1,yes,\n2,,wet\n"


@pytest.fixture
def tables(files):
    return files(".csv", lambda path: list(bk.load_cases(path, LAWN)))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("yes", '"yes"'),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "sep=|\n" + CLEAN.replace(",", "|"),
        "Lawn survey, spring\n\n" + CLEAN,
        "Rain;;\n;;\n" + CLEAN.replace(",", ";"),
        'An "open title\n"Two\nlines",,\n' + CLEAN,
    ],
)
def test_spreadsheet_dialects_give_the_same_rows(tables, text):
    assert tables.load(text) == ROWS


def test_commas_in_cells_do_not_decide_the_separator(tables):
    text = "a, b, c, d;rain\nx, y, z, w;no:0,5|yes:0,25\n"
    assert tables.load(text) == [["a, b, c, d", "rain"], ["x, y, z, w", "no:0,5|yes:0,25"]]


def test_a_case_is_not_taken_for_the_header_of_numbered_variables(files):
    model = bk.FactorGraph([2, 2, 2], [])
    numbered = files(".csv", lambda path: list(bk.load_cases(path, model)))
    assert numbered.load("id,2\n0,1\n") == [["id", "2"], ["0", "1"]]
    numbered.assert_refused("X0,X1\n0,1\n1,0\n", 1, "no header names a variable")


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("\n\n", 1, "empty"),
        ("yes,wet\n", 1, "such as rain, grass"),
        ('Title\nid,rain\n1,no\n"2,yes\n3,no\n', 4, "never closed"),
        ('id,rain\n"1,' + "no\n" * 100_000, 2, "is a quote left open?"),
    ],
    ids=["empty", "no header", "open quote", "open quote in a long file"],
)
def test_a_bad_table_is_refused(tables, text, line, cause):
    tables.assert_refused(text, line, cause)
