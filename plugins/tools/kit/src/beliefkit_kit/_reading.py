"""That even an approximate engine reads the model aright, on chains where crudeness is no excuse.

Each table is a sum of a row and a column, so the variables are independent. A binary chain converts
to most representations.
"""

from functools import cache

import numpy as np

import beliefkit as bk
from beliefkit_kit._claims import beliefs, hold
from beliefkit_kit._oracle import Example, shown
from beliefkit_kit._trials import Question, Subject, Trial
from beliefkit_kit._verdicts import about, require

_CONSTANT = 500.0
_PULL = 3.0
_LENGTH = 8
_ALTERNATING = tuple(index % 2 for index in range(_LENGTH))
_ALIKE = (0,) * _LENGTH
_TRANSPOSED_GAIN = 2 * _PULL * (_LENGTH - 1)
"""What transposing adds to the best log-weight of a flat chain with alternating states."""


def check_reading(subject: Subject, tasks: list[str]) -> None:
    """With each edge written in either direction."""
    plain = [_chain(_ALTERNATING, step, flat=False) for step in (1, -1)]
    trials = [subject.ask(Question(example, task)) for example in plain for task in tasks]
    hold([_follows_tables], trials, "it gave neither log Z nor all states of a binary chain")
    if "pr" in tasks:
        for step in 1, -1:
            _ignores_labels(subject, step)


@cache
def _chain(favoured: tuple[int, ...], step: int, *, flat: bool) -> Example:
    """Every table favours these states. If `flat`, the node potentials undo that exactly."""
    favour = np.eye(2)[list(favoured)]
    edges = [(index, index + 1)[::step] for index in range(_LENGTH - 1)]
    tables = [_PULL * np.add.outer(favour[one], favour[other]) for one, other in edges]
    nodes = -_PULL * np.bincount(np.ravel(edges))[:, None] * favour if flat else favour
    name = f"{'flat' if flat else 'plain'} chain with the edges {edges[0]}, {edges[1]}, ..."
    return Example(name, bk.PairwiseMRF(nodes, edges, tables, log_constant=_CONSTANT))


def _follows_tables(trial: Trial) -> bool:
    """Log Z has the constant in it, and the answer is not that of the transposed tables."""
    if not (result := trial.result):
        return False
    if result.log_z is not None:
        fault = f"log Z must include the model's log_constant once: expected about {trial.log_z}"
        require(abs(result.log_z - trial.log_z) < _CONSTANT / 2, f"{fault}, got {result.log_z}")
    chances = [got[_ALTERNATING[index]] for index, got in beliefs(result, range(_LENGTH))]
    if len(chances) == _LENGTH:  # A guess could miss a few variables, but hardly all.
        fault = f"every table favours the states {shown(_ALTERNATING)}, but it gives them"
        advice = "is a table transposed, or its sign reversed?"
        require(max(chances) > 0.25, f"{fault} the probabilities {shown(chances)}; {advice}")
    return result.log_z is not None or len(chances) == _LENGTH


def _ignores_labels(subject: Subject, step: int) -> None:
    """Log Z stays about right when swapping states makes symmetric tables lopsided.

    All assignments weigh the same, so it does not matter which ones an engine draws or starts
    from. A loose bound is as loose on the symmetric tables, and then nothing is asked of it.
    """
    symmetric, swapped = (
        subject.ask(Question(_chain(favoured, step, flat=True), "pr"))
        for favoured in (_ALIKE, _ALTERNATING)
    )
    before, after = (each.result.log_z if each.result else None for each in (symmetric, swapped))
    if before is None or after is None or abs(before - symmetric.log_z) > _TRANSPOSED_GAIN / 6:
        return
    fault = (
        f"log Z is {shown(swapped.log_z)}; it gives {shown(before)} while the tables are "
        f"symmetric, but {shown(after)} once every second variable's states change places"
    )
    with about(swapped.question):
        require(after - before < _TRANSPOSED_GAIN / 2, f"{fault}; is a table transposed?")
