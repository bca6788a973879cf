"""`facts add` and `facts observe`."""

from __future__ import annotations

from typing import Annotated

import typer

from clickgit.base.console import emit_json, printable
from clickgit.cli.fact_lists import store_here
from clickgit.cli.options import App, AsJson
from clickgit.ui_facts import models, service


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


def observe(
    fact_id: Annotated[str, typer.Argument(help="The fact's whole id.")],
    confirmed: Annotated[bool, typer.Option("--confirmed/--refuted", help="What you saw.")] = True,
    run_id: Annotated[str, typer.Option("--run-id", help="The agent's run.")] = "",
    as_json: AsJson = False,
) -> None:
    """Confirm or refute a fact. Exits 1 if there is none with that id."""
    fields = {"fact_id": fact_id, "confirmed": confirmed, "agent_run_id": run_id}
    found = service.observe(store_here(), service.validated(models.NewObservation, fields))
    if as_json:
        emit_json(found)
    else:
        print(f"Observation {found['id']} {'confirms' if confirmed else 'refutes'} it.")
