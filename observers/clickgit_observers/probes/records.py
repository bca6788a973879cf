"""Files of records, which pass between `git click` and a runner on any version of Python."""

import marshal
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FORMAT = 4  # of marshal, which every version reads


def read_records(path: str, dir_fd: "int | None" = None) -> "list[Any]":
    """As many whole records as the file has. Its writer may have died."""
    found: list[Any] = []
    try:
        with open(os.open(path, os.O_RDONLY, dir_fd=dir_fd), "rb") as file:
            data = memoryview(file.read())
    except FileNotFoundError:
        return found
    at = 0
    while (end := at + 4 + int.from_bytes(data[at : at + 4], "big")) <= len(data):
        found.append(marshal.loads(data[at + 4 : end]))
        at = end
    return found


def as_record(value: "Any") -> bytes:
    data = marshal.dumps(value, _FORMAT)
    return len(data).to_bytes(4, "big") + data
