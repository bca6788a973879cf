"""Stopping a process with seccomp user notification, for sandboxes that refuse ptrace."""

from __future__ import annotations

import errno
import fcntl
import os
import select
import struct
import threading
from contextlib import suppress
from queue import SimpleQueue

from clickgit_observers.backends.backend import Backend
from clickgit_observers.backends.linux import seccomp
from clickgit_observers.backends.linux.decoder import Decoder
from clickgit_observers.backends.linux.libc import libc
from clickgit_observers.launch import NOTIFY
from clickgit_observers.probes import search_path, starts_python

try:
    from _socket import CMSG_SPACE, SCM_RIGHTS, SOL_SOCKET, socket
except ImportError:  # it is private, so a later Python may drop it
    from socket import CMSG_SPACE, SCM_RIGHTS, SOL_SOCKET, socket  # type: ignore[assignment]

_RECEIVE, _REPLY, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40082104
_SYNC_WAKE_UP, _GO_AHEAD, _PR_SET_CHILD_SUBREAPER = 1, 1, 36
_NOTICE, _ANSWER = struct.Struct("QI4xiI8x6Q"), struct.Struct("QqiI")


class Notify(Backend):
    name = NOTIFY

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self._filter = seccomp.program(seccomp.NOTIFY)
        self._decoding = threading.Lock()
        self._recording = True

    @property
    def recording(self) -> bool:
        return self._recording

    @recording.setter
    def recording(self, value: bool) -> None:
        with self._decoding:
            self._recording = value

    def attach(self, child: int) -> None:
        self._decoder.try_reading(child)
        # Orphans then stay our children, so waiting shows whether any survives the check.
        libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    def confine(self, channel: socket) -> None:
        # The filter holds sendmsg, so the listener leaves through a thread that predates it.
        listeners: SimpleQueue[int] = SimpleQueue()

        def hand_over() -> None:
            channel.sendmsg([b"."], [(SOL_SOCKET, SCM_RIGHTS, struct.pack("i", listeners.get()))])

        sender = threading.Thread(target=hand_over, daemon=True)
        sender.start()
        try:
            listener = seccomp.install(self._filter, seccomp.NEW_LISTENER | seccomp.WAIT_KILLABLE)
        except OSError as error:
            if error.errno == errno.EBUSY:
                raise OSError(0, "another observer is already watching") from None
            listener = seccomp.install(self._filter, seccomp.NEW_LISTENER)  # before Linux 5.19
        listeners.put(listener)
        sender.join()

    def begin(self, channel: socket) -> None:
        _, rights, _, _ = channel.recvmsg(1, CMSG_SPACE(4))
        if not rights:
            return  # the child goes on to say why
        (listener,) = struct.unpack("i", rights[0][2])
        os.set_inheritable(listener, False)
        with suppress(OSError):  # Linux 6.6 and later hand the processor straight back
            fcntl.ioctl(listener, _SET_FLAGS, _SYNC_WAKE_UP)
        threading.Thread(target=self._serve, args=(listener,), daemon=True).start()

    def environment(self, executable: str, argv: list[str], env: dict[str, str]) -> dict[str, str]:
        """We cannot reach into a new process, so only a Python that we start gets a probe."""
        if not starts_python(executable, argv):
            return env
        return env | {"PYTHONPATH": search_path(env.get("PYTHONPATH"))}

    def wait(self, flags: int = 0) -> tuple[int, int]:
        return os.waitpid(-1, flags)

    def finish(self, executable: str) -> None:
        self._decoder.finish(executable)

    def _serve(self, listener: int) -> None:
        blank = bytes(_NOTICE.size)
        hangup = select.poll()
        hangup.register(listener, select.POLLHUP)
        while True:
            try:
                notice = fcntl.ioctl(listener, _RECEIVE, blank)
                ticket, thread, number, arch, *arguments = _NOTICE.unpack(notice)
                with self._decoding:
                    if self._recording:
                        self._decoder.decode(thread, arch, number, arguments)
                fcntl.ioctl(listener, _REPLY, _ANSWER.pack(ticket, 0, 0, _GO_AHEAD))
            except OSError:  # routine: the caller was killed or interrupted while it waited
                if hangup.poll(0):
                    return
