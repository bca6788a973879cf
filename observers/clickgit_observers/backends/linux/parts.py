"""Telling the parts of one run apart, so that each test is bound only by what it used.

A part's number is kept in a resource limit that Linux has long ignored. Every descendant inherits
it, even an orphan, and no reused process id can confuse it.
"""

from __future__ import annotations

import ctypes
import os

from clickgit_observers.backends.linux.libc import libc
from clickgit_observers.probes.protocol import COMMON
from clickgit_observers.trace.builder import TraceBuilder
from clickgit_observers.trace.record import Part, Trace

_RLIMIT_LOCKS, _UNLIMITED = 10, (1 << 64) - 1
_OFFSET = 1 << 40
_Limits = ctypes.c_uint64 * 2  # soft and hard
_found = _Limits()
_prlimit = libc.prlimit  # some builds of Python lack resource.prlimit


class Parts:
    def __init__(self, trace: Trace, builder: TraceBuilder, proc_ids: dict[int, int]) -> None:
        self._trace, self._builder, self._proc_ids = trace, builder, proc_ids
        self.leader = 0  # the thread whose probe names the parts
        self._current = trace.parts[COMMON]
        self._sockets: set[str] = set()  # that the leader had when the last part began

    def enter(self, thread: int, number: int) -> bool:
        self._builder.settle()
        if self._current.connections or not self.leader:
            self.leader, before = thread, self._sockets
            self._sockets = self._open_sockets()
            self._current.kept_a_connection |= bool(
                self._current.connections and self._sockets - before
            )
        self._current = self._trace.parts.setdefault(number, Part())
        return not _prlimit(thread, _RLIMIT_LOCKS, _Limits(_OFFSET + number, _UNLIMITED), None)

    def _open_sockets(self) -> set[str]:
        with os.scandir(f"/proc/{self._proc_ids[self.leader]}/fd") as descriptors:
            return {name for it in descriptors if (name := os.readlink(it)).startswith("socket:")}

    def attribute(self, thread: int) -> None:
        """Have the builder count this thread's call for its part. What has none is common."""
        builder = self._builder
        builder.part, builder.is_child = self._current, False
        if thread != self.leader and not self._is_leaders(thread):
            is_known = not _prlimit(thread, _RLIMIT_LOCKS, None, _found)
            number = _found[0] - _OFFSET if is_known else COMMON
            builder.part = self._trace.parts.get(number) or self._trace.parts[COMMON]
            builder.is_child = True

    def _is_leaders(self, thread: int) -> bool:
        try:
            task = f"/proc/{self._proc_ids[self.leader]}/task/{self._proc_ids[thread]}"
        except OSError:
            return False
        return os.access(task, os.F_OK)
