"""`facts import`."""

from __future__ import annotations

from typing import Annotated

import typer

from clickgit.base.console import count, emit_json
from clickgit.cli.fact_lists import store_here
from clickgit.cli.options import AsJson
from clickgit.ui_facts import files, service


def import_(
    file: Annotated[str, typer.Argument(help="An export, a pack or a SQLite file; or -.")],
    as_json: AsJson = False,
) -> None:
    """Add the facts in a file of ours or of clickproof's. All of them, or none."""
    counts = service.add_all(store_here(), files.read_entries(file))
    if as_json:
        emit_json(counts)
    else:
        print(f"Read {' and '.join(count(number, noun[:-1]) for noun, number in counts.items())}.")
