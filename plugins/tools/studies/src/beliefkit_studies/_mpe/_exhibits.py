"""The plot and tables of experiment 4."""

import math
from collections.abc import Iterator, Sequence

from beliefkit_studies._findings import Omission, Picture, Table
from beliefkit_studies._mpe import _outcomes as methods
from beliefkit_studies._mpe._claims import FAILURE
from beliefkit_studies._mpe._outcomes import Answer, Outcome
from beliefkit_studies._numbers import from_log
from beliefkit_studies._plots import BLANK, FAIR, GOOD, POOR, plot, shaded_table

_COLUMNS = {
    methods.MEGA: "BP,\nmega-nodes,\nread off",
    methods.DIRECT: "BP,\nfactor graph,\nread off",
    methods.MEGA_SEARCHED: "BP,\nmega-nodes,\nsearched",
    methods.DIRECT_SEARCHED: "BP,\nfactor graph,\nsearched",
    methods.DECIMATED: "BP,\ndamped and\ndecimated",
    methods.BBMB: "BBMB",
    methods.GLS_PLAIN: "GLS+,\nplain",
    methods.GLS: "GLS+,\nfrom\nmini-buckets",
}


def _quality(answer: Answer) -> str:
    if answer.optimal:
        return "+"
    text = from_log(answer.log_quality)
    return "> 0.99" if text == "1" else text


def _published(quality: float) -> str:
    return "+" if quality == 1 else f"{quality:g}"


def _graded(text: str, log_quality: float) -> tuple[str, int]:
    return text, GOOD if text == "+" else POOR if log_quality < math.log(FAILURE) else FAIR


def quality(outcomes: Sequence[Outcome]) -> Picture:
    rows = {}
    for outcome in outcomes:
        published = "", BLANK
        if row := outcome.network.published:
            log = math.log(row.bp_quality) if row.bp_quality else -math.inf
            published = _graded(_published(row.bp_quality), log)
        answers = (outcome.answers[method] for method in _COLUMNS)
        measured = (_graded(_quality(answer), answer.log_quality) for answer in answers)
        rows[outcome.network.name] = [published, *measured]
    figure = shaded_table(["BP,\nmega-nodes,\npublished", *_COLUMNS.values()], rows)
    caption = f"Green, with +, is optimal. Yellow is at least {FAILURE}, and red is less."
    return plot("Quality", figure, caption)


def _iterations(answer: Answer) -> str:
    if answer.iterations is None:
        return "failed"
    return str(answer.iterations) if answer.converged else "-"


def _bp_cell(answer: Answer) -> str:
    return f"{_iterations(answer)} / {answer.seconds:.2f} / {_quality(answer)}"


def propagation(outcomes: Sequence[Outcome]) -> Table:
    rows = []
    for outcome in outcomes:
        answers, published = outcome.answers, ""
        if row := outcome.network.published:
            published = f"{row.bp_iterations or '-'} / {row.bp_seconds:.2f} / {row.bp_quality:g}"
        cells = (_bp_cell(answers[m]) for m in (methods.MEGA, methods.DIRECT, methods.DECIMATED))
        ties = answers[methods.DIRECT].tied_variables
        rows.append([outcome.network.name, published, *cells, str(ties)])
    header = ["network", "published", "mega-nodes", "factor graph", "damped and decimated"]
    caption = (
        "Iterations / seconds / quality. A dash: no convergence. Plain BP's quality is that read "
        "off. Where best states tie, as counted on the factor graph, variables that choose alone "
        "can make an impossible assignment."
    )
    return Table("Max-product BP", [*header, "variables with ties"], rows, caption)


def searches(outcomes: Sequence[Outcome]) -> Table:
    rows = []
    for outcome in outcomes:
        published = ["", ""]
        if row := outcome.network.published:
            pairs = (row.bbmb_seconds, row.bbmb_quality), (row.gls_seconds, row.gls_quality)
            published = [f"{seconds:.2f} / {_published(quality)}" for seconds, quality in pairs]
        answers = (outcome.answers[each] for each in (methods.BBMB, methods.GLS_PLAIN, methods.GLS))
        bbmb, *gls = (f"{answer.seconds:.2f} / {_quality(answer)}" for answer in answers)
        rows.append([outcome.network.name, published[0], bbmb, published[1], *gls])
    header = [
        "network",
        "BBMB, published",
        "BBMB",
        "GLS+, published",
        methods.GLS_PLAIN,
        methods.GLS,
    ]
    return Table(
        "BBMB and GLS+", header, rows, "Seconds / quality. BBMB's time includes its proof."
    )


def networks(outcomes: Sequence[Outcome]) -> Table:
    rows = [
        [
            each.network.name,
            f"{each.network.model.size.variables:,}",
            f"{each.network.model.size.entries:,}",
            f"{each.optimum:.4f}",
            each.proof,
            "; ".join(f"{name}: {a.reason}" for name, a in each.answers.items() if a.reason),
        ]
        for each in outcomes
    ]
    header = ["network", "variables", "table entries", "optimal log-score", "proved by", "remarks"]
    return Table("The networks", header, rows)


def unanswered(outcomes: Sequence[Outcome]) -> Iterator[Omission]:
    """The runs that failed, since a crash must not pass for a poor answer."""
    for outcome in outcomes:
        for method, answer in outcome.answers.items():
            if answer.status == "failed":
                what = f"{method} on {outcome.network.name}, which counts as quality 0."
                yield Omission(what, f"It failed: {answer.reason}.")
