"""`infer run`, `plan`, `info` and `convert`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import attrs
import typer

from beliefkit import _files, _routes
from beliefkit._cli import arguments as given
from beliefkit._engine import Engine
from beliefkit._errors import NoAnswerError, UsageError, warn
from beliefkit._infer import DEFAULT_ENGINE
from beliefkit._registry import specs
from beliefkit._specs import RunnerSpec
from beliefkit.display import format_bytes, table, to_json

_CUT_SHORT = {
    "iteration-limit": "did not converge within its iteration limit",
    "time-limit": "was stopped by the time limit",
    "interrupted": "was interrupted",
}


def run(
    model: given.Source,
    task: given.Task = "mar",
    engine: given.EngineName = DEFAULT_ENGINE,
    evidence: given.EvidenceFiles = None,
    observe: given.Observed = None,
    likelihood: given.Weighted = None,
    query: given.QueryFile = None,
    variable: given.Selected = None,
    joint: given.Joints = None,
    factor_beliefs: given.FactorBeliefs = False,
    solutions: given.Solutions = None,
    via: given.Via = None,
    time_limit: given.TimeLimit = None,
    memory_limit: given.MemoryLimit = None,
    threads: given.Threads = 1,
    scheduler: given.Scheduler = None,
    seed: given.Seed = 0,
    format: given.Format = None,
    as_json: given.Json = False,
    output: given.Output = None,
) -> None:
    """Answer a query.

    \b
    infer run alarm.bif --observe BP=LOW --variable LVFAILURE
    infer run alarm.bif --joint LVFAILURE,HYPOVOLEMIA --likelihood HR=0.1,0.3,0.9
    infer run alarm.bif --evidence cases.csv -o posteriors.csv
    infer run grid.uai --task map -e bp:damping=0.5 --time-limit 10 -o grid.MAP
    """
    try:
        runner = Engine(
            engine,
            model,
            task,
            solutions=solutions,
            via=via or (),
            seed=seed,
            threads=threads,
            scheduler=scheduler,
            memory_limit=memory_limit,
            format=format,
        )
        if output and output.resolve() in (Path(x).resolve() for x in (model, *(evidence or ()))):
            raise UsageError(f"-o would overwrite {output}, which this command reads")
        given.pose(
            runner, model, evidence, observe, likelihood, query, variable, joint, factor_beliefs
        )
        if tables := [path for path in evidence or () if _files.holds_cases(path)]:
            sys.exit(_run_cases(runner, tables, output, time_limit, as_json))
        if output:
            _files.writer_for(output, "result", None, task.lower())
        with redirect_stdout(sys.stderr):  # What an engine prints is no part of the result.
            result = runner.run(time_limit)
    except KeyboardInterrupt:
        raise NoAnswerError("interrupted before there was an answer") from None
    if output:
        _files.save_result(result, output)
    if as_json or not output:
        print(to_json(result.to_dict()) if as_json else result, flush=True)
    if result.status in _CUT_SHORT:
        warn(f"{result.engine} {_CUT_SHORT[result.status]}; this is its best answer so far")
    elif output and result.status != "exact":
        warn(f"{output} holds an approximation, by {result.engine}")


def _run_cases(
    engine: Engine, tables: list[Path], output: Path | None, limit: float | None, as_json: bool
) -> int:
    if len(tables) > 1:
        raise UsageError("give one table of cases at a time")
    if len(runners := specs(RunnerSpec)) != 1:
        raise UsageError(f"one plugin must run tables of cases, and {len(runners)} are installed")
    return runners[0].run(engine, tables[0], output=output, time_limit=limit, as_json=as_json)


def plan(
    model: given.Source,
    task: given.Task = "mar",
    engine: given.EngineName = DEFAULT_ENGINE,
    evidence: given.EvidenceFiles = None,
    observe: given.Observed = None,
    likelihood: given.Weighted = None,
    query: given.QueryFile = None,
    variable: given.Selected = None,
    solutions: given.Solutions = None,
    via: given.Via = None,
    time_limit: given.TimeLimit = None,
    memory_limit: given.MemoryLimit = None,
    seed: given.Seed = 0,
    format: given.Format = None,
    as_json: given.Json = False,
) -> None:
    """Show the route, time and memory that a query should take.

    \b
    infer plan grid.uai -e junction-tree
    infer plan alarm.bif -e bp --via mega-node
    """
    runner = Engine(
        engine,
        model,
        task,
        solutions=solutions,
        via=via or (),
        seed=seed,
        memory_limit=memory_limit,
        format=format,
    )
    given.pose(runner, model, evidence, observe, likelihood, query, variable)
    found = runner.plan(time_limit)
    print(to_json(found.to_dict()) if as_json else found)


def info(
    model: given.Source,
    states: Annotated[bool, typer.Option("--states", help="List variables and states.")] = False,
    format: given.Format = None,
    as_json: given.Json = False,
) -> None:
    """Describe a model.

    \b
    infer info alarm.bif --states
    """
    loaded = _files.load(model, format=format)
    variables, size = loaded.variables, loaded.size
    facts = {
        "representation": type(loaded).__name__,
        **attrs.asdict(size),
        "variables": variables.visible,
        "auxiliary_variables": variables.auxiliary,
        "largest_domain": int(variables.cardinalities.max(initial=0)),
        "log_constant": loaded.log_constant,
    }
    listed = range(variables.visible if states else 0)
    domains = {variables.name(index): variables.states(index) for index in listed}
    if as_json:
        print(to_json({**facts, "memory_bytes": size.bytes, "states": domains if states else None}))
        return
    print(table([*facts.items(), ("memory", format_bytes(size.bytes))]))
    if states:
        rows = ((name, ", ".join(each)) for name, each in domains.items())
        print("\n" + table(rows, ["variable", "states"]))


def convert(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A file, or a generator.")],
    target: Annotated[Path, typer.Argument(metavar="TARGET", help="The file to write.")],
    via: given.Via = None,
    format: given.Format = None,
    to: given.TargetFormat = None,
    evidence_for: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Convert evidence about this model instead.")
    ] = None,
) -> None:
    """Write a model in another format, chosen by extension.

    \b
    infer convert alarm.bif alarm.uai.gz
    infer convert case.json alarm.uai.evid --evidence-for alarm.bif
    """
    if evidence_for:
        model = _files.load(evidence_for, format=format)
        _files.save_evidence(_files.load_evidence(source, model), target, model, format=to)
        return
    _files.writer_for(target, "model", to)
    _files.save(
        _routes.convert(_files.load(source, format=format), via=via or ()), target, format=to
    )
