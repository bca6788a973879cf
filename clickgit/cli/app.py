"""The commands and their options. Each loads its own code only when it is called."""

from __future__ import annotations

from enum import StrEnum
from typing import Annotated

import typer

from clickgit import __version__

app = typer.Typer(
    name="git click",
    help="Remember which checks really ran, and reuse a pass exactly while it still applies.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

AsJson = Annotated[bool, typer.Option("--json", help="Report as JSON on standard output.")]
Selection = Annotated[
    list[str] | None,
    typer.Argument(metavar="[NAME... | -- CMD...]", help="Named checks, or a command."),
]


def run(words: list[str]) -> int:
    try:
        app(args=words, prog_name="git click", complete_var="_GIT_CLICK_COMPLETE")
    except SystemExit as exit_:
        return int(exit_.code or 0)
    return 0


def _print_version(asked: bool) -> None:
    if asked:
        print(f"git click {__version__}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def verify(
    selection: Selection = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Run even if a pass applies.")] = False,
    brief: Annotated[bool, typer.Option("--brief", help="On reuse, do not replay output.")] = False,
    as_json: AsJson = False,
) -> None:
    """Reuse a pass that still applies, or run the check.

    With no argument, verifies every named check. Exits with the check's status, or 0 on reuse.
    """
    # `entry` takes every well-formed call, so typer comes here only to show help or an error.
    raise typer.BadParameter("give names of checks, or a command after --")


@app.command()
def status(selection: Selection = None, as_json: AsJson = False) -> None:
    """Show which checks are current and which are stale. Runs none."""
    from clickgit.cli.reports import show_status

    show_status(selection or [], as_json)


@app.command()
def why(selection: Selection = None, as_json: AsJson = False) -> None:
    """List every input that made a check stale, and how it changed. Runs none."""
    from clickgit.cli.reports import show_why

    show_why(selection or [], as_json)


@app.command()
def log(
    selection: Annotated[
        list[str] | None,
        typer.Argument(metavar="[RUN | NAME... | -- CMD...]", help="A run's id, or checks."),
    ] = None,
    output: Annotated[
        bool, typer.Option("--output", help="Print the kept output of the latest run.")
    ] = False,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, help="How many to list.")] = 20,
    as_json: AsJson = False,
) -> None:
    """List past runs and reuses, or print the kept output of one run."""
    from clickgit.cli.history import show_log

    show_log(selection or [], output, limit, as_json)


class ObserverChoice(StrEnum):
    auto = "auto"
    authoritative = "authoritative"
    shadow = "shadow"
    off = "off"
    status = "status"


@app.command()
def observer(
    choice: Annotated[
        ObserverChoice, typer.Argument(help="A mode, or status.")
    ] = ObserverChoice.status,
    as_json: AsJson = False,
) -> None:
    """Set or show how this clone observes checks.

    auto observes wherever it can. authoritative also refuses reuse by policy. shadow observes and
    predicts, but always runs. off leaves reuse to policy alone.
    """
    from clickgit.cli.machine import observer_command

    observer_command(choice.value, as_json)


@app.command()
def init(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the files only.")] = False,
    as_json: AsJson = False,
) -> None:
    """Propose .click/ files for this project's test, lint and type commands.

    Never overwrites a file, and commits nothing.
    """
    from clickgit.cli.setup import init_command

    init_command(dry_run, as_json)


@app.command()
def doctor(as_json: AsJson = False) -> None:
    """Say what works on this machine, and why a check is never reused. Exits 1 on a problem."""
    from clickgit.cli.machine import doctor_command

    raise typer.Exit(doctor_command(as_json))


@app.command()
def audit(selection: Selection = None, as_json: AsJson = False) -> None:
    """Rerun what would be reused, and revoke any pass that disagrees. Exits 1 if one does."""
    from clickgit.cli.audit import audit_command

    raise typer.Exit(audit_command(selection or [], as_json))


@app.command()
def gc(as_json: AsJson = False) -> None:
    """Drop expired evidence and old output. This also happens by itself."""
    from clickgit.cli.machine import gc_command

    gc_command(as_json)
