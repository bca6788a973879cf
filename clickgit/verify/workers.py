"""Running several named checks or shards, each in a `git click` process of its own."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, TypedDict

from clickgit.base.console import shell_status, write_all
from clickgit.model.check import Check
from clickgit.runners.vocabulary import runner_name
from clickgit.runners.whole import exit_as, processors
from clickgit.verify.context import Context

if TYPE_CHECKING:
    from clickgit.verify.outcome import OutcomeReport

    class Unstarted(TypedDict):
        name: str | None
        ran: bool
        exit_status: int
        run: None

    Result = OutcomeReport | Unstarted

_POLL_SECONDS = 0.01


class Worker:
    def __init__(self, context: Context, check: Check, words: list[str]) -> None:
        self.check = check
        self.began = time.monotonic()
        self._report, self._output = (tempfile.TemporaryFile() for _ in range(2))  # noqa: SIM115
        env = {name: value for name, value in os.environ.items() if name != "LC_CTYPE"}
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "clickgit", *words],
            env=env | context.env,
            stdin=subprocess.DEVNULL,
            stdout=self._report,
            stderr=self._output,
        )

    def result(self) -> Result:
        self._report.seek(0)
        try:
            found: Result = json.load(self._report)["checks"][0]
        except ValueError:  # it could not start the check, and its output says why
            code = shell_status(self.process.returncode) or 1
            return {"name": self.check.name, "ran": False, "exit_status": code, "run": None}
        return found

    def copy_output(self, stream: int = 2) -> None:
        self._output.seek(0)
        while block := self._output.read(1 << 20):
            write_all(stream, block)


def run_workers(
    context: Context, checks: list[Check], words_for: Callable[[Check], list[str]]
) -> Iterator[tuple[list[Worker], Worker | None]]:
    """Yield the running workers whenever one starts, and with it each that has finished."""
    waiting = sorted(checks, key=lambda check: not check.rules["parallel"])
    running: list[Worker] = []
    signals: list[int] = []

    def interrupt(number: int, _frame: object) -> None:
        signals.append(number)
        waiting.clear()
        for worker in running:
            if sys.platform != "win32" or number != signal.SIGINT:  # the console has told them
                worker.process.send_signal(number)

    heeded = [n for n in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(n) != signal.SIG_IGN]
    handlers = {number: signal.signal(number, interrupt) for number in heeded}
    while waiting or running:
        if waiting and _has_room(waiting[0], running):
            running.append(Worker(context, waiting[0], words_for(waiting.pop(0))))
            yield running, None
        elif done := next((w for w in running if w.process.poll() is not None), None):
            running.remove(done)
            yield running, done
        else:
            time.sleep(_POLL_SECONDS)
    for number, handler in handlers.items():
        signal.signal(number, handler)
    if signals:
        exit_as(-signals[0])


def _has_room(check: Check, running: list[Worker]) -> bool:
    checks = [check, *(worker.check for worker in running)]
    # Two cargo commands take turns at one build folder anyway, and would disturb each other's pass.
    builds = sum(runner_name(each.argv) == "cargo" and not each.shard for each in checks)
    together = builds < 2 and all(each.rules["parallel"] for each in checks)
    return not running or (together and len(running) < max(processors(), 2))
