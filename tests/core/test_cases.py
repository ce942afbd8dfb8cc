"""`Engine.run_cases`: the loop, and what the core makes of a batch method's answers."""

import math

import numpy as np
import pytest

import beliefkit as bk
from support import toys

# Columns: rain no, yes; grass dry, damp, wet.
NOTHING, WET, IMPOSSIBLE = [1, 1, 1, 1, 1], [1, 1, 0, 0, 1], [0, 1, 1, 0, 0]


def looped(task="mar", **settings):
    return bk.Engine("enumeration", toys.LAWN, task, **settings)


def batching(offer, batch):
    offer(toys.engine(batch=lambda model, query, weights, options: batch(weights)))
    return bk.Engine("toy", toys.LAWN)


def test_the_loop_takes_states_sets_and_likelihoods():
    answers = looped().run_cases([NOTHING, WET, [1, 1, 0, 1, 1], [2, 0.5, 0, 0, 1]])
    np.testing.assert_allclose(np.exp(answers.log_z), [1, 0.22, 0.52, 0.16 + 0.07])
    np.testing.assert_allclose(answers.marginals[1], [8 / 22, 14 / 22, 0, 0, 1])
    assert answers.status.tolist() == ["exact"] * 4
    assert answers.engine.tolist() == ["enumeration"] * 4


def test_a_failed_case_has_a_cause_and_no_numbers():
    answers = looped("map").run_cases([IMPOSSIBLE, WET, [0] * 5])
    assert answers.assignment.tolist() == [[-1, -1], [1, 2], [-1, -1]]
    assert answers.status.tolist() == [None, "exact", None]
    assert np.isnan(answers.log_score).tolist() == [True, False, True]
    assert {case: type(error) for case, error in answers.errors.items()} == {
        0: bk.ImpossibleEvidenceError,
        2: bk.ImpossibleEvidenceError,
    }


def test_unasked_variables_have_no_numbers():
    answers = looped(variables="rain").run_cases([WET])
    assert np.isnan(answers.marginals[0]).tolist() == [False, False, True, True, True]


def test_the_engines_evidence_holds_in_every_case():
    engine = looped("pr")
    engine.observe({"rain": "yes"}, likelihood={"grass": [1, 1, 0.5]})
    np.testing.assert_allclose(np.exp(engine.run_cases([NOTHING, WET]).log_z), [0.13, 0.07])


def test_likelihoods_whose_product_underflows_are_not_called_impossible():
    engine = looped("pr")
    engine.observe(likelihood={"rain": [1e-200, 0]})
    with pytest.raises(bk.UsageError, match="beyond the range"):
        engine.run_cases([[1e-200, 1, 1, 1, 1]])


@pytest.mark.parametrize(
    "weights", [NOTHING, [[1, 1]], [NOTHING, [1]], [[-1, 1, 1, 1, 1]], [[math.nan] * 5]]
)
def test_bad_weights_are_refused(weights):
    with pytest.raises(bk.UsageError, match="weight"):
        looped().run_cases(weights)


def test_equal_cases_share_one_run_and_a_crash_costs_only_its_own(offer):
    seen = []

    def solve(model, query, options):
        seen.append(query.evidence.states)
        assert not query.evidence
        return toys.uniform(model)

    offer(toys.engine(solve=solve))
    answers = bk.Engine("toy", toys.LAWN).run_cases([WET, NOTHING, WET, NOTHING])
    assert seen == [{1: 2}, {}]
    assert answers.status.tolist() == [None, "completed", None, "completed"]
    assert isinstance(answers.errors[2], bk.EngineError)


def test_bounds_alone_are_no_answer_for_log_z(offer):
    offer(toys.engine(tasks={"pr"}, solve=lambda *_: bk.Estimate(log_z_upper=0.0)))
    assert "only bounds" in str(bk.Engine("toy", toys.LAWN, "pr").run_cases([WET]).errors[0])


def test_solve_gets_what_the_batch_leaves(offer):
    given = bk.Answers(
        status=np.array(["exact", None, "exact"]),
        marginals=np.array([[1, 0, 1, 0, 0]] * 3),
        log_z=np.array([-1, -np.inf, -np.inf]),
    )
    answers = batching(offer, lambda weights: given).run_cases([NOTHING, WET, IMPOSSIBLE])
    assert answers.status.tolist() == ["exact", "completed", None]
    np.testing.assert_allclose(answers.marginals[:2, :2], [[1, 0], [0.5, 0.5]])
    assert list(answers.errors) == [2]


@pytest.mark.parametrize(
    ("marginals", "cause"),
    [(None, "no marginals"), (np.ones((2, 5)), "shape"), (np.full((1, 5), np.nan), "NaN")],
)
def test_a_faulty_batch_is_named(offer, marginals, cause):
    given = bk.Answers(status=np.array(["exact"], object), marginals=marginals)
    with pytest.raises(bk.EngineError, match=cause):
        batching(offer, lambda weights: given).run_cases([NOTHING])
