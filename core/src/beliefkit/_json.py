"""Evidence and results as JSON."""

import json
from itertools import islice
from typing import Any, TextIO

import attrs
import numpy as np

from beliefkit._evidence import Evidence
from beliefkit._models.base import Model
from beliefkit._protocol import Estimate
from beliefkit._results import NUMBERS, Result
from beliefkit._source import Source
from beliefkit._variables import Variables
from beliefkit.display import to_json

_PIECE = 1000


def read_evidence(source: Source, model: Model) -> Evidence:
    """A value is a state, a list of states, or `{state: likelihood}`; null or "" says nothing."""
    variables = model.variables
    observations: dict[int, set[int]] = {}
    likelihoods: dict[int, dict[int, float]] = {}
    for name, value in _object(source).items():
        index = variables.index(name, loosely=True)
        if index in observations or index in likelihoods:
            raise source.error(f"variable {variables.name(index)} is given twice")
        if isinstance(value, dict):
            likelihoods[index] = {_state(source, variables, index, k): w for k, w in value.items()}
            if len(likelihoods[index]) < len(value):
                raise source.error(f"a state of {name} is given twice")
        elif isinstance(value, list):
            if not all(isinstance(each, str) for each in value):
                advice = 'list states in quotes, or give a likelihood as {"state": weight, ...}'
                raise source.error(f"the list for {name} is ambiguous: {advice}")
            observations[index] = {_state(source, variables, index, each) for each in value}
        elif value is not None and (value != "" or "" in variables.states(index)):
            observations[index] = {_state(source, variables, index, value)}
    return Evidence.of(variables, observations, likelihoods)


def write_evidence(evidence: Evidence, model: Model, stream: TextIO) -> None:
    variables, written = model.variables, dict[str, object]()
    for index, logs in sorted(evidence.log_weights(variables).items()):
        states, possible = variables.states(index), logs > -np.inf
        if index in evidence.likelihoods:
            value: object = dict(zip(states, evidence.likelihoods[index] * possible, strict=True))
        else:
            chosen = [states[state] for state in np.flatnonzero(possible)]
            value = chosen[0] if len(chosen) == 1 else chosen
        written[variables.name(index)] = value
    stream.write(to_json(written) + "\n")


def read_result(source: Source, model: Model) -> Estimate:
    """A result that covers all variables. Marginals may also be lists, in state order."""
    variables, stored = model.variables, _object(source)
    names = [variables.name(index) for index in range(variables.visible)]
    try:
        found = {key: float(stored[key]) for key in NUMBERS if stored.get(key) is not None}
        fields: dict[str, Any] = {"status": stored.get("status"), **found}
        if marginals := stored.get("marginals"):
            rows = Evidence.of(variables, likelihood={name: marginals[name] for name in names})
            fields["log_marginals"] = rows.flat(variables)
        if (assignment := stored.get("assignment")) and stored.get("task") != "mmap":
            states = [variables.state_index(i, assignment[name]) for i, name in enumerate(names)]
            fields["assignment"] = np.array(states)
        return Estimate(**fields)
    except KeyError as error:
        raise source.error(f"the result does not fit the model, at {error}") from None
    except (TypeError, ValueError) as error:
        raise source.error(f"this is not a result for the model: {error.args[0]}") from None


def write_result(result: Result, stream: TextIO) -> None:
    """What is by variable goes out in pieces, since as dictionaries it is ten times as large."""
    views = {key: getattr(result, key) for key in ("marginals", "assignment", "standard_errors")}
    rest = attrs.evolve(result, marginals=None, assignment=None, standard_errors=None).to_dict()
    for place, (key, value) in enumerate(rest.items()):
        stream.write(f"{', ' if place else '{'}{to_json(key)}: ")
        if (view := views.get(key)) is None:
            stream.write(to_json(value))
            continue
        entries = iter(view.items())
        stream.write(to_json(dict(islice(entries, _PIECE)))[:-1])
        while piece := dict(islice(entries, _PIECE)):
            stream.write(", " + to_json(piece)[1:-1])
        stream.write("}")
    stream.write("}\n")


def _object(source: Source) -> dict[str, Any]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found and found[key] != value:
                raise source.error(f"{key} is given twice, with different values")
            found[key] = value
        return found

    try:
        stored = json.loads(source.text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise source.error(f"not valid JSON: {error.msg}", error.lineno) from None
    except (RecursionError, ValueError):
        raise source.error("the JSON is nested too deeply, or holds too long a number") from None
    if not isinstance(stored, dict):
        raise source.error('expected one JSON object, such as {"variable": "state"}')
    return stored


def _state(source: Source, variables: Variables, index: int, value: object) -> int:
    if not isinstance(value, int) or isinstance(value, bool):
        return variables.state_index(index, str(value), loosely=True)
    states = variables.states(index)
    meant = [state for place, state in enumerate(states) if place == value or _spells(state, value)]
    if len(meant) > 1:
        spellings = " or ".join(f'"{state}"' for state in meant)
        cause = f"{value} could be a name or an index of a state of {variables.name(index)}"
        raise source.error(f"{cause}: write {spellings}")
    return variables.state_index(index, meant[0] if meant else value)


def _spells(name: str, number: int) -> bool:
    """Whether `name` is that number in any spelling, such as 1.0, +1 or 01."""
    try:
        return name == str(number) or float(name) == number
    except ValueError:
        return False
