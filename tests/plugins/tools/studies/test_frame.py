"""The command, the files that it writes, and the data folder, with made-up studies."""

import csv
import gzip
import json
import lzma
import sqlite3
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest

import beliefkit as bk
from beliefkit_studies import STUDIES, Claim, Findings, Verdict, _command, reproduce
from beliefkit_studies._data import DataFolder
from beliefkit_studies._findings import Omission, Picture, Table
from beliefkit_studies._numbers import from_log, listed, mean_interval
from support.command import infer

TRAP = '<script>alert("x")</script>'


def findings(text="text", rows=()):
    return Findings(
        title=text,
        source=text,
        claims=[Claim(published=text, measured=text, rule=text, verdict=Verdict.FAILS)],
        method=[text],
        exhibits=[Table(text, [text], [[text]], text), Picture(text, b"abc", "image/png", text)],
        rows=rows,
        left_out=[Omission(text, text)],
    )


@pytest.fixture
def pretend(monkeypatch):
    """Makes every study the given function."""

    def replace(run):
        for name in STUDIES:
            module = f"beliefkit_studies._{name.replace('-', '_')}"
            monkeypatch.setitem(sys.modules, module, SimpleNamespace(run=run))

    return replace


def test_the_page_is_escaped_and_needs_no_other_file(pretend, tmp_path):
    pretend(lambda _: findings(TRAP))
    reproduce("mpe", tmp_path / "new" / "folder")
    page = (tmp_path / "new" / "folder" / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert page.count("src=") == page.count('src="data:image/png;base64,YWJj"') == 1
    assert page.index("does not hold") < page.index("Method")
    assert "quick run" not in page


def test_text_stays_text_in_the_spreadsheet(pretend, tmp_path):
    rows = [{"name": "=1+1", "score": -2.5}, {"name": " @x", "note": "a,b"}, {"name": ""}]
    pretend(lambda _: findings(rows=rows))
    reproduce("mpe", tmp_path)
    with (tmp_path / "results.csv").open(newline="") as stream:
        assert list(csv.reader(stream)) == [
            ["name", "score", "note"],
            ["'=1+1", "-2.5", ""],
            ["' @x", "", "a,b"],
            ["", "", ""],
        ]


def test_all_writes_each_study_and_an_overview(pretend, tmp_path, capsys):
    (image := tmp_path / "mine.png").touch()
    pretend(lambda setting: findings(f"{setting.folder.name} got {setting.image}"))
    _command.reproduce("all", tmp_path, quick=True, image=image)
    overview, printed = (tmp_path / "report.html").read_text(), capsys.readouterr().out
    assert "quick run" in overview
    for name in STUDIES:
        assert f'href="{name}/report.html"' in overview
        assert (tmp_path / name / "report.html").is_file()
        assert (f"{name} got None" in printed) == (name != "segmentation")


def test_an_interrupted_study_resumes_and_a_quick_one_starts_afresh(pretend, tmp_path):
    seen = []

    def run(setting):
        seen.extend(setting.compare("spin-glass:n=2", "enumeration", reference="none"))
        if len(seen) == 1:
            raise KeyboardInterrupt
        return findings()

    pretend(run)
    with pytest.raises(bk.NoAnswerError, match="the same command resumes"):
        _command.reproduce("mpe", tmp_path)
    assert not (tmp_path / "report.html").exists()
    reproduce("mpe", tmp_path)
    reproduce("mpe", tmp_path, quick=True)
    first, resumed, quick = (each.wall_seconds["solve"] for each in seen)
    assert first == resumed != quick
    with closing(sqlite3.connect(tmp_path / "runs.db")) as store:
        assert store.execute("SELECT count(*) FROM runs").fetchone() == (1,)


@pytest.mark.parametrize(
    ("study", "flags", "message"),
    [
        ("mpe", {"data": "nowhere"}, "nowhere: expected a folder"),
        ("all", {"image": "nowhere.png"}, "nowhere.png: expected an image"),
        ("mpe", {"image": "file"}, "takes no image"),
        ("mpe", {"out": "file"}, "file: cannot be made a folder"),
    ],
)
def test_a_bad_request_is_refused_before_anything_is_written(tmp_path, study, flags, message):
    (tmp_path / "file").touch()
    paths = {flag: tmp_path / name for flag, name in ({"out": "out"} | flags).items()}
    with pytest.raises(bk.BeliefkitError, match=message):
        _command.reproduce(study, **paths)
    assert not (tmp_path / "out").exists()


def test_a_misspelt_study(tmp_path):
    done = infer("reproduce", "spinglass", "--out", tmp_path, status=2)
    assert "did you mean 'spin-glass'" in done.stderr


def test_networks_are_found_flat_or_nested_and_compressed_or_not(tmp_path):
    (tmp_path / "bif").mkdir()
    for name in ("Alarm.net", "bif/alarm.bif.gz", "pigs.uai.xz", "pigs.uai.evid", "link.txt"):
        (tmp_path / name).touch()
    data = DataFolder.at(tmp_path)
    assert data.network("Alarm") == tmp_path / "bif" / "alarm.bif.gz"
    assert data.network("pigs") == tmp_path / "pigs.uai.xz"
    assert data.network("link") is None
    assert DataFolder.at(None).network("alarm") is None


def test_references_are_read_and_a_damaged_one_is_named(tmp_path):
    answers = {"model": "a.bif", "log_z": -1}
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(json.dumps(answers).encode()))
    (tmp_path / "b.json.xz").write_bytes(lzma.compress(b"{"))
    (tmp_path / "c.json").write_text("[]")
    data = DataFolder.at(tmp_path)
    assert data.reference("a") == answers
    assert data.reference("c") is data.reference("d") is None
    with pytest.raises(bk.FormatError, match=r"b\.json\.xz: expected reference answers"):
        data.reference("b")


def test_an_interval_is_about_two_standard_errors_wide():
    mean = mean_interval([0, 1] * 50)
    assert mean == pytest.approx((0.5, 0.5 - 1.96 * 0.05, 0.5 + 1.96 * 0.05), abs=0.015)


def test_wording():
    assert [listed(each) for each in ("", "a", "abc")] == ["none", "a", "a, b and c"]
    assert [from_log(each) for each in (0, -2302.6, float("-inf"))] == ["1", "1e-1000", "0"]
