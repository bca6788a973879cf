"""The table of commands. A call loads only the command that it asks for."""

from __future__ import annotations

import os
from collections.abc import Iterable
from importlib import import_module
from typing import Annotated

import typer
from typer.completion import completion_init  # type: ignore[attr-defined]
from typer.core import TyperGroup
from typer.main import get_group

from clickgit import __version__
from clickgit.cli.options import COMPLETING

# In the order of the help. Each is a function in this package, which declares its own options.
COMMANDS = {
    "verify": ("checks", "verify"),
    "status": ("checks", "status"),
    "why": ("checks", "why"),
    "log": ("history", "log"),
    "observer": ("observer", "observer"),
    "init": ("setup", "init"),
    "doctor": ("doctor", "doctor"),
    "audit": ("audit", "audit"),
    "gc": ("upkeep", "gc"),
    "install": ("install", "install"),
    "uninstall": ("install", "uninstall"),
    "hook": ("pre_push", "hook"),
    "default": ("default", "default"),
    "completion": ("completion", "print_script"),
    "mcp": ("mcp", "mcp"),
    "check": ("check", "check"),
    "sync": ("sync", "sync"),
    "receipt export": ("receipt_export", "export"),
    "receipt verify": ("receipt_verify", "verify"),
    "sharding init": ("sharding", "init"),
    "sharding status": ("sharding", "status"),
    "sharding refresh": ("sharding", "refresh"),
    "arm": ("guarded", "arm"),
    "stage": ("guarded", "stage"),
    "pass": ("guarded", "pass_"),
    "approve": ("guarded", "approve"),
    "contract": ("guarded", "show_contract"),
    "bypass": ("guarded", "bypass"),
    "cancel": ("guarded", "cancel"),
    "review": ("guarded", "review"),
    "inspect": ("inspection", "inspect"),
    "mutate": ("guarded", "mutate"),
    "service": ("guarded", "start_or_stop"),
    "evidence": ("guarded", "evidence"),
    "dashboard start": ("dashboard", "start"),
    "dashboard status": ("dashboard", "status"),
    "dashboard stop": ("dashboard", "stop"),
    "dashboard export": ("dashboard_export", "export"),
    "facts add": ("fact_changes", "add"),
    "facts observe": ("fact_changes", "observe"),
    "facts query": ("facts", "query"),
    "facts log": ("facts", "log"),
    "facts status": ("facts", "status"),
    "facts decay": ("facts", "decay"),
    "facts export": ("facts", "export"),
    "facts import": ("fact_import", "import_"),
    "facts bootstrap": ("facts", "bootstrap"),
}
_GROUPS = {
    "receipt": "Receipts as files.",
    "sharding": "Split a suite into shards.",
    "dashboard": "A live page of the evidence.",
    "facts": "What agents have learned about user interfaces.",
}


def _print_version(asked: bool) -> None:
    if asked:
        print(f"git click {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def program(names: Iterable[str] = COMMANDS) -> TyperGroup:
    """`git click` with these commands."""
    app = typer.Typer(
        name="git click",
        help="Remember which checks really ran, and reuse a pass exactly while it still applies.",
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    groups = {"": app}
    for name in names:
        group, _, own = name.rpartition(" ")
        if group not in groups:
            groups[group] = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
            app.add_typer(groups[group], name=group, help=_GROUPS[group])
        module, function = COMMANDS[name]
        groups[group].command(own)(getattr(import_module(f"{__package__}.{module}"), function))
    made = get_group(app)
    order = [name.split()[0] for name in COMMANDS]  # typer would put the groups last
    made.commands = {name: made.commands[name] for name in order if name in made.commands}
    return made


def _needed_for(words: list[str]) -> Iterable[str]:
    """The command that is named, or those of its group. Help and completion need them all."""
    if words[:1] == ["--version"]:
        return []
    alike = [name for name in COMMANDS if name.split()[:1] == words[:1]]
    return [name for name in alike if name.split() == words[:2]] or alike or COMMANDS


def run(words: list[str]) -> int:
    if COMPLETING in os.environ:
        completion_init()
    try:
        program(_needed_for(words))(args=words, prog_name="git click", complete_var=COMPLETING)
    except SystemExit as exit_:
        return int(exit_.code or 0)
    return 0
