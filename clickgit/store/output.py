"""A run's kept output, and playing it back.

The file is a series of frames: a byte for the stream, four for the length, then the data.
"""

from __future__ import annotations

import os
import zlib

from clickgit.base.console import write_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from clickgit.git.private_folder import PrivateFolder
    from clickgit.model.passes import KeptOutput

LARGEST_KEPT = 64 << 20
_BLOCK = 1 << 16


def is_same_place(first: int, second: int) -> bool:
    return os.path.samestat(os.fstat(first), os.fstat(second))


def frames(path: str) -> Iterator[tuple[int, bytes]]:
    with open(path, "rb") as file:
        while len(header := file.read(5)) == 5:
            yield header[0], file.read(min(int.from_bytes(header[1:]), LARGEST_KEPT))


def obstacle(
    private: PrivateFolder, run_id: str, kept: KeptOutput | None, streams: tuple[int, int]
) -> str:
    """Why the kept output cannot stand in for the command's own; empty if it can."""
    paths = private.find(f"output/{run_id}")
    if kept and not kept["whole"]:
        return "its output was too long to keep"
    if kept is None or not paths:
        return "its output is not kept here"
    checksum = 0
    with open(paths[0], "rb", buffering=0) as file:
        while block := file.read(_BLOCK):
            checksum = zlib.crc32(block, checksum)
    if checksum != kept["checksum"]:
        return "its kept output is damaged"
    discarded = os.path.samestat(os.fstat(streams[0]), os.stat(os.devnull))
    if checksum and not discarded and not is_same_place(*streams) and not os.isatty(streams[0]):
        if kept["terminal"]:
            return "its kept output was written for a terminal"
        if kept["merged"]:
            return "its kept output has standard error mixed in"
    return ""


def replay(
    path: str, streams: tuple[int, int], from_terminal: bool, roots: tuple[str, str] = ("", "")
) -> None:
    """`roots` are the work tree that the output speaks of, and the one that it now stands for."""
    old, new = map(os.fsencode, roots)
    for stream, data in frames(path):
        target = streams[stream == 2]
        if from_terminal and not os.isatty(target):
            import re

            data = re.sub(rb"\x1b\[[0-?]*[ -/]*[@-~]", b"", data)
        write_all(target, data if old == new else data.replace(old, new))
