"""One result as a table. Every row has the result's status, so that no extract loses it."""

from collections.abc import Iterator, Sequence
from typing import IO

import beliefkit as bk
from beliefkit_format_csv.spelling import cell


def write(result: bk.Result, stream: IO[str]) -> None:
    for number, row in enumerate(_rows(result)):
        cells = map(_text, [*row, result.status if number else "status"])
        stream.write(",".join(cells) + "\n")


def _rows(result: bk.Result) -> Iterator[Sequence[object]]:
    """The header first."""
    if result.solutions:
        yield [*result.solutions[0].assignment, "log_score"]
        yield from ([*each.assignment.values(), each.log_score] for each in result.solutions)
    elif result.assignment is not None:
        yield "variable", "state"
        yield from result.assignment.items()
    elif result.marginals is not None:
        yield "variable", "state", "probability", "standard_error"
        for name, marginal in result.marginals.items():
            errors = result.standard_errors[name] if result.standard_errors else {}
            yield from ((name, state, each, errors.get(state)) for state, each in marginal.items())
    else:
        yield "log_z", "log_z_lower", "log_z_upper"
        yield result.log_z, result.log_z_lower, result.log_z_upper


def _text(value: object) -> str:
    return "" if value is None else cell(str(value))
