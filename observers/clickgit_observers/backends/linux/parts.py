"""Telling the parts of one run apart, so that each shard gets a trace of its own.

A part's number is kept in a resource limit that Linux has long ignored. Every descendant inherits
it, even an orphan, and no reused process id can confuse it.
"""

from __future__ import annotations

import ctypes

from clickgit_observers.backends.linux.libc import libc
from clickgit_observers.probes.protocol import COMMON

_RLIMIT_LOCKS, _UNLIMITED = 10, (1 << 64) - 1
_OFFSET = 1 << 40
_Limits = ctypes.c_uint64 * 2  # soft and hard
_found = _Limits()
_prlimit = libc.prlimit  # some builds of Python lack resource.prlimit


def assign(thread: int, part: int) -> bool:
    return not _prlimit(thread, _RLIMIT_LOCKS, _Limits(_OFFSET + part, _UNLIMITED), None)


def part_of(thread: int) -> int:
    """What cannot be told apart is common, and so an input of every shard."""
    if _prlimit(thread, _RLIMIT_LOCKS, None, _found):
        return COMMON
    part: int = _found[0] - _OFFSET
    return part if 0 <= part < _OFFSET else COMMON
