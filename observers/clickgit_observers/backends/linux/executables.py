"""The file that the kernel itself opens to run a program: a script's or a binary's interpreter."""

from __future__ import annotations

import os
import struct

_PT_INTERP = 3
_ELF64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"


def interpreter(path: str) -> str | None:
    with open(path, "rb", buffering=0) as file:
        head = file.read(256)
        if head.startswith(b"#!"):
            words = head[2:].partition(b"\n")[0].split()
            return os.fsdecode(words[0]) if words else None
        if not head.startswith(_ELF64_LITTLE_ENDIAN) or len(head) < 64:
            return None
        table, size, count = struct.unpack_from("<Q14xHH", head, 32)
        end = os.fstat(file.fileno()).st_size
        headers = os.pread(file.fileno(), min(size * count, end), min(table, end))
        for at in range(0, len(headers) - 39, max(size, 40)):
            kind, offset, length = struct.unpack_from("<I4xQ16xQ", headers, at)
            if kind == _PT_INTERP:
                named = os.pread(file.fileno(), min(length, 4096), min(offset, end))
                return os.fsdecode(named.partition(b"\0")[0])
    return None
