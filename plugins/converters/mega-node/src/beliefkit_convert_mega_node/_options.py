"""The options, apart from the declaration so that listing need not build them."""

import attrs

import beliefkit as bk


@attrs.frozen(kw_only=True)
class Options:
    every_factor: bool = bk.option(False, "also give factors on one or two variables a mega-node")
