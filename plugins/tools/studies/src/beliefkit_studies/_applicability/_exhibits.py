"""Table 1 as it was measured."""

import textwrap
from collections.abc import Iterator

from beliefkit_studies._applicability._matrix import BAD, KINDS, PUBLISHED, Matrix
from beliefkit_studies._findings import Picture, Table
from beliefkit_studies._numbers import short
from beliefkit_studies._plots import BLANK, FAIR, GOOD, POOR, plot, shaded_table

_SMALL, _ROUNDING = 0.01, 1e-11
_MARKS = "A dash is a refusal. A star: some instances were refused, or had no answer in time."


def errors(matrix: Matrix) -> Picture:
    caption = "The largest error in a probability, as a mean over the instances. Green is at most "
    return _shown("Marginals", matrix, f"{caption}{_SMALL}, and red is above {BAD}. {_MARKS}")


def optima(matrix: Matrix) -> Picture:
    caption = "On how many instances it is optimal. Green is all, and red is fewer than half."
    return _shown("Best assignment", matrix, f"{caption} {_MARKS}")


def _shown(title: str, matrix: Matrix, caption: str) -> Picture:
    rows = {label: [_cell(matrix, label, kind) for kind in KINDS] for label in matrix.engines}
    header = [textwrap.fill(kind, 13, break_on_hyphens=False) for kind in KINDS]
    return plot(title, shaded_table(header, rows), caption)


def _cell(matrix: Matrix, label: str, kind: str) -> tuple[str, int]:
    runs = matrix.cell(label, kind)
    if all(run.status == "skipped" for run in runs):
        return "-", BLANK
    if not any(run.answered for run in runs):
        return "no answer", POOR
    star = "" if all(run.answered for run in runs) else " *"
    if matrix.runs.task == "map":
        found = sum(matrix.optima(label, kind))
        grade = GOOD if found == len(runs) else POOR if 2 * found < len(runs) else FAIR
        return f"{found} of {len(runs)}{star}", grade
    error = matrix.error(label, kind)
    grade = GOOD if error <= _SMALL else POOR if error > BAD else FAIR
    return (short(error) if error > _ROUNDING else "~0") + star, grade


def kinds() -> Table:
    rows = [[name, kind.description, kind.generator] for name, kind in KINDS.items()]
    return Table("The kinds of model", ["kind", "what it is", "generator"], rows)


def refusals(*matrices: Matrix) -> Table:
    rows = [row for matrix in matrices for row in _refusals(matrix)]
    header = ["engine", "task", "kinds", "the first reason"]
    return Table("Why the report's algorithms refuse", header, rows)


def _refusals(matrix: Matrix) -> Iterator[list[str]]:
    for label, engine in PUBLISHED.items():
        if refused := matrix.runs.where(engine=engine, status="skipped").runs:
            names = dict.fromkeys(run.model for run in refused)
            which = "all" if len(names) == len(KINDS) else "; ".join(names)
            yield [label, matrix.runs.task, which, refused[0].reason or ""]
