"""The options, apart from the declaration so that listing engines need not build them."""

import attrs

import beliefkit as bk


@attrs.frozen(kw_only=True)
class Options:
    exact: bool = bk.option(True, "whether engines that declare themselves exact are used")
    patience: float = bk.option(
        60.0,
        "without a time limit, the seconds for approximations; an exact engine may be forecast to "
        "take three times as long",
        attrs.validators.gt(0),
    )
