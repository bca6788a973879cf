"""A check: a command in a folder, and what committed policy says about it."""

from __future__ import annotations

import os
import sys

from clickgit.base.console import command_line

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
        self, check_id: str, argv: list[str], folder: str, name: str, rules: Rules, shard: str = ""
    ) -> None:
        self.id = check_id
        self.argv = argv
        self.folder = folder
        self.name = name  # empty unless .click/config.toml defines this very command
        self.rules = rules
        self.shard = shard  # as PARENT[id], if it is one
        self.share: list[int] = []  # I and N, if it stands for that share of its shards alone

    @property
    def label(self) -> str:
        share = " (part {}/{})".format(*self.share) if self.share else ""
        return self.shard or (self.name or command_line(self.argv)) + share
