"""What a comparison says, as tables of text for both the terminal and the page."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

import attrs

from beliefkit.display import counted, format_seconds
from beliefkit_compare._near_zero import WIDTH, NearZero
from beliefkit_compare._ranking import Mean, Standing
from beliefkit_compare._runs import Run, grouped

_SHOWN = {
    "mar": ("sse", "max_error", "mean_error", "hellinger", "kl", "log_z_error"),
    "pr": ("log_z_error",),
    "map": ("log_score_gap", "map_ratio"),
    "mmap": ("log_score_gap", "map_ratio"),
}
_MOST_NAMED = 3
_ROUNDING = 1e-11


@attrs.frozen
class Table:
    """Cells of text, and remarks to go under them."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()


def number(value: float | None, digits: int = 3) -> str:
    return "-" if value is None else f"{float(f'{value:.{digits}g}'):.{max(digits, 6)}g}"


def _names(names: Iterable[str | None]) -> str:
    distinct = list(dict.fromkeys(filter(None, names)))
    more = len(distinct) - _MOST_NAMED
    return ", ".join(distinct[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def _without_empty_columns(table: Table) -> Table:
    kept = [i for i in range(len(table.header)) if any(row[i] != "-" for row in table.rows)]
    rows = [[row[i] for i in kept] for row in table.rows]
    return attrs.evolve(table, header=[table.header[i] for i in kept], rows=rows)


def ranking(runs: Sequence[Run], standings: Sequence[Standing], task: str, metric: str) -> Table:
    """The engines in order, with their means."""
    others = [name for name in (*_SHOWN[task], "disagreement") if name != metric]
    statuses = {own[0].engine: Counter(r.status for r in own) for own in grouped(runs, _engine)}
    tested = any(each.versus_next and each.versus_next.p_value for each in standings)
    rows = [
        [
            str(each.rank or "-"),
            each.engine + (f" ({_names(each.answered_by)})" if each.answered_by else ""),
            (_error(each.error.value) + "*" * bool(each.missed)) if each.error else "-",
            _interval(each.error),
            _verdict(each) if tested else "-",
            "-" if each.seconds is None else format_seconds(each.seconds),
            *(_mean(each, name) for name in others),
            _statuses(statuses[each.engine]),
        ]
        for each in standings
    ]
    header = [
        "rank",
        "engine",
        metric,
        "95% interval",
        "against the next",
        "cpu",
        *others,
        "status",
    ]
    notes = _ranking_notes(runs, standings, metric)
    return _without_empty_columns(Table("Ranking", header, rows, notes))


def _error(value: float | None) -> str:
    return "~0" if value is not None and 0 < value < _ROUNDING else number(value)


def _mean(standing: Standing, name: str) -> str:
    # A tiny ratio is a poor assignment, not rounding.
    return (number if name == "map_ratio" else _error)(getattr(standing.means, name))


def _interval(mean: Mean | None) -> str:
    if mean is None or mean.high is None or mean.high < _ROUNDING:
        return "-"
    return f"{number(mean.low, 2)} to {number(mean.high, 2)}"


def _engine(run: Run) -> str:
    return run.engine


def _statuses(counts: Counter[str]) -> str:
    if len(counts) == 1:
        return next(iter(counts))
    return ", ".join(f"{count:,} {status}" for status, count in counts.most_common())


def _verdict(standing: Standing) -> str:
    test = standing.versus_next
    if test is None:
        return "-"
    if test.p_value is None:
        return "same errors" if test.tied else "cannot be told apart (one sample)"
    if test.better is None:
        return f"cannot be told apart (p={test.p_value:.2g})"
    verdict = "better" if test.better == standing.engine else "usually worse"
    return f"{verdict} (p={test.p_value:.2g})"


def _ranking_notes(runs: Sequence[Run], standings: Sequence[Standing], metric: str) -> list[str]:
    errors = [each.error for each in standings if each.error]
    if not any(each.answered for each in standings):
        return ["No engine gave an answer."]
    if not errors:
        return ["There is no ground truth, so engines are not ranked."]
    notes = [f"Ranked by mean {metric}; equals share a rank, the quicker first."]
    if any(each.missed and each.error for each in standings):
        notes.append("* Without the runs that it has no score for; it ranks below those that do.")
    instances = grouped(runs, lambda run: (run.model, run.instance))
    if unknown := sum(not own[0].reference for own in instances):
        how = "Gaps there are to the best score found."
        how = how if metric == "log_score_gap" else "The errors leave those out."
        notes.append(
            f"No ground truth for {unknown:,} of {counted(len(instances), 'model')}. {how}"
        )
    if (samples := max(each.samples for each in errors)) == 1:
        advice = "more models, or --repeats of a generator"
        notes.append(f"One independent sample gives no interval or paired test: use {advice}.")
    else:
        several = len({run.sample for run in runs}) > 1
        over = "samples of models" if several else "seeds of the engines, on these models only"
        notes.append(f"Intervals and paired tests are over {samples:,} independent {over}.")
    return notes


def near_zero(runs: Sequence[Run], analyses: Mapping[str, NearZero]) -> Table:
    """How far each engine's zeros and small beliefs can be trusted."""
    rows = []
    for engine, found in analyses.items():
        small = found.smallest
        counts = found.inferred_zeros, found.false_zeros, found.missed_zeros, small.inferred
        too_small = f"{small.smaller:,} ({small.smaller / max(small.inferred, 1):.1%})"
        errors = _error(small.precision_error), _error(small.recall_error)
        rows.append(
            [engine, *map("{:,}".format, counts), too_small, number(small.distance_up), *errors]
        )
    zeros = ["inferred zeros", "false zeros", "missed zeros"]
    errors_of = ["too small", "distance up", "precision error", "recall error"]
    notes = [
        f"A small belief is in (0, {WIDTH}]. It is too small if the exact one is above that, on "
        f"average by 'distance up' intervals of {WIDTH}. Precision error is the mean absolute "
        "error of the beliefs that the engine calls small, and recall error of those that are.",
        "Zeros are judged on the logs, so a belief that underflows is no zero. A solution file "
        "that rounds small beliefs to 0 hides false zeros, and adds missed ones.",
    ] * bool(rows)
    if unknown := _names(run.model for run in runs if run.exact_log_marginals is None):
        notes.append(
            f"There is no exact answer for {unknown}, so small beliefs cannot be judged there. "
            "Give --reference, or raise --reference-time-limit or --memory-limit."
        )
    elif not rows:
        notes.append("No engine gave marginals to judge.")
    return Table("Beliefs near zero", ["engine", *zeros, "small beliefs", *errors_of], rows, notes)


def models(runs: Sequence[Run]) -> Table:
    """Each model's evidence, query and ground truth."""
    rows = [
        [
            own[0].model,
            _names(run.evidence for run in own) or "none",
            _names(run.query for run in own) or "-",
            _names(run.reference or f"none: {run.reference_note}" for run in own),
        ]
        for own in grouped(runs, lambda run: run.model)
    ]
    return _without_empty_columns(
        Table("Models", ["model", "evidence", "query", "ground truth"], rows)
    )


def best_known(runs: Sequence[Run], task: str) -> Table:
    """For instances without ground truth: the best score, and the tightest proved bounds."""
    what, rows = "log_z" if task in ("mar", "pr") else "log_score", []
    for own in grouped((run for run in runs if not run.reference), lambda run: run.instance):
        cells = []
        for side, best in ("lower", max), ("upper", min):
            names = [f"{what}_{side}"] + (
                ["log_score"] if (what, best) == ("log_score", max) else []
            )
            found = [(getattr(run, name), run.engine) for run in own for name in names]
            value, engine = best(
                (each for each in found if each[0] is not None), default=(None, "-")
            )
            cells += [number(value, 10), engine]
        if set(cells) != {"-"}:
            rows.append([own[0].instance, *cells])
    lower = "log_z at least" if what == "log_z" else "best log_score"
    header = ["model", lower, "by", f"{what} at most", "by"]
    return _without_empty_columns(Table("Best known, without ground truth", header, rows))


def troubles(runs: Sequence[Run]) -> list[Table]:
    """The runs that failed, were skipped or carry a remark; those with one reason on one line."""
    tables, totals = [], Counter(map(_engine, runs))
    kinds: dict[str, Callable[[Run], object]] = {
        "Failed": lambda run: run.status == "failed",
        "Skipped": lambda run: run.status == "skipped",
        "Remarks": lambda run: run.answered and run.reason,
    }
    for title, wanted in kinds.items():
        rows = []
        for own in grouped(filter(wanted, runs), lambda run: (run.engine, run.reason)):
            engine, reason = own[0].engine, str(own[0].reason)
            everywhere = len(own) == totals[engine] and title != "Failed"
            where = "all" if everywhere else _names(run.model for run in own)
            where += f" ({counted(len(own), 'run')})" if len(own) > 1 and not everywhere else ""
            prefix = f"{engine.partition(':')[0]} cannot run this model: "
            rows.append([engine, where, reason.removeprefix(prefix)])
        tables.append(Table(title, ["engine", "models", "reason"], sorted(rows)))
    return tables


def routes(runs: Sequence[Run]) -> Table:
    """The representations that each engine's models went through, and where its time went."""
    phases, rows = ("load", "convert", "prepare", "solve"), []
    answered = (run for run in runs if run.answered)
    for own in grouped(answered, lambda run: (run.engine, run.answered_by, *(run.route or ()))):
        times = [sum((run.cpu_seconds or {})[phase] for run in own) / len(own) for phase in phases]
        route = " → ".join(own[0].route or ())
        cells = [own[0].engine, str(own[0].answered_by), route, f"{len(own):,}"]
        rows.append([*cells, *map(format_seconds, times)])
    notes = ["Mean CPU time of a run. Loading is outside the budget; compiling is not timed."]
    return Table("Routes", ["engine", "answered by", "route", "runs", *phases], sorted(rows), notes)


def by_model(runs: Sequence[Run], engines: Sequence[str], metric: str) -> Table:
    """Each engine's mean error and time on each model."""
    rows = []
    for own in grouped(runs, lambda run: run.model):
        cells = {each[0].engine: _model_cell(each, metric) for each in grouped(own, _engine)}
        rows.append([own[0].model, *(cells.get(engine, "-") for engine in engines)])
    return Table(f"Mean {metric} and CPU time, by model", ["model", *engines], rows)


def _model_cell(runs: Sequence[Run], metric: str) -> str:
    if not (answered := [run for run in runs if run.answered]):
        return runs[0].status
    errors = [each for run in answered if (each := getattr(run.metrics, metric)) is not None]
    seconds = format_seconds(sum(run.seconds for run in answered) / len(answered))
    cell = f"{_error(sum(errors) / len(errors))} in {seconds}" if errors else seconds
    return cell + (f" ({len(answered)} of {len(runs)})" if len(answered) < len(runs) else "")
