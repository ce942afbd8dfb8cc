"""From max-product messages to an assignment."""

import numpy as np

import beliefkit as bk
from beliefkit_lib_jit import Integers, Pausing, kernel
from beliefkit_trw._message import by_logs, outer_sum
from beliefkit_trw._records import MESSAGE_WORK, ROOT, SLICE, Graph, State


def decoded(graph: Graph, state: State) -> Pausing[Integers]:
    """Fix the variables in order, each given those before it, so that ties cannot clash.

    A second pass gives each variable its best state given all the others.
    """
    states = np.zeros(len(graph.order), np.int64)
    state = state._replace(to_factors=state.to_factors.copy())
    for polishing in (False, True):
        done = 0
        while (done := _fix(graph, state, states, done, polishing)) < len(states):
            yield
        yield
    return states


def reparametrised(graph: Graph, state: State) -> bk.FactorGraph:
    """A model with the same possible assignments, whose tables each know what the rest prefer."""
    tables, logs = graph.tables, graph.tables.log_values.copy()
    _add_messages(graph, state, logs)
    variables, count = bk.Variables(tables.sizes), len(tables.sizes)
    offsets = np.append(tables.scope_offsets, len(tables.members) + np.arange(1, count + 1))
    scopes = bk.Scopes(variables, offsets, np.append(tables.members, np.arange(count)))
    places = bk.ranges(tables.state_offsets[tables.members], tables.sizes[tables.members])
    given = np.where(state.to_factors > -np.inf, state.to_factors, 0.0)
    logs = np.append(logs, state.unary - np.bincount(places, given, len(state.unary)))
    most = bk.limits.MAX_LOG_MAGNITUDE
    return bk.FactorGraph.from_arrays(scopes, logs.clip(-most, most, logs, where=logs > -np.inf))


@kernel(allocates=False)
def _fix(graph: Graph, state: State, states: Integers, done: int, polishing: bool) -> int:
    """Do a slice of work from place `done` in the order, and return the place reached."""
    offsets, beliefs, work = graph.message_offsets, state.beliefs, 0
    starts = graph.tables.table_offsets
    while done < len(states) and work < SLICE:
        variable = graph.order[done]
        first, size = graph.tables.state_offsets[variable], graph.tables.sizes[variable]
        start, end = graph.link_offsets[variable], graph.link_offsets[variable + 1]
        for own in range(size):
            beliefs[first + own] = state.unary[first + own]
        for link in range(start, end):
            slot = graph.links[link]
            if graph.roles[slot] == ROOT and not polishing:
                for own in range(size):
                    beliefs[first + own] += state.to_variables[offsets[slot] + own]
            else:
                by_logs(graph, state, slot, 0.0)
                work += MESSAGE_WORK + 2 * (
                    starts[graph.owners[slot] + 1] - starts[graph.owners[slot]]
                )
                for own in range(size):
                    beliefs[first + own] += state.fresh[own]
        for own in range(size):
            if beliefs[first + own] > beliefs[first + states[variable]]:
                states[variable] = own
        for link in range(start, end):
            for own in range(size):
                fixed = 0.0 if own == states[variable] else -np.inf
                state.to_factors[offsets[graph.links[link]] + own] = fixed
        done, work = done + 1, work + size * (1 + end - start)
    return done


@kernel(allocates=False)
def _add_messages(graph: Graph, state: State, logs: np.ndarray) -> None:
    scopes, starts, sums = graph.tables.scope_offsets, graph.tables.table_offsets, state.before
    for factor in range(len(scopes) - 1):
        start, end = scopes[factor], scopes[factor + 1]
        for place in range(outer_sum(graph.message_offsets, state.to_factors, start, end, sums)):
            logs[starts[factor] + place] += sums[place]
