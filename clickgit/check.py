"""A check: a command in a folder, and what committed policy says about it."""

from __future__ import annotations

import os
import sys

from clickgit.console import command_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit_policy.compiled import Rules

PLATFORM = f"{sys.platform}-" + (
    os.environ.get("PROCESSOR_ARCHITECTURE", "").lower()
    if sys.platform == "win32"
    else os.uname().machine
)


class Check:
    def __init__(
        self, check_id: str, argv: list[str], folder: str, name: str, rules: Rules
    ) -> None:
        self.id = check_id
        self.argv = argv
        self.folder = folder
        self.name = name  # empty unless .click/config.toml defines this very command
        self.rules = rules

    @property
    def label(self) -> str:
        return self.name or command_line(self.argv)
