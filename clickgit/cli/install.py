"""`install` and `uninstall`."""

from __future__ import annotations

import os
import shutil
from pathlib import Path
from typing import Annotated

import typer

from clickgit import __version__
from clickgit.agent.routing import own_program
from clickgit.base.console import printable
from clickgit.base.errors import Refusal, describe
from clickgit.cli.options import RunMissing, Target, TargetArgument, write_file
from clickgit.git.repository import discover
from clickgit.receipts import push_hook
from clickgit.verify.context import current_folder, open_context
from clickgit_hooks import installer
from clickgit_hooks.hosts import host_named
from clickgit_hooks.plugins import antigravity_plugin

ForProject = Annotated[
    bool, typer.Option("--project/--user", help="Whose settings an agent's hooks go into.")
]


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
        _build_plugin(target, plugin)
    elif target is Target.pre_push:
        _set_up_git(True, run)
    elif run:
        raise typer.BadParameter("--run is for pre-push alone")
    else:
        _set_up_host(target.value, True, project)


def uninstall(target: TargetArgument, project: ForProject = False) -> None:
    """Remove our hooks, and leave the rest as it was."""
    if target is Target.pre_push:
        _set_up_git(False, run=False)
    else:
        _set_up_host(target.value, False, project)


def _set_up_git(installing: bool, run: bool) -> None:
    repository = discover(current_folder())
    try:
        if installing:
            print(printable(f"Installed in {push_hook.install(repository, run)}."))
        else:
            removed = " and ".join(push_hook.uninstall(repository))
            print(printable(f"Removed from {removed}.") if removed else "It was not installed.")
    except OSError as error:
        raise Refusal(f"Cannot change {describe(error)}.") from None


def _set_up_host(name: str, installing: bool, for_project: bool) -> None:
    host, project = host_named(name), open_context().repository.root if for_project else None
    # A project's file is shared, so it must not hold a path of this machine.
    beside = os.path.join(os.path.dirname(own_program()[0]), "git-click")
    program = "git-click" if project else shutil.which(beside) or "git-click"
    try:
        changed = installer.configure(host, project, program if installing else None)
    except installer.BadSettings as error:
        raise Refusal(
            str(error), "Nothing was changed. Correct it, or remove its comments."
        ) from None
    except OSError as error:
        raise Refusal(f"Cannot change {describe(error)}.") from None
    path = installer.settings_file(host, project)
    if not installing:
        print(printable(f"Removed from {path}.") if changed else "It was not installed.")
        return
    print(printable(f"{'Installed' if changed else 'Already installed'} in {path}."))
    if name == "codex":
        print("Start Codex once and trust the hooks; until then `codex exec` skips them silently.")


def _build_plugin(name: str, folder: Path) -> None:
    if name != "antigravity":
        raise Refusal("Only Antigravity needs its plugin built.", "The others have a marketplace.")
    for path, text in antigravity_plugin(__version__).items():
        write_file(folder / path, text)
    print(printable(f"Built. Now run: agy plugin install {folder}"))
