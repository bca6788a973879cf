"""What to run, and how it went."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit_observers.trace.record import Trace

OBSERVERS = PTRACE, NOTIFY = "ptrace", "seccomp notification"


class Launch:
    def __init__(
        self,
        executable: str,
        argv: list[str],
        folder: str,
        env: dict[str, str],
        streams: tuple[int, int, int] = (0, 1, 2),
        observers: tuple[str, ...] = OBSERVERS,
        private: tuple[int, ...] = (),
        own_group: bool = False,
    ) -> None:
        self.executable = executable
        self.argv = argv
        self.folder = folder
        self.env = env
        self.streams = streams
        self.observers = observers  # those to try, in order
        self.private = private  # the caller's descriptors, which the supervisor must not hold
        self.own_group = own_group  # so that a signal can reach all that the command started


class Report:
    def __init__(
        self,
        status: int,
        start_error: int = 0,
        observer: str = "",
        refusal: str = "",
        trace: Trace | None = None,
        seconds: float = 0,
        supervisor_killed: bool = False,
    ) -> None:
        self.status = status  # minus the signal's number, if one ended the command
        self.start_error = start_error  # errno, if the command never began
        self.observer = observer
        self.refusal = refusal  # why earlier choices of observer did not work
        self.trace = trace
        self.seconds = seconds
        self.supervisor_killed = supervisor_killed  # so the command's own status is not known
