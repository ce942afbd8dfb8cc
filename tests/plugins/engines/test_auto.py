import itertools

import numpy as np
import pytest

import beliefkit as bk
from support import toys, truth
from support.toys import LAWN


@pytest.fixture
def only(offer, monkeypatch):
    """Lets `auto` see just the given engines."""

    def install(*specs):
        offer(*specs)
        monkeypatch.setattr(bk, "engines", lambda: list(specs))

    return install


def exact(name, seconds, memory=0, **fields):
    fields.setdefault("solve", lambda model, *_: toys.uniform(model, status="exact"))
    return toys.engine(name, exact=True, cost=toys.costing(seconds, memory), **fields)


LOOPY = toys.engine("loopy", cost=toys.costing(0.001))


@pytest.mark.parametrize("case", truth.EDGE_CASES, ids=lambda case: case["name"])
def test_edge_cases(case):
    truth.assert_edge_case_holds("auto", case)


def test_a_wide_model_gets_an_approximation_and_a_narrow_one_an_exact_answer():
    assert bk.infer("spin-glass:n=12").status == "exact"
    wide = bk.infer("spin-glass:n=60,psi=0.1")
    assert (wide.status, wide.route[0]) == ("converged", "IsingModel")


@pytest.mark.parametrize(
    ("limits", "chosen"),
    [
        ({}, "quick"),
        ({"memory_limit": "1GB"}, "lean"),
        ({"memory_limit": "1GB", "time_limit": 50}, "loopy"),
        ({"memory_limit": "1GB", "options": {"patience": 50}}, "loopy"),
    ],
)
def test_the_quickest_exact_engine_that_fits_is_chosen(only, limits, chosen):
    asked_for = exact("adapter", 0, on_request=True)
    only(LOOPY, exact("lean", 100), exact("quick", 10, 2e9), asked_for)
    result = bk.infer(LAWN, **limits)
    assert (result.engine, result.route) == (chosen, ["BayesianNetwork", "FactorGraph"])


def test_a_rough_engine_is_the_last_resort_however_quick(only):
    only(
        toys.engine("crude", rough=True, cost=toys.costing(0)),
        toys.engine("slow", cost=toys.costing(9)),
    )
    assert bk.infer(LAWN).engine == "slow"


def test_a_model_is_greatly_expanded_only_if_no_engine_can_do_without(offer, only):
    huge = bk.Size(variables=2, factors=2, entries=10**8)
    offer(toys.wrapper("expand", size=lambda *_: huge))
    needy = exact("needy", 0, accepts=[toys.Wrapped])
    only(needy)
    assert bk.infer(LAWN, memory_limit="4GB").engine == "needy"
    offer(LOOPY)
    bk.engines = lambda: [needy, LOOPY]  # `only` undoes this.
    assert bk.infer(LAWN, memory_limit="4GB").engine == "loopy"


def test_loading_compiled_code_does_not_count_against_the_time_limit():
    plan = bk.Engine("auto", "potts:n=8,labels=4").plan(time_limit=0.6)
    assert plan.exact
    assert plan.seconds > 0.6


def test_the_plan_explains_the_choice(only):
    only(LOOPY, exact("big", 1, 5e9))
    plan = bk.Engine("auto", LAWN, memory_limit="4GB").plan()
    assert plan.to_dict()["engine"] == "loopy"
    assert "big cannot run this model: as FactorGraph: it needs 5 GB" in str(plan)


def test_an_exact_engine_that_runs_out_of_time_leaves_some_for_an_approximation(only):
    only(LOOPY, *(exact(name, 0, solve=lambda *_: itertools.repeat(bk.Tick())) for name in "ab"))
    result = bk.infer(LAWN, time_limit=3)
    assert (result.engine, result.status) == ("loopy", "completed")


def test_an_engine_that_crashes_is_reported_and_passed_over(only):
    only(exact("faulty", 0, solve=lambda *_: 1 / 0), exact("sound", 1))
    with pytest.warns(bk.BeliefkitWarning, match="faulty failed"):
        assert bk.infer(LAWN).engine == "sound"


def test_when_no_engine_fits_each_says_why(only):
    only(exact("big", 1, 5e9))
    with pytest.raises(bk.ResourceLimitError, match="big cannot run"):
        bk.infer(LAWN, memory_limit="4GB")


def test_many_cases_go_to_the_engine_that_is_quickest_for_them_all(only):
    def batch(model, query, weights, options):
        return bk.Answers(status=np.full(len(weights), "exact", object), log_z=-weights.sum(1))

    only(exact("single", 0.01, tasks="pr"), exact("batched", 1, batch=batch, tasks="pr"))
    engine, rows = bk.Engine("auto", LAWN, "pr"), np.ones((2, LAWN.variables.offsets[-1]))
    answers = engine.run_cases(rows, expected=1000)
    assert list(answers.engine) == ["batched"] * 2
    assert list(answers.log_z) == [-rows.shape[1]] * 2
