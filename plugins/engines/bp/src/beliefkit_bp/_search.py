"""Decoding max-product messages into one assignment, a variable at a time.

Each variable takes its best state given those already fixed, so ties are broken consistently and a
forest is solved exactly. Through factors marked `hard`, each choice removes the states that it
leaves without support, and a dead end undoes the latest choice.
"""

import math
from typing import NamedTuple

import numpy as np

import beliefkit as bk
from beliefkit_bp._factor_kernels import Graph, State, factor_messages
from beliefkit_bp._work import SLICE
from beliefkit_lib_jit import Flags, Floats, Integers, Pausing, kernel

_PAUSED, _FOUND, _EXHAUSTED, _STUCK = range(4)
_PLACE, _DEPTH, _TRAIL, _QUEUE, _CULPRIT, _FAILURES, _WORK = range(7)
_FIRST_FAILURES = 30


class _Search(NamedTuple):
    """`alive` is by state, `left` and `blame` by variable, `hard`, `costs` and `queued` by node.

    `trail` lists the (variable, state) pairs removed, and `choices` the (variable, state, length
    of the trail, place in `order`) of each open choice. `counts` holds what lets it resume.
    """

    order: Integers
    hard: Flags
    costs: Integers
    alive: Flags
    left: Integers
    blame: Floats
    queue: Integers
    queued: Flags
    trail: Integers
    choices: Integers
    counts: Integers
    inputs: Floats
    scores: Floats


def search(
    graph: Graph,
    state: State,
    alive: Flags,
    order: Integers,
    hard: Flags,
    costs: Integers,
    effort: float,
) -> Pausing[Integers | None]:
    """An assignment within `alive`, or None if `effort` is spent on dead ends first.

    Raises `ImpossibleEvidenceError` if there is none. Restarts put first the variables that have
    been in most dead ends.
    """
    firsts, blame, failures = graph.states[:-1], np.zeros(len(order)), _FIRST_FAILURES
    waiting = np.flatnonzero(hard)
    while effort > 0:
        run = _Search(
            order=order[np.argsort(-blame[order], kind="stable")],
            hard=hard,
            costs=costs,
            alive=alive.copy(),
            left=np.add.reduceat(alive, firsts, dtype=np.int64),
            blame=blame,
            queue=np.resize(waiting, len(hard)),
            queued=hard.copy(),
            trail=np.empty((len(alive), 2), np.int64),
            choices=np.empty((len(order), 4), np.int64),
            counts=np.array([0, 0, 0, len(waiting), -1, failures, 0]),
            inputs=np.empty(len(state.spare)),
            scores=np.empty(len(alive)),
        )
        while (outcome := _descend(graph, state, run, run.counts[_WORK] + SLICE)) == _PAUSED:
            yield
        if outcome == _FOUND:
            return np.flatnonzero(run.alive) - firsts
        if outcome == _EXHAUSTED:
            raise bk.ImpossibleEvidenceError
        effort -= run.counts[_WORK]
        blame *= 0.8
        failures += failures // 5
        yield
    return None


@kernel(allocates=False)
def _descend(graph: Graph, state: State, run: _Search, pause_at: int) -> int:
    counts = run.counts
    while counts[_WORK] < pause_at:
        if counts[_QUEUE]:
            counts[_QUEUE] -= 1
            if not _revise(graph, state, run, run.queue[counts[_QUEUE]]):
                if not counts[_DEPTH]:
                    return _EXHAUSTED
                if not counts[_FAILURES]:
                    return _STUCK
                _back_out(graph, run)
        elif counts[_CULPRIT] >= 0 and run.left[counts[_CULPRIT]] > 1:
            # Retrying the variable that last failed soon exposes the choice that is to blame.
            _choose(graph, state, run, counts[_CULPRIT])
        elif counts[_PLACE] == len(run.order):
            return _FOUND
        elif run.left[run.order[counts[_PLACE]]] > 1:
            counts[_CULPRIT] = -1
            _choose(graph, state, run, run.order[counts[_PLACE]])
        else:
            counts[_PLACE] += 1
    return _PAUSED


@kernel(allocates=False)
def _conditioned(graph: Graph, state: State, run: _Search, node: int) -> None:
    """Into `state.fresh`: a factor's messages, given only the states that are still alive."""
    place = 0
    for link in range(graph.offsets[node], graph.offsets[node + 1]):
        own, start, peak = graph.states[graph.neighbours[link]], graph.starts[link], -math.inf
        for value in range(graph.sizes[link]):
            if run.alive[own + value]:
                peak = max(peak, state.to_factor[start + value])
        for value in range(graph.sizes[link]):
            alive = run.alive[own + value]
            run.inputs[place] = state.to_factor[start + value] - peak if alive else -math.inf
            place += 1
    factor_messages(graph, state, node, run.inputs[:place])
    run.counts[_WORK] += run.costs[node]


@kernel(allocates=False)
def _choose(graph: Graph, state: State, run: _Search, variable: int) -> None:
    """Fix a variable in its best state."""
    first, last = graph.states[variable], graph.states[variable + 1]
    for each in range(first, last):
        run.scores[each] = state.unary[each]
    for link in range(graph.offsets[variable], graph.offsets[variable + 1]):
        node = graph.neighbours[link]
        _conditioned(graph, state, run, node)
        place = graph.starts[link] - graph.starts[graph.offsets[node]]
        for each in range(first, last):
            run.scores[each] += state.fresh[place + each - first]
    best = -1
    for each in range(first, last):
        if run.alive[each] and (best < 0 or run.scores[each] > run.scores[best]):
            best = each
    choice, counts = run.choices[run.counts[_DEPTH]], run.counts
    choice[0], choice[1], choice[2], choice[3] = variable, best, counts[_TRAIL], counts[_PLACE]
    counts[_DEPTH] += 1
    for each in range(first, last):
        if run.alive[each] and each != best:
            _remove(run, variable, each)
    _wake(graph, run, variable)


@kernel(allocates=False)
def _revise(graph: Graph, state: State, run: _Search, node: int) -> bool:
    """Remove the states that a factor no longer supports. False if it allows nothing at all."""
    _conditioned(graph, state, run, node)
    place, possible = 0, True
    for link in range(graph.offsets[node], graph.offsets[node + 1]):
        variable = graph.neighbours[link]
        before = run.left[variable]
        for each in range(graph.states[variable], graph.states[variable + 1]):
            if run.alive[each] and state.fresh[place] == -math.inf:
                _remove(run, variable, each)
            place += 1
        if not run.left[variable]:
            run.blame[variable] += 1
            possible = False
        elif run.left[variable] < before:
            _wake(graph, run, variable)
    run.queued[node] = False
    return possible


@kernel(allocates=False)
def _back_out(graph: Graph, run: _Search) -> None:
    """Undo the latest choice, and rule it out."""
    counts = run.counts
    counts[_DEPTH] -= 1
    choice = run.choices[counts[_DEPTH]]
    for place in range(counts[_QUEUE]):
        run.queued[run.queue[place]] = False
    for place in range(choice[2], counts[_TRAIL]):
        run.left[run.trail[place, 0]] += 1
        run.alive[run.trail[place, 1]] = True
    counts[_QUEUE], counts[_TRAIL], counts[_PLACE] = 0, choice[2], choice[3]
    counts[_FAILURES] -= 1
    if counts[_CULPRIT] < 0:
        counts[_CULPRIT] = choice[0]
    _remove(run, choice[0], choice[1])
    _wake(graph, run, choice[0])


@kernel(allocates=False)
def _remove(run: _Search, variable: int, each: int) -> None:
    run.alive[each] = False
    run.left[variable] -= 1
    run.trail[run.counts[_TRAIL], 0], run.trail[run.counts[_TRAIL], 1] = variable, each
    run.counts[_TRAIL] += 1


@kernel(allocates=False)
def _wake(graph: Graph, run: _Search, variable: int) -> None:
    for link in range(graph.offsets[variable], graph.offsets[variable + 1]):
        node = graph.neighbours[link]
        if run.hard[node] and not run.queued[node]:
            run.queued[node], run.queue[run.counts[_QUEUE]] = True, node
            run.counts[_QUEUE] += 1
    run.counts[_WORK] += run.costs[variable]
