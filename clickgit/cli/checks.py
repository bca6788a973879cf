"""`verify`, `status` and `why` for typer. `entry` takes their usual calls without it."""

from __future__ import annotations

from typing import Annotated

import typer

from clickgit.cli.options import AsJson, Selection
from clickgit.cli.reports import show_status, show_why


def verify(
    selection: Selection = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Run even if a pass applies.")] = False,
    brief: Annotated[bool, typer.Option("--brief", help="On reuse, do not replay output.")] = False,
    whole: Annotated[bool, typer.Option("--whole", help="Run every test, in one run.")] = False,
    part: Annotated[
        str | None, typer.Option(metavar="I/N", help="Run only the I-th of N shares of its tests.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Reuse a pass that still applies, or run the check.

    With no argument, verifies every named check. Exits with the check's status, or 0 on reuse.
    A JSON request in place of the names links checks to the sources of a contract.
    """
    # `entry` takes every well-formed call, so typer comes here only to show help or an error.
    raise typer.BadParameter("give names of checks, or a command after --")


def status(selection: Selection = None, as_json: AsJson = False) -> None:
    """Show which checks are current and which are stale. Runs none."""
    show_status(selection or [], as_json)


def why(selection: Selection = None, as_json: AsJson = False) -> None:
    """List every input that made a check stale, and how it changed. Runs none."""
    show_why(selection or [], as_json)
