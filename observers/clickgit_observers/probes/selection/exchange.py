"""The files through which orders come and the result goes. The observer sees none of them."""

from __future__ import annotations

import os

from ..protocol import REPEAT

_open = os.open  # tests may replace it
_FileIO = __import__("_io").FileIO


def read(path: str) -> bytes:
    with _FileIO(_open(path, os.O_RDONLY, dir_fd=REPEAT)) as file:
        data: bytes = file.readall()
    return data


def write(path: str, data: bytes) -> None:
    with _FileIO(_open(path, os.O_WRONLY | os.O_CREAT, 0o600, dir_fd=REPEAT), "w") as file:
        rest = memoryview(data)
        while rest:
            rest = rest[file.write(rest) :]
