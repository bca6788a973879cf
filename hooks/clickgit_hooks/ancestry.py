"""The processes above this one. Only Linux shows them cheaply; elsewhere there seem to be none."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_PARENT, _STARTED = 1, 19


def _read(process: int, name: str) -> bytes:
    try:
        with open(f"/proc/{process}/{name}", "rb") as file:
            return file.read()
    except OSError:
        return b""


def _status(process: int) -> list[bytes]:
    return _read(process, "stat").rpartition(b")")[2].split()


def ancestors() -> Iterator[int]:
    process = os.getppid()
    while process > 1 and (fields := _status(process)):
        yield process
        process = int(fields[_PARENT])


def command_of(process: int) -> list[bytes]:
    return _read(process, "cmdline").split(b"\0")


def identity(process: int) -> str:
    """Tells a process from a later one with its id. Empty once it has ended."""
    fields = _status(process)
    return f"{process}:{int(fields[_STARTED])}" if fields and fields[0] != b"Z" else ""
