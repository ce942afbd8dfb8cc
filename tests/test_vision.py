"""The examples on images run, and do far better than labelling each pixel by itself."""

import runpy

import numpy as np
import pytest
from skimage import io
from test_docs import examples

from support.corpus import ROOT

DOCS = ROOT / "docs"


@pytest.mark.parametrize(("name", "slack"), [("denoising", 0), ("segmentation", 0), ("stereo", 1)])
def test_examples_improve_on_the_pixels_alone(name, slack, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.argv", [name, str(tmp_path / "out.png")])
    found = runpy.run_path(str(DOCS / "examples" / f"{name}.py"))
    truth, labels = found["truth"].astype(float), found["labels"]
    assert labels.shape == truth.shape
    alone, together = (
        np.mean(abs(each - truth)[np.isfinite(truth)] > slack)
        for each in (found["costs"].argmin(axis=-1), labels)
    )
    assert together < alone / 2
    assert io.imread(tmp_path / "out.png").shape == io.imread(DOCS / "images" / f"{name}.png").shape


def test_the_page_runs():
    names = {}
    exec("\n".join(code for kind, code in examples(DOCS / "vision.md") if kind == "python"), names)
    assert names["labels"].shape == names["image"].shape
    assert names["beliefs"].shape == names["costs"].shape
    assert names["held"].assignment.to_numpy()[10, 20] == 0 != names["labels"][10, 20]
