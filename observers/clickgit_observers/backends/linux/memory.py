"""Reading a stopped process's memory.

This goes through /proc, because sandboxes and older Docker profiles refuse process_vm_readv.
"""

from __future__ import annotations

import os
import sys

_MOST_OPEN = 128
_LONGEST_TEXT = 1 << 16
_ENCODING = sys.getfilesystemencoding()


class Memory:
    def __init__(self) -> None:
        self._files: dict[int, int] = {}

    def read(self, thread: int, address: int, size: int) -> bytes:
        """Read up to `size` bytes. Failure raises: an empty answer would hide an input."""
        if not address:
            return b""
        if thread in self._files and (data := os.pread(self._files[thread], size, address)):
            return data
        if thread in self._files or len(self._files) >= _MOST_OPEN:
            self.forget()
        self._files[thread] = os.open(f"/proc/{thread}/mem", os.O_RDONLY)
        if data := os.pread(self._files[thread], size, address):
            return data
        raise ProcessLookupError(thread)  # it is exiting

    def text(self, thread: int, address: int) -> str:
        data = self.read(thread, address, 256)
        if 0 not in data:
            data = self.read(thread, address, _LONGEST_TEXT)
        return data.partition(b"\0")[0].decode(_ENCODING, "surrogateescape")

    def word(self, thread: int, address: int) -> int:
        return int.from_bytes(self.read(thread, address, 8), "little")

    def forget(self) -> None:
        """Call on exec: an open file keeps showing the memory from before it."""
        while self._files:
            os.close(self._files.popitem()[1])
