"""The registers of a thread that ptrace has stopped."""

from __future__ import annotations

import ctypes
import struct

from clickgit_observers.backends.linux.libc import checked, libc
from clickgit_observers.backends.linux.syscalls import MACHINE

_GET, _SET, _GENERAL = 0x4204, 0x4205, 1
_RESULT, _STACK = (0, 8 * 31) if MACHINE == "aarch64" else (8 * 10, 8 * 19)
_ROOM = 512


class Registers:
    def __init__(self, thread: int) -> None:
        self._thread, self._values = thread, ctypes.create_string_buffer(_ROOM)
        place = struct.pack("PN", ctypes.addressof(self._values), _ROOM)
        self._vector = ctypes.create_string_buffer(place)
        checked(libc.ptrace(_GET, thread, _GENERAL, self._vector))
        self.result: int = struct.unpack_from("q", self._values, _RESULT)[0]
        self.stack: int = struct.unpack_from("Q", self._values, _STACK)[0]

    def move_stack(self, top: int) -> None:
        struct.pack_into("Q", self._values, _STACK, top)
        checked(libc.ptrace(_SET, self._thread, _GENERAL, self._vector))
