"""What each call on a path means for the trace."""

from __future__ import annotations

import os
from stat import S_ISCHR, S_ISDIR, S_ISGID, S_ISLNK, S_ISREG, S_ISUID

from clickgit_observers import files
from clickgit_observers.backends.linux.executables import interpreter
from clickgit_observers.backends.linux.traced_run import CWD, INT, TracedRun
from clickgit_observers.events import (
    APPEND,
    EXCLUSIVE,
    MODE,
    MODIFY,
    PREPARING,
    PRIVATE,
    READ,
    REPLACE,
    STAT,
    TYPE,
)
from clickgit_observers.files import ABSENT, Signature, signature
from clickgit_observers.probes import FOLDER as PROBES
from clickgit_observers.trace.builder import is_pseudo

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_FOLLOW, _EXCHANGE, _NOREPLACE = 0x400, 2, 1
_O_PATH = 0o10000000  # some builds of Python lack the name


class FileCalls:
    def __init__(self, run: TracedRun) -> None:
        self._run = run
        self.first_program: str | None = None

    def open_how(self, thread: int, arguments: Sequence[int]) -> None:
        flags, mode, resolve = (
            self._run.memory.word(thread, arguments[2] + at) for at in (0, 8, 16)
        )
        if resolve & 0x10:  # RESOLVE_IN_ROOT
            self._run.trace.gaps.add("it changed its view of the file system")
        self.open(thread, arguments[0], arguments[1], flags, mode)

    def open(self, thread: int, base: int, address: int, flags: int, mode: int) -> None:
        path = self._run.memory.text(thread, address)
        if path.startswith(PROBES) and thread in self._run.awaiting_probe:
            return
        exclusive = flags & os.O_CREAT and flags & os.O_EXCL
        real, now = self._run.locate(thread, base, path, not (flags & os.O_NOFOLLOW or exclusive))
        program = self._run.program(thread)
        kind, access = now[files.MODE], flags & os.O_ACCMODE
        if exclusive:
            self.claim(real, now, program, mode)
        elif flags & _O_PATH:
            self._run.builder.look(real, now, program, STAT)
        elif S_ISDIR(kind):
            self._run.builder.look(real, now, program, TYPE)
            self._run.builder.open_folder(real, program)
        elif (kind and not S_ISREG(kind)) or real.startswith("/proc/"):
            self._open_special(real, now, program)
        elif not kind and flags & os.O_CREAT:
            if access != os.O_WRONLY and not flags & os.O_TRUNC:
                self._run.builder.look(real, now, program, READ)
            how = REPLACE if flags & os.O_TRUNC else MODIFY
            self._write(real, now, program, how | (APPEND if flags & os.O_APPEND else 0))
        elif kind and flags & os.O_TRUNC:
            if not flags & os.O_CREAT:
                self._run.builder.look(real, now, program, MODE)
            self._write(real, now, program, REPLACE)
        else:
            if access != os.O_WRONLY or not flags & os.O_CREAT:
                self._run.builder.look(real, now, program, MODE if access == os.O_WRONLY else READ)
            if kind and access != os.O_RDONLY:
                self._write(real, now, program, MODIFY | (APPEND if flags & os.O_APPEND else 0))

    def _open_special(self, path: str, now: Signature, program: str) -> None:
        self._run.builder.look(path, now, program, MODE)
        kind = now[files.MODE]
        if path == "/dev/tty":
            self._run.inherited.watch(path)
        elif is_pseudo(path):
            if path.endswith("/status") and program.startswith("python"):
                self._run.trace.hazards.add("it read a process's status, which shows the observer")
        elif not (S_ISLNK(kind) or S_ISCHR(kind) or self._run.builder.is_own(path)):
            self._run.connect(path)

    def _write(self, path: str, now: Signature, program: str, how: int) -> None:
        self._run.builder.write(path, now, program, how)
        if how & REPLACE or now == ABSENT:
            folder = os.path.dirname(path)
            self._run.builder.look(folder, signature(folder), program, MODE)
            if S_ISDIR(now[files.MODE]) or S_ISLNK(now[files.MODE]):
                self._run.resolver.forget()

    def claim(self, path: str, now: Signature, program: str, mode: int) -> None:
        """Note a call that makes `path` only if nothing is there."""
        self._run.builder.look(path, now, program, EXCLUSIVE)
        if now == ABSENT:
            throwaway = self._run.builder.is_throwaway(path, mode, program)
            self._write(path, now, program, REPLACE | (PRIVATE if throwaway else 0))
            if throwaway:
                self._run.builder.make_scratch(path)

    def create(self, thread: int, base: int, address: int, mode: int = 0o777) -> None:
        self.claim(*self._run.find(thread, base, address, False), self._run.program(thread), mode)

    def modify(self, thread: int, base: int, address: int, follow: bool) -> None:
        real, now = self._run.find(thread, base, address, follow)
        program = self._run.program(thread)
        self._run.builder.look(real, now, program if now[files.MODE] else PREPARING, TYPE)
        if now[files.MODE]:
            self._run.builder.keep_content(real)  # so a change to the same mode is seen as none
            self._write(real, now, program, MODIFY)

    def remove(self, thread: int, base: int, address: int) -> None:
        real, now = self._run.find(thread, base, address, False)
        program = self._run.program(thread)
        self._run.builder.look(real, now, program if now[files.MODE] else PREPARING, TYPE)
        if S_ISDIR(now[files.MODE]):
            self._run.builder.list_folder(real, program)  # only an empty folder can go
        self._write(real, now, program, REPLACE)

    def link(self, thread: int, arguments: Sequence[int]) -> None:
        real, now = self._run.find(thread, arguments[0], arguments[1], bool(arguments[4] & _FOLLOW))
        program = self._run.program(thread)
        self._run.builder.look(real, now, program, READ)
        self._run.builder.write(real, now, program, 0)  # its change time moves, and its content may
        self.create(thread, arguments[2], arguments[3])

    def rename(self, thread: int, arguments: Sequence[int]) -> None:
        ends = [self._run.find(thread, arguments[at], arguments[at + 1], False) for at in (0, 2)]
        program, flags = self._run.program(thread), arguments[4]
        moves = [ends, ends[::-1]] if flags & _EXCHANGE else [ends]
        for (source, now), (target, there) in moves:
            self._run.builder.look(source, now, program, READ)
            if S_ISDIR(now[files.MODE]):  # even `mv` does another thing if the target is there
                self._run.builder.look(target, there, program.replace(PREPARING, "mv"), EXCLUSIVE)
            elif flags & _NOREPLACE:
                self._run.builder.look(target, there, program, EXCLUSIVE)
        if ends[0][1][files.MODE]:
            for path, now in ends:
                self._write(path, now, program, REPLACE)
            for (source, now), (target, _) in moves:
                if S_ISDIR(now[files.MODE]):
                    self._run.builder.move_folder(source, target, program)

    def list_folder(self, thread: int, arguments: Sequence[int]) -> None:
        path = os.readlink(f"/proc/{thread}/fd/{arguments[0] & INT}")
        if not (path.startswith(PROBES) and thread in self._run.awaiting_probe):
            self._run.builder.list_folder(path, self._run.program(thread))

    def execute(self, thread: int, base: int, address: int) -> None:
        path: str | None = self._run.memory.text(thread, address)
        self.first_program = self.first_program or path
        program = self._run.program(thread)
        self._run.forget_programs(thread)
        for _ in range(5):  # the kernel's own limit on interpreters that are scripts
            if path is None:
                break
            real, now = self._run.locate(thread, base, path, True)
            self._run.builder.look(real, now, program, READ)
            if not S_ISREG(now[files.MODE]) or not os.access(real, os.X_OK):
                break
            self._run.trace.executed.add(real)
            if now[files.MODE] & (S_ISUID | S_ISGID) and os.geteuid() != 0:
                self._run.trace.hazards.add(
                    f"it ran {real}, which gains no privileges while observed"
                )
            path, base = interpreter(real), CWD
            is_script = path and not os.path.basename(path).startswith("ld")
            if os.path.basename(real).startswith(("python", "pypy")) and not is_script:
                self._run.trace.unwatched_pythons += 1
                self._run.awaiting_probe.add(thread)
