import json
import math
import shutil

import pytest

import beliefkit as bk
from support.command import infer, infer_json
from support.toys import GREENHOUSE, LAWN
from support.truth import CASES


@pytest.fixture
def lawn(tmp_path):
    bk.save(LAWN, tmp_path / "lawn.bif")
    return tmp_path / "lawn.bif"


def test_listings():
    engines = {row["name"]: row for row in infer_json("--list-engines")}
    assert (
        engines["enumeration"].items()
        >= {
            "tasks": ["mar", "pr", "map", "mmap"],
            "accepts": ["FactorGraph"],
            "exact": True,
            "distribution": "beliefkit-enumeration",
        }.items()
    )
    assert "damping" in infer("--list-engines", "--options").stdout
    assert ".bif" in infer("--list-formats").stdout
    graph = infer("--list-converters", "--dot").stdout
    assert graph.startswith("digraph")
    assert '"FactorGraph" -> "PairwiseMRF" [label="mega-node"];' in graph


def test_run_prints_every_key_of_the_interface(lawn):
    answer = infer_json("run", lawn, "--observe", "grass=wet", "-e", "enumeration", "--seed", 3)
    assert answer["marginals"] == {
        "rain": pytest.approx({"no": 0.08 / 0.22, "yes": 0.14 / 0.22}),
        "grass": {"dry": 0, "damp": 0, "wet": 1},
    }
    assert answer["log_z"] == pytest.approx(math.log(0.22))
    assert answer["route"] == ["BayesianNetwork", "FactorGraph"]
    facts = [answer[key] for key in ("task", "engine", "options", "seed", "status")]
    assert facts == ["mar", "enumeration", {}, 3, "exact"]
    for key in [
        "log_z_lower",
        "log_z_upper",
        "assignment",
        "log_score",
        "log_score_lower",
        "solutions",
    ]:
        assert answer[key] is None
    for clock in ("cpu_seconds", "wall_seconds"):
        assert list(answer[clock]) == ["load", "convert", "prepare", "solve"]


def test_the_table(lawn):
    lines = infer("run", lawn, "--variable", "rain").stdout.splitlines()
    assert [line.split() for line in lines[:3]] == [
        ["variable", "state", "probability"],
        ["rain", "no", "0.8"],
        ["yes", "0.2"],
    ]


def test_sets_and_likelihoods(lawn):
    evidence = "--observe", "grass=damp|wet", "--likelihood", "rain=1,2"
    log_z = infer_json("run", lawn, "--task", "pr", *evidence)["log_z"]
    assert log_z == pytest.approx(math.log(0.8 * 0.4 + 0.2 * 2))


def test_a_state_may_hold_an_equals_sign():
    answer = infer_json("run", CASES / "bif_symbol_states.bif", "--observe", "Acidity=>=7.5")
    assert answer["marginals"]["Acidity"][">=7.5"] == 1


def test_output_files(lawn, tmp_path):
    for name in ("out.json", "out.PR"):
        done = infer("run", lawn, "--task", "pr", "--observe", "grass=wet", "-o", tmp_path / name)
        assert done.stdout == ""
    assert json.loads((tmp_path / "out.json").read_text())["log_z"] == pytest.approx(math.log(0.22))
    assert float((tmp_path / "out.PR").read_text().split()[-1]) == pytest.approx(math.log10(0.22))


def test_evidence_beside_the_model_is_mentioned_but_not_used(lawn):
    lawn.with_name("lawn.evid.json").write_text('{"grass": "wet"}')
    done = infer("run", lawn, "--task", "pr", "--json")
    assert "lawn.evid.json lies beside the model" in done.stderr
    assert json.loads(done.stdout)["log_z"] == pytest.approx(0)


def test_evidence_files_add_up_convert_and_are_never_overwritten(lawn, tmp_path):
    first, second = tmp_path / "first.json", tmp_path / "second.json"
    first.write_text('{"grass": "wet"}')
    second.write_text('{"rain": "yes"}')
    infer("convert", first, tmp_path / "first.evid", "--evidence-for", lawn)
    both = "--evidence", tmp_path / "first.evid", "--evidence", second
    assert infer_json("run", lawn, *both)["log_z"] == pytest.approx(math.log(0.14))
    assert "would overwrite" in infer("run", lawn, *both, "-o", second, status=2).stderr


def test_plan_info_and_convert(tmp_path):
    plan = infer_json("plan", GREENHOUSE, "-e", "enumeration", "--via", "mega-node")
    assert [step["size"]["variables"] for step in plan["steps"]] == [8, 13, 13]
    assert plan["exact"]
    done = infer("convert", shutil.copy(GREENHOUSE, tmp_path), tmp_path / "a.uai.gz")
    assert "names" in done.stderr
    facts = infer_json("info", tmp_path / "a.uai.gz")
    assert (facts["representation"], facts["variables"], facts["entries"]) == (
        "BayesianNetwork",
        8,
        61,
    )


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([CASES / "bif_wrong_count.bif"], 2, "bif_wrong_count.bif, line 21"),
        (["missing.bif"], 2, "missing.bif: no such file"),
        ([GREENHOUSE, "--task", "mpa"], 2, "or 'map'?"),
        ([GREENHOUSE, "--observe", "Pump"], 2, "VAR=STATE"),
        ([GREENHOUSE, "--observe", "Air=fine", "--observe", "Air=stifling"], 2, "as both"),
        ([GREENHOUSE, "-o", "out.PR"], 2, "cannot hold a result of task mar"),
        ([GREENHOUSE, "-o", "no/such/folder.json"], 2, "folder is missing"),
        (
            [GREENHOUSE, "--observe", "Power=off", "--observe", "Pump=running"],
            3,
            "probability zero",
        ),
        ([CASES / "uai_all_zero.uai"], 3, "Z = 0"),
        ([GREENHOUSE, "--via", "pairwise-to-ising"], 4, "Weather has 3 states"),
        ([GREENHOUSE, "-e", "enumeration", "--memory-limit", "10kB"], 4, "Engines that would run"),
    ],
)
def test_failures_are_one_message_and_an_exit_status(arguments, status, message):
    done = infer("run", *arguments, status=status)
    assert done.stdout == ""
    assert done.stderr.startswith("error: ")
    assert message in done.stderr


def test_a_name_cannot_steer_the_terminal():
    model = bk.MarkovNetwork({"\x1b[2Ja\nb": ["[bold]x"]}, {})
    assert r"\x1b[2Ja\nb  [bold]x" in str(bk.infer(model, engine="enumeration"))


def test_json_of_many_variables_is_the_result_whole(tmp_path):
    result = bk.infer(bk.IsingModel([0.5] * 2500, [], []), engine="variable-elimination")
    bk.save_result(result, tmp_path / "out.json")
    assert (tmp_path / "out.json").read_text() == bk.display.to_json(result.to_dict()) + "\n"
