"""From a model to its sampler."""

from collections.abc import Iterator
from functools import partial

import beliefkit as bk
from beliefkit_gibbs._blocks import BlockSampler
from beliefkit_gibbs._colours import ColourSampler
from beliefkit_gibbs._options import Options
from beliefkit_gibbs._paths import Accepted
from beliefkit_lib_chains.running import run


def solve(model: Accepted, query: bk.Query, options: Options) -> Iterator[bk.Tick | bk.Estimate]:
    if isinstance(model, bk.FactorGraph):
        return run(partial(BlockSampler, model, query, options), model, query, options)
    return run(partial(ColourSampler, model, query.evidence), model, query, options)
