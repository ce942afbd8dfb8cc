"""Bulk parsing against Python's own `float`, and positions against a plain count of lines."""

import io
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import beliefkit as bk
from beliefkit_lib_parsing import Numbers, Ragged, Records, Text, write_line, write_rows

# Enough words to be read in bulk, which a short text is not.
PADDING = {"integers": "12 " * 200, "decimals": "-1.25 0 " * 100, "exponents": "1e-5 0 " * 100}


@pytest.fixture
def source(tmp_path):
    def holding(text):
        (tmp_path / "numbers").write_text(text, encoding="utf-8")
        return bk.Source(tmp_path / "numbers")

    return holding


def numbers_in(source):
    with Numbers(Text(source)) as numbers:
        return numbers.peek().values


@given(st.integers(1, 20), st.integers(0, 2**32))
def test_decimals_are_rounded_as_python_rounds_them(source, length, seed):
    rng, words = np.random.default_rng(seed), []
    for digits in rng.integers(10, size=(300, length)).astype(str).tolist():
        digits.insert(rng.integers(1, length + 1), ".")
        words.append(rng.choice(["", "-"]) + "".join(digits))
    assert numbers_in(source(" ".join(words))).tolist() == list(map(float, words))


@pytest.mark.parametrize("padding", PADDING.values(), ids=PADDING)
def test_each_odd_word_is_one_number_or_is_marked(source, padding):
    good = ["+1", ".5", "-.5", "5.", "1E3", "-inf", "Infinity", "5e-324", "0e-999", "9" * 30]
    good += ["-" + "9" * 30, "9007199254740993", "0." + "0" * 30 + "1"]
    bad = ["-", ".", "-.", "--1", "1-2", "1-", "1.2.3", "1,5", "1_0", "0x10", "1e", "nan", "\0"]
    bad += ["1e309", "-1e309", "1e-400", "0." + "0" * 400 + "1", "9" * 400, "\u0661", "1\xa02"]
    around = list(map(float, padding.split()))
    for word in good + bad:
        value = float(word) if word in good else math.nan
        found = numbers_in(source(f"{padding}{word} {padding}{word}"))
        np.testing.assert_array_equal(found, [*around, value] * 2, word)


def test_white_space_holds_no_number(source):
    assert not len(numbers_in(source(" \n" * 500)))


@given(st.lists(st.floats(allow_nan=False)))
def test_what_is_written_reads_back_exactly(source, values):
    write_line(stream := io.StringIO(), np.array(values * 10))
    assert numbers_in(source(stream.getvalue())).tolist() == values * 10


def test_rows_are_made_of_words_arrays_and_ragged_parts():
    pairs = Ragged(np.array([0, 2, 2, 3]), ["\n", np.array([7, 8, 9]), np.array([0.5, 1.0, 1e20])])
    write_rows(stream := io.StringIO(), 3, "a", np.arange(3), pairs)
    assert stream.getvalue() == "a 0\n7 0.5\n8 1\na 1\na 2\n9 1e+20\n"


def test_records_and_their_lines_across_chunks(source):
    count = 60_000
    records = Records.read(source("".join(f"c no {i}\n\n A {i} -1\n7\n" for i in range(count))))
    assert records.sizes.tolist() == [3, 1] * count
    lettered = records[records.lettered("a")]
    assert lettered.column(1).values.tolist() == list(range(count))
    assert lettered.spans(1, 3).values[-4:].tolist() == [count - 2, -1, count - 1, -1]
    for record in (0, 1, count // 2, count - 1):
        assert lettered.column(2).error(record, "").line == 4 * record + 3
        assert lettered.words(record) == ["A", str(record), "-1"]


def test_a_line_too_long_to_write_at_once_is_still_one_line():
    write_line(stream := io.StringIO(), np.arange(140_000))
    assert stream.getvalue() == " ".join(map(str, range(140_000))) + "\n"
