"""That even an approximate engine reads the model aright, on one where crudeness is no excuse."""

from functools import cache

import numpy as np

import beliefkit as bk
from beliefkit_kit._claims import beliefs
from beliefkit_kit._oracle import Example, shown
from beliefkit_kit._trials import Trial
from beliefkit_kit._verdicts import require

_CONSTANT = 500.0
_LIKELY = np.arange(8) % 2


@cache
def plain_example() -> Example:
    """A chain whose every table favours the same assignment, and its transpose the opposite one.

    Each table is a sum of a row and a column, so the variables are independent. A binary chain
    converts to most representations.
    """
    favour = np.eye(2)[_LIKELY]
    edges = [(index, index + 1) for index in range(len(_LIKELY) - 1)]
    tables = [3 * np.add.outer(favour[one], favour[other]) for one, other in edges]
    return Example("plain chain", bk.PairwiseMRF(favour, edges, tables, log_constant=_CONSTANT))


def reading(trial: Trial) -> bool:
    """Log Z has the constant in it, and the answer is not that of the transposed tables."""
    if not (result := trial.result):
        return False
    if result.log_z is not None:
        fault = f"log Z must include the model's log_constant once: expected about {trial.log_z}"
        require(abs(result.log_z - trial.log_z) < _CONSTANT / 2, f"{fault}, got {result.log_z}")
    chances = [got[_LIKELY[index]] for index, got in beliefs(result, range(len(_LIKELY)))]
    if len(chances) == len(_LIKELY):  # A guess could miss a few variables, but hardly all.
        fault = f"every table favours the states {shown(_LIKELY)}, but it gives them"
        advice = "is a table transposed, or its sign reversed?"
        require(max(chances) > 0.25, f"{fault} the probabilities {shown(chances)}; {advice}")
    return result.log_z is not None or len(chances) == len(_LIKELY)
