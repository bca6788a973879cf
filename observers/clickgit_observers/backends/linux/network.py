"""Telling a run's own servers from anything outside it."""

from __future__ import annotations

import os

from clickgit_observers.ambient import LOCALHOST, is_redirected, sockets_on
from clickgit_observers.trace.record import Trace

try:
    from _socket import AF_INET, AF_INET6, AF_NETLINK, AF_UNIX, AF_UNSPEC, inet_ntop
except ImportError:  # it is private, so a later Python may drop it
    from socket import AF_INET, AF_INET6, AF_NETLINK, AF_UNIX, AF_UNSPEC, inet_ntop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# The C library asks these about users and hosts, in nearly every program.
NAME_SERVICES = ("/var/run/nscd/", "/run/nscd/", "/run/systemd/userdb/", "/var/lib/sss/pipes/")
_MAPPED_IPV4 = bytes(10) + b"\xff\xff"


def unix_path(address: bytes) -> str | None:
    """The file that a socket address names, if it names one."""
    if int.from_bytes(address[:2], "little") != AF_UNIX or address[2:3] in (b"", b"\0"):
        return None
    return os.fsdecode(address[2:].partition(b"\0")[0])


class Network:
    def __init__(self, trace: Trace, connect: Callable[[str], None]) -> None:
        self._trace, self._connect = trace, connect
        self._own_sockets: set[int] = set()
        self._own_names: set[bytes] = set()
        self._own_ports: set[tuple[str, int]] = set()

    def serve(self, thread: int, descriptor: int, address: bytes = b"") -> None:
        self._own_sockets.add(os.stat(f"/proc/{thread}/fd/{descriptor}").st_ino)
        self._own_names.add(address)
        port = int.from_bytes(address[2:4], "big")
        if port and int.from_bytes(address[:2], "little") in (AF_INET, AF_INET6):
            self._note_port(thread, _protocol(thread, descriptor), port)  # it has to be free
            self._trace.bound_ports.add(port)

    def reach(self, thread: int, descriptor: int, address: bytes) -> None:
        family = int.from_bytes(address[:2], "little")
        if family in (AF_INET, AF_INET6):
            self._reach_host(thread, descriptor, family, address)
        elif family == AF_UNIX:
            if address not in self._own_names:
                self._connect("@" + os.fsdecode(address[3:].rstrip(b"\0")))
        elif family not in (AF_UNSPEC, AF_NETLINK):
            self._connect(f"address family {family}")

    def _reach_host(self, thread: int, descriptor: int, family: int, address: bytes) -> None:
        port = int.from_bytes(address[2:4], "big")
        packed = address[4:8] if family == AF_INET else address[8:24].removeprefix(_MAPPED_IPV4)
        host = inet_ntop(AF_INET if len(packed) == 4 else AF_INET6, packed)
        kind = _protocol(thread, descriptor)
        if kind == "udp":
            self.serve(thread, descriptor)  # its peer may answer it
            if port == 0:
                return  # getaddrinfo asks the kernel for a route this way, and sends nothing
        self._trace.networked = True
        local = host.startswith("127.") or host in ("::1", "::", "0.0.0.0")
        if not local or kind not in ("tcp", "udp"):
            self._connect(f"[{host}]:{port}" if ":" in host else f"{host}:{port}")
        else:
            self._note_port(thread, kind, port)
            is_elsewhere = host.startswith("127.") and host not in LOCALHOST
            if is_elsewhere and (kind, port) not in self._own_ports:
                self._note_host(thread, kind, host, port)

    def _note_host(self, thread: int, kind: str, host: str, port: int) -> None:
        if self._leads_outside(thread, kind, port, (host,)):
            self._connect(f"localhost:{port}")
        else:
            self._trace.closed_elsewhere.add((kind, host, port))

    def _note_port(self, thread: int, kind: str, port: int) -> None:
        if (kind, port) in self._own_ports:
            return
        answering = sockets_on(port, kind, thread)
        if answering and answering <= self._own_sockets:
            self._own_ports.add((kind, port))
        elif answering or self._leads_outside(thread, kind, port, LOCALHOST):
            self._connect(f"localhost:{port}")
        else:
            self._trace.closed_ports.add((kind, port))

    def _leads_outside(self, thread: int, kind: str, port: int, hosts: tuple[str, ...]) -> bool:
        """Neither observer sees a call's result, so make the same connection just before it."""
        if f"localhost:{port}" in self._trace.connections:
            return True
        is_ours = os.readlink(f"/proc/{thread}/ns/net") == os.readlink("/proc/self/ns/net")
        if not is_ours or port in self._trace.bound_ports or kind not in ("tcp", "udp"):
            return False
        # The run's own server may have begun to listen in the meantime.
        return is_redirected(port, kind, hosts) and not sockets_on(port, kind, thread)


def _protocol(thread: int, descriptor: int) -> str:
    return (
        os.getxattr(f"/proc/{thread}/fd/{descriptor}", "system.sockprotoname")[:3].decode().lower()
    )
