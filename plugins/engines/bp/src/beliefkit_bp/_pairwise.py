"""The path for pairwise models whose edges have no zeros, and its coarse-to-fine start."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import attrs
import numpy as np

import beliefkit as bk
from beliefkit_bp._agenda import Sweeper
from beliefkit_bp._graphs import adjacency_of
from beliefkit_bp._joints import with_cavities
from beliefkit_bp._messages import Messages, normalise
from beliefkit_bp._options import Options
from beliefkit_bp._pairwise_kernels import (
    Net,
    State,
    decide,
    edge_terms,
    max_sweep,
    multiply_messages,
    sum_sweep,
)
from beliefkit_bp._pyramid import coarser, refine, slot_map
from beliefkit_bp._stages import Stages, private, stages_of
from beliefkit_bp._work import PIECE, SLICE, outcome_of
from beliefkit_bp.pairs import (
    TABLE,
    PairwiseModel,
    edge_log_table,
    kind_of,
    tables_of,
    unary_of,
    weights_of,
)
from beliefkit_lib_jit import Crew, Floats, Integers, Pausing

_Result = TypeVar("_Result")
_WORK_PER_MESSAGE = 30
_COARSEST_SIDE = 8
_COARSE_ITERATIONS = 6


@attrs.frozen(kw_only=True, eq=False)
class PairwiseLayout:
    """What every query of one kind, sum or max, shares. `costs` are by variable.

    Sweeps take the variables in `order`. Decoding takes them in `connected`, where each but the
    first of a component has an earlier neighbour.
    """

    model: PairwiseModel
    net: Net
    order: Integers
    connected: Integers
    costs: Integers
    log_constant: float
    forest: bool
    maximise: bool
    _stages: dict[tuple[bool, int], Stages] = attrs.field(factory=dict, init=False)

    def scopes(self) -> tuple[Integers, Integers]:
        """The offsets and the members of the edges."""
        return np.arange(0, len(self.net.ends) + 1, 2), self.net.ends

    def stages(self, threads: int, *, decoding: bool = False) -> Stages:
        """Of a sweep, or of a decoding."""
        order, net = self.connected if decoding else self.order, self.net
        if threads == 1:
            return [[order]]
        if (key := (order is self.order, threads)) not in self._stages:
            neighbours = net.ends[net.links ^ 1]
            self._stages[key] = stages_of(
                order, self.costs, net.offsets, neighbours, len(order), threads
            )
        return self._stages[key]

    def start(self, query: bk.Query, options: Options) -> Messages:
        """Uniform messages."""
        model, evidence = self.model, query.evidence
        crew = Crew(1 if options.schedule == "residual" else query.threads)
        if self.maximise and isinstance(model, bk.GridMRF) and not evidence:
            return _PairwiseMessages(self, model.costs.ravel(), -1.0, options, crew)
        unary = evidence.flat(model.variables)
        unary += unary_of(model)
        return _PairwiseMessages(self, unary, 1.0, options, crew)


def pairwise_layout(model: PairwiseModel, *, maximise: bool) -> PairwiseLayout:
    variables, kind = model.variables, kind_of(model, distances=maximise)
    ends, offsets, links, connected, forest = adjacency_of(model.neighbour_pairs(), len(variables))
    # Only a forest gains by breadth-first sweeps; the model's order is kinder to the cache.
    order = connected if forest else np.arange(len(variables))
    sizes = variables.cardinalities[ends].astype(np.int64)
    slots = np.empty(len(ends), np.int64)
    slots[links] = bk.offsets_of(sizes[links])[:-1]
    tables, starts, weights, truncation = np.empty(0), np.empty(0, np.int64), np.empty(0), np.inf
    if kind == TABLE:
        logs, table_offsets, table_of, _ = tables_of(model)
        peaks = np.maximum.reduceat(logs, table_offsets[:-1])
        tables = np.repeat(-peaks, np.diff(table_offsets))
        tables += logs
        tables, starts = tables if maximise else np.exp(tables, tables), table_offsets[table_of]
        log_constant = model.log_constant + float(peaks[table_of].sum())
        sizes += np.repeat(sizes[::2] * sizes[1::2] // 4, 2)
    else:
        weights, log_constant = weights_of(model)
    if isinstance(model, bk.GridMRF):
        truncation = float(min(model.truncation, model.labels**2))
    costs = np.bincount(ends, sizes + _WORK_PER_MESSAGE, len(variables)) + variables.cardinalities
    return PairwiseLayout(
        model=model,
        net=Net(
            ends,
            offsets,
            links,
            variables.offsets,
            slots,
            kind,
            tables,
            starts,
            weights,
            truncation,
        ),
        order=order,
        connected=order if isinstance(model, bk.GridMRF) else connected,
        costs=costs.astype(np.int64),
        log_constant=log_constant,
        forest=forest,
        maximise=maximise,
    )


class _PairwiseMessages(Messages):
    """For the log-potentials `sign` times `unary`. The messages may be given `room` to use."""

    path = "pairwise"

    def __init__(
        self,
        layout: PairwiseLayout,
        unary: Floats,
        sign: float,
        options: Options,
        crew: Crew,
        room: Floats | None = None,
    ) -> None:
        net, sizes = layout.net, layout.model.variables.cardinalities
        self._layout, self._net, self._options, self.forest = layout, net, options, layout.forest
        self._crew, stages = crew, layout.stages(crew.size)
        self._sweeper = Sweeper(options.schedule, stages, layout.costs, crew, net.offsets)
        peaks = sign * (np.maximum if sign > 0 else np.minimum).reduceat(unary, net.states[:-1])
        if (peaks == -np.inf).any():
            raise bk.ImpossibleEvidenceError
        length = int(np.diff(net.offsets) @ sizes)
        messages = np.zeros(length) if room is None else room[:length]
        if not layout.maximise:
            self._log_unary = np.empty_like(unary)
            self._by_pieces(partial(self._make_linear, unary, peaks))
            crew.over(length, 16 * PIECE, lambda first, last: messages[first:last].fill(1.0))
        seen = np.empty_like(messages) if options.schedule == "parallel" else messages
        scratch = np.empty((4, 2 * sizes.max(initial=0)))
        self._state = State(bk.freeze(unary), sign, peaks, messages, seen, *scratch)
        self._states = [_with_scratch(self._state) for _ in range(self._sweeper.threads)]

    def initialise(self) -> Pausing[None]:
        grid, state = self._layout.model, self._state
        wanted = self._options.coarse_to_fine and self._layout.maximise
        if not wanted or not isinstance(grid, bk.GridMRF):
            return
        if min(grid.height, grid.width) < 2 * _COARSEST_SIDE:
            return
        small = yield from coarser(grid, state.unary, state.sign)
        layout = pairwise_layout(small, maximise=True)
        # The coarse messages borrow the front of the fine ones, and so need no memory.
        coarse = _PairwiseMessages(
            layout, small.costs.ravel(), -1.0, Options(), self._crew, state.messages
        )
        yield from coarse.initialise()
        for _ in range(_COARSE_ITERATIONS):
            yield from coarse.iterate(0.0)
        maps = slot_map(small, layout.net.slots), slot_map(grid, self._net.slots)
        del small, layout, coarse
        yield from refine(state.messages.reshape(-1, grid.labels), *maps, self._crew)

    def iterate(self, damping: float) -> Pausing[float]:
        state = self._state
        if state.seen is not state.messages:
            for start in range(0, len(state.seen), SLICE):
                state.seen[start : start + SLICE] = state.messages[start : start + SLICE]
                yield
        sweep = max_sweep if self._layout.maximise else sum_sweep
        return (yield from self._sweeper.iterate(sweep, self._net, self._states, damping))

    def log_beliefs(self) -> Floats:
        beliefs = np.empty(len(self._state.unary))
        self._by_pieces(partial(self._believe, beliefs))
        return beliefs

    def bethe(self, settled: bool) -> tuple[Floats, float]:
        beliefs, linear = np.empty_like(self._log_unary), np.empty_like(self._log_unary)

        def normalised(first: int, last: int) -> float:
            logs, offsets = self._believe(beliefs, first, last), self._net.states[first : last + 1]
            taken = normalise(logs, offsets - offsets[0])
            np.exp(logs, linear[offsets[0] : offsets[-1]])
            return taken + float(self._state.peaks[first:last].sum())

        log_z = self._layout.log_constant + sum(self._by_pieces(normalised))

        def terms(first: int, last: int) -> float:
            return edge_terms(self._net, _with_scratch(self._state), linear, settled, first, last)

        return beliefs, log_z + sum(self._crew.over(len(self._net.ends) // 2, PIECE // 8, terms))

    def factor_beliefs(self, log_beliefs: Floats) -> Callable[[int], Floats]:
        net, model = self._net, self._layout.model

        def cavity(end: int) -> Floats:
            belief = log_beliefs[net.states[net.ends[end]] : net.states[net.ends[end] + 1]]
            return belief - np.log(self._state.messages[net.slots[end] :][: len(belief)])

        def belief_of(edge: int) -> Floats:
            return with_cavities(edge_log_table(model, edge), map(cavity, (2 * edge, 2 * edge + 1)))

        return belief_of

    def decode(self) -> Pausing[Integers | None]:
        return self._decided(self._net)

    def guess(self) -> Integers | None:
        """Each variable's own best label, which is possible because no edge has a zero."""
        unlinked = self._net._replace(offsets=np.zeros_like(self._net.offsets))
        return outcome_of(self._decided(unlinked))

    def _by_pieces(self, work: Callable[[int, int], _Result]) -> list[_Result]:
        """`work(first, last)` on ranges of variables. A short run is mostly such work."""
        variables, states = len(self._layout.order), int(self._net.states[-1])
        return self._crew.over(variables, 1 + 4 * PIECE * variables // max(states, 1), work)

    def _make_linear(self, unary: Floats, peaks: Floats, first: int, last: int) -> None:
        offsets = self._net.states[first : last + 1]
        own = slice(offsets[0], offsets[-1])
        self._log_unary[own] = unary[own] - np.repeat(peaks[first:last], np.diff(offsets))
        np.exp(self._log_unary[own], unary[own])

    def _believe(self, beliefs: Floats, first: int, last: int) -> Floats:
        """Put in place the log-beliefs of a range of variables, and return those."""
        net, state, maximise = self._net, self._state, self._layout.maximise
        own = slice(net.states[first], net.states[last])
        beliefs[own] = state.sign * state.unary[own] if maximise else 1.0
        multiply_messages(net, state, beliefs, maximise, first, last)
        if not maximise:
            beliefs[own] = np.log(beliefs[own]) + self._log_unary[own]
        return beliefs[own]

    def _decided(self, net: Net) -> Pausing[Integers | None]:
        layout, labels = self._layout, np.full(len(self._layout.order), -1)
        stages = layout.stages(self._crew.size, decoding=True)
        once = Sweeper("parallel", stages, layout.costs, self._crew)
        states = [_with_scratch(self._state) for _ in range(once.threads)]
        yield from once.iterate(decide, net, states, labels)
        return labels


def _with_scratch(state: State) -> State:
    belief, cavity, fresh, hull = private(4, len(state.hull))
    return state._replace(belief=belief, cavity=cavity, fresh=fresh, hull=hull)
