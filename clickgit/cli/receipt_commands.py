"""The commands about coverage and receipts, and their options."""

from __future__ import annotations

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from clickgit.cli.options import AsJson, RunMissing

app = typer.Typer(rich_markup_mode=None)

Base = Annotated[
    str | None,
    typer.Option("--base", metavar="REV", help="Take signers, checks and policy from this commit."),
]


@app.command()
def check(
    revisions: Annotated[
        list[str] | None, typer.Argument(metavar="REV", help="Commits or ranges; else HEAD.")
    ] = None,
    base: Base = None,
    run: RunMissing = False,
    ci: Annotated[
        bool | None,
        typer.Option("--ci/--no-ci", help="Trust only what the base allows. On if CI is set."),
    ] = None,
    summary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Append a Markdown report to this file.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Say whether the required checks passed on the content of these commits.

    Exits 0 if they did, 1 if not, and 2 if it could not tell.
    """
    from clickgit.cli.coverage import check_command

    raise typer.Exit(check_command(revisions or [], base, run, ci, summary, as_json))


@app.command()
def sync(
    remote: Annotated[str | None, typer.Argument(help="A remote's name or URL.")] = None,
    fetch_only: Annotated[bool, typer.Option("--fetch-only", help="Send nothing.")] = False,
    with_facts: Annotated[bool, typer.Option("--facts", help="Exchange UI facts too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Exchange receipts and shard maps with a remote; baselines too if CLICK_KEY is set."""
    from clickgit.cli.coverage import sync_command

    sync_command(remote, fetch_only, with_facts, as_json)


receipt = typer.Typer(help="Receipts as files.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(receipt, name="receipt")


class ExportFormat(StrEnum):
    json = "json"
    in_toto = "in-toto"


@receipt.command("export")
def export_receipts(
    revision: Annotated[
        str | None, typer.Argument(metavar="REV", help="A commit; else HEAD.")
    ] = None,
    form: Annotated[
        ExportFormat, typer.Option("--format", help="in-toto gives a DSSE envelope.")
    ] = ExportFormat.json,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
) -> None:
    """Print a commit's receipts. Exits 1 if a required check has none.

    With no REV, a finished agent task's completion receipt is included, and is enough.
    """
    from clickgit.cli.receipts import export_command

    export_command(revision, form is ExportFormat.in_toto)


@receipt.command("verify")
def verify_receipts(
    file: Annotated[str, typer.Argument(help="An exported file, or - for standard input.")],
    base: Base = None,
    as_json: AsJson = False,
) -> None:
    """Check a file's digests and signatures. Exits 1 if it is invalid, 2 if it is no receipt."""
    from clickgit.cli.receipts import verify_file_command

    raise typer.Exit(verify_file_command(file, base, as_json))
