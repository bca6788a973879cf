"""`facts` and its commands."""

from __future__ import annotations

import time
from enum import StrEnum
from typing import Annotated

import typer

from clickgit.base.console import count, emit_json, printable
from clickgit.cli.fact_lists import show_best, show_newest, store_here
from clickgit.cli.options import AsJson, Output, write_output
from clickgit.ui_facts import formats, scoring
from clickgit.ui_facts.bootstrap import MOST_CHARACTERS, USUAL_VERSION, bootstrap_text
from clickgit.ui_facts.store import FACTS

app = typer.Typer(
    help="What agents have learned about user interfaces.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


class Format(StrEnum):
    table = "table"
    rich = "rich"
    json = "json"
    markdown = "markdown"


App = Annotated[str, typer.Argument(metavar="APP", help="The application's name.")]
MinScore = Annotated[float, typer.Option("--min-score", help="The lowest score that counts.")]
FormatOption = Annotated[Format, typer.Option("--format", help="rich is another name for table.")]


@app.command()
def add(
    app_name: App,
    app_version: Annotated[str, typer.Argument(metavar="VERSION", help="Its version.")],
    element: Annotated[str, typer.Argument(help="Such as export-csv-button.")],
    action: Annotated[str, typer.Argument(help="Such as click.")],
    outcome: Annotated[str, typer.Argument(help="What happened.")],
    context: Annotated[str, typer.Option(help="Where in the application.")] = "",
    confidence: Annotated[float, typer.Option(help="From 0 to 1.")] = 1.0,
    as_json: AsJson = False,
) -> None:
    """Record what an element did. A new outcome replaces the old one, and starts afresh."""
    from clickgit.ui_facts import models, service

    fields = {
        "app_name": app_name,
        "app_version": app_version,
        "element": element,
        "action": action,
    }
    more = {"outcome": outcome, "context": context, "confidence": confidence}
    fact, how = service.add(store_here(), service.validated(models.NewFact, fields | more))
    said = {"added": "Added", "replaced": "Replaced the outcome of", "known": "Already known as"}
    if as_json:
        emit_json(fact)
    else:
        print(printable(f"{said[how]} fact {fact['id']}: {element}"))


@app.command()
def observe(
    fact_id: Annotated[str, typer.Argument(help="The fact's whole id.")],
    confirmed: Annotated[bool, typer.Option("--confirmed/--refuted", help="What you saw.")] = True,
    run_id: Annotated[str, typer.Option("--run-id", help="The agent's run.")] = "",
    as_json: AsJson = False,
) -> None:
    """Confirm or refute a fact. Exits 1 if there is none with that id."""
    from clickgit.ui_facts import models, service

    fields = {"fact_id": fact_id, "confirmed": confirmed, "agent_run_id": run_id}
    found = service.observe(store_here(), service.validated(models.NewObservation, fields))
    if as_json:
        emit_json(found)
    else:
        print(f"Observation {found['id']} {'confirms' if confirmed else 'refutes'} it.")


@app.command()
def query(
    app_name: App,
    version: Annotated[str | None, typer.Option("--version", help="Only this version.")] = None,
    min_score: MinScore = scoring.USUAL_MINIMUM,
    form: FormatOption = Format.table,
    as_json: AsJson = False,
) -> None:
    """List an application's facts, best first."""
    show_best(app_name, version, min_score, Format.json if as_json else form)


@app.command()
def log(
    app_name: Annotated[str | None, typer.Option("--app", help="Only this application.")] = None,
    form: FormatOption = Format.table,
    as_json: AsJson = False,
) -> None:
    """List every fact, newest first."""
    show_newest(app_name, Format.json if as_json else form)


@app.command()
def status(as_json: AsJson = False) -> None:
    """Count the facts, observations and applications."""
    facts = store_here().known()
    apps, seen = sorted({fact["app_name"] for fact, _ in facts}), sum(len(it) for _, it in facts)
    if as_json:
        emit_json({"ref": FACTS, "facts": len(facts), "observations": seen, "applications": apps})
    else:
        print(f"{FACTS} has {count(len(facts), 'fact')} and {count(seen, 'observation')}.")
        print(printable(f"{count(len(apps), 'application')}: {', '.join(apps)}".removesuffix(": ")))


@app.command()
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
        from clickgit.cli.display import show_table

        show_table(rows, header)


@app.command()
def export(
    app_name: Annotated[str | None, typer.Argument(metavar="APP", help="Else all.")] = None,
    output: Output = "-",
    pack: Annotated[bool, typer.Option("--bootstrap", help="Only the best 20 facts.")] = False,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
) -> None:
    """Write facts and their observations as JSON."""
    import json

    facts = scoring.about(store_here().known(), app_name)
    found = (
        formats.as_pack(facts, app_name, time.time())
        if pack
        else formats.as_export(facts, app_name)
    )
    write_output(output, json.dumps(found, indent=2) + "\n")


@app.command("import")
def import_(
    file: Annotated[str, typer.Argument(help="An export, a pack or a SQLite file; or -.")],
    as_json: AsJson = False,
) -> None:
    """Add the facts in a file of ours or of clickproof's. All of them, or none."""
    from clickgit.ui_facts import files, service

    counts = service.add_all(store_here(), files.read_entries(file))
    if as_json:
        emit_json(counts)
    else:
        print(f"Read {' and '.join(count(number, noun[:-1]) for noun, number in counts.items())}.")


@app.command()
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
