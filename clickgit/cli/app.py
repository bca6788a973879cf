"""The commands and their options. Each loads its own code only when it is called."""

from __future__ import annotations

import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from clickgit import __version__
from clickgit.cli import dashboard, facts, guarded_commands, receipt_commands, shard_commands
from clickgit.cli.completion import VARIABLE, print_script
from clickgit.cli.options import AsJson, RunMissing, Selection

app = typer.Typer(
    name="git click",
    help="Remember which checks really ran, and reuse a pass exactly while it still applies.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def run(words: list[str]) -> int:
    if VARIABLE in os.environ:
        from typer.completion import completion_init  # type: ignore[attr-defined]

        completion_init()
    try:
        app(args=words, prog_name="git click", complete_var=VARIABLE)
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
    whole: Annotated[bool, typer.Option("--whole", help="Do not split it into shards.")] = False,
    part: Annotated[
        str | None, typer.Option(metavar="I/N", help="Run one of N cost-balanced shares of it.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Reuse a pass that still applies, or run the check.

    With no argument, verifies every named check. Exits with the check's status, or 0 on reuse.
    A JSON request in place of the names links checks to the sources of a contract.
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
        typer.Argument(metavar="RUN | NAME | -- CMD", help="A run's id, or checks."),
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
    """Say what works on this machine, and why a check is never reused. Exits 1 on a problem.

    Sends a trial event through each installed hook.
    """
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


class Target(StrEnum):
    pre_push = "pre-push"
    codex = "codex"
    claude = "claude"
    gemini = "gemini"
    antigravity = "antigravity"
    cursor = "cursor"


TargetArgument = Annotated[Target, typer.Argument(help="Git's hook, or an agent's host.")]
ForProject = Annotated[
    bool, typer.Option("--project/--user", help="Whose settings an agent's hooks go into.")
]


def _set_up(target: Target, installing: bool, project: bool, run: bool = False) -> None:
    if target is Target.pre_push:
        from clickgit.cli.pre_push import pre_push_setup

        pre_push_setup(installing, run)
    elif run:
        raise typer.BadParameter("--run is for pre-push alone")
    else:
        from clickgit.cli.agents import host_setup

        host_setup(target.value, installing, project)


@app.command()
def install(
    target: TargetArgument,
    project: ForProject = False,
    run: RunMissing = False,
    plugin: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Build the Antigravity plugin there instead."),
    ] = None,
) -> None:
    """Install hooks, beside any that are there already."""
    if plugin:
        from clickgit.cli.agents import build_plugin

        build_plugin(target.value, plugin)
    else:
        _set_up(target, True, project, run)


@app.command()
def uninstall(target: TargetArgument, project: ForProject = False) -> None:
    """Remove our hooks, and leave the rest as it was."""
    _set_up(target, False, project)


@app.command()
def hook(
    target: TargetArgument,
    arguments: Annotated[list[str] | None, typer.Argument(help="What Git gave the hook.")] = None,
    run: RunMissing = False,
) -> None:
    """Handle one event from standard input. Installed hooks call this."""
    from clickgit.cli.pre_push import pre_push_command

    raise typer.Exit(pre_push_command(arguments or [], run))


class DefaultChoice(StrEnum):
    evidence = "evidence"
    guarded = "guarded"
    off = "off"
    on = "on"
    manual = "manual"
    status = "status"


@app.command()
def default(
    choice: Annotated[
        DefaultChoice, typer.Argument(help="A mode, or status.")
    ] = DefaultChoice.status,
    as_json: AsJson = False,
) -> None:
    """Set or show your mode for agents. on means guarded, and manual means off."""
    from clickgit.cli.agents import default_command

    default_command(choice.value, as_json)


app.command("completion")(print_script)
app.add_typer(receipt_commands.app)
app.add_typer(shard_commands.app, name="sharding")
app.add_typer(guarded_commands.app)
app.add_typer(dashboard.app, name="dashboard")
app.add_typer(facts.app, name="facts")


@app.command()
def mcp() -> None:
    """Serve status, why, check and UI facts as MCP tools, on standard input and output."""
    from clickgit.mcp.server import server

    server.run()
