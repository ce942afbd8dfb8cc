"""Results as pandas frames. The numbers are the lawn's, by arithmetic."""

import math

import pytest

import beliefkit as bk
from beliefkit_frames import to_frame
from support.toys import LAWN, engine


def answer(task="mar", **question):
    return bk.infer(LAWN, task, "enumeration", **question)


def test_marginals_keep_the_models_order():
    frame = to_frame(answer(evidence={"grass": "wet"}))
    assert frame.loc["grass"].index.tolist() == ["dry", "damp", "wet"]
    assert frame.loc[("rain", "yes"), "probability"] == pytest.approx(14 / 22)
    assert frame.loc[("grass", "dry"), "log_probability"] == -math.inf
    assert frame.attrs == {"engine": "enumeration", "status": "exact"}


def test_only_the_variables_asked_for():
    frame = to_frame(answer(variables="grass").marginals)
    assert frame.probability.tolist() == pytest.approx([0.48, 0.3, 0.22])


def test_a_samplers_errors_come_beside_its_marginals(offer):
    estimate = bk.Estimate(log_marginals=[[0, 0], [0, 0, 0]], standard_errors=[[1, 2], [3, 4, 5]])
    offer(engine(solve=lambda *_: estimate))
    assert to_frame(bk.infer(LAWN, engine="toy")).standard_error.tolist() == [1, 2, 3, 4, 5]


def test_an_assignment():
    assert to_frame(answer("map")).state.to_dict() == {"rain": "no", "grass": "dry"}


def test_solutions():
    frame = to_frame(bk.infer(LAWN, "map", solutions=3)).reset_index()
    assert frame.grass.tolist() == ["dry", "damp", "wet"]
    assert frame.rain.cat.categories.tolist() == ["no", "yes"]
    assert frame.log_score.map(math.exp).tolist() == pytest.approx([0.48, 0.24, 0.14])


def test_a_joint():
    frame = to_frame(bk.Engine("enumeration", LAWN).joint("grass", "rain"))
    assert frame.index.names == ["grass", "rain"]
    assert frame.probability.tolist() == pytest.approx([0.48, 0, 0.24, 0.06, 0.08, 0.14])


def test_log_z():
    frame = to_frame(answer("pr", evidence={"grass": "wet"}))
    assert frame.log_z.tolist() == pytest.approx([math.log(0.22)])


def test_anything_else_is_refused():
    with pytest.raises(bk.UsageError, match="not from NoneType"):
        to_frame(answer("pr").marginals)


def test_the_joint_of_no_variables_is_one_row():
    frame = to_frame(bk.Engine("enumeration", LAWN).joint())
    assert frame.to_dict("list") == {"probability": [1.0], "log_probability": [0.0]}
