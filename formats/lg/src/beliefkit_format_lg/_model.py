"""The layout of a UAI model, with the natural logarithm of each entry."""

from typing import TextIO

import beliefkit as bk
from beliefkit_format_uai.layout import read_contents, write_contents
from beliefkit_lib_parsing import warn_of_losses


def read(source: bk.Source) -> bk.FactorGraph:
    contents = read_contents(source, logs=True)
    return bk.FactorGraph.from_arrays(contents.scopes, contents.values)


def write(model: bk.FactorGraph | bk.BayesianNetwork, stream: TextIO) -> None:
    warn_of_losses(model, "LG")
    if isinstance(model, bk.BayesianNetwork):
        model = bk.FactorGraph.from_arrays(model.scopes, model.logs())
    write_contents(model, stream)
