"""Setting the search up, and running it in slices."""

from collections.abc import Generator, Sequence

import numpy as np

import beliefkit as bk
from beliefkit_lib_feasibility import _kernels
from beliefkit_lib_feasibility._records import COUNTERS, Problem, Progress
from beliefkit_lib_jit import Floats, Integers, grouped

_SLICE = 8_000_000
_FIRST_PATIENCE = 30


class Search:
    """A complete search for an assignment of positive weight under `evidence`.

    Each variable takes the state whose tables promise most, after Gumbel noise of scale
    `temperature` is added to the logs: 0 is greedy, and 1 is near to drawing a sample. Without
    zeros that is one pass over the tables. The answer depends on `seed`, but not on how the work is
    sliced.
    """

    def __init__(
        self,
        model: bk.FactorGraph,
        evidence: bk.Evidence | None = None,
        *,
        seed: int | Sequence[int] = 0,
        temperature: float = 1.0,
    ) -> None:
        rng, scopes = np.random.default_rng(seed), model.scopes
        bias = (evidence or bk.Evidence()).flat(model.variables)
        bias += temperature * rng.gumbel(size=len(bias))
        self._problem = _problem(model, bias)
        self._progress = _start(self._problem, rng.random(len(model.variables)))
        self._outcome = _kernels.PAUSED
        if (
            model.log_constant == -np.inf
            or self._problem.hard[scopes.arities == 0].any()
            or not self._progress.counts.all()
        ):
            self._outcome = _kernels.NONE_EXISTS

    @property
    def work(self) -> int:
        """The work done so far, in table entries read or their equivalent."""
        return int(self._progress.counters["work"][0])

    def advance(self, work: int = _SLICE) -> Integers | None:
        """Do about `work` more, by default some hundredths of a second's worth.

        Returns a state for each variable, or None if the search is not over. Raises
        `bk.ImpossibleEvidenceError` once it has proved that no assignment has positive weight.
        """
        if self._outcome == _kernels.PAUSED:
            self._outcome = _kernels.advance(self._problem, self._progress, self.work + work)
        if self._outcome == _kernels.NONE_EXISTS:
            raise bk.ImpossibleEvidenceError
        if self._outcome == _kernels.PAUSED:
            return None
        return self._progress.domains[self._problem.state_offsets[:-1]]

    def ticks(self) -> Generator[bk.Tick, None, Integers]:
        """`advance` to the end, with a tick between slices. Returns the assignment."""
        while (states := self.advance()) is None:
            yield bk.Tick(note="looking for a possible assignment")
        return states


def _problem(model: bk.FactorGraph, bias: Floats) -> Problem:
    variables, scopes = model.variables, model.scopes
    owners = np.repeat(np.arange(len(scopes)), scopes.arities)
    offsets, slots = grouped(scopes.members, len(variables))
    return Problem(
        sizes=variables.cardinalities,
        state_offsets=variables.offsets,
        scope_offsets=scopes.offsets,
        members=scopes.members.astype(np.int64),
        table_offsets=scopes.table_offsets,
        log_values=model.log_values,
        hard=np.logical_or.reduceat(model.log_values == -np.inf, scopes.table_offsets[:-1]),
        factor_offsets=offsets,
        factors=owners[slots],
        bias=bias,
    )


def _start(problem: Problem, tie_breaks: Floats) -> Progress:
    count, firsts = len(problem.sizes), problem.state_offsets[:-1]
    possible = problem.bias > -np.inf
    counts = np.add.reduceat(possible, firsts, dtype=np.int64)
    domains = np.zeros(len(possible), np.int64)
    domains[bk.ranges(firsts, counts)] = np.flatnonzero(possible) - np.repeat(firsts, counts)

    arities = np.diff(problem.scope_offsets)
    constrained = problem.members[np.repeat(problem.hard & (arities > 1), arities)]
    degrees = np.bincount(constrained, minlength=count)
    # A variable that meets no zero cannot fail. Those come last, in the model's order.
    blame = np.where(degrees, degrees + tie_breaks, 1e-12 * counts / np.arange(1, count + 1))

    waiting, queue = np.flatnonzero(problem.hard), np.zeros(len(problem.hard), np.int64)
    queue[: len(waiting)] = waiting
    counters = np.zeros(1, COUNTERS)
    counters["tail"], counters["culprit"], counters["patience"] = len(waiting), -1, _FIRST_PATIENCE
    return Progress(
        counts=counts,
        domains=domains,
        trail=np.empty_like(domains),
        decisions=np.empty((count, 2), np.int64),
        saved=np.full(count, -1),
        blame=blame,
        urgency=_tree_of_maxima(np.divide(blame, counts, out=np.zeros(count), where=counts > 1)),
        queue=queue,
        queued=problem.hard.copy(),
        digits=np.zeros(bk.limits.MAX_ARITY, np.int64),
        counters=counters,
    )


def _tree_of_maxima(leaves: Floats) -> Floats:
    level = 1 << len(leaves).bit_length()
    tree = np.zeros(2 * level)
    tree[level : level + len(leaves)] = leaves
    while level > 1:
        children = tree[level : 2 * level]
        tree[level // 2 : level] = np.maximum(children[::2], children[1::2])
        level //= 2
    return tree
