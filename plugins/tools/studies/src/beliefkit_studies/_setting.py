"""What a study is given."""

from pathlib import Path
from typing import Any, TypeVar

import attrs

from beliefkit_compare import Comparison, Run, compare
from beliefkit_studies._data import DataFolder

_Size = TypeVar("_Size")
_MEMORY_LIMIT = "3GB"
"""For each run. It is part of a stored run's key, so it must not depend on the machine."""


@attrs.frozen(kw_only=True)
class Setting:
    """The `folder` to write in, and the flags of `infer reproduce`."""

    folder: Path
    data: DataFolder = attrs.field(factory=DataFolder)
    quick: bool = False
    workers: int = 1
    image: Path | None = None

    def size(self, *, full: _Size, quick: _Size) -> _Size:
        """The one that applies."""
        return quick if self.quick else full

    def compare(self, models: Any, engines: Any, task: str = "mar", **flags: Any) -> Comparison:
        """`compare`, resumed from this study's store, where runs are filed by their content."""
        store = self.folder / self.size(full="runs.db", quick="quick-runs.db")
        usual = {"memory_limit": _MEMORY_LIMIT, "workers": self.workers, "store": store}
        given: dict[str, Any] = usual | flags
        return compare(models, engines, task, **given)


def row_of(run: Run, **first: object) -> dict[str, object]:
    """A line of `results.csv` for a run, after the columns `first`."""
    errors = {name: each for name, each in attrs.asdict(run.metrics).items() if each is not None}
    return {
        **first,
        "model": run.instance,
        **run.parameters,
        "engine": run.engine,
        "status": run.status,
        "reason": run.reason,
        "iterations": run.iterations,
        "cpu_seconds": run.seconds,
        **errors,
    }
