"""Quantities as people read them."""

import pytest

from beliefkit.display import format_seconds


@pytest.mark.parametrize(
    ("seconds", "text"),
    [
        (0.012, "12 ms"),
        (0.9999, "1 s"),
        (180, "180 s"),
        (3600, "3,600 s"),
        (9000, "2.5 hours"),
        (7 * 86_400, "7 days"),
        (1e9, "31.7 years"),
    ],
)
def test_a_duration_takes_a_fitting_unit(seconds, text):
    assert format_seconds(seconds) == text
