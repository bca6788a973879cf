"""Running a command so that it behaves as it does alone."""

from __future__ import annotations

import errno
import os
import sys
import time
from _thread import start_new_thread

from clickgit.base.console import say, shell_status
from clickgit.base.environment import programs
from clickgit.base.errors import Refusal
from clickgit.runners.capture import Capture
from clickgit_observers.launch import Launch, Report
from clickgit_observers.signals import signal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

    from clickgit.model.passes import KeptOutput

NOT_EXECUTABLE, NOT_FOUND, TIMED_OUT = 126, 127, 124
_SECONDS_TO_CLEAN_UP = 3


class Execution:
    def __init__(self) -> None:
        self.report = Report(0)
        self.started = time.time()
        self.seconds = 0.0
        self.output: KeptOutput | None = None
        self.interrupted = False
        self.timed_out = False

    @property
    def status(self) -> int:
        return TIMED_OUT if self.timed_out else self.report.status


def processors() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def find_executable(argv: list[str], env: dict[str, str], folder: str) -> str:
    name = argv[0]
    if not os.path.isdir(folder):
        raise Refusal(f"The check's folder {folder} does not exist.", "Correct `folder`.")
    if name and (found := programs(name, env, folder)):
        return found[0]
    if "/" in name and os.path.exists(os.path.join(folder, name)):
        raise cannot_start(name, errno.EACCES)
    hint = "Check its spelling, and that it is installed and on PATH."
    if " " in name or "=" in name:
        hint = "Give the words apart, or give a shell line as: sh -c '...'"
    raise Refusal(f"No program is named {name!r}.", hint, NOT_FOUND)


def cannot_start(name: str, number: int) -> Refusal:
    if number == errno.ENOENT:
        hint = "Check its #! line, which a Windows line ending also spoils."
        return Refusal(f"The interpreter of {name!r} was not found.", hint, NOT_FOUND)
    hint = "It must be a file with its execute permission set." if number == errno.EACCES else ""
    return Refusal(f"Cannot run {name!r}: {os.strerror(number)}.", hint, NOT_EXECUTABLE)


def execute(
    launch: Launch,
    capture: Capture,
    fingerprint: Callable[[str], str],
    timeout: float | None = None,
    meanwhile: Callable[[], object] = lambda: None,
    before_suspending: Callable[[], object] = lambda: None,
) -> Execution:
    execution, began = Execution(), time.monotonic()
    launch.streams = (launch.streams[0], *capture.sinks)
    launch.private, launch.own_group = capture.private, launch.own_group or timeout is not None
    if hasattr(os, "fork"):
        from clickgit_observers.supervisor import FORWARDED, start
    else:
        from clickgit_observers.backends.portable import FORWARDED, start  # type: ignore[assignment]
    running = start(launch, fingerprint)

    def interrupt(number: int, _frame: object) -> None:
        execution.interrupted = True
        running.signal(number)

    def suspend(number: int, _frame: object) -> None:
        before_suspending()
        signal.signal(number, signal.SIG_DFL)
        os.kill(os.getpid(), number)

    def watch_the_clock(limit: float) -> None:
        for wait, number in ((limit, signal.SIGTERM), (_SECONDS_TO_CLEAN_UP, 9)):
            time.sleep(wait)
            if not execution.seconds:
                execution.timed_out = True
                running.signal(number)

    heeded = [number for number in FORWARDED if signal.getsignal(number) != signal.SIG_IGN]
    handlers = {number: signal.signal(number, interrupt) for number in heeded}
    if sys.platform != "win32":
        handlers[signal.SIGWINCH] = signal.signal(signal.SIGWINCH, lambda *_: capture.resize())
        if signal.getsignal(signal.SIGTSTP) != signal.SIG_IGN:
            handlers[signal.SIGTSTP] = signal.signal(signal.SIGTSTP, suspend)
    capture.start()
    if timeout is not None:
        start_new_thread(watch_the_clock, (timeout,))
    meanwhile()
    execution.report = report = running.wait()
    execution.seconds = report.seconds or time.monotonic() - began
    execution.output = capture.finish()
    for number, handler in handlers.items():
        signal.signal(number, handler)
    if report.supervisor_killed:
        say(report.refusal)
    if report.start_error:
        raise cannot_start(launch.argv[0], report.start_error)
    if capture.failure and not isinstance(capture.failure, BrokenPipeError):
        say(f"the check's output could not be written: {capture.failure.strerror}")
        report.status = report.status if report.status > 0 else 1
    execution.interrupted |= (
        bool(capture.failure) or capture.typed or bool(report.trace and report.trace.interrupted)
    )
    return execution


def exit_as(status: int) -> NoReturn:
    """End with a command's exit status, or by the signal that ended it."""
    if status < 0 and sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(shell_status(status))
