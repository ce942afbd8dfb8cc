"""Loading and saving: choosing a format, and handing the file to it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from beliefkit._errors import (
    BeliefkitError,
    FormatError,
    ModelError,
    NotApplicableError,
    UnknownNameError,
    UsageError,
    blamed_on,
    warn,
)
from beliefkit._evidence import Evidence, Observations
from beliefkit._models.base import Model
from beliefkit._options import sweep
from beliefkit._protocol import Estimate
from beliefkit._registry import configure, find, specs
from beliefkit._results import Result
from beliefkit._routes import convert
from beliefkit._source import PathLike, Source, check_writable, plain_name, replacing
from beliefkit._specs import Content, FormatSpec, GeneratorSpec
from beliefkit._variables import Key

_GLANCE = 2**16


def is_generator(source: PathLike) -> bool:
    """Whether `source` is meant as a generator, such as `spin-glass:n=9`, and not as a file."""
    if not isinstance(source, str) or os.path.isfile(source):
        return False
    name, _, options = source.partition(":")
    return "=" in options or any(spec.name == name for spec in specs(GeneratorSpec))


def generate(text: str) -> tuple[Model, Evidence]:
    """The model that a generator such as `spin-glass:n=9` makes, and any evidence it draws."""
    if len(points := sweep(text)) > 1:
        raise UsageError(f"{text} names {len(points)} models where one is needed")
    chosen = configure(GeneratorSpec, points[0])
    with blamed_on(f"generator {chosen.spec.name}"):
        model = chosen.spec.generate(chosen.options)
        drawn = chosen.spec.evidence(model, chosen.options) if chosen.spec.evidence else None
    return model, Evidence.of(model.variables, drawn)


def load(source: PathLike, *, format: str | None = None) -> Model:
    """The model in a file, or from a generator. The format goes by extension, else by content."""
    if not is_generator(source):
        model: Model = _read(source, "model", format)
        return model
    model, evidence = generate(str(source))
    if evidence:
        warn(f"only the model of {source} is used, not the evidence that it draws")
    return model


def load_evidence(path: PathLike, model: Model, *, format: str | None = None) -> Evidence:
    """The evidence about `model` in a file."""
    try:
        return Evidence.of(model.variables, _read(path, "evidence", format, model))
    except FormatError as error:
        tables = [ending for spec in _holding("cases") for ending in spec.extensions]
        if format or not tables or _by_extension(path, _holding("evidence")):
            raise
        advice = f"a table of cases must be saved as {' or '.join(tables)}, and run as a batch"
        raise FormatError(f"{error.cause}; {advice}", error.path, error.line) from None


def load_query(path: PathLike, model: Model, *, format: str | None = None) -> tuple[int, ...]:
    """The indices of the variables that a query file names."""
    return tuple(map(model.variables.index, _read(path, "query", format, model)))


def load_cases(
    path: PathLike, model: Model, *, format: str | None = None
) -> Iterator[Sequence[str]]:
    """The rows of a table of cases about `model`, as text, read as they are needed.

    The first is the header.
    """
    rows: Iterable[Sequence[str]] = _read(path, "cases", format, model)
    return iter(rows)


def holds_cases(path: PathLike) -> bool:
    """Whether the file's extension is that of a table of cases."""
    return bool(_by_extension(path, _holding("cases")))


def load_solution(path: PathLike, model: Model, *, format: str | None = None) -> Estimate:
    """The answer about `model` that a result file holds."""
    solution: Estimate = _read(path, "result", format, model)
    return solution


def save(model: Model, path: PathLike, *, format: str | None = None) -> None:
    """Write a model, converted first if the format needs that. A loss is warned of."""
    spec = writer_for(path, "model", format)
    try:
        held = convert(model, spec.accepts)
    except NotApplicableError as error:
        raise FormatError(f"the {spec.name} format cannot hold this model: {error}", path) from None
    _write(spec, path, held)


def save_evidence(
    evidence: Evidence | Observations, path: PathLike, model: Model, *, format: str | None = None
) -> None:
    """Write evidence about `model`."""
    _write(
        writer_for(path, "evidence", format), path, Evidence.of(model.variables, evidence), model
    )


def save_query(
    variables: Iterable[Key], path: PathLike, model: Model, *, format: str | None = None
) -> None:
    """Write a list of query variables of `model`."""
    indices = tuple(map(model.variables.index, variables))
    _write(writer_for(path, "query", format), path, indices, model)


def save_result(result: Result, path: PathLike, *, format: str | None = None) -> None:
    """Write a result."""
    _write(writer_for(path, "result", format, result.task), path, result)


def files_beside(model_path: PathLike, holds: Content) -> list[Path]:
    """The evidence, query or result files named after a model's file, the closest name first."""
    path = Path(model_path)
    if not os.path.isfile(path):
        return []
    readers = [spec for spec in _holding(holds) if spec.read]
    endings = [spec.extensions[0].lower() for spec in readers if spec.extensions]
    stems = plain_name(path), Path(plain_name(path)).stem
    siblings = sorted(each for each in path.parent.iterdir() if each.name.startswith(stems[1]))
    found = [
        each
        for stem in stems
        for each in siblings
        if each.name.startswith(stem) and plain_name(each)[len(stem) :].lower() in endings
    ]
    return list(dict.fromkeys(found))


def writer_for(path: PathLike, holds: Content, name: str | None, task: str = "") -> FormatSpec:
    """The format to write. Also refuses now whatever would fail only after a long run."""
    writers = [spec for spec in _holding(holds) if spec.write]
    found = (
        [_named(name, writers, f"write {holds} files")] if name else _by_extension(path, writers)
    )
    if not found:
        endings = ", ".join(spec.extensions[-1] for spec in writers if spec.extensions)
        raise FormatError(f"no format writes {holds} files of this extension; use {endings}", path)
    spec = find(FormatSpec, found[0].name)
    if task and task not in spec.tasks:
        raise FormatError(f"the {spec.name} format cannot hold a result of task {task}", path)
    check_writable(Path(path))
    return spec


def _holding(holds: Content) -> list[FormatSpec]:
    return [spec for spec in specs(FormatSpec) if spec.holds == holds]


def _reader_for(source: Source, holds: Content, name: str | None) -> FormatSpec:
    readers = [spec for spec in _holding(holds) if spec.read]
    if name:
        return _named(name, readers, f"read {holds} files")
    candidates = found = _by_extension(source.path, readers)
    if len(candidates) != 1:
        with source.open_text() as stream:
            start = stream.read(_GLANCE)
        found = [each for each in candidates or readers if _recognises(each, start)]
        found = found or [each for each in candidates if not each.recognises]
    if len({spec.name for spec in found}) != 1:
        names = (
            ", ".join(spec.name for spec in found or candidates or readers) or "none is installed"
        )
        trouble = "fits several formats" if found else f"is in no known {holds} format"
        raise source.error(f"this {trouble} ({names}); give it the extension of its format", 1)
    return find(FormatSpec, found[0].name)


def _recognises(spec: FormatSpec, start: str) -> bool:
    try:
        return bool(spec.recognises and spec.recognises(start))
    except Exception as error:  # One format's fault must not keep the others from a file.
        warn(f"the {spec.name} format failed to look at the file: {error!r}")
        return False


def _named(name: str, able: list[FormatSpec], job: str) -> FormatSpec:
    spec = find(FormatSpec, name.lower())
    if spec not in able:
        raise UsageError(f"format {name} cannot {job}; use {', '.join(each.name for each in able)}")
    return spec


def _by_extension(path: PathLike, formats: list[FormatSpec]) -> list[FormatSpec]:
    """The formats with the longest extension that the name ends in."""
    name = plain_name(Path(path)).lower()
    fits = [
        (len(ending), spec)
        for spec in formats
        for ending in spec.extensions
        if name.endswith(ending.lower())
    ]
    return [spec for length, spec in fits if length == max(length for length, _ in fits)]


def _read(path: PathLike, holds: Content, name: str | None, *about: Model) -> Any:
    source = Source(path)
    spec = _reader_for(source, holds, name)
    assert spec.read
    try:
        return spec.read(source, *about)
    except UnknownNameError as error:
        raise UnknownNameError(f"{path}: {error}") from None
    except (ModelError, UsageError) as error:
        raise source.error(str(error)) from None
    except (BeliefkitError, Warning):
        raise
    except Exception as error:
        raise source.error(f"the {spec.name} reader failed: {error!r}") from error


def _write(spec: FormatSpec, path: PathLike, *content: object) -> None:
    assert spec.write
    try:
        with blamed_on(f"the {spec.name} writer"), replacing(path, binary=spec.binary) as stream:
            spec.write(*content, stream)
    except FormatError as error:
        raise FormatError(error.cause, path) from None
