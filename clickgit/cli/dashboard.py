"""`dashboard start`, `status` and `stop`."""

from __future__ import annotations

from typing import Annotated

import typer

from clickgit.base.console import emit_json
from clickgit.cli.options import AsJson
from clickgit.dashboard import lifecycle
from clickgit.verify.context import open_context


def _show(running: lifecycle.Address | None, as_json: bool) -> None:
    if as_json:
        emit_json({"running": bool(running), **(running or {})})
    else:
        print(running["url"] if running else "The dashboard is not running.")


def start(
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes a free one.")] = 0,
    idle: Annotated[
        float, typer.Option(min=0.1, metavar="SECONDS", help="End after so long with no request.")
    ] = 1_800,
    as_json: AsJson = False,
) -> None:
    """Serve the page and the routes for UI facts on loopback, and print the address."""
    _show(lifecycle.start(open_context().repository, port, idle), as_json)


def status(as_json: AsJson = False) -> None:
    """Print the running dashboard's address."""
    _show(lifecycle.find(open_context().repository), as_json)


def stop(as_json: AsJson = False) -> None:
    """End the dashboard."""
    if lifecycle.stop(open_context().repository) and not as_json:
        print("Stopped the dashboard.")
    else:
        _show(None, as_json)
