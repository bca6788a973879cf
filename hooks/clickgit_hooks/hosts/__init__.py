"""A thin adapter for each host."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit_hooks.hosts.base import Host

NAMES = ("codex", "claude", "gemini", "antigravity", "cursor")


def host_named(name: str) -> Host:
    __import__(module := f"{__name__}.{NAMES[NAMES.index(name)]}")
    host: Host = sys.modules[module].HOST
    return host
