"""Runs that never happened, to hold the verdicts' rules against."""

import attrs

from beliefkit_compare import Comparison, Metrics, Run


def run(model, engine, draw, *, seconds=0.001, status="converged", **errors):
    given = {
        "model": model,
        "instance": f"{model} {draw}",
        "sample": str(draw),
        "engine": engine,
        "repeat": 0,
        "seed": 0,
        "status": status,
        "parameters": {"draw": draw},
        "cpu_seconds": {"solve": seconds},
        "metrics": Metrics(**errors),
    }
    blank = {field.name: None for field in attrs.fields(Run) if field.default is attrs.NOTHING}
    return Run(**blank | given)


def comparison(runs, task="mar"):
    return Comparison(list(runs), task=task, time_limit=1.0)
