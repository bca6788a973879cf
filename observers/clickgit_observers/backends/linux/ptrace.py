"""Stopping a process with ptrace. Signal handlers cannot disturb it, so it is the first choice."""

from __future__ import annotations

import ctypes
import errno
import os
import struct
import time

from clickgit_observers.backends.backend import Backend
from clickgit_observers.backends.linux import processes, seccomp
from clickgit_observers.backends.linux.decoder import Decoder
from clickgit_observers.backends.linux.libc import checked, libc
from clickgit_observers.backends.linux.planting import plant_probe
from clickgit_observers.backends.linux.registers import Registers
from clickgit_observers.launch import PTRACE
from clickgit_observers.signals import signal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _socket import socket

_CONTINUE, _GET_SIGNAL, _SEIZE, _LISTEN, _GET_SYSCALL = 7, 0x4202, 0x4206, 0x4208, 0x420E
_EVENT_EXEC, _EVENT_SECCOMP, _EVENT_STOP = 4, 7, 128
# Follow fork, vfork, clone and exec; stop at the filter; kill the check if the tracer dies.
_OPTIONS = 0x2 | 0x4 | 0x8 | 0x10 | 0x80 | 0x100000
_ALERT_SECONDS, _YIELDED_SECONDS, _REST_SECONDS = 0.001, 0.0005, 0.05
_ALL_THREADS = 0x40000000
_INTERRUPTS = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)
_SYSCALL = struct.Struct("B3xI16xQ6Q")


class Ptrace(Backend):
    name = PTRACE

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self._filter = seccomp.program(seccomp.TRACE)
        self._call = ctypes.create_string_buffer(88)
        self._threads: set[int] = set()
        self._resting_until = 0 if len(os.sched_getaffinity(0)) > 1 else float("inf")
        self.recording = True

    def attach(self, child: int) -> None:
        self._decoder.try_reading(child)
        checked(libc.ptrace(_SEIZE, child, None, _OPTIONS))
        self._threads.add(child)

    def confine(self, _channel: socket) -> None:
        if seccomp.has_listener():
            raise OSError(0, "another observer is already watching")
        seccomp.install(self._filter)

    def wait(self, flags: int = 0) -> tuple[int, int]:
        ptrace, call = libc.ptrace, self._call
        while True:
            thread, status = self._next_stop(flags | _ALL_THREADS)
            if status & 0xFF != 0x7F:
                return thread, status
            event, number = status >> 16, status >> 8 & 0xFF
            if event == _EVENT_SECCOMP and self.recording:
                if ptrace(_GET_SYSCALL, thread, 88, call) > 0:
                    _, arch, number, *arguments = _SYSCALL.unpack_from(call)
                    self._decoder.decode(thread, arch, number, arguments)
            elif event == _EVENT_STOP and number != signal.SIGTRAP:
                ptrace(_LISTEN, thread, None, None)  # a job-control stop: stay so until SIGCONT
                continue
            elif event == _EVENT_STOP:
                self._threads.add(thread)
            elif not event and self.recording:
                self._hear_signal(thread, number)
            elif event == _EVENT_EXEC and self.recording:
                try:
                    plant_probe(thread, f"/proc/{self._decoder.proc_ids[thread]}")
                except OSError:
                    pass  # without a probe the trace is only less precise
            ptrace(_CONTINUE, thread, None, 0 if event else number)

    def finish(self, executable: str) -> None:
        self._decoder.finish(executable)

    def _next_stop(self, flags: int) -> tuple[int, int]:
        """Calls come in bursts, and waking a sleeping processor costs more than serving one."""
        now = time.monotonic()
        deadline = now + _ALERT_SECONDS
        while self.recording and self._resting_until <= now < deadline:
            if (stop := os.waitpid(-1, flags | os.WNOHANG))[0]:
                return stop
            os.sched_yield()
            before, now = now, time.monotonic()
            # Another program took the processor. A sleeper gets it back sooner than a poller.
            if now - before > _YIELDED_SECONDS:
                self._resting_until = now + _REST_SECONDS
        return os.waitpid(-1, flags)

    def _hear_signal(self, thread: int, number: int) -> None:
        trace = self._decoder.trace
        try:
            own_id = self._decoder.proc_ids[thread]
            if number in _INTERRUPTS and self._came_from_outside(thread, own_id):
                trace.interrupted = True
            # The kernel drops an ignored signal unless the process is traced; then it ends a wait.
            was_waiting = Registers(thread).result == -errno.EINTR
            if was_waiting and processes.is_surprised_by(own_id, number):
                trace.add_signal_hazard("a signal that it ignores interrupted one of its calls")
        except OSError:
            return  # it has been killed

    def _came_from_outside(self, thread: int, own_id: int) -> bool:
        details = ctypes.create_string_buffer(128)
        checked(libc.ptrace(_GET_SIGNAL, thread, None, details))
        code, sender = struct.unpack_from("8xi4xi", details)
        if code > 0 or sender in self._threads:  # the kernel sent it, or the run itself
            return False
        # A namespace that the run made numbers its processes anew, and all others as 0.
        return not sender or processes.shares_our_ids(own_id)
