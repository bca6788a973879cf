"""Whether a run used the streams that it was handed."""

from __future__ import annotations

import fcntl
import os
import select
from stat import S_ISDIR, S_ISREG

from clickgit_observers.ambient import WAITING, stream_state
from clickgit_observers.backends.linux.libc import libc
from clickgit_observers.trace.record import Trace

_IN_ACCESS = 1


def _identity(path: str) -> tuple[int, int]:
    found = os.stat(path)
    return found.st_dev, found.st_ino


def _handed_on() -> dict[int, int]:
    """The access mode of each inherited descriptor, output and folders aside."""
    found = {}
    for descriptor in sorted(map(int, os.listdir("/proc/self/fd")), reverse=True):
        try:
            usable = descriptor not in (1, 2) and not S_ISDIR(os.fstat(descriptor).st_mode)
            if usable and os.get_inheritable(descriptor):
                found[descriptor] = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE
        except OSError:
            continue
    return found


class Inherited:
    """A filter sees reads of descriptor 0 alone; inotify also sees them through any copy."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._events = -1
        self._blind = False
        modes = _handed_on()
        self._streams = {_identity(f"/proc/self/fd/{fd}"): fd for fd in modes}
        null = self._streams.get(_identity(os.devnull))
        self._stdin_is_null = null == 0
        self._files = {
            descriptor: found.st_size
            for descriptor, mode in modes.items()
            if mode != os.O_RDONLY and S_ISREG((found := os.fstat(descriptor)).st_mode)
        }
        for descriptor in self._streams.values():
            # A terminal is also read by the shell, as after Ctrl-Z, so it waits for `read_stdin`.
            if (
                descriptor != null
                and modes[descriptor] != os.O_WRONLY
                and not os.isatty(descriptor)
            ):
                self.watch(f"/proc/self/fd/{descriptor}")

    def watch(self, path: str) -> None:
        if self._events < 0:
            self._events = libc.inotify_init1(os.O_CLOEXEC)
        self._blind |= libc.inotify_add_watch(self._events, os.fsencode(path), _IN_ACCESS) < 0

    def _is_stdin(self, thread: int) -> bool:
        link = f"/proc/{thread}/fd/0"
        descriptor = self._streams.get(_identity(link))
        if descriptor and os.path.isfile(link):  # as after `<&3`
            self._trace.gaps.add(f"it used descriptor {descriptor}, which it was handed")
        return descriptor == 0

    def read_stdin(self, thread: int) -> None:
        if self._trace.stdin != "read" and self._is_stdin(thread):
            self._start_reading()

    def _start_reading(self) -> None:
        self._trace.stdin = "read"
        if os.isatty(0):
            self.watch("/proc/self/fd/0")

    def examine_stdin(self, thread: int) -> None:
        """It sized, sought, mapped or copied standard input: it might read one that had bytes."""
        if self._is_stdin(thread) and self._trace.stdin is None:
            self._trace.stdin = "examined"

    def reopen(self, link: str) -> bool:
        """Hear of a path such as /dev/stdin. True if it names the standard input that it got."""
        descriptor = self._streams.get(_identity(link))
        if descriptor == 0:
            self._start_reading()
        elif descriptor is not None and link.endswith(f"/{descriptor}"):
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
        for descriptor, size in self._files.items():
            if os.fstat(descriptor).st_size != size:
                trace.grown_files[os.readlink(f"/proc/self/fd/{descriptor}")] = descriptor
