"""The state of inputs that are not files: standard input and loopback ports."""

from __future__ import annotations

import os
from stat import S_ISCHR, S_ISREG

EMPTY, TERMINAL, IDLE, WAITING = "empty", "terminal", "idle", "waiting"


def stream_state(descriptor: int) -> str:
    """What a read would meet: the end, a keyboard, nothing yet, or bytes. Takes nothing."""
    try:
        found = os.fstat(descriptor)
        if S_ISREG(found.st_mode):
            return WAITING if os.lseek(descriptor, 0, os.SEEK_CUR) < found.st_size else EMPTY
        if os.isatty(descriptor):
            return TERMINAL
        if S_ISCHR(found.st_mode):
            return EMPTY if found.st_rdev == os.stat(os.devnull).st_rdev else WAITING
        import fcntl
        import select
        import termios

        ready = select.select([descriptor], [], [], 0)[0]
        if any(fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4))):
            return WAITING
    except OSError:
        return WAITING
    return EMPTY if ready else IDLE


def sockets_on(port: int, protocol: str, process: int | str = "self") -> set[int]:
    """The inodes of the local sockets that would answer on `port`."""
    inodes = set()
    for table in (protocol, protocol + "6"):
        try:
            with open(f"/proc/{process}/net/{table}", "rb") as rows:
                next(rows)
                for row in rows:
                    fields = row.split()
                    if protocol == "tcp" and fields[3] != b"0A":
                        break  # listeners come first
                    if int(fields[1].rpartition(b":")[2], 16) == port:
                        inodes.add(int(fields[9]))
        except FileNotFoundError:
            continue
    return inodes
