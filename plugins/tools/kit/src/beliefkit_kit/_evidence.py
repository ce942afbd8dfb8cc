"""Evidence for an example, of each kind that a plugin must cope with."""

from collections.abc import Iterator

import numpy as np

import beliefkit as bk
from beliefkit_kit._oracle import Example, summed_to

FAINT = 1e-40
"""A likelihood that outweighs anything in a mild model."""


def possible(example: Example) -> Iterator[bk.Evidence]:
    """None, one state, and all three kinds at once.

    They agree with the least likely assignment, so they leave what would underflow first.
    """
    logs, variables = example.given(bk.Evidence()), example.model.variables
    yield bk.Evidence()
    if logs.max() == -np.inf:
        return
    least = np.unravel_index(np.where(logs > -np.inf, logs, np.inf).argmin(), logs.shape)
    states, last = [int(state) for state in least], variables.visible - 1
    yield bk.Evidence.of(variables, {last: states[last]})
    widest = last - int(np.argmax(logs.shape[::-1]))
    observed = {0: {states[0]}, widest: {states[widest], (states[widest] + 1) % logs.shape[widest]}}
    weights = {index: np.linspace(0.3, 2, logs.shape[index]) for index in (last // 2, widest)}
    if (size := logs.shape[last // 2]) > 2:
        weights[last // 2][(states[last // 2] + 1) % size] = 0
    yield bk.Evidence.of(variables, observed, weights)


def decisive(example: Example, state: int) -> bk.Evidence:
    """A likelihood that all but fixes the first variable, and makes Z faint."""
    weights = np.full(example.logs.shape[0], FAINT**2)
    weights[state] = FAINT
    return bk.Evidence.of(example.model.variables, likelihood={0: weights})


def overruled(example: Example) -> bk.Evidence:
    """An observation against a decisive likelihood, which shows even in a crude log Z."""
    last = example.logs.shape[0] - 1
    return bk.Evidence.of(example.model.variables, {0: last}) | decisive(example, 0)


def impossible(example: Example) -> Iterator[bk.Evidence]:
    """The fewest states that the model's zeros rule out; without zeros, a contradiction."""
    logs, variables = example.given(bk.Evidence()), example.model.variables
    if logs.min() > -np.inf:
        yield bk.Evidence.of(variables, {0: 0}, {0: np.arange(logs.shape[0])})
        return
    observed = dict(enumerate(np.argwhere(logs == -np.inf)[-1].tolist()))
    for index in list(observed):
        rest = {other: state for other, state in observed.items() if other != index}
        if summed_to(logs, rest)[*rest.values()] == -np.inf:
            observed = rest
    yield bk.Evidence.of(variables, observed)


def described(evidence: bk.Evidence, variables: bk.Variables) -> str:
    """As the keywords of `bk.infer`."""
    observed: dict[str, object] = {}
    for index, allowed in sorted(evidence.allowed.items()):
        states = [variables.states(index)[state] for state in sorted(allowed)]
        observed[variables.name(index)] = states if len(states) > 1 else states[0]
    weights = {variables.name(i): each.tolist() for i, each in evidence.likelihoods.items()}
    return f"evidence={observed}" + (f", likelihood={weights}" if weights else "")
