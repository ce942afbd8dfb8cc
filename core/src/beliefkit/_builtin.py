"""The core's own entry point: its representations, its commands, and JSON."""

from collections.abc import Iterable

from beliefkit._hooks import hookimpl
from beliefkit._lazy import lazy
from beliefkit._models.base import Model
from beliefkit._models.grid import GridMRF
from beliefkit._models.pairwise import PairwiseMRF
from beliefkit._models.spins import IsingModel, PottsModel
from beliefkit._models.tabular import BayesianNetwork, FactorGraph, MarkovNetwork
from beliefkit._specs import CommandSpec, FormatSpec, RepresentationSpec

_REPRESENTATIONS: dict[type[Model], str] = {
    BayesianNetwork: "a DAG and one table per variable",
    MarkovNetwork: "non-negative clique potentials",
    FactorGraph: "log-potentials on any scopes",
    PairwiseMRF: "node and edge log-potentials",
    PottsModel: "node log-potentials and one coupling per edge",
    IsingModel: "fields, couplings and a temperature",
    GridMRF: "label costs and a smoothness penalty on a lattice",
}
_COMMANDS = {
    "run": "Answer a query.",
    "plan": "Show the route, time and memory that a query should take.",
    "info": "Describe a model.",
    "convert": "Write a model in another format.",
}


@hookimpl
def register_commands() -> Iterable[CommandSpec]:
    for name, summary in _COMMANDS.items():
        run = lazy(f"beliefkit._cli.commands:{name}")
        yield CommandSpec(name=name, api_version=1, summary=summary, run=run, raw=True)


@hookimpl
def register_representations() -> Iterable[RepresentationSpec]:
    for model, summary in _REPRESENTATIONS.items():
        yield RepresentationSpec(name=model.__name__, api_version=1, summary=summary, model=model)


@hookimpl
def register_formats() -> Iterable[FormatSpec]:
    yield FormatSpec(
        name="json-evidence",
        api_version=1,
        summary='{"variable": "state"}, with sets and likelihoods',
        extensions=[".evid.json", ".json"],
        holds="evidence",
        read=lazy("beliefkit._json:read_evidence"),
        write=lazy("beliefkit._json:write_evidence"),
        recognises=lambda start: start.lstrip().startswith("{"),
    )
    yield FormatSpec(
        name="json-result",
        api_version=1,
        summary="what `infer run --json` prints",
        extensions=[".result.json", ".json"],
        holds="result",
        read=lazy("beliefkit._json:read_result"),
        write=lazy("beliefkit._json:write_result"),
        recognises=lambda start: start.lstrip().startswith("{"),
    )
