"""`default`."""

from __future__ import annotations

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from clickgit.agent.mode import ALIASES, default_mode, mode_file
from clickgit.base.console import emit_json
from clickgit.cli.options import AsJson, write_file


class DefaultChoice(StrEnum):
    evidence = "evidence"
    guarded = "guarded"
    off = "off"
    on = "on"
    manual = "manual"
    status = "status"


def default(
    choice: Annotated[
        DefaultChoice, typer.Argument(help="A mode, or status.")
    ] = DefaultChoice.status,
    as_json: AsJson = False,
) -> None:
    """Set or show your mode for agents. on means guarded, and manual means off."""
    if choice != "status":
        write_file(Path(mode_file()), ALIASES.get(choice, choice) + "\n")
    mode = default_mode()
    if as_json:
        emit_json({"mode": mode})
    else:
        print(mode)
