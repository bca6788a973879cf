"""The kernel filter that stops only the calls worth decoding."""

from __future__ import annotations

import ctypes
import errno
import os
import struct

from clickgit_observers.backends.linux.libc import checked, libc
from clickgit_observers.backends.linux.syscalls import (
    AUDIT_ARCHES,
    CLONE_UNTRACED,
    MACHINE,
    NEWEST_KNOWN,
    NUMBERS,
    READS,
)
from clickgit_observers.probes.protocol import REPEAT

TRACE, NOTIFY, _ALLOW, _ERRNO = 0x7FF00000, 0x7FC00000, 0x7FFF0000, 0x00050000
NEW_LISTENER, WAIT_KILLABLE = 8, 32
# Without this flag some kernels turn on costly speculation defences for the whole check.
_SPEC_ALLOW = 4
_SET_MODE_FILTER, _PR_SET_NO_NEW_PRIVS = 1, 38

_LOAD, _RETURN, _EQUAL, _GREATER, _ANY_BIT = 0x20, 0x06, 0x15, 0x25, 0x45
_TO_INDEX, _SUBTRACT_INDEX = 0x07, 0x1C
_CALLER = 8  # the offset of the instruction pointer
_LIBRARY_SPAN = 1 << 20
_AT_EMPTY_PATH, _AT_FDCWD, _MAP_ANONYMOUS = 0x1000, 0xFFFFFF9C, 0x20
# Only notification can be interrupted by a handler, and only a tracer can lose a child.
_NEEDLESS = {TRACE: "rt_sigaction", NOTIFY: "clone3"}

# A test is (offset of a 32-bit word in seccomp_data, comparison, value, verdict when true).
# Two offsets stand for the difference of their words. The first true test decides; a call that
# meets none gets the rule's last word.
_Test = tuple[int | tuple[int, int], int, int, bool]


def _argument(index: int, high: bool = False) -> int:
    return 16 + 8 * index + 4 * high


def _when(index: int, comparison: int, value: int) -> tuple[list[_Test], bool]:
    return [(_argument(index), comparison, value, True)], False


def _when_given(index: int) -> tuple[list[_Test], bool]:
    return [(_argument(index, high), _GREATER, 0, True) for high in (False, True)], False


def _unless_fstat(flags: int) -> tuple[list[_Test], bool]:
    """AT_EMPTY_PATH may come with a path all the same, and a filter cannot read that. The C
    library's own empty string is told by its address, a little after the code that calls."""
    return [
        *((_argument(0), _EQUAL, base, True) for base in (_AT_FDCWD, 0)),
        (_argument(0), _EQUAL, REPEAT, False),
        ((_argument(1, high=True), _CALLER + 4), _GREATER, 0, True),
        ((_argument(1), _CALLER), _GREATER, _LIBRARY_SPAN, True),
        (_argument(flags), _EQUAL, _AT_EMPTY_PATH, False),
    ], True


_ON_STDIN = _when(0, _EQUAL, 0)
_CONDITIONS: dict[str, tuple[list[_Test], bool]] = {
    **dict.fromkeys(READS, _ON_STDIN),
    **dict.fromkeys(
        ("copy_file_range", "dup", "dup2", "dup3", "fcntl", "fstat", "ioctl", "lseek"), _ON_STDIN
    ),
    "mmap": (
        [(_argument(3), _ANY_BIT, _MAP_ANONYMOUS, False), (_argument(4), _EQUAL, 0, True)],
        False,
    ),
    "openat": ([(_argument(0), _EQUAL, REPEAT, False)], True),
    "kill": _when(1, _EQUAL, 0),
    "sendfile": _when(1, _EQUAL, 0),
    "newfstatat": _unless_fstat(3),
    "statx": _unless_fstat(2),
    "sendto": _when_given(4),
    "rt_sigaction": _when_given(1),
    "utimensat": _when_given(1),
    "clone": _when(0, _ANY_BIT, CLONE_UNTRACED),
    "clone3": ([], True),  # its flags are in memory, which a filter cannot read
    "seccomp": _when(1, _ANY_BIT, NEW_LISTENER),
}


def _instruction(code: int, value: int, if_true: int = 0, if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, if_true, if_false, value)


def _load(offset: int | tuple[int, int]) -> list[bytes]:
    if isinstance(offset, int):
        return [_instruction(_LOAD, offset)]
    subtracted = [*_load(offset[1]), _instruction(_TO_INDEX, 0)]
    return [*subtracted, *_load(offset[0]), _instruction(_SUBTRACT_INDEX, 0)]


def _decide(comparison: int, value: int, verdict: int) -> list[bytes]:
    return [_instruction(comparison, value, 0, 1), _instruction(_RETURN, verdict)]


def program(stop: int) -> bytes:
    """Build the filter; `stop` is TRACE or NOTIFY."""
    code = [
        _instruction(_LOAD, 4),
        _instruction(_EQUAL, AUDIT_ARCHES[MACHINE], 1, 0),
        _instruction(_RETURN, stop),
        _instruction(_LOAD, 0),
    ]
    for name, (tests, otherwise) in _CONDITIONS.items():
        if name not in NUMBERS:
            continue
        verdicts = (_ALLOW, _ALLOW if name == _NEEDLESS[stop] else stop)
        block = []
        for offset, comparison, value, stops in tests:
            block += [*_load(offset), *_decide(comparison, value, verdicts[stops])]
        block.append(_instruction(_RETURN, verdicts[otherwise]))
        code += [_instruction(_EQUAL, NUMBERS[name], 0, len(block)), *block]
    # A ring's file operations pass no filter. Programs fall back when the kernel has none.
    code += _decide(_EQUAL, NUMBERS["io_uring_setup"], _ERRNO | errno.ENOSYS)
    for name, number in NUMBERS.items():
        if name not in _CONDITIONS:
            code += _decide(_EQUAL, number, stop)
    code += [*_decide(_GREATER, NEWEST_KNOWN, stop), _instruction(_RETURN, _ALLOW)]
    return b"".join(code)


def install(code: bytes, flags: int = 0) -> int:
    """Filter the calling thread and all that it starts. Returns the listener, if one is asked."""
    instructions = ctypes.create_string_buffer(code)
    header = struct.pack("HP", len(code) // 8, ctypes.addressof(instructions))
    arguments = NUMBERS["seccomp"], _SET_MODE_FILTER, flags | _SPEC_ALLOW, header
    try:
        return checked(libc.syscall(*arguments))
    except PermissionError:
        checked(libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
        return checked(libc.syscall(*arguments))


def has_listener() -> bool:
    """Whether another program already takes notifications, which would outrank a tracer."""
    try:
        os.close(install(_instruction(_RETURN, _ALLOW), NEW_LISTENER))
    except OSError as error:
        return error.errno == errno.EBUSY
    return False
