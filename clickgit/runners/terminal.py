"""A pseudo-terminal for a command's output alone.

Its input and its controlling terminal stay the real ones, so prompts, type-ahead and job control
need no help from us.
"""

from __future__ import annotations

import fcntl
import os
import termios
import time
from contextlib import suppress
from select import select

_OUTPUT_FLAGS, _LOCAL_FLAGS = 1, 3
_CLAIM_SECONDS = 0.03


class Terminal:
    def __init__(self, real: int) -> None:
        self._real = real
        self.master, self.slave = os.openpty()
        self._original, modes = termios.tcgetattr(real), termios.tcgetattr(real)
        self._borrowed = False
        self.typed = False
        self._output_flags = modes[_OUTPUT_FLAGS]
        modes[_OUTPUT_FLAGS] &= ~termios.OPOST  # the real terminal translates line ends
        termios.tcsetattr(self.slave, termios.TCSANOW, modes)
        self._modes = termios.tcgetattr(self.master)
        self.copy_size()

    def copy_size(self) -> None:
        with suppress(OSError):
            size = fcntl.ioctl(self._real, termios.TIOCGWINSZ, bytes(8))
            fcntl.ioctl(self.master, termios.TIOCSWINSZ, size)

    def copy_modes(self) -> None:
        """curses and pagers set the keyboard's modes through its output, so pass them on."""
        with suppress(termios.error):
            modes = termios.tcgetattr(self.master)
            if modes != self._modes:
                self._modes, self._borrowed = list(modes), True
                modes[_OUTPUT_FLAGS] = self._output_flags
                termios.tcsetattr(self._real, termios.TCSANOW, modes)

    def restore(self) -> None:
        if self._borrowed:
            with suppress(termios.error):
                termios.tcsetattr(self._real, termios.TCSANOW, self._original)

    def keyboard(self) -> list[int]:
        """The real terminal, while the command may be waiting for keys on this one."""
        raw = self._borrowed and not self._modes[_LOCAL_FLAGS] & termios.ICANON
        return [self._real] if raw else []

    def pass_unread_keys(self) -> None:
        """A pager reads keys from its output. curses reads standard input, so it gets first go."""
        time.sleep(_CLAIM_SECONDS)
        if select([self._real], [], [], 0)[0]:
            self.typed = True
            os.write(self.master, os.read(self._real, 1024))
