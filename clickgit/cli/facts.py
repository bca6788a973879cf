"""The `facts` commands that only read."""

from __future__ import annotations

import json
import time
from enum import StrEnum
from typing import Annotated

import typer

from clickgit.base.console import count, emit_json, printable
from clickgit.cli.display import show_table
from clickgit.cli.fact_lists import show_best, show_newest, store_here
from clickgit.cli.options import App, AsJson, JsonAnyway, Output, write_output
from clickgit.ui_facts import formats, scoring
from clickgit.ui_facts.bootstrap import MOST_CHARACTERS, USUAL_VERSION, bootstrap_text
from clickgit.ui_facts.store import FACTS


class Format(StrEnum):
    table = "table"
    rich = "rich"
    json = "json"
    markdown = "markdown"


MinScore = Annotated[float, typer.Option("--min-score", help="The lowest score that counts.")]
FormatOption = Annotated[Format, typer.Option("--format", help="rich is another name for table.")]


def query(
    app_name: App,
    version: Annotated[str | None, typer.Option("--version", help="Only this version.")] = None,
    min_score: MinScore = scoring.USUAL_MINIMUM,
    form: FormatOption = Format.table,
    as_json: AsJson = False,
) -> None:
    """List an application's facts, best first."""
    show_best(app_name, version, min_score, Format.json if as_json else form)


def log(
    app_name: Annotated[str | None, typer.Option("--app", help="Only this application.")] = None,
    form: FormatOption = Format.table,
    as_json: AsJson = False,
) -> None:
    """List every fact, newest first."""
    show_newest(app_name, Format.json if as_json else form)


def status(as_json: AsJson = False) -> None:
    """Count the facts, observations and applications."""
    facts = store_here().known()
    apps, seen = sorted({fact["app_name"] for fact, _ in facts}), sum(len(it) for _, it in facts)
    if as_json:
        emit_json({"ref": FACTS, "facts": len(facts), "observations": seen, "applications": apps})
    else:
        print(f"{FACTS} has {count(len(facts), 'fact')} and {count(seen, 'observation')}.")
        print(printable(f"{count(len(apps), 'application')}: {', '.join(apps)}".removesuffix(": ")))


def decay(
    app_name: App,
    min_score: MinScore = scoring.USUAL_MINIMUM,
    form: FormatOption = Format.table,
    as_json: AsJson = False,
) -> None:
    """Show how each score will fall if nothing confirms it."""
    facts, now = scoring.about(store_here().known(), app_name), time.time()
    found = [scoring.decay_of(known, now, min_score) for known in facts]
    header = ("Id", "Element", "Now", "In 7 days", "In 30 days", "Days left", "Advice")
    rows = [
        [f"{it:.2f}" if isinstance(it, float) else str(it) for it in row.values()] for row in found
    ]
    if as_json or form is Format.json:
        emit_json(found)
    elif form is Format.markdown:
        print(formats.markdown_table(header, rows))
    else:
        show_table(rows, header)


def export(
    app_name: Annotated[str | None, typer.Argument(metavar="APP", help="Else all.")] = None,
    output: Output = "-",
    pack: Annotated[bool, typer.Option("--bootstrap", help="Only the best 20 facts.")] = False,
    as_json: JsonAnyway = False,
) -> None:
    """Write facts and their observations as JSON."""
    facts = scoring.about(store_here().known(), app_name)
    found = (
        formats.as_pack(facts, app_name, time.time())
        if pack
        else formats.as_export(facts, app_name)
    )
    write_output(output, json.dumps(found, indent=2) + "\n")


def bootstrap(
    app_name: App,
    version: Annotated[str, typer.Option("--version", help="Its version.")] = USUAL_VERSION,
    most: Annotated[int, typer.Option("--max-chars", min=1, help="The cap.")] = MOST_CHARACTERS,
    as_json: AsJson = False,
) -> None:
    """Print the best facts as text for an agent's prompt, less the refuted ones."""
    text = bootstrap_text(store_here().known(), app_name, version, most)
    if as_json:
        emit_json({"app_name": app_name, "app_version": version, "context": text})
    else:
        print(text)
