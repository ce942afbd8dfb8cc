"""Write reference.md from the registry. Run it with all plugins installed, as the tests have."""

import json
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).with_name("reference.md")
OPENING = """# Reference

What the built-in plugins declare. `infer --list-engines --options` and its siblings print the same
for what you have installed. This page is written by
`uv run --group test python docs/make_reference.py`.
"""


def listed(what):
    command = [sys.executable, "-m", "beliefkit", f"--list-{what}", "--json"]
    return json.loads(subprocess.check_output(command))


def cell(value):
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(f"`{each}`" for each in value)
    return str(value).replace("|", r"\|").replace("<", "&lt;")


def table(title, header, rows):
    lines = [header, ["---"] * len(header), *(map(cell, row) for row in rows)]
    return f"## {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def facts(title, rows, *columns):
    cells = ([[row["name"]], *(row[column] for column in columns)] for row in rows)
    return table(title, ["name", *columns], cells)


def options(title, rows):
    cells = (
        [[] if place else [row["name"]], [option["name"]], default(option), option["help"]]
        for row in rows
        for place, option in enumerate(row["options"])
    )
    return table(title, ["of", "option", "default", "meaning"], cells)


def default(option):
    """As it is typed in `name:key=value`."""
    value = option["default"]
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def page():
    engines, converters, formats = map(listed, ["engines", "converters", "formats"])
    parts = [
        OPENING,
        facts("Engines", engines, "tasks", "accepts", "exact", "summary"),
        options("Options of engines", engines),
        facts("Converters", converters, "source", "target", "summary"),
        options("Options of converters", converters),
        facts("Formats", formats, "holds", "extensions", "read", "write", "summary"),
    ]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
