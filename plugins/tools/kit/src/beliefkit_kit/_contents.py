"""For each kind of file: things to write, and what must come back."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, get_args

import attrs
import numpy as np

import beliefkit as bk
from beliefkit_kit import _evidence
from beliefkit_kit._examples import Stock
from beliefkit_kit._oracle import Example, Floats, agree, listed, log_weights, shown, summed_to
from beliefkit_kit._verdicts import require


@attrs.frozen
class Content:
    """`save(path)` writes it. `compare(read, warned)` fails if what was read is something else."""

    description: str
    model: bk.Model
    save: Callable[[Path], None]
    compare: Callable[[Any, bool], None]


def contents(spec: bk.FormatSpec, stock: Stock) -> Iterator[Content]:
    if spec.holds == "model":
        for example in stock.of(*spec.accepts):
            save = partial(bk.save, example.model, format=spec.name)
            yield Content(str(example), example.model, save, partial(_same_model, example))
    elif make := {"evidence": _evidences, "query": _queries, "result": _results}.get(spec.holds):
        for example in stock.examples:
            if example.logs.max() > -np.inf:
                yield from make(spec, example)


def _same_model(example: Example, read: bk.Model, warned: bool) -> None:
    """Names, and a constant, may be lost with a warning. Nothing else may."""
    require(isinstance(read, bk.Model), f"expected a model, got a {type(read).__name__}")
    before, after = example.model.variables, read.variables
    sizes = before.cardinalities.tolist(), after.cardinalities.tolist()
    fault = "the numbers of states have changed: expected {}, got {}".format(*sizes)
    require(sizes[0] == sizes[1][: len(before)], fault)
    found = f"expected {listed(before)}, got {listed(after)}"
    require(warned or listed(before) == listed(after), f"names are lost with no warning: {found}")
    got = summed_to(log_weights(read), range(len(before)))
    if not (warned and agree(got + example.model.log_constant, example.logs).all()):
        example.require_weights(got)


def _evidences(spec: bk.FormatSpec, example: Example) -> Iterator[Content]:
    model, variables = example.model, example.model.variables

    def compare(written: bk.Evidence, read: Any, warned: bool) -> None:
        got = bk.Evidence.of(variables, read)
        same = agree(got.flat(variables), written.flat(variables)).all()
        require(same or warned, f"it came back as {_evidence.described(got, variables)}")

    for evidence in _evidence.possible(example):
        save = partial(bk.save_evidence, evidence, model=model, format=spec.name)
        description = f"{example}\nwritten: {_evidence.described(evidence, variables)}"
        yield Content(description, model, save, partial(compare, evidence))


def _queries(spec: bk.FormatSpec, example: Example) -> Iterator[Content]:
    model = example.model
    chosen = list(range(model.variables.visible))[::-2]

    def compare(read: Any, warned: bool) -> None:
        got = sorted(map(model.variables.index, read))
        require(got == sorted(chosen), f"expected the variables {sorted(chosen)}, got {got}")

    save = partial(bk.save_query, chosen, model=model, format=spec.name)
    yield Content(str(example), model, save, compare)


def _results(spec: bk.FormatSpec, example: Example) -> Iterator[Content]:
    for task in get_args(bk.Task):
        if task in spec.tasks and task != "sample":
            result = _true_result(example, task)
            save = partial(bk.save_result, result, format=spec.name)
            description = f"{example}\nwritten: its exact result for task {task}"
            yield Content(description, example.model, save, partial(_same_result, result))


def _true_result(example: Example, task: bk.Task) -> bk.Result:
    model, logs = example.model, example.given(bk.Evidence())
    everything, log_z = range(logs.ndim), float(summed_to(logs, ()))
    fields: dict[str, Any] = {"log_z": log_z}
    if task == "mar":
        flat = np.concatenate([summed_to(logs, [index]) for index in everything])
        fields["marginals"] = bk.Marginals(model, everything, flat - log_z)
    elif task != "pr":
        chosen = everything if task == "map" else (logs.ndim - 1,)
        scores, states = summed_to(logs, chosen), np.zeros(logs.ndim, np.int64)
        states[list(chosen)] = np.unravel_index(scores.argmax(), scores.shape)
        fields = {"assignment": bk.Assignment(model, chosen, states), "log_score": scores.max()}
    seconds = dict.fromkeys(["load", "convert", "prepare", "solve"], 0.0)
    return bk.Result(
        task=task,
        engine="brute-force",
        options={},
        seed=0,
        route=[type(model).__name__],
        status="exact",
        details={},
        cpu_seconds=seconds,
        wall_seconds=seconds,
        **fields,
    )


def _same_result(written: bk.Result, read: bk.Estimate, warned: bool) -> None:
    """A file need not hold every part of a result, but it must hold one, and each rightly."""
    require(isinstance(read, bk.Estimate), f"expected an Estimate, got a {type(read).__name__}")
    pairs: dict[str, tuple[Any, Any]] = {
        "log Z": (written.log_z, read.log_z),
        "the log-score": (written.log_score, read.log_score),
    }
    if written.marginals is not None and read.log_marginals is not None:
        got = _probabilities(read.log_marginals, written.marginals.variables)
        pairs["the marginals"] = np.exp(written.marginals.log_values), got
    if written.assignment is not None and read.assignment is not None:
        chosen = list(written.assignment.indices)
        pairs["the states"] = written.assignment.states[chosen], np.ravel(read.assignment)[chosen]
    held = {what: pair for what, pair in pairs.items() if all(each is not None for each in pair)}
    require(held, "no part of the answer came back")
    for what, (expected, got) in held.items():
        found = f"expected {shown(expected)}, got {shown(got)}"
        require(agree(got, expected).all(), f"{what} came back changed: {found}")


def _probabilities(log_marginals: Any, variables: bk.Variables) -> Floats:
    rows = np.split(np.hstack(list(log_marginals)), variables.offsets[1 : variables.visible + 1])
    return np.concatenate([np.exp(row - summed_to(row, ())) for row in rows[:-1]])


def fingerprint(read: Any) -> object:
    """Something that is equal for two readings of the same content, however large."""
    if isinstance(read, bk.Model):
        sizes, rng = read.variables.cardinalities, np.random.default_rng(0)
        weights = [read.log_weight(rng.integers(sizes)) for _ in range(50)]
        require(all(each < math.inf for each in weights), "a log-weight is NaN or +inf")
        return type(read), read.size, listed(read.variables), weights
    with np.printoptions(threshold=2**62, floatmode="unique"):
        return repr(read)
