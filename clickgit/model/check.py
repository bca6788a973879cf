"""A check: a command in a folder, and what committed policy says about it."""

from __future__ import annotations

import os
import sys

from clickgit.base.console import command_line
from clickgit.base.records import NamedTuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from clickgit_policy.compiled import Rules

PLATFORM = f"{sys.platform}-" + (
    os.environ.get("PROCESSOR_ARCHITECTURE", "").lower()
    if sys.platform == "win32"
    else os.uname().machine
)
PYTHON_RUNNERS = ("pytest", "unittest")


class Check(NamedTuple):
    id: str  # in this work tree
    argv: list[str]
    folder: str
    name: str  # empty unless .click/config.toml defines this very command
    rules: Rules
    shard: str = ""  # as PARENT[id], if it is one
    share: Sequence[int] = ()  # I and N, if it stands for that share of its shards or tests alone
    command: str = ""  # its id in any work tree; empty if its passes stay in this one

    @property
    def is_split(self) -> bool:
        """Whether its map makes shards of it. One for a Python runner only deals out `--part`."""
        plan = self.rules["plan"]
        return plan is not None and plan["runner"] not in PYTHON_RUNNERS

    @property
    def label(self) -> str:
        share = " (part {}/{})".format(*self.share) if self.share else ""
        return self.shard or (self.name or command_line(self.argv)) + share
