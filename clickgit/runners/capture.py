"""Passing a command's output on as it comes, while keeping a copy."""

from __future__ import annotations

import os
import sys
import zlib
from _thread import allocate_lock, start_new_thread

from clickgit.base.console import write_all
from clickgit.store.output import LARGEST_KEPT, is_same_place

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from clickgit.model.passes import KeptOutput
    from clickgit.runners.terminal import Terminal

_CHUNK, _TRICKLE = 1 << 16, 1 << 10
_GATHERING_SECONDS = 0.01
# No pipe holds more, so beyond this it is a surviving child that keeps writing.
_MOST_LEFT_IN_A_PIPE = 1 << 20


class _Channel:
    def __init__(self, stream: int, target: int) -> None:
        self.stream, self.target = stream, target
        self.terminal: Terminal | None = None
        if sys.platform != "win32" and os.isatty(target):
            from clickgit.runners.terminal import Terminal

            self.terminal = Terminal(target)
            self.source, self.sink = self.terminal.master, self.terminal.slave
        else:
            self.source, self.sink = os.pipe()
        self.done = allocate_lock()
        self.ended = False


class Capture:
    def __init__(self, copy: int | None, targets: tuple[int, int], keep_apart: bool) -> None:
        """Streams bound for one place share a channel, as only that keeps their order exactly."""
        self._copy = copy
        self._merged = not keep_apart and is_same_place(*targets)
        wanted = targets[:1] if self._merged else targets
        self._channels = [_Channel(at, target) for at, target in enumerate(wanted, start=1)]
        self._wake, self._waker = os.pipe()
        self._keeping = allocate_lock()
        self._size, self._checksum, self._whole = 0, 0, True
        self.failure: OSError | None = None  # a full disk, or a reader such as `head` that left
        self.typed = False  # it took keys through its output, as a pager does
        self.sinks = self._channels[0].sink, self._channels[-1].sink
        self.private = (self._wake, self._waker, *(c.source for c in self._channels))

    def start(self) -> None:
        for channel in self._channels:
            os.close(channel.sink)
            channel.done.acquire()
            start_new_thread(self._pump, (channel,))

    def resize(self) -> None:
        for channel in self._channels:
            if channel.terminal and not channel.ended:
                channel.terminal.copy_size()

    def _pump(self, channel: _Channel) -> None:
        try:
            for data in self._chunks(channel):
                if channel.terminal:
                    channel.terminal.copy_modes()
                self._keep(channel.stream, data)
                write_all(channel.target, data)
        except OSError as error:
            self.failure, channel.ended = error, True
        finally:
            if channel.ended:
                os.close(channel.source)
            channel.done.release()

    def _chunks(self, channel: _Channel) -> Iterator[bytes]:
        """What arrives, until the channel ends or has run dry after the command has."""
        from select import select

        allowance = _MOST_LEFT_IN_A_PIPE
        while allowance > 0:
            finished = False
            if sys.platform != "win32":
                keyboard = channel.terminal.keyboard() if channel.terminal else []
                ready = select([channel.source, self._wake, *keyboard], [], [])[0]
                finished = self._wake in ready
                if not select([channel.source], [], [], 0)[0]:
                    if finished or not channel.terminal:
                        return
                    channel.terminal.pass_unread_keys()
                    continue
            try:
                data = os.read(channel.source, _CHUNK)
            except OSError:  # how a pseudo-terminal says that its last writer has gone
                data = b""
            if not data:
                channel.ended = True
                return
            allowance -= len(data) if finished else 0
            yield data
            if len(data) < _TRICKLE and sys.platform != "win32":
                # Waking us for each of a runner's dots would take its processor each time.
                select([self._wake], [], [], _GATHERING_SECONDS)

    def _keep(self, stream: int, data: bytes) -> None:
        with self._keeping:
            if self._copy is None or not self._whole:
                return
            frame = bytes([stream]) + len(data).to_bytes(4) + data
            self._size += len(frame)
            self._checksum = zlib.crc32(frame, self._checksum)
            try:
                write_all(self._copy, frame)
            except OSError:
                self._copy = None
            self._whole = self._size <= LARGEST_KEPT

    def finish(self) -> KeptOutput | None:
        """Pass on what the command has written, without waiting for children that outlive it."""
        os.close(self._waker)
        for channel in self._channels:
            channel.done.acquire()
            if not channel.ended:
                _relay_in_background(channel)
            if channel.terminal:
                self.typed |= channel.terminal.typed
                channel.terminal.restore()
        os.close(self._wake)
        if self._copy is None:
            return None
        os.close(self._copy)
        return {
            "checksum": self._checksum,
            "whole": self._whole,
            "merged": self._merged,
            "terminal": self._channels[0].terminal is not None,
        }


def _relay_in_background(channel: _Channel) -> None:
    """A survivor still holds the channel, and would die of SIGPIPE if nobody read it."""
    import subprocess

    cat = ["/bin/sh", "-c", "command -p cat"]
    subprocess.Popen(cat, stdin=channel.source, stdout=channel.target, stderr=subprocess.DEVNULL)
    os.close(channel.source)
