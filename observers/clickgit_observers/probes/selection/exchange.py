"""The probe's own use of files, such as its orders and its result. The observer sees none of it."""

from __future__ import annotations

import os

from ..protocol import REPEAT

_open, _close, _stat, _listdir = os.open, os.close, os.stat, os.listdir  # tests may replace them
_FileIO = __import__("_io").FileIO


def read(path: str) -> bytes:
    with _FileIO(_open(path, os.O_RDONLY, dir_fd=REPEAT)) as file:
        data: bytes = file.readall()
    return data


def status(path: str) -> os.stat_result:
    return _stat(path, dir_fd=REPEAT)


def names_in(folder: str) -> list[str]:
    handle = _open(folder, os.O_RDONLY | os.O_DIRECTORY, dir_fd=REPEAT)
    try:
        return sorted(_listdir(handle))
    finally:
        _close(handle)


def write(path: str, data: bytes) -> None:
    with _FileIO(_open(path, os.O_WRONLY | os.O_CREAT, 0o600, dir_fd=REPEAT), "w") as file:
        rest = memoryview(data)
        while rest:
            rest = rest[file.write(rest) :]
