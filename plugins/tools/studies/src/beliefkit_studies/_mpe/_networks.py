"""The networks of Table 2, with what was published about each."""

from pathlib import Path
from typing import NamedTuple

import attrs

import beliefkit as bk
from beliefkit_studies._data import plain_name
from beliefkit_studies._findings import Omission, too_large
from beliefkit_studies._numbers import listed
from beliefkit_studies._setting import Setting


class Published(NamedTuple):
    """A row of Table 2. `bp_iterations` is None if BP did not converge."""

    bp_iterations: int | None
    bp_seconds: float
    bp_quality: float
    bbmb_seconds: float
    bbmb_quality: float
    gls_seconds: float
    gls_quality: float


TABLE_2 = {
    "Alarm": Published(9, 0.05, 0.006, 0.00, 1, 0.00, 1),
    "Barley": Published(None, 880.14, 0, 36.76, 1, 19.22, 1),
    "Diabetes": Published(None, 1835.34, 0, 4.57, 1, 100, 0.0099),
    "Hailfinder": Published(24, 0.25, 1e-15, 0.00, 1, 0.00, 1),
    "Insurance": Published(12, 0.07, 1e-4, 0.00, 1, 0.00, 1),
    "Link": Published(10, 4.48, 0, 100, 0, 1.25, 1),
    "Mildew": Published(None, 834.2, 0, 1.25, 1, 0.26, 1),
    "Munin1": Published(42, 2.67, 1e-15, 30.14, 1, 0.34, 1),
    "Munin2": Published(20, 7.73, 1e-52, 3.98, 1, 0.96, 1),
    "Munin3": Published(19, 8.47, 1e-64, 4.55, 1, 0.87, 1),
    "Munin4": Published(20, 8.50, 1e-59, 31.72, 1, 100, 0.035),
    "Pigs": Published(5, 0.84, 1e-113, 0.08, 1, 0.14, 1),
    "Water": Published(None, 28.14, 0, 0.01, 1, 0.10, 1),
}
_SMALL = "Alarm", "Hailfinder", "Insurance", "Pigs", "Water"
_GENERATED = (
    "grid:n=8,determinism=50",
    "grid:n=12,determinism=90",
    "coding:n=20",
    "noisy-or:parents=6",
)
_WHERE = (
    "They are in the Bayesian Network Repository, https://www.bnlearn.com/bnrepository/. Put "
    "alarm.bif and so on, compressed or not, in a folder, and name it with --data."
)


@attrs.frozen(kw_only=True, eq=False)
class Network:
    """`reference` is the optimum's log-score according to the data folder."""

    name: str
    model: bk.Model
    published: Published | None = None
    reference: float | None = None


def chosen_networks(setting: Setting) -> tuple[list[Network], list[Omission]]:
    """Those of Table 2 that are at hand, or failing all of them, generated ones."""
    paths = {name: path for name in TABLE_2 if (path := setting.data.network(name))}
    wanted = setting.size(full=tuple(TABLE_2), quick=_SMALL)
    networks = [_public(setting, name, paths[name]) for name in wanted if name in paths]
    left_out = []
    if missing := [name for name in TABLE_2 if name not in paths]:
        left_out.append(Omission(f"{listed(missing)}, for want of the files.", _WHERE))
    if large := [name for name in paths if name not in wanted]:
        left_out.append(too_large(large))
    if not networks:
        seeds = range(setting.size(full=3, quick=1))
        names = [f"{family},seed={seed}" for family in _GENERATED for seed in seeds]
        networks = [Network(name=name, model=bk.generate(name)[0]) for name in names]
    return networks, left_out


def _public(setting: Setting, name: str, path: Path) -> Network:
    answers = setting.data.reference(name) or {}
    score = answers.get("map_log_score")
    # The same network in another format may have other numbers.
    same_file = plain_name(answers.get("model")) == plain_name(path)
    usable = same_file and answers.get("map_proved") and not answers.get("evidence")
    return Network(
        name=name,
        model=bk.load(path),
        published=TABLE_2[name],
        reference=float(score) if usable and isinstance(score, int | float) else None,
    )
