"""When cached bytecode stands for its source, and when it cannot be taken to.

Python accepts bytecode if the source's size and mtime, to the second, match its header. So an
edit that keeps both runs old code.
"""

from __future__ import annotations

import os
import struct

from clickgit_observers.files import CTIME, MTIME, SECOND, SIZE, Signature

_UNCHECKED_HASH = 1
_UNPACKING = 120 * SECOND


def source_of(path: str) -> str:
    folder, _, name = path.rpartition("/__pycache__/")
    return f"{folder}/{name.partition('.cpython-')[0].partition('.pypy')[0]}.py"


def _is_linked(path: str) -> bool:
    try:
        return os.lstat(path).st_nlink > 1
    except OSError:
        return False


def was_trusted_blindly(
    path: str, compiled: Signature, source: Signature, in_work_tree: bool
) -> bool:
    """Whether Python would use this bytecode although its source changed after it was written."""
    if source[CTIME] < compiled[MTIME]:
        return False
    # uv installs hard links, and each new environment moves the change time of them all.
    if "/site-packages/" in path and _is_linked(source_of(path)):
        return False
    # An image or archive gives a whole installation new change times, in no useful order.
    unpacked = compiled[CTIME] - compiled[MTIME] > _UNPACKING
    if not in_work_tree and unpacked and source[CTIME] - compiled[CTIME] < _UNPACKING:
        return False
    try:
        with open(path, "rb") as file:
            flags, mtime, size = struct.unpack("<4xIII", file.read(16))
    except (OSError, struct.error):
        return True
    if flags:
        return bool(flags == _UNCHECKED_HASH)
    return (mtime, size) == (source[MTIME] // SECOND & 0xFFFFFFFF, source[SIZE] & 0xFFFFFFFF)
