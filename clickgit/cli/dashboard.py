"""`dashboard` and its commands."""

from __future__ import annotations

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from clickgit.base.console import emit_json
from clickgit.cli.options import AsJson, Output, write_output

if TYPE_CHECKING:
    from clickgit.git.repository import Repository

app = typer.Typer(help="A live page of the evidence.", no_args_is_help=True, rich_markup_mode=None)


class ExportFormat(StrEnum):
    json = "json"
    html = "html"


def _repository() -> Repository:
    from clickgit.verify.context import open_context

    return open_context().repository


def _show(running: dict[str, Any] | None, as_json: bool) -> None:
    if as_json:
        emit_json({"running": bool(running), **(running or {})})
    else:
        print(running["url"] if running else "The dashboard is not running.")


@app.command()
def start(
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes a free one.")] = 0,
    idle: Annotated[
        float, typer.Option(min=0.1, metavar="SECONDS", help="End after so long with no request.")
    ] = 1_800,
    as_json: AsJson = False,
) -> None:
    """Serve the page and the routes for UI facts on loopback, and print the address."""
    from clickgit.dashboard import lifecycle

    _show(lifecycle.start(_repository(), port, idle), as_json)


@app.command()
def status(as_json: AsJson = False) -> None:
    """Print the running dashboard's address."""
    from clickgit.dashboard import lifecycle

    _show(lifecycle.find(_repository()), as_json)


@app.command()
def stop(as_json: AsJson = False) -> None:
    """End the dashboard."""
    from clickgit.dashboard import lifecycle

    if lifecycle.stop(_repository()) and not as_json:
        print("Stopped the dashboard.")
    else:
        _show(None, as_json)


@app.command()
def export(
    output: Output = "-",
    form: Annotated[
        ExportFormat | None, typer.Option("--format", help="Else as the file's name ends, or JSON.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
) -> None:
    """Write the view to share, with no contract prose, commands, paths or variables."""
    import json

    from clickgit.dashboard.export import shareable
    from clickgit.dashboard.page import page
    from clickgit.dashboard.view import coverage_view, evidence_view

    repository = _repository()
    view = shareable(evidence_view(repository), coverage_view(repository))
    is_page = form is ExportFormat.html or (not form and output.lower().endswith((".html", ".htm")))
    write_output(output, page(view) if is_page else json.dumps(view, indent=2) + "\n")
