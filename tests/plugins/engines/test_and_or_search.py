import pytest
from hypothesis import given

from support import strategies
from support.truth import assert_matches_enumeration

ENGINE = "and-or-search"


@pytest.mark.parametrize("task", ["mar", "pr"])
@given(strategies.with_evidence(strategies.models))
def test_every_representation_matches_enumeration(task, problem):
    assert_matches_enumeration(ENGINE, *problem, task)
