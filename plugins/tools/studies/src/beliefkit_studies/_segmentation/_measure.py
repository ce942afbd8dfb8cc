"""Labelling scenes with each engine under each field, and rates with their intervals."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import attrs
import numpy as np

from beliefkit_compare import Case, Run
from beliefkit_studies._segmentation._fields import FIELDS, Segmenter, most_probable
from beliefkit_studies._segmentation._scenes import Floats, Labels, Scene
from beliefkit_studies._setting import Setting

ITERATIONS = 500
MINIMA_A_BLOCK = 5
_ENGINES = {
    "BP": "bp:max_iterations={iterations}",
    "plain BP": "bp:damping=0,coarse_to_fine=false,max_iterations={iterations}",
    "GBP": "gbp:max_iterations={iterations}",
    "plain GBP": "gbp:method=plain,max_iterations={iterations}",
    "graph cut": "min-cut",
    "GLS+": "gls:max_iterations={minima}",
    "plain GLS+": "gls:start_cells=0,max_iterations={minima}",
}
_RESAMPLES = 2000


class Method(NamedTuple):
    """An engine under a field; or the classifier, under none."""

    engine: str
    field: str = ""

    def __str__(self) -> str:
        return ", ".join(filter(None, self))


CLASSIFIER = Method("classifier")
SEARCHES = [Method(engine, field) for field in FIELDS for engine in _ENGINES]


@attrs.frozen(eq=False)
class Segmented:
    """A scene, the `labels` of each method that gave some, and the `runs` behind them."""

    scene: Scene
    labels: Mapping[Method, Labels]
    runs: Mapping[Method, Run]

    def optimal(self, method: Method) -> bool:
        """Whether it scored as much as the labelling that graph cut proved best."""
        gap = self.runs[method].metrics.log_score_gap
        proved = self.runs[Method("graph cut", method.field)].status == "exact"
        return proved and gap is not None and gap < 1e-6


def segment(
    setting: Setting, segmenter: Segmenter, scenes: Sequence[Scene], time_limit: float
) -> list[Segmented]:
    """Every method on every scene."""
    found = []
    for _, same_size in groupby(scenes, lambda scene: scene.pixels.shape):
        posed = {scene: segmenter.pose(scene) for scene in same_size}
        cases = [
            Case(model, name=f"{scene.name}, {field}")
            for scene, (_, fields) in posed.items()
            for field, model in fields.items()
        ]
        minima = MINIMA_A_BLOCK * next(iter(posed.values()))[0].size
        engines = [each.format(iterations=ITERATIONS, minima=minima) for each in _ENGINES.values()]
        # Graph cut's answer is the reference. Runs come in the order of cases, then of engines.
        ordered = iter(
            setting.compare(cases, engines, "map", time_limit=time_limit, reference="none")
        )
        for scene, (own, _) in posed.items():
            runs = {method: next(ordered) for method in SEARCHES}
            labels = {
                method: run.assignment.reshape(own.shape) == 1
                for method, run in runs.items()
                if run.assignment is not None
            }
            found.append(Segmented(scene, {CLASSIFIER: own, **labels}, runs))
    return found


def segment_exactly(segmenter: Segmenter, scene: Scene) -> Segmented:
    """The classifier's labels, and each field's most probable ones."""
    own, fields = segmenter.pose(scene)
    best = {Method("graph cut", field): most_probable(model) for field, model in fields.items()}
    return Segmented(scene, {CLASSIFIER: own, **best}, {})


@attrs.frozen(eq=False)
class Rate:
    """A share of blocks, and its `resampled` values in a bootstrap over scenes.

    All rates of one list of scenes share their resamples, so a difference of two is paired.
    """

    value: float
    resampled: Floats

    @classmethod
    def of(cls, counts: Sequence[tuple[int, int]]) -> "Rate":
        """From each scene's part and whole."""
        parts, wholes = np.transpose(counts)
        picks = np.random.default_rng(0).integers(len(counts), size=(_RESAMPLES, len(counts)))
        return cls(parts.sum() / wholes.sum(), parts[picks].sum(axis=1) / wholes[picks].sum(axis=1))

    @property
    def interval(self) -> tuple[float, float]:
        """At 95%."""
        low, high = np.percentile(self.resampled, [2.5, 97.5])
        return low, high

    def __sub__(self, other: "Rate") -> "Rate":
        return Rate(self.value - other.value, self.resampled - other.resampled)

    def __str__(self) -> str:
        return "{:z.1f} ({:z.1f} to {:z.1f})".format(*100 * np.array([self.value, *self.interval]))


def counts(labels: Labels, truth: Labels) -> dict[str, tuple[int, int]]:
    """For each kind of rate, its blocks and those that it is a share of."""
    return {
        "detection": (int((labels & truth).sum()), int(truth.sum())),
        "false_positive": (int((labels & ~truth).sum()), int((~truth).sum())),
        "error": (int((labels != truth).sum()), truth.size),
    }


def rate(tests: Sequence[Segmented], method: Method, kind: str) -> Rate | None:
    """Over all test scenes; None unless the method labelled them all."""
    found = [
        counts(each.labels[method], each.scene.truth)[kind]
        for each in tests
        if method in each.labels and each.scene.truth is not None
    ]
    return Rate.of(found) if len(found) == len(tests) else None
