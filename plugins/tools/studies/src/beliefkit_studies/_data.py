"""Public networks in the user's folder, and the answers that come with them."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import attrs

import beliefkit as bk

_COMPRESSED = ".gz", ".bz2", ".xz"


def plain_name(path: object) -> str:
    """A file's name as a data folder knows it: in lower case, and without `.gz` and the like."""
    name = Path(str(path or "").lower())
    return name.stem if name.suffix in _COMPRESSED else name.name


@attrs.frozen
class DataFolder:
    """The files in a folder and one level below it, by `plain_name`. By default, none."""

    files: Mapping[str, Path] = attrs.field(factory=dict)

    @classmethod
    def at(cls, folder: str | os.PathLike[str] | None) -> "DataFolder":
        if folder is None:
            return cls()
        if not (root := Path(folder)).is_dir():
            raise bk.FormatError("expected a folder of networks, and there is none", root)
        files: dict[str, Path] = {}
        for path in filter(os.path.isfile, [*sorted(root.glob("*")), *sorted(root.glob("*/*"))]):
            files.setdefault(plain_name(path), path)
        return cls(files)

    def file(self, *names: str) -> Path | None:
        """The first of these files that is there."""
        return next(
            (self.files[each] for each in map(str.lower, names) if each in self.files), None
        )

    def network(self, name: str, preferred: Iterable[str] = (".bif", ".erg")) -> Path | None:
        """The model of this name in any format that can be read, `preferred` extensions first."""
        readable = (
            ending
            for spec in bk.specs(bk.FormatSpec)
            if spec.holds == "model" and spec.read
            for ending in spec.extensions
        )
        return self.file(*(name + ending for ending in (*preferred, *readable)))

    def reference(self, case: str) -> dict[str, Any] | None:
        """The answers in `CASE.json`, such as `marginals` and `map_log_score`."""
        if not (path := self.file(f"{case}.json")):
            return None
        try:
            with bk.Source(path).open_text() as stream:
                found = json.load(stream)
        except ValueError as error:
            raise bk.FormatError(f"expected reference answers as JSON: {error}", path) from None
        return found if isinstance(found, dict) and "model" in found else None
