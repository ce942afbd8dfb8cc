"""A model with its evidence applied, and the way back to the original states."""

from functools import cached_property

import attrs
import numpy as np
from numpy.typing import ArrayLike

import beliefkit as bk
from beliefkit_lib_jit import Flags, Floats, Integers
from beliefkit_lib_orders._consistency import Domains, prune, restrict
from beliefkit_lib_orders._tables import Tables


@attrs.frozen(kw_only=True, eq=False, slots=False)
class Reduced:
    """The same weights as a model and its evidence, on fewer variables and states.

    Every variable has two states or more, and every table has a variable. What remains keeps its
    order. `variables` has the original index of each variable; there may be none. `possible` marks
    the original states that remain or are certain; any other is proved to have no weight.
    """

    tables: Tables
    log_constant: float
    variables: Integers
    possible: Flags
    original: bk.Variables

    @cached_property
    def model(self) -> bk.FactorGraph:
        """`tables` and `log_constant` as a model."""
        tables = self.tables
        scopes = bk.Scopes(bk.Variables(tables.sizes), tables.scope_offsets, tables.members)
        return bk.FactorGraph.from_arrays(scopes, tables.log_values, self.log_constant)

    def original_marginals(self, log_marginals: ArrayLike) -> Floats:
        """From logs laid out by `tables.state_offsets` to the original model's layout."""
        if self.tables.state_offsets[-1] == len(self.possible):
            return np.array(log_marginals, np.float64)
        remains = np.zeros(len(self.original), bool)
        remains[self.variables] = True
        logs = np.where(self.possible, 0.0, -np.inf)
        logs[self.possible & np.repeat(remains, self.original.cardinalities)] = log_marginals
        return logs

    def original_assignment(self, states: ArrayLike) -> Integers:
        """From a state for each remaining variable to a state for each original one."""
        places, starts = np.flatnonzero(self.possible), self.original.offsets[:-1]
        chosen = np.searchsorted(places, starts)
        chosen[self.variables] += np.asarray(states, np.int64)
        return places[chosen] - starts


def reduce(model: bk.FactorGraph, evidence: bk.Evidence | None = None) -> Reduced:
    """Apply `evidence`, then remove the states that zeros rule out, by arc consistency.

    Raises `bk.ImpossibleEvidenceError` if that proves every assignment to have weight zero.
    """
    variables, scopes = model.variables, model.scopes
    sizes = variables.cardinalities
    tables = Tables(
        sizes,
        variables.offsets,
        scopes.offsets,
        scopes.members,
        scopes.table_offsets,
        model.log_values,
    )
    domains = Domains(np.ones(variables.offsets[-1], bool), sizes.copy())
    likelihoods = {}
    for variable, logs in evidence.log_weights(variables).items() if evidence else ():
        possible = logs > -np.inf
        domains.possible[variables.offsets[variable] : variables.offsets[variable + 1]] = possible
        domains.counts[variable] = np.count_nonzero(possible)
        if logs[possible].any():
            likelihoods[variable] = logs
    if likelihoods:
        tables = _with_unary(tables, likelihoods)
    entries = tables.table_offsets[1:] - tables.table_offsets[:-1]
    places = np.empty(entries.max(initial=1), np.int64)
    offsets, factors, _ = tables.incidence()
    if not domains.counts.all() or not prune(tables, offsets, factors, domains, places):
        raise bk.ImpossibleEvidenceError
    remaining, constant = (domains.counts > 1).nonzero()[0], 0.0
    if len(remaining) < len(sizes) or not domains.possible.all() or entries.min(initial=2) == 1:
        tables, constant = _restricted(tables, domains, places, remaining)
    if constant == -np.inf or model.log_constant == -np.inf:
        raise bk.ImpossibleEvidenceError
    return Reduced(
        tables=tables,
        log_constant=model.log_constant + constant,
        variables=remaining,
        possible=domains.possible,
        original=variables,
    )


def _with_unary(tables: Tables, unary: dict[int, Floats]) -> Tables:
    members = np.array(list(unary), np.int32)
    scope_ends = tables.scope_offsets[-1] + np.arange(1, len(members) + 1)
    table_ends = tables.table_offsets[-1] + np.cumsum(tables.sizes[members])
    return tables._replace(
        scope_offsets=bk.freeze(np.concatenate([tables.scope_offsets, scope_ends])),
        members=bk.freeze(np.concatenate([tables.members, members])),
        table_offsets=bk.freeze(np.concatenate([tables.table_offsets, table_ends])),
        log_values=bk.freeze(np.concatenate([tables.log_values, *unary.values()])),
    )


def _restricted(
    tables: Tables, domains: Domains, places: Integers, remaining: Integers
) -> tuple[Tables, float]:
    sizes = domains.counts[remaining]
    room = Tables(
        sizes,
        bk.offsets_of(sizes),
        np.zeros(len(tables.scope_offsets), np.int64),
        np.empty_like(tables.members),
        np.zeros(len(tables.table_offsets), np.int64),
        np.empty_like(tables.log_values),
    )
    count, constant = restrict(tables, domains, places, np.cumsum(domains.counts > 1) - 1, room)
    filled = room._replace(
        scope_offsets=room.scope_offsets[: count + 1],
        members=room.members[: room.scope_offsets[count]],
        table_offsets=room.table_offsets[: count + 1],
        log_values=room.log_values[: room.table_offsets[count]],
    )
    return Tables._make(bk.freeze(np.asarray(each)) for each in filled), constant
