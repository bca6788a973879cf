"""`default`, and installing into agent hosts."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from clickgit import __version__
from clickgit.agent.mode import ALIASES, default_mode, mode_file
from clickgit.agent.routing import own_program
from clickgit.base.console import emit_json, printable
from clickgit.base.errors import Refusal, describe
from clickgit.verify.context import open_context
from clickgit_hooks import installer
from clickgit_hooks.hosts import host_named
from clickgit_hooks.plugins import antigravity_plugin


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
    except OSError as error:
        raise Refusal(f"Cannot write {describe(error)}.") from None


def default_command(choice: str, as_json: bool) -> None:
    if choice != "status":
        _write(Path(mode_file()), ALIASES.get(choice, choice) + "\n")
    mode = default_mode()
    if as_json:
        emit_json({"mode": mode})
    else:
        print(mode)


def host_setup(name: str, installing: bool, for_project: bool) -> None:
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


def build_plugin(name: str, folder: Path) -> None:
    if name != "antigravity":
        raise Refusal("Only Antigravity needs its plugin built.", "The others have a marketplace.")
    for path, text in antigravity_plugin(__version__).items():
        _write(folder / path, text)
    print(printable(f"Built. Now run: agy plugin install {folder}"))
