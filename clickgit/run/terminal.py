"""A pseudo-terminal for a command's output alone.

Its input and its controlling terminal stay the real ones, so prompts, type-ahead and job control
need no help from us.
"""

from __future__ import annotations

import fcntl
import os
import termios
from contextlib import suppress

_OUTPUT_FLAGS = 1


class Terminal:
    def __init__(self, real: int) -> None:
        self._real = real
        self.master, self.slave = os.openpty()
        modes = termios.tcgetattr(real)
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
        """curses sets the keyboard's modes through its output, so pass them on."""
        with suppress(termios.error):
            modes = termios.tcgetattr(self.master)
            if modes != self._modes:
                self._modes = list(modes)
                modes[_OUTPUT_FLAGS] = self._output_flags
                termios.tcsetattr(self._real, termios.TCSANOW, modes)
