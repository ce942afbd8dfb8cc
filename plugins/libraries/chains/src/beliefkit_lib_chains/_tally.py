"""Means, standard errors, effective sample size and R-hat, in memory that does not grow.

Sweeps fall into epochs that end at powers of two, each cut into four batches. Only the last three
epochs count, so between an eighth and a quarter of any run is burn-in, whenever it is stopped.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from beliefkit_lib_jit import Crew, Floats, Integers, kernel

_EPOCHS = 3
_PIECE = 2**16
_ROUNDING = 1e-15
_SURPRISE = 3.0
"""Batch means give way to the spread between whole chains when that is this many times larger."""
_APART = 0.9
"""Chains that account for this share of the variance between batches have not met."""


class Summary(NamedTuple):
    """`means` and `errors` go by state. `apart`: some chains keep to means of their own."""

    means: Floats
    errors: Floats
    effective_sample_size: float
    r_hat: float
    apart: bool


class _Epochs(NamedTuple):
    sums: Floats
    """(epochs, chains, states), over closed batches."""
    squares: Floats
    """(epochs, states): each batch's sum, squared, over its length; summed over the chains."""
    sweeps: Integers
    """(epochs,)"""
    batches: Integers
    """(epochs,)"""
    pending: Floats
    """(chains, states): the sums of the open batch."""


class Tally:
    """The chains add to the rows of `pending`, and `record` is told how far they have come."""

    def __init__(self, chains: int, entries: int, threads: int = 1) -> None:
        self._crew, self._entries = Crew(threads), entries
        self.pending = np.zeros((chains, entries))
        sums, squares = np.zeros((_EPOCHS, chains, entries)), np.zeros((_EPOCHS, entries))
        counts = np.zeros((2, _EPOCHS), np.int64)
        self._epochs = _Epochs(sums, squares, counts[0], counts[1], self.pending)
        self._epoch = 0
        self.closed = 0
        """The sweep at which the last batch ended."""

    @property
    def batch_end(self) -> int:
        """The sweep at which the open batch ends."""
        return self.closed + (1 << max(self.closed.bit_length() - 3, 0))

    def record(self, sweeps: int) -> None:
        """All chains have done this many sweeps, which is at most `batch_end`."""
        if (epoch := (sweeps - 1).bit_length()) != self._epoch:
            self._epoch = epoch
            # The very first sweep is burn-in as soon as there is a second.
            stale = 0 if epoch == 1 else epoch % _EPOCHS
            if self._epochs.sweeps[stale]:
                self._crew.over(self._entries, _PIECE, partial(self._forget, stale))
                self._epochs.sweeps[stale] = self._epochs.batches[stale] = 0
        if sweeps == self.batch_end:
            slot, length = epoch % _EPOCHS, sweeps - self.closed
            self._crew.over(self._entries, _PIECE, partial(_close, self._epochs, slot, length))
            self._epochs.sweeps[slot] += length
            self._epochs.batches[slot] += 1
            self.closed = sweeps

    def kept(self, sweeps: int) -> int:
        """How many of the first `sweeps` are not burn-in."""
        return int(self._epochs.sweeps.sum()) + sweeps - self.closed

    def summary(self, sweeps: int) -> Summary:
        """Up to `closed`, or to the sweep last recorded if no chain has moved since."""
        means, errors = np.empty((2, self._entries))
        slot, length = self._epoch % _EPOCHS, sweeps - self.closed
        summarise = partial(_summarise, self._epochs, slot, length, means, errors)
        found = self._crew.over(self._entries, _PIECE, summarise) or [summarise(0, 0)]
        sizes, r_hats, apart = zip(*found, strict=True)
        return Summary(means, errors, min(sizes), max(r_hats), any(apart))

    def _forget(self, slot: int, first: int, last: int) -> None:
        self._epochs.sums[slot, :, first:last] = self._epochs.squares[slot, first:last] = 0


@kernel
def _close(epochs: _Epochs, slot: int, length: int, first: int, last: int) -> None:
    """Move the open batch into its epoch, for a range of states."""
    squares = epochs.squares[slot, first:last]
    for chain in range(len(epochs.pending)):
        pending, sums = epochs.pending[chain, first:last], epochs.sums[slot, chain, first:last]
        for state in range(len(pending)):
            sums[state] += pending[state]
            squares[state] += pending[state] * pending[state] / length
            pending[state] = 0.0


@kernel
def _summarise(
    epochs: _Epochs, slot: int, length: int, means: Floats, errors: Floats, first: int, last: int
) -> tuple[float, float, bool]:
    """Fill a range of `means` and `errors`, with `length` pending sweeps of the epoch in `slot`.

    The diagnostics are those of each state's indicator, whose variance is p (1 - p). So they hold
    for frozen chains too. R-hat splits each chain into its epochs.
    """
    chains, sweeps, batches = len(epochs.pending), length, min(length, 1)
    inverses = np.zeros(_EPOCHS)
    for epoch in range(_EPOCHS):
        sweeps, batches = sweeps + epochs.sweeps[epoch], batches + epochs.batches[epoch]
        inverses[epoch] = 1 / max(epochs.sweeps[epoch] + length * (epoch == slot), 1)
    draws, batches, per_pending = chains * sweeps, chains * batches, 1 / max(length, 1)
    least_size, unmixed, apart = float(draws), 0.0, False
    for state in range(np.uint64(first), np.uint64(last)):
        total = by_batch = by_epoch = by_chain = 0.0
        for chain in range(chains):
            pending, own = epochs.pending[chain, state] if length else 0.0, 0.0
            by_batch += pending * pending * per_pending
            for epoch in range(_EPOCHS):
                part = epochs.sums[epoch, chain, state] + pending * (epoch == slot)
                own, by_epoch = own + part, by_epoch + part * part * inverses[epoch]
            total, by_chain = total + own, by_chain + own * own
        for epoch in range(_EPOCHS):
            by_batch += epochs.squares[epoch, state]
        mean = min(total / draws, 1.0)
        variance, square = mean * (1 - mean), mean * mean
        by_batch, by_chain = by_batch / draws - square, by_chain / (draws * sweeps) - square
        uncertainty = variance if batches == 1 else 0.0
        if by_batch > _ROUNDING * batches * square and batches > 1:
            uncertainty = by_batch / (batches - 1)
            if chains > 1 and by_chain / (chains - 1) > _SURPRISE * uncertainty:
                uncertainty = by_chain / (chains - 1)
                apart |= by_chain > _APART * by_batch and by_chain > 1e-6
            least_size = min(least_size, max(variance / uncertainty, 1.0))
            unmixed = max(unmixed, (by_epoch / draws - square) / max(variance, by_batch))
        means[state], errors[state] = mean, math.sqrt(uncertainty)
    return least_size, 1 / math.sqrt(1 - unmixed) if unmixed < 1 - 1e-9 else math.inf, apart
