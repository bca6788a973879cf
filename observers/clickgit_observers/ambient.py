"""The state of inputs that are not files: standard input, loopback ports and the date."""

from __future__ import annotations

import os
import time
from stat import S_ISCHR, S_ISREG

EMPTY, TERMINAL, IDLE, WAITING = "empty", "terminal", "idle", "waiting"
AS_FILE = "file"  # a use of standard input that binds the content of a regular file there
UTC = "UTC0"
LOCALHOST = ("127.0.0.1", "::1")
_ANSWER_SECONDS = 0.25


def stream_state(descriptor: int) -> str:
    """What a read would meet: the end, a keyboard, nothing yet, or bytes. Takes nothing."""
    try:
        found = os.fstat(descriptor)
        if S_ISREG(found.st_mode):
            return WAITING if found.st_size else EMPTY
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


def is_redirected(port: int, protocol: str, hosts: tuple[str, ...] = LOCALHOST) -> bool:
    """Whether a port that no local socket has is answered all the same, as a container's is."""
    return any(_answers(host, port, protocol) for host in hosts)


def _answers(host: str, port: int, protocol: str) -> bool:
    import _socket as net

    family = net.AF_INET6 if ":" in host else net.AF_INET
    try:
        caller = net.socket(family, net.SOCK_STREAM if protocol == "tcp" else net.SOCK_DGRAM)
    except OSError:
        return False
    try:
        caller.settimeout(_ANSWER_SECONDS)
        if protocol == "tcp":
            # Hold back the handshake's last step, then reset: the server never gets a client.
            caller.setsockopt(net.IPPROTO_TCP, net.TCP_DEFER_ACCEPT, 1)
            caller.setsockopt(net.SOL_SOCKET, net.SO_LINGER, b"\1" + bytes(7))
        caller.connect((host, port))
        if protocol == "udp":
            caller.send(b"")
            caller.recv(1)
    except OSError as error:
        return isinstance(error, TimeoutError)
    finally:
        caller.close()
    return True


def calendar_day(moment: float, zone: str) -> str:
    """`zone` is a value for TZ, or empty for the system's own."""
    own = os.environ.get("TZ")
    _enter_zone(zone or None)
    try:
        return time.strftime("%Y-%m-%d", time.localtime(moment))
    finally:
        _enter_zone(own)


def _enter_zone(zone: str | None) -> None:
    if zone is None:
        os.environ.pop("TZ", None)
    else:
        os.environ["TZ"] = zone
    time.tzset()
