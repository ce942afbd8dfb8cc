"""What a query wants of a tree, and what a tree gives back, both by the model's own variables."""

from typing import NamedTuple

import attrs
import numpy as np

import beliefkit as bk
from beliefkit_junction_tree import _forecast
from beliefkit_lib_jit import Flags, Floats, Integers
from beliefkit_lib_orders import kept_last


@attrs.frozen(kw_only=True, eq=False)
class Request:
    """`asked` marks the variables whose marginals are wanted, and `decided` those that get a state.

    The variables in `last` are maximised after the others are summed.
    """

    task: str
    asked: Flags
    decided: Flags
    marginals: bool
    joints: tuple[tuple[int, ...], ...]
    last: tuple[int, ...]

    @classmethod
    def of(cls, model: bk.FactorGraph, query: bk.Query) -> "Request":
        marginals, last = _forecast.wants_marginals(query), kept_last(query)
        decided = np.full(len(model.variables), query.task in ("map", "sample"))
        decided[list(last)] = True
        return cls(
            task=query.task,
            asked=query.asked(model.variables) & marginals,
            decided=decided,
            marginals=marginals,
            joints=tuple(dict.fromkeys(query.joints)) if query.task == "mar" else (),
            last=last,
        )

    @property
    def maximise(self) -> bool:
        return self.task in ("map", "mmap")

    def same_as(self, other: "Request") -> bool:
        return (self.task, self.joints, self.last) == (other.task, other.joints, other.last) and (
            np.array_equal(self.asked, other.asked)
        )


class Answer(NamedTuple):
    """The marginals and joints are logs, each up to a constant of its own."""

    log_total: float
    log_marginals: Floats | None
    log_joints: list[Floats]
    assignment: Integers | None
