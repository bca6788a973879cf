"""Whether a run took anything from the streams that it was handed."""

from __future__ import annotations

import fcntl
import os
import select
from stat import S_ISDIR, S_ISREG

from clickgit_observers.ambient import WAITING, stream_state
from clickgit_observers.linux.libc import libc
from clickgit_observers.trace import Trace

_IN_ACCESS = 1


def _identity(path: str) -> tuple[int, int]:
    found = os.stat(path)
    return found.st_dev, found.st_ino


def _readable_descriptors() -> list[int]:
    found = []
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        try:
            if (
                descriptor not in (1, 2)
                and os.get_inheritable(descriptor)
                and fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE != os.O_WRONLY
                and not S_ISDIR(os.fstat(descriptor).st_mode)
            ):
                found.append(descriptor)
        except OSError:
            continue
    return found


class Inherited:
    """A filter sees reads of descriptor 0 alone; inotify also sees them through any copy."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._streams = {
            _identity(f"/proc/self/fd/{fd}"): fd for fd in _readable_descriptors()[::-1]
        }
        null = _identity(os.devnull)
        self._stdin_is_null = self._streams.get(null) == 0
        watched = [f"/proc/self/fd/{fd}" for key, fd in self._streams.items() if key != null]
        if _has_terminal():
            watched.append("/dev/tty")
        self._events = libc.inotify_init1(os.O_CLOEXEC) if watched else -1
        results = [
            libc.inotify_add_watch(self._events, os.fsencode(p), _IN_ACCESS) for p in watched
        ]
        self._blind = -1 in results

    def read_stdin(self, thread: int) -> None:
        if self._streams.get(_identity(f"/proc/{thread}/fd/0")) == 0:
            self._trace.stdin = "read"

    def copy_stdin(self, thread: int) -> None:
        if self._trace.stdin is None and self._streams.get(_identity(f"/proc/{thread}/fd/0")) == 0:
            self._trace.stdin = "copied"

    def reopen(self, link: str) -> bool:
        """Hear of a path such as /dev/stdin. True if it names a stream that the run was handed."""
        descriptor = self._streams.get(_identity(link))
        if descriptor == 0:
            self._trace.stdin = "read"
        elif descriptor is not None and not S_ISREG(os.fstat(descriptor).st_mode):
            self._trace.gaps.add(f"it opened descriptor {descriptor}, which it was handed")
        return descriptor == 0

    def finish(self) -> None:
        trace = self._trace
        if self._events >= 0 and select.select([self._events], [], [], 0)[0]:
            trace.consumed_input = True
        elif trace.stdin and not self._stdin_is_null:
            # Neither recv() on a socket nor a read from a device raises an event.
            unseen = os.readlink("/proc/self/fd/0").startswith("socket:")
            direct = trace.stdin == "read" and (unseen or stream_state(0) == WAITING)
            trace.consumed_input = direct or self._blind
        if trace.consumed_input:
            trace.gaps.add("it read from its standard input or terminal")


def _has_terminal() -> bool:
    try:
        os.close(os.open("/dev/tty", os.O_RDONLY | os.O_NONBLOCK))
    except OSError:
        return False
    return True
