"""Turns each stopped system call into entries in the trace, before the call goes ahead."""

from __future__ import annotations

import os
from stat import S_ISCHR, S_ISDIR, S_ISGID, S_ISLNK, S_ISREG, S_ISSOCK, S_ISUID

from clickgit_observers import files
from clickgit_observers.files import ABSENT, Signature, signature
from clickgit_observers.linux import parts, processes
from clickgit_observers.linux.executables import interpreter
from clickgit_observers.linux.inherited import Inherited
from clickgit_observers.linux.ledger import Ledger, is_pseudo
from clickgit_observers.linux.memory import Memory
from clickgit_observers.linux.network import NAME_SERVICES, Network, unix_path
from clickgit_observers.linux.resolver import Resolver
from clickgit_observers.linux.syscalls import AUDIT_ARCHES, MACHINE, NUMBERS
from clickgit_observers.probes import FOLDER as PROBES
from clickgit_observers.probes.protocol import COMMON, FOR_IMPORT, MESSAGE, SEPARATOR, TYPE_ONLY
from clickgit_observers.signals import signal
from clickgit_observers.trace import (
    APPEND,
    EXCLUSIVE,
    IMPORTING,
    MODE,
    MODIFY,
    PREPARING,
    PRIVATE,
    READ,
    REPLACE,
    STAT,
    TYPE,
    UNUSED,
    Trace,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    Handler = Callable[[int, Sequence[int]], None]

_CWD = 0xFFFFFF9C
_INT = 0xFFFFFFFF
_NOFOLLOW, _FOLLOW, _EXCHANGE, _NOREPLACE = 0x100, 0x400, 2, 1
_F_DUPFD = (0, 1030)
_SA_RESTART = 0x10000000
_ARCH = AUDIT_ARCHES.get(MACHINE)
# A run that one of these reaches is interrupted or crashing already.
_FATAL_SIGNALS = (
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGILL,
    signal.SIGABRT,
    signal.SIGBUS,
    signal.SIGFPE,
    signal.SIGSEGV,
    signal.SIGTERM,
)
_PURPOSES = {"preparing": PREPARING, "unused": UNUSED}


class Decoder:
    def __init__(self, trace: Trace, fingerprint: Callable[[str], str], temporary: str) -> None:
        self.trace = self._trace = trace  # the whole run's, and that of the part now being served
        self.memory = Memory()
        self.inherited = Inherited(trace)
        self.proc_ids = processes.ProcIds()
        self.first_program: str | None = None
        self._fingerprint, self._temporary = fingerprint, temporary
        self._books: dict[int, tuple[Trace, Ledger, Resolver, Network]] = {}
        self.has_parts = False
        self._caller = 0
        self._turn_to(COMMON)
        self._programs: dict[int, str] = {}
        self._purposes: dict[int, str] = {}
        self._handlers = {NUMBERS[n]: h for n, h in self._table().items() if n in NUMBERS}

    def _turn_to(self, part: int) -> None:
        if part not in self._books:
            trace = self.trace.parts.setdefault(part, Trace()) if part else self.trace
            common = self._books[COMMON][1] if part else None
            ledger = Ledger(trace, self._fingerprint, self._temporary, common)
            resolver = Resolver(ledger, self.inherited.reopen)
            self._books[part] = trace, ledger, resolver, Network(trace)
        self._trace, self._ledger, self._resolver, self._network = self._books[part]

    def try_reading(self, process: int) -> None:
        """Raise if the system will not let us read the process's memory."""
        os.close(os.open(f"/proc/{self.proc_ids[process]}/mem", os.O_RDONLY))

    def decode(self, thread: int, arch: int, number: int, arguments: Sequence[int]) -> None:
        self._caller = thread
        if self.has_parts:
            self._turn_to(parts.part_of(thread))
        handler = self._handlers.get(number) if arch == _ARCH else None
        if handler is None:
            self._trace.gaps.add("it made a system call that the observer does not know")
            return
        try:
            handler(self.proc_ids[thread], arguments)
        except (FileNotFoundError, ProcessLookupError):
            pass  # the process was killed, or named a descriptor that it does not have
        except Exception as error:  # a fault of ours must never fail the check
            self._trace.gaps.add(f"the observer lost an event ({error!r})")

    def _table(self) -> dict[str, Handler]:
        look, modify, create = self._looker, self._modifier, self._create
        return {
            "openat": lambda t, a: self._open(t, a[0], a[1], a[2], a[3]),
            "open": lambda t, a: self._open(t, _CWD, a[0], a[1], a[2]),
            "creat": lambda t, a: self._open(t, _CWD, a[0], os.O_CREAT | os.O_TRUNC | 1, a[1]),
            "openat2": self._open_how,
            "newfstatat": lambda t, a: self._look(t, a[0], a[1], STAT, not a[3] & _NOFOLLOW),
            "statx": lambda t, a: self._look(t, a[0], a[1], STAT, not a[2] & _NOFOLLOW),
            "faccessat": lambda t, a: self._look(t, a[0], a[1], MODE, True),
            "faccessat2": lambda t, a: self._look(t, a[0], a[1], MODE, not a[3] & _NOFOLLOW),
            "readlinkat": lambda t, a: self._look(t, a[0], a[1], TYPE, False),
            "inotify_add_watch": lambda t, a: self._look(t, _CWD, a[1], TYPE, True),
            "stat": look(STAT, True),
            "lstat": look(STAT, False),
            "readlink": look(TYPE, False),
            **dict.fromkeys(
                ("access", "chdir", "statfs", "getxattr", "listxattr"), look(MODE, True)
            ),
            **dict.fromkeys(("lgetxattr", "llistxattr"), look(MODE, False)),
            **dict.fromkeys(
                ("getxattrat", "listxattrat", "file_getattr"),
                lambda t, a: self._look(t, a[0], a[1], MODE, True),
            ),
            **dict.fromkeys(("getdents", "getdents64"), self._list),
            "execve": lambda t, a: self._execute(t, _CWD, a[0]),
            "execveat": lambda t, a: self._execute(t, a[0], a[1]),
            "mkdir": lambda t, a: create(t, _CWD, a[0], a[1]),
            "mkdirat": lambda t, a: create(t, a[0], a[1], a[2]),
            "mknod": lambda t, a: create(t, _CWD, a[0], a[1]),
            "mknodat": lambda t, a: create(t, a[0], a[1], a[2]),
            "symlink": lambda t, a: create(t, _CWD, a[1]),
            "symlinkat": lambda t, a: create(t, a[1], a[2]),
            "link": lambda t, a: self._link(t, (_CWD, a[0], _CWD, a[1], 0)),
            "linkat": self._link,
            **dict.fromkeys(("unlink", "rmdir"), lambda t, a: self._remove(t, _CWD, a[0])),
            "unlinkat": lambda t, a: self._remove(t, a[0], a[1]),
            "rename": lambda t, a: self._rename(t, (_CWD, a[0], _CWD, a[1], 0)),
            "renameat": lambda t, a: self._rename(t, (*a[:4], 0)),
            "renameat2": self._rename,
            **dict.fromkeys(("truncate", "chmod", "chown", "utime", "utimes"), modify(True)),
            **dict.fromkeys(("setxattr", "removexattr"), modify(True)),
            **dict.fromkeys(("lchown", "lsetxattr", "lremovexattr"), modify(False)),
            **dict.fromkeys(
                ("fchmodat", "futimesat"), lambda t, a: self._modify(t, a[0], a[1], True)
            ),
            **dict.fromkeys(
                ("fchmodat2", "utimensat"),
                lambda t, a: self._modify(t, a[0], a[1], not a[3] & _NOFOLLOW),
            ),
            "fchownat": lambda t, a: self._modify(t, a[0], a[1], not a[4] & _NOFOLLOW),
            "connect": lambda t, a: self._reach(t, a[0], a[1], a[2]),
            "sendto": lambda t, a: self._reach(t, a[0], a[4], a[5]),
            "sendmsg": lambda t, a: self._send(t, a[0], a[1], 1),
            "sendmmsg": lambda t, a: self._send(t, a[0], a[1], a[2] & _INT),
            "bind": self._bind,
            "listen": lambda t, a: self._network.serve(t, a[0] & _INT),
            **dict.fromkeys(
                ("read", "readv", "pread64", "recvfrom", "splice", "sendfile", "copy_file_range"),
                lambda t, _: self.inherited.read_stdin(t),
            ),
            **dict.fromkeys(
                ("dup", "dup2", "dup3", "fstat", "ioctl"),
                lambda t, _: self.inherited.examine_stdin(t),
            ),
            "fcntl": lambda t, a: self.inherited.examine_stdin(t) if a[1] in _F_DUPFD else None,
            "kill": self._ask_after,
            "rt_sigaction": self._set_handler,
            **dict.fromkeys(("ptrace", "clone"), self._debug),
            "seccomp": self._gap("it set up an observer of its own"),
            **dict.fromkeys(
                ("chroot", "pivot_root", "mount", "move_mount", "setns", "open_by_handle_at"),
                self._gap("it changed its view of the file system"),
            ),
            "mq_open": self._gap("it used a message queue"),
            **dict.fromkeys(("shmget", "msgget", "semget"), self._share),
        }

    def _looker(self, how: int, follow: bool) -> Handler:
        return lambda thread, arguments: self._look(thread, _CWD, arguments[0], how, follow)

    def _modifier(self, follow: bool) -> Handler:
        return lambda thread, arguments: self._modify(thread, _CWD, arguments[0], follow)

    def _gap(self, reason: str) -> Handler:
        return lambda _thread, _arguments: self._trace.gaps.add(reason)

    def _program(self, thread: int) -> str:
        name = self._purposes.get(thread) or self._programs.get(thread)
        if name is None:
            name = self._programs[thread] = processes.program(thread)
        return name

    def _locate(self, thread: int, base: int, path: str, follow: bool) -> tuple[str, Signature]:
        if not path.startswith("/"):
            base &= _INT
            start = os.readlink(f"/proc/{thread}/{'cwd' if base == _CWD else f'fd/{base}'}")
            if not start.startswith("/"):
                raise FileNotFoundError(start)
            path = f"{start}/{path}" if path else start
        return self._resolver.resolve(thread, path, follow)

    def _find(self, thread: int, base: int, address: int, follow: bool) -> tuple[str, Signature]:
        return self._locate(thread, base, self.memory.text(thread, address), follow)

    def _look(self, thread: int, base: int, address: int, how: int, follow: bool) -> None:
        path = self.memory.text(thread, address)
        if not path:  # fstat
            if not base & _INT:
                self.inherited.examine_stdin(thread)
            return
        if path.startswith((MESSAGE, TYPE_ONLY, PROBES)):
            if path.startswith(MESSAGE):
                self._hear_probe(thread, *path[len(MESSAGE) :].split(SEPARATOR))
            if not path.startswith(TYPE_ONLY):
                return
            how = TYPE
        real, now = self._locate(thread, base, path, follow)
        self._ledger.look(real, now, self._reader(thread, path), how)

    def _reader(self, thread: int, path: str) -> str:
        return IMPORTING if path.startswith(FOR_IMPORT) else self._program(thread)

    def _hear_probe(self, thread: int, verb: str, patterns: str = "", *folders: str) -> None:
        if verb == "purpose":
            self._purposes[thread] = _PURPOSES.get(patterns, "")
        elif verb == "part":
            self.has_parts = True
            if not parts.assign(self._caller, int(patterns)):
                self._trace.gaps.add("its shards cannot be told apart under `ulimit -x`")
        elif verb == "lost":
            self._trace.gaps.add("a probe could not report what ran")
        for folder in folders:
            real, _ = self._locate(thread, _CWD, folder, True)
            if verb == "listed":
                self._ledger.explain_listing(real, self._program(thread), patterns.split("/"))
            else:
                self._ledger.widen_listing(real, patterns.split("/"))

    def _open_how(self, thread: int, arguments: Sequence[int]) -> None:
        flags, mode, resolve = (self.memory.word(thread, arguments[2] + at) for at in (0, 8, 16))
        if resolve & 0x10:  # RESOLVE_IN_ROOT
            self._trace.gaps.add("it changed its view of the file system")
        self._open(thread, arguments[0], arguments[1], flags, mode)

    def _open(self, thread: int, base: int, address: int, flags: int, mode: int) -> None:
        path = self.memory.text(thread, address)
        if path.startswith(PROBES):
            return
        exclusive = flags & os.O_CREAT and flags & os.O_EXCL
        real, now = self._locate(thread, base, path, not (flags & os.O_NOFOLLOW or exclusive))
        program, kind, access = self._reader(thread, path), now[files.MODE], flags & os.O_ACCMODE
        if exclusive:
            self._claim(real, now, program, mode)
        elif flags & os.O_PATH:
            self._ledger.look(real, now, program, STAT)
        elif S_ISDIR(kind):
            self._ledger.look(real, now, program, TYPE)
            self._ledger.open_folder(real, program)
        elif (kind and not S_ISREG(kind)) or real.startswith("/proc/"):
            self._open_special(real, now, program)
        elif not kind and flags & os.O_CREAT:
            if access != os.O_WRONLY and not flags & os.O_TRUNC:
                self._ledger.look(real, now, program, READ)
            how = REPLACE if flags & os.O_TRUNC else MODIFY
            self._write(real, now, program, how | (APPEND if flags & os.O_APPEND else 0))
        elif kind and flags & os.O_TRUNC:
            if not flags & os.O_CREAT:
                self._ledger.look(real, now, program, MODE)
            self._write(real, now, program, REPLACE)
        else:
            if access != os.O_WRONLY or not flags & os.O_CREAT:
                self._ledger.look(real, now, program, MODE if access == os.O_WRONLY else READ)
            if kind and access != os.O_RDONLY:
                self._write(real, now, program, MODIFY | (APPEND if flags & os.O_APPEND else 0))

    def _open_special(self, path: str, now: Signature, program: str) -> None:
        self._ledger.look(path, now, program, MODE)
        kind = now[files.MODE]
        if path == "/dev/tty":
            self.inherited.watch(path)
        elif is_pseudo(path):
            if path.endswith("/status") and program.startswith("python"):
                self._trace.hazards.add("it read a process's status, which shows the observer")
        elif not (S_ISLNK(kind) or S_ISCHR(kind) or self._ledger.is_own(path)):
            self._trace.connections.add(path)

    def _write(self, path: str, now: Signature, program: str, how: int) -> None:
        self._ledger.write(path, now, program, how)
        if how & REPLACE or now == ABSENT:
            folder = os.path.dirname(path)
            self._ledger.look(folder, signature(folder), program, MODE)
            if S_ISDIR(now[files.MODE]) or S_ISLNK(now[files.MODE]):
                for _, _, resolver, _ in self._books.values():
                    resolver.forget()

    def _claim(self, path: str, now: Signature, program: str, mode: int) -> None:
        """Note a call that makes `path` only if nothing is there."""
        self._ledger.look(path, now, program, EXCLUSIVE)
        if now == ABSENT:
            throwaway = self._ledger.is_throwaway(path, mode, program)
            self._write(path, now, program, REPLACE | (PRIVATE if throwaway else 0))
            if throwaway:
                self._ledger.make_scratch(path)

    def _create(self, thread: int, base: int, address: int, mode: int = 0o777) -> None:
        self._claim(*self._find(thread, base, address, False), self._program(thread), mode)

    def _modify(self, thread: int, base: int, address: int, follow: bool) -> None:
        real, now = self._find(thread, base, address, follow)
        program = self._program(thread)
        self._ledger.look(real, now, program if now[files.MODE] else PREPARING, TYPE)
        if now[files.MODE]:
            self._ledger.keep_content(real)  # so that a change to the same mode is seen to be none
            self._write(real, now, program, MODIFY)

    def _remove(self, thread: int, base: int, address: int) -> None:
        real, now = self._find(thread, base, address, False)
        program = self._program(thread)
        self._ledger.look(real, now, program if now[files.MODE] else PREPARING, TYPE)
        if S_ISDIR(now[files.MODE]):
            self._ledger.list_folder(real, program)  # only an empty folder can go
        self._write(real, now, program, REPLACE)

    def _link(self, thread: int, arguments: Sequence[int]) -> None:
        real, now = self._find(thread, arguments[0], arguments[1], bool(arguments[4] & _FOLLOW))
        program = self._program(thread)
        self._ledger.look(real, now, program, READ)
        self._ledger.write(real, now, program, 0)  # its change time moves, and its content may
        self._create(thread, arguments[2], arguments[3])

    def _rename(self, thread: int, arguments: Sequence[int]) -> None:
        ends = [self._find(thread, arguments[at], arguments[at + 1], False) for at in (0, 2)]
        program, flags = self._program(thread), arguments[4]
        moves = [ends, ends[::-1]] if flags & _EXCHANGE else [ends]
        for (source, now), (target, there) in moves:
            self._ledger.look(source, now, program, READ)
            if S_ISDIR(now[files.MODE]):  # even `mv` does another thing if the target is there
                self._ledger.look(target, there, program.replace(PREPARING, "mv"), EXCLUSIVE)
            elif flags & _NOREPLACE:
                self._ledger.look(target, there, program, EXCLUSIVE)
        if ends[0][1][files.MODE]:
            for path, now in ends:
                self._write(path, now, program, REPLACE)
            for (source, now), (target, _) in moves:
                if S_ISDIR(now[files.MODE]):
                    self._ledger.move_folder(source, target, program)

    def _list(self, thread: int, arguments: Sequence[int]) -> None:
        path = os.readlink(f"/proc/{thread}/fd/{arguments[0] & _INT}")
        if not path.startswith(PROBES):
            self._ledger.list_folder(path, self._program(thread))

    def _execute(self, thread: int, base: int, address: int) -> None:
        path: str | None = self.memory.text(thread, address)
        self.first_program = self.first_program or path
        program = self._program(thread)
        self.memory.forget()
        self._programs.clear()
        self._purposes.pop(thread, None)
        for _ in range(5):  # the kernel's own limit on interpreters that are scripts
            if path is None:
                break
            real, now = self._locate(thread, base, path, True)
            self._ledger.look(real, now, program, READ)
            if not S_ISREG(now[files.MODE]) or not os.access(real, os.X_OK):
                break
            self._trace.executed.add(real)
            if now[files.MODE] & (S_ISUID | S_ISGID) and os.geteuid() != 0:
                self._trace.hazards.add(f"it ran {real}, which gains no privileges while observed")
            path, base = interpreter(real), _CWD

    def _address(self, thread: int, address: int, length: int) -> bytes:
        return self.memory.read(thread, address, min(length & _INT, 128)) if length & _INT else b""

    def _bind(self, thread: int, arguments: Sequence[int]) -> None:
        address = self._address(thread, arguments[1], arguments[2])
        self._network.serve(thread, arguments[0] & _INT, address)
        if path := unix_path(address):
            self._claim(*self._locate(thread, _CWD, path, False), self._program(thread), 0o777)

    def _send(self, thread: int, descriptor: int, headers: int, count: int) -> None:
        for header in range(headers, headers + 64 * min(count, 1024), 64):
            if name := self.memory.word(thread, header):
                self._reach(thread, descriptor, name, self.memory.word(thread, header + 8))

    def _reach(self, thread: int, descriptor: int, pointer: int, length: int) -> None:
        address = self._address(thread, pointer, length)
        path = unix_path(address)
        if path is None:
            self._network.reach(thread, descriptor & _INT, address)
        elif not path.startswith(NAME_SERVICES):
            real, now = self._locate(thread, _CWD, path, True)
            if S_ISSOCK(now[files.MODE]) and not self._ledger.is_own(real):
                self._trace.connections.add(real)
            elif is_pseudo(real) and now == ABSENT:
                return
            else:
                self._ledger.look(real, now, self._program(thread), TYPE)

    def _set_handler(self, thread: int, arguments: Sequence[int]) -> None:
        handler, flags = (self.memory.word(thread, arguments[1] + at) for at in (0, 8))
        # pytest loads readline, which handles SIGWINCH. With no terminal, none is resized.
        is_idle = arguments[0] == signal.SIGWINCH and not processes.has_terminal()
        if handler > 1 and not (flags & _SA_RESTART or arguments[0] in _FATAL_SIGNALS or is_idle):
            self._trace.hazards.add(
                "its signal handlers can interrupt calls that the observer holds"
            )

    def _ask_after(self, _thread: int, arguments: Sequence[int]) -> None:
        is_group = not 0 < arguments[0] & _INT < 1 << 31
        if not is_group and processes.predates_the_run(self.proc_ids[arguments[0] & _INT]):
            self._trace.gaps.add("it asked whether another program is running")

    def _debug(self, _thread: int, _arguments: Sequence[int]) -> None:
        self._trace.hazards.add("it uses ptrace itself")

    def _share(self, _thread: int, arguments: Sequence[int]) -> None:
        if arguments[0] & _INT:  # any key but IPC_PRIVATE can be known to another program
            self._trace.gaps.add("it used System V shared memory, messages or semaphores")
