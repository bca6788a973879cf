"""Telling the parts of one run apart, so that each shard gets a trace of its own.

A part's number is kept in a resource limit that Linux has long ignored. Every descendant inherits
it, even an orphan, and no reused process id can confuse it.
"""

from __future__ import annotations

from resource import RLIM_INFINITY, prlimit

from clickgit_observers.probes.protocol import COMMON

_RLIMIT_LOCKS = 10
_OFFSET = 1 << 40


def assign(thread: int, part: int) -> bool:
    try:
        prlimit(thread, _RLIMIT_LOCKS, (_OFFSET + part, RLIM_INFINITY))
    except PermissionError:
        return False
    return True


def part_of(thread: int) -> int:
    """What cannot be told apart is common, and so an input of every shard."""
    try:
        part = prlimit(thread, _RLIMIT_LOCKS)[0] - _OFFSET
    except OSError:
        return COMMON
    return part if 0 <= part < _OFFSET else COMMON
