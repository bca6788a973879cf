"""The user's default mode for agents, and which sessions are Guarded."""

from __future__ import annotations

import os

from clickgit_observers.files import read_small

EVIDENCE, GUARDED, OFF = "evidence", "guarded", "off"
UNPLACED = "?"  # for a session that is Guarded, but has entered no work tree yet
ALIASES = {"on": GUARDED, "manual": OFF}


def mode_file() -> str:
    base = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return os.path.join(base, "git-click", "mode")


def default_mode() -> str:
    stored = read_small(mode_file()).strip()
    return next((mode for mode in (GUARDED, OFF) if mode.encode() == stored), EVIDENCE)


def _marker_path(marker: str) -> str:
    base = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return os.path.join(base, "git-click", "guarded", marker)


def guarded_root(marker: str) -> str:
    """The work tree in which this session is Guarded, wherever its shell has wandered since."""
    return os.fsdecode(read_small(_marker_path(marker)))


def mark_guarded(marker: str, root: str) -> None:
    """No root ends it. Without a writable home, the guard holds inside the work tree alone."""
    path = _marker_path(marker)
    try:
        if not root:
            os.unlink(path)
        elif guarded_root(marker) != root:
            os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
            with open(path, "wb") as file:
                file.write(os.fsencode(root))
    except OSError:
        return
