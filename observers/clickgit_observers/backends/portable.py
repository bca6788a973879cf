"""Running a command unobserved where there is no fork: on Windows."""

from __future__ import annotations

import signal
import subprocess
import sys
from collections.abc import Callable

from clickgit_observers.launch import Launch, Report

FORWARDED = (signal.SIGINT, signal.SIGTERM)


class Running:
    def __init__(self, launch: Launch) -> None:
        self._refusal = "there is no observer for this system yet" if launch.observers else ""
        self._process: subprocess.Popen[bytes] | None = None
        self._error = 0
        stdin, stdout, stderr = launch.streams
        try:
            self._process = subprocess.Popen(
                [launch.executable, *launch.argv[1:]],
                cwd=launch.folder,
                env=launch.env,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
            )
        except OSError as error:
            self._error = error.errno or 1

    def signal(self, number: int) -> None:
        # The console gives Ctrl-C to the command as well.
        if self._process and number != signal.SIGINT:
            if sys.platform == "win32":  # or its children would keep the output open
                tree = ["taskkill", "/T", "/F", "/PID", str(self._process.pid)]
                subprocess.run(tree, capture_output=True)
            self._process.terminate()

    def wait(self) -> Report:
        return Report(self._process.wait() if self._process else 1, self._error, "", self._refusal)


def start(launch: Launch, _fingerprint: Callable[[str], str]) -> Running:
    return Running(launch)
