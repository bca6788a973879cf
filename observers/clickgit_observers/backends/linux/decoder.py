"""Turns each stopped system call into entries in the trace, before the call goes ahead."""

from __future__ import annotations

import os
from stat import S_ISSOCK

from clickgit_observers import files
from clickgit_observers.backends.linux import parts, processes
from clickgit_observers.backends.linux.file_calls import FileCalls
from clickgit_observers.backends.linux.network import NAME_SERVICES, unix_path
from clickgit_observers.backends.linux.syscalls import (
    AUDIT_ARCHES,
    CLONE_UNTRACED,
    MACHINE,
    NUMBERS,
    READS,
)
from clickgit_observers.backends.linux.traced_run import CWD, INT, TracedRun
from clickgit_observers.events import MODE, PREPARING, STAT, TYPE, UNUSED
from clickgit_observers.files import ABSENT
from clickgit_observers.probes import FOLDER as PROBES
from clickgit_observers.probes.protocol import (
    CONFTESTS,
    DISTRIBUTIONS,
    MESSAGE,
    MODULES,
    SEPARATOR,
    TYPE_ONLY,
)
from clickgit_observers.signals import signal
from clickgit_observers.trace.builder import is_pseudo
from clickgit_observers.trace.record import Trace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    Handler = Callable[[int, Sequence[int]], None]

_NOFOLLOW = 0x100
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
_REMOUNTS = (
    *("chroot", "pivot_root", "setns", "open_by_handle_at", "mount", "umount2", "move_mount"),
    *("open_tree", "open_tree_attr", "mount_setattr", "fspick", "fsconfig"),
)
_ADMINISTRATION = ("swapon", "swapoff", "acct", "quotactl", "uselib", "bpf")
_PURPOSES = {"preparing": PREPARING, "unused": UNUSED}


class Decoder:
    def __init__(self, trace: Trace, fingerprint: Callable[[str], str], temporary: str) -> None:
        self.trace = trace
        self.proc_ids = processes.ProcIds()
        self._run = TracedRun(trace, fingerprint, temporary)
        self._files = FileCalls(self._run)
        self._parts = parts.Parts(trace, self._run.builder, self.proc_ids)
        self._caller = 0
        self._handlers = {NUMBERS[n]: h for n, h in self._table().items() if n in NUMBERS}

    def try_reading(self, process: int) -> None:
        """Raise if the system will not let us read the process's memory."""
        os.close(os.open(f"/proc/{self.proc_ids[process]}/mem", os.O_RDONLY))

    def finish(self, executable: str) -> None:
        self._run.inherited.finish()
        self._run.builder.settle()
        # The one call whose answer we know proves that we were reading the right process.
        if self._files.first_program != executable:
            self.trace.gaps.add("the observer could not see into it")

    def decode(self, thread: int, arch: int, number: int, arguments: Sequence[int]) -> None:
        self._caller = thread
        if self._parts.leader:
            self._parts.attribute(thread)
        handler = self._handlers.get(number) if arch == _ARCH else None
        if handler is None:
            self._run.trace.gaps.add("it made a system call that the observer does not know")
            return
        try:
            handler(self.proc_ids[thread], arguments)
        except (FileNotFoundError, ProcessLookupError):
            pass  # the process was killed, or named a descriptor that it does not have
        except Exception as error:  # a fault of ours must never fail the check
            self._run.trace.gaps.add(f"the observer lost an event ({error!r})")

    def _table(self) -> dict[str, Handler]:
        look, modify, create = self._looker, self._modifier, self._files.create
        return {
            "openat": lambda t, a: self._files.open(t, a[0], a[1], a[2], a[3]),
            "open": lambda t, a: self._files.open(t, CWD, a[0], a[1], a[2]),
            "creat": lambda t, a: self._files.open(t, CWD, a[0], os.O_CREAT | os.O_TRUNC | 1, a[1]),
            "openat2": self._files.open_how,
            "newfstatat": lambda t, a: self._look(t, a[0], a[1], STAT, not a[3] & _NOFOLLOW),
            "statx": lambda t, a: self._look(t, a[0], a[1], STAT, not a[2] & _NOFOLLOW),
            "faccessat": lambda t, a: self._look(t, a[0], a[1], MODE, True),
            "faccessat2": lambda t, a: self._look(t, a[0], a[1], MODE, not a[3] & _NOFOLLOW),
            "readlinkat": lambda t, a: self._look(t, a[0], a[1], TYPE, False),
            "inotify_add_watch": lambda t, a: self._look(t, CWD, a[1], TYPE, True),
            "fanotify_mark": lambda t, a: self._look(t, a[3], a[4], TYPE, True),
            "stat": look(STAT, True),
            "lstat": look(STAT, False),
            "readlink": look(TYPE, False),
            **dict.fromkeys(
                ("access", "chdir", "statfs", "getxattr", "listxattr"), look(MODE, True)
            ),
            **dict.fromkeys(("lgetxattr", "llistxattr"), look(MODE, False)),
            **dict.fromkeys(
                ("getxattrat", "listxattrat", "file_getattr", "name_to_handle_at"),
                lambda t, a: self._look(t, a[0], a[1], MODE, True),
            ),
            **dict.fromkeys(("getdents", "getdents64"), self._files.list_folder),
            "execve": lambda t, a: self._files.execute(t, CWD, a[0]),
            "execveat": lambda t, a: self._files.execute(t, a[0], a[1]),
            "mkdir": lambda t, a: create(t, CWD, a[0], a[1]),
            "mkdirat": lambda t, a: create(t, a[0], a[1], a[2]),
            "mknod": lambda t, a: create(t, CWD, a[0], a[1]),
            "mknodat": lambda t, a: create(t, a[0], a[1], a[2]),
            "symlink": lambda t, a: create(t, CWD, a[1]),
            "symlinkat": lambda t, a: create(t, a[1], a[2]),
            "link": lambda t, a: self._files.link(t, (CWD, a[0], CWD, a[1], 0)),
            "linkat": self._files.link,
            **dict.fromkeys(("unlink", "rmdir"), lambda t, a: self._files.remove(t, CWD, a[0])),
            "unlinkat": lambda t, a: self._files.remove(t, a[0], a[1]),
            "rename": lambda t, a: self._files.rename(t, (CWD, a[0], CWD, a[1], 0)),
            "renameat": lambda t, a: self._files.rename(t, (*a[:4], 0)),
            "renameat2": self._files.rename,
            **dict.fromkeys(("truncate", "chmod", "chown", "utime", "utimes"), modify(True)),
            **dict.fromkeys(("setxattr", "removexattr"), modify(True)),
            **dict.fromkeys(("lchown", "lsetxattr", "lremovexattr"), modify(False)),
            **dict.fromkeys(
                ("fchmodat", "futimesat", "setxattrat", "removexattrat", "file_setattr"),
                lambda t, a: self._files.modify(t, a[0], a[1], True),
            ),
            **dict.fromkeys(
                ("fchmodat2", "utimensat"),
                lambda t, a: self._files.modify(t, a[0], a[1], not a[3] & _NOFOLLOW),
            ),
            "fchownat": lambda t, a: self._files.modify(t, a[0], a[1], not a[4] & _NOFOLLOW),
            "connect": lambda t, a: self._reach(t, a[0], a[1], a[2]),
            "sendto": lambda t, a: self._reach(t, a[0], a[4], a[5]),
            "sendmsg": lambda t, a: self._send(t, a[0], a[1], 1),
            "sendmmsg": lambda t, a: self._send(t, a[0], a[1], a[2] & INT),
            "bind": self._bind,
            "listen": lambda t, a: self._run.network.serve(t, a[0] & INT),
            **dict.fromkeys(
                (*READS, "sendfile", "copy_file_range"),
                lambda t, _: self._run.inherited.read_stdin(t),
            ),
            **dict.fromkeys(
                ("dup", "dup2", "dup3", "fstat", "ioctl", "lseek", "mmap"),
                lambda t, _: self._run.inherited.examine_stdin(t),
            ),
            "fcntl": lambda t, a: (
                self._run.inherited.examine_stdin(t) if a[1] in _F_DUPFD else None
            ),
            "kill": self._ask_after,
            "rt_sigaction": self._set_handler,
            **dict.fromkeys(("ptrace", "clone"), self._debug),
            "clone3": self._clone,
            "seccomp": self._gap("it set up an observer of its own"),
            **dict.fromkeys(_REMOUNTS, self._gap("it changed its view of the file system")),
            **dict.fromkeys(_ADMINISTRATION, self._gap("it changed the system's own settings")),
            "mq_open": self._gap("it used a message queue"),
            **dict.fromkeys(("shmget", "msgget", "semget"), self._share),
        }

    def _looker(self, how: int, follow: bool) -> Handler:
        return lambda thread, arguments: self._look(thread, CWD, arguments[0], how, follow)

    def _modifier(self, follow: bool) -> Handler:
        return lambda thread, arguments: self._files.modify(thread, CWD, arguments[0], follow)

    def _gap(self, reason: str) -> Handler:
        return lambda _thread, _arguments: self._run.trace.gaps.add(reason)

    def _look(self, thread: int, base: int, address: int, how: int, follow: bool) -> None:
        path = self._run.memory.text(thread, address)
        if not path:  # fstat
            if not base & INT:
                self._run.inherited.examine_stdin(thread)
            return
        if path.startswith((MESSAGE, TYPE_ONLY, PROBES)):
            if path.startswith(MESSAGE):
                self._hear_probe(thread, *path[len(MESSAGE) :].split(SEPARATOR))
                return
            if path.startswith(TYPE_ONLY):
                how = TYPE
            elif thread in self._run.awaiting_probe:
                return
        real, now = self._run.locate(thread, base, path, follow)
        self._run.builder.look(real, now, self._run.program(thread), how)

    def _hear_probe(self, thread: int, verb: str, patterns: str = "", *folders: str) -> None:
        if verb == "purpose":
            self._run.purposes[thread] = _PURPOSES.get(patterns, "")
        elif verb == "part":
            if not self._parts.enter(self._caller, int(patterns)):
                self._run.trace.gaps.add("its tests cannot be told apart under `ulimit -x`")
        elif verb == "watching":
            self._run.trace.unwatched_pythons -= 1
            self._run.awaiting_probe.discard(thread)
        elif verb == "date":
            self._run.trace.date_zones.add(patterns)
            self._run.builder.part.asked_date = True
        for folder in folders:
            real, _ = self._run.locate(thread, CWD, folder, True)
            if verb == "listed":
                self._run.builder.explain_listing(
                    real, self._run.program(thread), patterns.split("/")
                )
                if patterns.startswith(MODULES) or patterns in (CONFTESTS, DISTRIBUTIONS):
                    self._run.builder.excuse_listing(real)
            else:
                self._run.builder.widen_listing(real, patterns.split("/"))

    def _address(self, thread: int, address: int, length: int) -> bytes:
        return (
            self._run.memory.read(thread, address, min(length & INT, 128)) if length & INT else b""
        )

    def _bind(self, thread: int, arguments: Sequence[int]) -> None:
        address = self._address(thread, arguments[1], arguments[2])
        self._run.network.serve(thread, arguments[0] & INT, address)
        if path := unix_path(address):
            real, now = self._run.locate(thread, CWD, path, False)
            self._files.claim(real, now, self._run.program(thread), 0o777)
            self._run.trace.socket_paths.add(real)

    def _send(self, thread: int, descriptor: int, headers: int, count: int) -> None:
        for header in range(headers, headers + 64 * min(count, 1024), 64):
            if name := self._run.memory.word(thread, header):
                self._reach(thread, descriptor, name, self._run.memory.word(thread, header + 8))

    def _reach(self, thread: int, descriptor: int, pointer: int, length: int) -> None:
        address = self._address(thread, pointer, length)
        path = unix_path(address)
        if path is None:
            self._run.network.reach(thread, descriptor & INT, address)
        elif not path.startswith(NAME_SERVICES):
            real, now = self._run.locate(thread, CWD, path, True)
            if S_ISSOCK(now[files.MODE]) and not self._run.builder.is_own(real):
                self._run.connect(real)
            elif is_pseudo(real) and now == ABSENT:
                return
            else:
                self._run.builder.look(real, now, self._run.program(thread), TYPE)

    def _set_handler(self, thread: int, arguments: Sequence[int]) -> None:
        handler, flags = (self._run.memory.word(thread, arguments[1] + at) for at in (0, 8))
        # pytest loads readline, which handles SIGWINCH. With no terminal, none is resized.
        is_idle = arguments[0] == signal.SIGWINCH and not processes.has_terminal()
        if handler > 1 and not (flags & _SA_RESTART or arguments[0] in _FATAL_SIGNALS or is_idle):
            self._run.trace.add_signal_hazard(
                "its signal handlers can interrupt calls that the observer holds"
            )

    def _ask_after(self, _thread: int, arguments: Sequence[int]) -> None:
        is_group = not 0 < arguments[0] & INT < 1 << 31
        if not is_group and processes.predates_the_run(self.proc_ids[arguments[0] & INT]):
            self._run.trace.gaps.add("it asked whether another program is running")

    def _debug(self, _thread: int, _arguments: Sequence[int]) -> None:
        self._run.trace.hazards.add("it uses ptrace itself")

    def _clone(self, thread: int, arguments: Sequence[int]) -> None:
        if self._run.memory.word(thread, arguments[0]) & CLONE_UNTRACED:
            self._debug(thread, arguments)

    def _share(self, _thread: int, arguments: Sequence[int]) -> None:
        if arguments[0] & INT:  # any key but IPC_PRIVATE can be known to another program
            self._run.trace.gaps.add("it used System V shared memory, messages or semaphores")
