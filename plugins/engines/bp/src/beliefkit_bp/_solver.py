"""The iteration: when to damp, when to stop, and what the answer may be called."""

import math
from collections.abc import Iterator
from functools import cached_property

import beliefkit as bk
from beliefkit_bp._binary import BinaryLayout, binary_layout
from beliefkit_bp._decimation import decimate
from beliefkit_bp._factors import FactorMessages, Layout, general_layout
from beliefkit_bp._joints import Factors
from beliefkit_bp._options import Options
from beliefkit_bp._pairwise import PairwiseLayout, pairwise_layout
from beliefkit_bp._paths import Accepted, Path, path_for
from beliefkit_lib_jit import Floats, Integers, Pausing, ticks

_PATIENCE, _STALLED = 20, 0.7
"""A residual that falls more slowly than this would not reach 1e-8 in 1,000 iterations."""
_ROUNDING = 1e-12
_MOST_STATES_FOR_HURRIED_LOG_Z = 200_000
"""Past this, log Z would hold up marginals that are asked for at a time limit."""
_FALLBACK_DAMPING = 0.5
_DECODING_GAP = 1.25


class Prepared:
    """A model laid out for its path. What differs between sums and maxima is made on demand."""

    def __init__(self, model: Accepted, options: Options) -> None:
        self.model, self._options = model, options
        self._layouts: dict[tuple[Path, bool], BinaryLayout | PairwiseLayout | Layout] = {}
        if path_for(model, options, maximise=True) != "pairwise":
            self.layout(maximise=True)

    def layout(self, *, maximise: bool) -> BinaryLayout | PairwiseLayout | Layout:
        """All that needs no evidence."""
        path = path_for(self.model, self._options, maximise=maximise)
        key = path, maximise and path == "pairwise"
        if key not in self._layouts:
            if path == "general" or isinstance(self.model, bk.FactorGraph):
                self._layouts[key] = general_layout(self.model)
            elif path == "binary":
                self._layouts[key] = binary_layout(self.model, self._options)
            else:
                self._layouts[key] = pairwise_layout(self.model, maximise=maximise)
        return self._layouts[key]

    @cached_property
    def factors(self) -> Factors:
        """Those that sum-product has beliefs for."""
        return Factors(self.model.variables, *self.layout(maximise=False).scopes())


def solve(prepared: Prepared, query: bk.Query, options: Options) -> Iterator[bk.Tick | bk.Estimate]:
    run = _Run(prepared, query, options)
    yield run.tick()
    yield from ticks(run.steps(), run.tick)
    yield run.finish()


class _Run:
    """One query's iterations. `estimate` may be called at any pause, and changes nothing."""

    def __init__(self, prepared: Prepared, query: bk.Query, options: Options) -> None:
        self._prepared, self._model = prepared, prepared.model
        self._query, self._options = query, options
        messages = prepared.layout(maximise=query.task == "map").start(query, options)
        self._messages = messages
        self._two_pass = messages.forest and options.schedule == "sequential"
        self._damping = 0.0 if self._two_pass else options.damping or 0.0
        self._status: bk.Status | None = None
        self._residual = self._earlier_residual = math.inf
        self._best: Integers | None = None
        self._best_score = -math.inf
        self._max_marginals: Floats | None = None
        self.iterations = 0

    def steps(self) -> Pausing[None]:
        messages, decoding = self._messages, self._query.task == "map"
        status, decode_at = None, 1.0
        yield from messages.initialise()
        while not status:
            self._residual = yield from messages.iterate(self._damping)
            self.iterations += 1
            status = self._verdict()
            if not status and self.iterations % _PATIENCE == 0:
                self._damp_if_stalled()
            if decoding and (status or self.iterations >= decode_at):
                self._consider((yield from messages.decode()))
                decode_at = _DECODING_GAP * self.iterations
        if decoding and self._query.max_marginals:
            self._max_marginals = messages.log_beliefs()  # Decimation would spoil them.
        if (
            decoding
            and status != "exact"
            and isinstance(messages, FactorMessages)
            and messages.hard.any()
        ):
            yield from decimate(messages, self._best, self._consider)
        self._status = status

    def tick(self) -> bk.Tick:
        progress = self.iterations / self._options.max_iterations
        return bk.Tick(estimate=self.estimate, progress=progress)

    def estimate(self) -> bk.Estimate:
        beliefs, log_z, assignment, joints = self._max_marginals, None, self._best, None
        large = self._model.variables.offsets[-1] > _MOST_STATES_FOR_HURRIED_LOG_Z
        if self._query.task == "mar" and large and not self._status:
            beliefs = self._messages.log_beliefs()
        elif self._query.task != "map":
            beliefs, log_z = self._messages.bethe(self._status in ("exact", "converged"))
        elif assignment is None and not self._status:
            assignment = self._messages.guess()
        if self._query.task == "mar" and self._query.joints:
            assert beliefs is not None
            belief_of = self._messages.factor_beliefs(beliefs)
            joints = self._prepared.factors.joints(self._query.joints, beliefs, belief_of)
        return bk.Estimate(
            status=self._status,
            log_marginals=beliefs,
            log_joints=joints,
            log_z=log_z,
            assignment=assignment,
            iterations=self.iterations,
            details={
                "path": self._messages.path,
                "damping": self._damping,
                "residual": self._residual if self._residual < math.inf else None,
            },
        )

    def finish(self) -> bk.Estimate:
        """The last estimate. The messages are let go, to leave room for the result."""
        estimate = self.estimate()
        del self._messages
        return estimate

    def _verdict(self) -> bk.Status | None:
        """Why to stop now, if at all."""
        last = self.iterations == self._options.max_iterations
        if self._options.tolerance or last:
            if self._two_pass and self.iterations >= 2:
                return "exact"
            still = not self._two_pass and self._residual <= self._options.tolerance
            if still and not self._messages.diverges():
                return "converged"
        return "iteration-limit" if last else None

    def _damp_if_stalled(self) -> None:
        adaptive = self._options.damping is None and not self._messages.forest
        if adaptive and self._residual > max(_STALLED * self._earlier_residual, _ROUNDING):
            self._damping = _FALLBACK_DAMPING
        self._earlier_residual = self._residual

    def _consider(self, states: Integers | None) -> None:
        """Max-product wanders on loops, so the best assignment seen is kept."""
        if states is not None:
            evidence = self._query.evidence.log_weight(self._model.variables, states)
            if (score := self._model.log_weight(states) + evidence) > self._best_score:
                self._best, self._best_score = states, score
