"""The near-zero analysis, against examples that were worked out on paper."""

import math

import attrs
import numpy as np
import pytest
from matplotlib.figure import Figure
from plugins.tools.compare.doubles import coins
from plugins.tools.compare.test_output import Page

import beliefkit as bk
from beliefkit_compare import Case, compare, near_zero

# Exact and inferred beliefs. The last two numbers are their intervals at width 0.25, counted from
# [0, 0], (0, 0.25], (0.25, 0.5], (0.5, 0.75] and (0.75, 1].
PAIRS = [
    (0.0, 0.0),  # 0 0
    (0.0, 0.1),  # 0 1  a missed zero
    (0.3, 0.0),  # 2 0  a false zero
    (0.2, 0.25),  # 1 1
    (0.5, 0.2),  # 2 1
    (0.9, 0.1),  # 4 1
    (0.1, 1.0),  # 1 4
    (1.0, 0.8),  # 4 4
]


def logs(beliefs):
    with np.errstate(divide="ignore"):
        return np.log(beliefs)


def on_paper(closed="right"):
    return near_zero(*logs(PAIRS).T, 0.25, closed=closed)


def test_intervals_closed_on_the_right():
    expected = [
        # low, high, exact, inferred, recall, precision, correct, smaller, higher, up, down
        (0, 0, 2, 2, (0 + 0.1) / 2, (0 + 0.3) / 2, 1, 1, 0, 2, None),
        (0, 0.25, 2, 4, (0.05 + 0.9) / 2, (0.1 + 0.05 + 0.3 + 0.8) / 4, 1, 2, 1, (1 + 3) / 2, 1),
        (0.25, 0.5, 2, 0, (0.3 + 0.3) / 2, None, 0, 0, 0, None, None),
        (0.5, 0.75, 0, 0, None, None, 0, 0, 0, None, None),
        (0.75, 1, 2, 2, (0.8 + 0.2) / 2, (0.9 + 0.2) / 2, 1, 0, 1, None, 3),
    ]
    found = on_paper()
    assert [attrs.astuple(each) for each in found.intervals] == list(map(pytest.approx, expected))
    assert found.smallest is found.intervals[1]
    assert (found.beliefs, found.exact_zeros, found.inferred_zeros) == (8, 2, 2)
    assert (found.false_zeros, found.missed_zeros) == (1, 1)


def test_intervals_closed_on_the_left():
    found = on_paper("left")
    counts = [(e.low, e.exact, e.inferred, e.correct, e.smaller, e.higher) for e in found.intervals]
    assert counts == [
        (0, 4, 5, 2, 3, 0),
        (0.25, 1, 1, 0, 0, 1),
        (0.5, 1, 0, 0, 0, 0),
        (0.75, 2, 2, 1, 0, 1),
    ]
    assert (found.smallest.distance_up, found.false_zeros) == ((1 + 2 + 3) / 3, 1)


@pytest.mark.parametrize("steps", [20, 200])
def test_a_belief_on_an_edge_is_on_the_closed_side_despite_rounding(steps):
    edges = logs(np.arange(steps + 1) / steps)
    right, left = (near_zero(edges, edges, 1 / steps, closed=side) for side in ("right", "left"))
    assert [each.exact for each in right.intervals] == [1] * (steps + 1)
    assert [each.exact for each in left.intervals] == [1] * (steps - 1) + [2]


def test_the_last_interval_ends_at_one():
    last = near_zero([0.0], [0.0], 0.3).intervals[-1]
    assert (last.low, last.high, last.correct) == (0.9, 1, 1)


def test_a_belief_that_underflows_is_no_zero():
    found = near_zero([-2000, -math.inf, -2000], [-math.inf, -2000, -3000])
    assert (found.false_zeros, found.missed_zeros, found.smallest.correct) == (1, 1, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0.5], [-1]), "exact log-beliefs must be .* one is 0.5"),
        (([-1], [math.nan]), "inferred log-beliefs must be .* one is nan"),
        (({"a": 1}, [-1]), "such as result.marginals.log_values"),
        (([-1, -1], [-1]), "one shape"),
        (([-1], [-1], 0), "width must be"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(bk.UsageError, match=message):
        near_zero(*arguments)


def test_the_plots_show_the_numbers():
    errors, distances = Figure().subplots(2)
    recall, precision = on_paper().plot_errors(errors, up_to=0.25).lines
    assert [bar.get_height() for bar in errors.patches] == [25, 25, 25, 50]
    assert [*recall.get_ydata(), *precision.get_ydata()] == pytest.approx(
        [0.05, 0.475, 0.15, 0.3125]
    )
    lines = {e.get_label(): e.get_ydata() for e in on_paper().plot_distances(distances).lines}
    assert (lines["distance up"][1], lines["distance down"][4]) == (2, 3)
    assert [bar.get_height() for bar in distances.patches[1::5]] == [12.5, 25, 12.5]


@pytest.mark.usefixtures("with_doubles")
def test_a_comparison_pools_the_unobserved_beliefs_that_have_an_exact_answer(tmp_path):
    cases = [
        Case(coins(0.42, 0.5), evidence={"b": 1}),
        coins(0.02),
        Case(coins(0.5), name="the hard one", reference="none"),
    ]
    found = compare(cases, ["fixed:p=0.01", "fixed:p=0"])
    small = found.near_zero("fixed:p=0.01").smallest
    assert (small.inferred, small.smaller, small.distance_up) == (2, 1, 8)
    assert small.precision_error == pytest.approx((0.41 + 0.01) / 2)
    assert found.near_zero("fixed:p=0").false_zeros == 2
    found.save_report(tmp_path / "r.html")
    text = Page(tmp_path / "r.html").text
    assert all(words in text for words in ("1 (50.0%)", "no exact answer for the hard one"))

    unknown = found.where(model="the hard one")
    assert unknown.near_zero("fixed:p=0") is None
    unknown.save_report(tmp_path / "r.html")
    assert "no exact answer for the hard one" in Page(tmp_path / "r.html").text
