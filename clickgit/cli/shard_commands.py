"""The `sharding` commands and their options."""

from __future__ import annotations

from typing import Annotated

import typer

from clickgit.cli.options import AsJson, Selection

app = typer.Typer(help="Split a suite into shards.", no_args_is_help=True, rich_markup_mode=None)
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show a proposal, and do not write it.")]


@app.command("init")
def init_shards(
    selection: Selection = None,
    force: Annotated[bool, typer.Option("--force", help="Split even a short suite.")] = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Measure a suite, check that its parts pass alone, and propose a map for you to commit."""
    from clickgit.cli.sharding import init_command

    init_command(selection or [], force, dry_run, as_json)


@app.command("status")
def shard_status(as_json: AsJson = False) -> None:
    """Say where each split suite stands, and what to do next. Runs none."""
    from clickgit.cli.sharding import status_command

    status_command(as_json)


@app.command("refresh")
def refresh_shards(dry_run: DryRun = False, as_json: AsJson = False) -> None:
    """Take the shards' baselines, and propose a new map if the tests have changed."""
    from clickgit.cli.sharding import refresh_command

    raise typer.Exit(refresh_command(dry_run, as_json))
