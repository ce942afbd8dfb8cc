"""A single result, written as a table."""

import csv
import math

import pytest

import beliefkit as bk

MODEL = bk.MarkovNetwork(
    {"=sum": ["-1", "@on"], "b, c": ["x", "y"]}, {("=sum", "b, c"): [[1, 2], [3, 4]]}
)


@pytest.fixture
def written(tmp_path):
    def write(task, engine="auto", **question):
        bk.save_result(bk.infer(MODEL, task, engine, **question), path := tmp_path / "one.csv")
        return list(csv.DictReader(path.read_text().splitlines()))

    return write


def test_marginals_have_a_row_for_each_state_and_names_stay_text(written):
    rows = written("mar")
    labels = [("'=sum", "-1"), ("'=sum", "'@on"), ("b, c", "x"), ("b, c", "y")]
    assert [(row["variable"], row["state"]) for row in rows] == labels
    assert [float(row["probability"]) for row in rows] == pytest.approx([0.3, 0.7, 0.4, 0.6])
    assert {(row["standard_error"], row["status"]) for row in rows} == {("", "exact")}


def test_a_sampler_gives_its_errors(written):
    for row, expected in zip(written("mar", "gibbs"), [0.3, 0.7, 0.4, 0.6], strict=True):
        assert abs(float(row["probability"]) - expected) <= 6 * float(row["standard_error"]) + 1e-12


def test_log_z_and_an_assignment(written):
    assert [float(row["log_z"]) for row in written("pr")] == pytest.approx([math.log(10)])
    assert [row["state"] for row in written("map")] == ["'@on", "y"]


def test_solutions_have_a_row_each(written):
    rows = written("map", solutions=2)
    assert [(row["'=sum"], row["b, c"]) for row in rows] == [("'@on", "y"), ("'@on", "x")]
    assert [math.exp(float(row["log_score"])) for row in rows] == pytest.approx([4, 3])


def test_a_file_that_cannot_be_read_back_is_no_solution_beside_a_model(tmp_path):
    bk.save(MODEL, path := tmp_path / "net.mrf")
    for ending in ("csv", "svg", "MAR"):
        bk.save_result(bk.infer(MODEL), tmp_path / f"net.{ending}")
    assert bk.files_beside(path, "result") == [tmp_path / "net.MAR"]
