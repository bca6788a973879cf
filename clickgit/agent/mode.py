"""The user's default mode for agents."""

from __future__ import annotations

import os

from clickgit.repository import read_small

EVIDENCE, GUARDED, OFF = "evidence", "guarded", "off"
ALIASES = {"on": GUARDED, "manual": OFF}


def mode_file() -> str:
    base = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return os.path.join(base, "git-click", "mode")


def default_mode() -> str:
    stored = read_small(mode_file()).strip()
    return next((mode for mode in (GUARDED, OFF) if mode.encode() == stored), EVIDENCE)
