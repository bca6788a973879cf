"""Stat signatures: the cheap proof that a file has not changed."""

from __future__ import annotations

import os

Signature = tuple[int, int, int, int, int]
MODE, INODE, SIZE, MTIME, CTIME = range(5)
SECOND = 1_000_000_000

ABSENT: Signature = (0, 0, 0, 0, 0)
DENIED: Signature = (0, 1, 0, 0, 0)

# File times come from a coarse kernel clock, whose slowest tick is 10 ms.
_TICK = 30_000_000


def signature(path: str) -> Signature:
    """Describe `path` itself, without following a final symlink."""
    try:
        found = os.lstat(path)
    except PermissionError:
        return DENIED
    except OSError:
        return ABSENT
    return found.st_mode, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def read_small(path: str) -> bytes:
    """A file's bytes, or none if it cannot be read."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except OSError:
        return b""


def is_racy(seen: Signature, now_ns: int) -> bool:
    """Whether the file could change again at `now_ns` and keep this signature."""
    changed = max(seen[CTIME], seen[MTIME]) if os.name == "nt" else seen[CTIME]
    whole_seconds = changed % SECOND == 0
    return changed + (2 * SECOND if whole_seconds else _TICK) >= now_ns


def is_under(path: str, folder: str) -> bool:
    return path.startswith(folder.rstrip(os.sep) + os.sep)
