"""The HTML report: one page that needs no script and no other file."""

import base64
from collections.abc import Sequence
from importlib import resources

import jinja2

from beliefkit.display import printable
from beliefkit_compare import _tables
from beliefkit_compare._near_zero import near_zero_of
from beliefkit_compare._plots import near_zero_plot, plots
from beliefkit_compare._ranking import by_engine, rank
from beliefkit_compare._runs import Run


def page(runs: Sequence[Run], headline: str, task: str, metric: str) -> str:
    """The whole page."""
    standings, groups = rank(runs, metric), by_engine(runs)
    engines = {each.engine: groups[each.engine] for each in standings}
    tables = [
        _tables.best_known(runs, task),
        *_tables.troubles(runs),
        _tables.routes(runs),
        _tables.models(runs),
    ]
    if len({run.model for run in runs}) > 1:
        tables.insert(0, _tables.by_model(runs, list(engines), metric))
    small = {name: found for name, own in engines.items() if (found := near_zero_of(own))}
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["printable"] = printable
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    template = resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        headline=headline,
        ranking=_tables.ranking(runs, standings, task, metric),
        plots=plots(engines, metric),
        near_zero=_tables.near_zero(runs, small) if task == "mar" else None,
        near_zero_plot=near_zero_plot(small),
        tables=[each for each in tables if each.rows],
        versions=sorted({each for run in runs for each in run.versions.items()}),
    )
