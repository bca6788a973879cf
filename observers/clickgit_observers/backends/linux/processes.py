"""What /proc says about a process: which program it is, and whether the run started it."""

from __future__ import annotations

import os

from clickgit_observers.ambient import UTC
from clickgit_observers.backends.linux.libc import checked, libc
from clickgit_observers.events import PREPARING, SEEKING
from clickgit_observers.listing import CACHE_NAMES
from clickgit_observers.signals import signal
from clickgit_observers.trace.times import speaks_of_times

# These come to the same end whatever was at their destination, given one of the first options
# and none of the second. Short options are letters, long ones follow after spaces.
_INDIFFERENT = {
    "mkdir": ("p --parents", ""),
    "rm": ("f --force", ""),
    "ln": ("f --force", ""),
    "cp": (None, "rRaniub --recursive --archive --no-clobber --interactive --update --backup"),
    "mv": (None, "niub --no-clobber --interactive --update --backup"),
    "install": (None, "b --backup"),
    "touch": (None, "c --no-create"),
}
_NOT = ("-not", "!")
_IGNORED_BY_DEFAULT = (signal.SIGCHLD, signal.SIGURG, signal.SIGWINCH, signal.SIGCONT)
_TERMINAL, _START_TIME = 4, 19
_PIDFD_OPEN, _PIDFD_THREAD = 434, os.O_EXCL  # some builds of Python lack os.pidfd_open


class ProcIds(dict[int, int]):
    """Each thread's number in /proc, which a sandbox may have mounted from an outer namespace."""

    def __init__(self) -> None:
        self._is_ours = os.readlink("/proc/self") == str(os.getpid()) and _namespace_depth() <= 1

    def __missing__(self, thread: int) -> int:
        if self._is_ours:
            return self.setdefault(thread, thread)
        handle = libc.syscall(_PIDFD_OPEN, thread, _PIDFD_THREAD)
        if handle < 0:  # before Linux 6.9 only a process can be asked about, not its threads
            handle = checked(libc.syscall(_PIDFD_OPEN, thread, 0))
        try:
            with open(f"/proc/self/fdinfo/{handle}", "rb") as details:
                self[thread] = int(details.read().partition(b"\nPid:")[2].split()[0])
        finally:
            os.close(handle)
        return self[thread]


def _namespace_depth() -> int:
    with open("/proc/self/status", "rb") as status:
        return len(status.read().partition(b"\nNSpid:")[2].partition(b"\n")[0].split())


def command_line(thread: int) -> bytes:
    with open(f"/proc/{thread}/cmdline", "rb", buffering=0) as file:
        return file.readall()


def program(thread: int) -> tuple[str, bool]:
    """Its name, and whether its command line asks for modification times."""
    name = os.readlink(f"/proc/{thread}/exe").rpartition("/")[2]
    line = command_line(thread)
    if line.partition(b"\0")[0].rpartition(b"/")[2] == b"date":
        name = "date"  # which may be one face of a program such as busybox
    if name == "find" and (sought := _caches_sought(os.fsdecode(line))):
        name = " ".join([SEEKING, *sought])
    if name not in _INDIFFERENT:
        return name, name in ("stat", "date") or speaks_of_times(line)
    words, (needed, barred) = os.fsdecode(line).split("\0")[1:], _INDIFFERENT[name]
    indifferent = (needed is None or _has_option(words, needed)) and not _has_option(words, barred)
    return PREPARING if indifferent else name, False


def time_zone(thread: int) -> str:
    """As the detail of a DATE input."""
    with open(f"/proc/{thread}/environ", "rb") as block:
        _, is_set, rest = (b"\0" + block.read()).partition(b"\0TZ=")
    return (os.fsdecode(rest.partition(b"\0")[0]) or UTC) if is_set else ""


def _caches_sought(line: str) -> list[str]:
    """Those that a `find` names other than to leave them out."""
    words = ["", "", *line.rpartition("-prune\0-o\0")[2].split("\0")]
    wanted = (word for first, word in zip(words, words[2:], strict=False) if first not in _NOT)
    text = " ".join(wanted).replace(".pyc", "__pycache__").replace(".py[", "__pycache__")
    return sorted(cache for cache in CACHE_NAMES if cache in text)


def _has_option(words: list[str], options: str) -> bool:
    letters, *long = options.split(" ")
    return any(
        word.partition("=")[0] in long if word.startswith("--") else set(word) & set(letters)
        for word in words
        if word.startswith("-")
    )


def is_surprised_by(thread: int, number: int) -> bool:
    """Whether it ignores the signal, and may not expect a call to be interrupted."""
    with open(f"/proc/{thread}/status", "rb") as file:
        status = file.read()
    ignores, catches = (
        int(status.partition(field)[2].split()[0], 16) >> (number - 1) & 1
        for field in (b"\nSigIgn:", b"\nSigCgt:")
    )
    is_ignored = ignores or (number in _IGNORED_BY_DEFAULT and not catches)
    return bool(is_ignored) and not program(thread)[0].startswith(("python", "node"))  # these retry


def shares_our_ids(thread: int) -> bool:
    return os.readlink(f"/proc/{thread}/ns/pid") == os.readlink("/proc/self/ns/pid")


def predates_the_run(process: int) -> bool:
    return _status(process, _START_TIME) < _status("self", _START_TIME)


def has_terminal() -> bool:
    return bool(_status("self", _TERMINAL))


def _status(process: int | str, field: int) -> int:
    with open(f"/proc/{process}/stat", "rb") as status:
        return int(status.read().rpartition(b")")[2].split()[field])
