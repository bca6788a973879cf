"""`dashboard export`."""

from __future__ import annotations

import json
from enum import StrEnum
from typing import Annotated

import typer

from clickgit.cli.options import JsonAnyway, Output, write_output
from clickgit.dashboard.export import shareable
from clickgit.dashboard.page import page
from clickgit.dashboard.view import coverage_view, evidence_view
from clickgit.verify.context import open_context


class ExportFormat(StrEnum):
    json = "json"
    html = "html"


def export(
    output: Output = "-",
    form: Annotated[
        ExportFormat | None, typer.Option("--format", help="Else as the file's name ends, or JSON.")
    ] = None,
    as_json: JsonAnyway = False,
) -> None:
    """Write the view to share, with no contract prose, commands, paths or variables."""
    repository = open_context().repository
    view = shareable(evidence_view(repository), coverage_view(repository))
    is_page = form is ExportFormat.html or (not form and output.lower().endswith((".html", ".htm")))
    write_output(output, page(view) if is_page else json.dumps(view, indent=2) + "\n")
