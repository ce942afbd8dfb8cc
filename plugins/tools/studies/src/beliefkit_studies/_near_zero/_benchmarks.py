"""The networks and evidence that the study runs on."""

import enum
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs
import numpy as np

import beliefkit as bk
from beliefkit_compare import Case
from beliefkit_generators import draw_evidence
from beliefkit_studies._data import DataFolder
from beliefkit_studies._findings import Omission
from beliefkit_studies._setting import Setting


class Family(enum.StrEnum):
    """The report's kinds of network, in its order."""

    CODING = "coding"
    PEDIGREE = "pedigree"
    GRID = "grid"
    NOISY_OR = "noisy-OR"
    CPCS = "CPCS"


REPORTED_GRIDS = (16, 50), (16, 75), (26, 75), (26, 90)
"""The side and the percentage of determinism of the grids that the report shows."""
PEDIGREES = "pedigree1", "pedigree23", "pedigree37", "pedigree38"
_GRIDS = "50-14-1", "75-18-1", "90-16-1", "90-20-1", "90-24-1e20", "90-26-1e40"
_NOISY_ORS = "bn2o-30-15-150-1a", "bn2o-30-20-200-1a", "bn2o-30-25-250-1a"
_CPCS = ("cpcs54", 10), ("cpcs360b", 20), ("cpcs360b", 30)
_WHERE = (
    "They are among the UAI 2006 and 2008 benchmarks; github.com/dechterlab/uai-competitions has "
    "the pedigrees and CPCS. Put them in a folder under these names, and give it as --data."
)


@attrs.frozen(eq=False)
class Benchmark:
    """Instances whose beliefs are pooled. If generated, `level` is their noise or determinism."""

    name: str
    family: Family
    cases: Sequence[Case]
    level: float | None = None
    side: int | None = None


def benchmarks(setting: Setting) -> tuple[list[Benchmark], list[Omission]]:
    """What there is to run on, and the public networks that are not there."""
    chosen, absent = list(_generated(setting)), list[str]()
    most = 1 if setting.quick else None
    public = {Family.PEDIGREE: PEDIGREES, Family.GRID: _GRIDS, Family.NOISY_OR: _NOISY_ORS}
    for family, names in public.items():
        for name in names[:most]:
            if path := setting.data.network(name):
                chosen.append(Benchmark(name, family, [_from_file(setting.data, name, path)]))
            else:
                absent.append(name)
    for name, observed in _CPCS[:most]:
        if path := setting.data.network(name):
            model, label = bk.load(path), f"{name}, {observed} observed"
            cases = [
                Case(model, name=f"{label}, seed {seed}", evidence=evidence)
                for seed in range(setting.size(full=100, quick=3))
                for evidence in [draw_evidence(model, observed, seed=seed)]
            ]
            chosen.append(Benchmark(label, Family.CPCS, cases))
        else:
            absent.append(name)
    chosen.sort(key=lambda each: list(Family).index(each.family))
    what = f"The public networks {', '.join(dict.fromkeys(absent))}."
    return chosen, [Omission(what, _WHERE)] if absent else []


def _generated(setting: Setting) -> Iterator[Benchmark]:
    def seeded(generator: str, full: int, quick: int) -> list[Case]:
        count = setting.size(full=full, quick=quick)
        return [Case(f"{generator},seed={seed}") for seed in range(count)]

    for noise in 0.2, 0.4, 0.6:
        cases = seeded(f"coding:n=50,parents=3,noise={noise}", 1000, 5)
        yield Benchmark(f"generated coding, noise {noise}", Family.CODING, cases, noise)
    for side, share in sorted({*REPORTED_GRIDS, (16, 90)})[: setting.size(full=None, quick=3)]:
        cases = seeded(f"grid:n={side},determinism={share}", 10, 2)
        yield Benchmark(f"generated grid ({side}, {share}%)", Family.GRID, cases, share, side)
    for findings in setting.size(full=[15, 20, 25], quick=[6]):
        cases = seeded(f"noisy-or:causes=30,parents=10,findings={findings}", 3, 2)
        yield Benchmark(f"generated noisy-OR, {findings} findings", Family.NOISY_OR, cases)


def _from_file(data: DataFolder, name: str, path: Path) -> Case:
    evidence = data.file(f"{_plain(path)}.evid", f"{name}.sampled.evid")
    case = Case(path, name=name, evidence=evidence or "none")
    # One network can be there in two formats, each with evidence and answers of its own.
    for stored in name, _plain(path).replace(".", "_"):
        answers = data.reference(stored) or {}
        posed = _plain(answers.get("model")), _plain(answers.get("evidence"))
        if answers.get("marginals") and posed == (_plain(path), _plain(evidence)):
            reference = _estimate(answers["marginals"], bk.load(path), f"{stored}.json")
            return attrs.evolve(case, reference=reference)
    return case


def _plain(path: object) -> str:
    """A file's name as the data folder knows it."""
    name = Path(str(path or "").lower())
    return name.stem if name.suffix in (".gz", ".bz2", ".xz") else name.name


def _estimate(marginals: object, model: bk.Model, source: str) -> bk.Estimate:
    try:
        rows = [np.array(each, np.float64) for each in dict(marginals).values()]  # type: ignore[call-overload]
    except (TypeError, ValueError):
        rows = []
    shapes = [(size,) for size in model.variables.cardinalities]
    if [row.shape for row in rows] != shapes or not all((row >= 0).all() for row in rows):
        cause = "expected a list of probabilities for each variable of its model; mend or remove it"
        raise bk.FormatError(cause, source)
    with np.errstate(divide="ignore"):
        return bk.Estimate(status="exact", log_marginals=np.log(np.concatenate(rows)))
