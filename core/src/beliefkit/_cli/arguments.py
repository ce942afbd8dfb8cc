"""The arguments that commands share, and the question that they put to an engine."""

import csv
from pathlib import Path
from typing import Annotated, Any

import typer

from beliefkit._engine import Engine
from beliefkit._errors import UnknownNameError, UsageError, warn
from beliefkit._evidence import Evidence
from beliefkit._files import files_beside, holds_cases, load_evidence, load_query
from beliefkit._joints import factor_groups
from beliefkit._variables import Variables


def _option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help)


_TASKS = (
    "mar: each variable's marginal. pr: log Z, or log P(evidence). map: the best assignment of "
    "all variables. mmap: the best of the query variables, with the others summed out. "
    "sample: assignments drawn from the posterior."
)
Source = Annotated[
    str, typer.Argument(metavar="MODEL", help="A file, or a generator such as spin-glass:n=9.")
]
Task = Annotated[str, _option("TASK", _TASKS, "--task")]
EngineName = Annotated[
    str, _option("NAME[:key=value,...]", "See --list-engines.", "-e", "--engine")
]
EvidenceFiles = Annotated[
    list[Path] | None,
    _option("FILE", "A file of evidence, or a table with one case a row.", "--evidence"),
]
Observed = Annotated[
    list[str] | None, _option("VAR=STATE", "A state, or a set such as 'A=x|y'.", "--observe")
]
Weighted = Annotated[
    list[str] | None, _option("VAR=W,W,...", "A weight for each state.", "--likelihood")
]
QueryFile = Annotated[Path | None, _option("FILE", "A file of query variables.", "--query")]
Selected = Annotated[list[str] | None, _option("VAR", "A query variable.", "--variable")]
Joints = Annotated[list[str] | None, _option("VAR,VAR,...", "A joint posterior.", "--joint")]
FactorBeliefs = Annotated[
    bool, typer.Option("--factor-beliefs", help="The joint posterior of each factor's variables.")
]
Scheduler = Annotated[
    str | None, _option("ADDRESS", "A Dask cluster that an engine may use.", "--scheduler")
]
Solutions = Annotated[
    int | None, _option("M", "The M best assignments, or M samples.", "--solutions")
]
Via = Annotated[
    list[str] | None, _option("CONVERTER[:key=value]", "Force this conversion first.", "--via")
]
TimeLimit = Annotated[float | None, _option("SECONDS", "Wall time allowed.", "--time-limit")]
MemoryLimit = Annotated[
    str | None, _option("SIZE", "Such as 4GB.  [default: half the machine's]", "--memory-limit")
]
Threads = Annotated[int, _option("N", "Threads that an engine may use.", "--threads")]
Seed = Annotated[int, _option("N", "The seed of all random choices.", "--seed")]
Format = Annotated[str | None, _option("NAME", "The model's; see --list-formats.", "--format")]
TargetFormat = Annotated[str | None, _option("NAME", "The target's format.", "--to")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Output = Annotated[
    Path | None,
    _option(
        "FILE", "Write .json, UAI's .MAR, .PR, .MAP or .MMAP, or for cases .csv.", "-o", "--output"
    ),
]


def pose(
    engine: Engine,
    source: str,
    evidence: list[Path] | None,
    observed: list[str] | None,
    weighted: list[str] | None,
    query: Path | None,
    selected: list[str] | None,
    joints: list[str] | None = None,
    factor_beliefs: bool = False,
) -> None:
    """Enter the command line's evidence and query variables. A table of cases is left aside."""
    model, variables = engine.model, engine.model.variables
    for path in evidence or ():
        if not holds_cases(path):
            _add(engine, load_evidence(path, model), path)
    if not evidence:
        for unused in files_beside(source, "evidence"):
            warn(f"{unused} lies beside the model but is not used; to use it, give --evidence")
    for index, text in _settings(variables, observed, "--observe VAR=STATE").items():
        names = [text] if text in variables.states(index) else text.split("|")
        states = {variables.state_index(index, name) for name in names}
        _add(engine, Evidence.of(variables, {index: states}), "--observe")
    for index, text in _settings(variables, weighted, "--likelihood VAR=W,W,...").items():
        _add(engine, Evidence.of(variables, likelihood={index: text.split(",")}), "--likelihood")
    if query and selected:
        raise UsageError("give --query or --variable, not both")
    groups: list[Any] = [next(csv.reader([text], skipinitialspace=True)) for text in joints or ()]
    groups += factor_groups(model) if factor_beliefs else []
    engine.select(load_query(query, model) if query else selected or None, joints=groups)


def _add(engine: Engine, added: Evidence, origin: object) -> None:
    known = engine.evidence
    changed = {i for i, states in added.allowed.items() if known.allowed.get(i, states) != states}
    for index in sorted(changed | (added.likelihoods.keys() & known.likelihoods.keys())):
        warn(f"{origin} replaces the earlier evidence on {engine.model.variables.name(index)}")
    engine.observe(added)


def _settings(variables: Variables, given: list[str] | None, usage: str) -> dict[int, str]:
    found: dict[int, str] = {}
    for text in given or ():
        if "=" not in text:
            raise UsageError(f"cannot read {text!r}: write {usage}")
        index, value = _split(variables, text)
        if found.setdefault(index, value) != value:
            both = f"{found[index]} and {value}"
            raise UsageError(f"{variables.name(index)} is given as both {both}")
    return found


def _split(variables: Variables, text: str) -> tuple[int, str]:
    """Names may hold `=` themselves, so cut at the first one that leaves a variable's name."""
    errors = []
    for cut in (place for place, letter in enumerate(text) if letter == "="):
        try:
            return variables.index(text[:cut]), text[cut + 1 :]
        except UnknownNameError as error:
            errors.append(error)
    raise errors[0]
