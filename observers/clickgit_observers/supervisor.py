"""Runs a command under a supervising process, observed if the system allows it.

The supervisor is a fork of the caller and the parent of the command. It is a process of its own
because a child that outlives the command must go on being served after the caller has returned.
All three stay in one process group, so a terminal's Ctrl-C and Ctrl-Z reach them directly.
"""

from __future__ import annotations

import errno
import marshal
import os
import sys
import time
from _thread import start_new_thread

from clickgit_observers.backends.backend import Backend
from clickgit_observers.backends.none import Unobserved
from clickgit_observers.launch import Launch, Report
from clickgit_observers.signals import signal
from clickgit_observers.trace.record import Trace

try:
    from _socket import socket, socketpair
except ImportError:  # it is private, so a later Python may drop it
    from socket import socket, socketpair  # type: ignore[assignment]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import NoReturn


FORWARDED = (
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGUSR1,
    signal.SIGUSR2,
)
_JOB_CONTROL = (signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)
# Helpers such as multiprocessing's resource tracker exit just after their parent.
_GRACE_SECONDS = 0.25
_SAME_SIGNAL_SECONDS = 0.2


class Running:
    """The caller's handle on a supervised command.

    It talks through pipes, as sandboxes that forbid networking refuse most calls on sockets.
    """

    def __init__(self, orders: int, answers: int) -> None:
        self._orders, self._answers = orders, answers

    def signal(self, number: int) -> None:
        """Pass a signal on, unless it went to the whole process group and so arrived already."""
        try:
            os.write(self._orders, bytes([number]))
        except OSError:
            return

    def wait(self) -> Report:
        with open(self._answers, "rb", buffering=0) as answers:
            data = answers.readall()
        orders, self._orders = self._orders, -1
        os.close(orders)
        try:
            fields, trace = marshal.loads(data)
        except (EOFError, ValueError):
            refusal = "the supervising process was killed"
            return Report(-signal.SIGKILL, refusal=refusal, supervisor_killed=True)
        report = Report(**fields)
        report.trace = Trace.load(trace) if report.observer else None
        return report


def start(launch: Launch, fingerprint: Callable[[str], str]) -> Running:
    """Start the command. `fingerprint` describes a file's content before the run can change it."""
    (order_exit, orders), (answers, answer_entry) = os.pipe(), os.pipe()
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, (*FORWARDED, *_JOB_CONTROL))
    supervisor = _Supervisor(launch, order_exit, answer_entry, mask)
    if os.fork() == 0:
        try:
            os.close(orders)
            os.close(answers)
            supervisor.run(fingerprint)
        finally:
            os._exit(0)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    os.close(order_exit)
    os.close(answer_entry)
    return Running(orders, answers)


class _Supervisor:
    def __init__(self, launch: Launch, orders: int, answers: int, mask: set[int]) -> None:
        self._launch = launch
        self._orders, self._answers = orders, answers
        self._mask = mask
        self._caller = os.getpid()
        self._received: dict[int, float] = {}
        self._refusals: list[str] = []
        self._trace = Trace()
        self._command = 0

    def run(self, fingerprint: Callable[[str], str]) -> None:
        self._ignores_children = signal.signal(signal.SIGCHLD, signal.SIG_DFL) == signal.SIG_IGN
        for target, descriptor in enumerate(self._launch.streams):
            if descriptor != target:
                os.dup2(descriptor, target)
        for descriptor in {*self._launch.streams, *self._launch.private} - {0, 1, 2}:
            os.close(descriptor)
        backend, channel = self._spawn_with_best_backend(fingerprint)
        began = time.monotonic()
        self._step_back()
        start_new_thread(self._relay_signals, ())

        process, status = backend.wait()
        while process != self._command:
            process, status = backend.wait()
        self._command, seconds = 0, time.monotonic() - began
        survivors = bool(backend.name) and not _all_end_soon(backend)
        backend.recording = False
        if survivors:
            self._trace.gaps.add("it left a process running")
        backend.finish(self._launch.executable)
        os.set_blocking(channel.fileno(), False)
        try:
            error = int(os.read(channel.fileno(), 16) or 0)
        except BlockingIOError:
            error = 0
        code, refusal = os.waitstatus_to_exitcode(status), "; ".join(self._refusals)
        report = Report(code, error, backend.name, refusal, seconds=seconds)
        try:
            with open(self._answers, "wb") as answers:
                answers.write(marshal.dumps((vars(report), self._trace.dump())))
        finally:
            if survivors:
                _serve_survivors(backend)

    def _backends(self, fingerprint: Callable[[str], str]) -> Iterable[Backend]:
        if not self._launch.observers:
            return ()
        if sys.platform != "linux":
            raise OSError(0, "there is no observer for this system yet")
        with open("/proc/self/status", "rb") as status:
            if b"TracerPid:\t0\n" not in status.read():
                raise OSError(0, "another observer is already watching")
        from clickgit_observers.backends.linux.choice import backends

        return backends(self._launch, self._trace, fingerprint)

    def _spawn_with_best_backend(self, fingerprint: Callable[[str], str]) -> tuple[Backend, socket]:
        try:
            for backend in self._backends(fingerprint):
                try:
                    return backend, self._spawn(backend)
                except OSError as error:
                    self._refusals.append(f"{backend.name}: {error.strerror}")
        except Exception as error:  # a fault of ours must never keep the check from running
            self._refusals.append(getattr(error, "strerror", None) or repr(error))
        plain = Unobserved()
        return plain, self._spawn(plain)

    def _spawn(self, backend: Backend) -> socket:
        if os.getppid() not in (self._caller, 0):  # 0: it is outside our namespace
            os._exit(0)  # it was killed while we loaded, so nobody wants the command any more
        ours, theirs = socketpair()
        child = os.fork()
        if child == 0:
            try:
                ours.close()
                self._become_command(backend, theirs)
            finally:
                os._exit(127)
        theirs.close()
        try:
            backend.attach(child)
            os.write(ours.fileno(), b".")
            backend.begin(ours)
            if os.read(ours.fileno(), 1) != b".":
                reason = os.read(ours.fileno(), 200).lstrip(b"!").decode()
                raise OSError(0, reason or "the system refused it")
        except BaseException:
            os.kill(child, signal.SIGKILL)
            while os.WIFSTOPPED(os.waitpid(child, 0)[1]):
                pass
            raise
        self._command = child
        return ours

    def _become_command(self, backend: Backend, channel: socket) -> NoReturn:
        launch = self._launch
        if launch.own_group:
            os.setpgid(0, 0)
        # Python ignores the first two by itself; a handler of ours would swallow the others.
        for number in (signal.SIGPIPE, signal.SIGXFSZ, *FORWARDED, *_JOB_CONTROL):
            if (
                number in (signal.SIGPIPE, signal.SIGXFSZ)
                or signal.getsignal(number) != signal.SIG_IGN
            ):
                signal.signal(number, signal.SIG_DFL)
        if self._ignores_children:
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        env = backend.environment(launch.executable, launch.argv, launch.env)
        os.chdir(launch.folder)
        if not os.read(channel.fileno(), 1):
            os._exit(127)
        try:
            backend.confine(channel)
        except OSError as error:
            os.write(channel.fileno(), f"!!{error.strerror}".encode())
            os._exit(127)
        os.write(channel.fileno(), b".")
        signal.pthread_sigmask(signal.SIG_SETMASK, self._mask)
        try:
            try:
                os.execve(launch.executable, launch.argv, env)
            except OSError as error:
                if error.errno != errno.ENOEXEC:
                    raise
            os.execve("/bin/sh", ["sh", launch.executable, *launch.argv[1:]], env)
        except OSError as error:
            os.write(channel.fileno(), b"%d" % (error.errno or 0))
        os._exit(127)

    def _step_back(self) -> None:
        """Let go of the command's output, and never stop or die with it."""
        null = os.open(os.devnull, os.O_RDWR)
        os.dup2(null, 1)
        os.dup2(null, 2)
        for number in (*FORWARDED, *_JOB_CONTROL):
            signal.signal(number, self._note_signal)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())

    def _note_signal(self, number: int, _frame: object) -> None:
        self._received[number] = time.monotonic()

    def _relay_signals(self) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, (*FORWARDED, *_JOB_CONTROL))
        while True:
            try:
                asked = os.read(self._orders, 1)
            except OSError:
                asked = b""
            # If the caller was killed outright, the command goes as it would have alone.
            number = asked[0] if asked else signal.SIGKILL
            if number != signal.SIGKILL and not self._launch.own_group:
                time.sleep(0.02)  # our own copy of a group's signal may still be on its way
            since = time.monotonic() - self._received.get(number, -1e9)
            try:
                if self._command and self._launch.own_group:
                    os.killpg(self._command, number)
                elif self._command and since > _SAME_SIGNAL_SECONDS:
                    os.kill(self._command, number)
            except OSError:
                pass
            if not asked:
                return


def _slowness() -> float:
    """How many times longer than usual things take on this machine now, up to four."""
    try:
        return min(max(os.getloadavg()[0] / len(os.sched_getaffinity(0)), 1), 4)
    except OSError:
        return 1


def _all_end_soon(backend: Backend) -> bool:
    deadline = time.monotonic() + _GRACE_SECONDS * _slowness()
    try:
        while time.monotonic() < deadline:
            if backend.wait(os.WNOHANG)[0] == 0:
                time.sleep(0.0005)
    except ChildProcessError:
        return True
    return False


def _serve_survivors(backend: Backend) -> None:
    """A filtered call fails unless somebody answers it, so stay, detached, until all are gone."""
    os.setsid()
    os.chdir("/")
    os.dup2(1, 0)
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        try:
            if descriptor > 2 and os.get_inheritable(descriptor):
                os.close(descriptor)
        except OSError:
            continue
    try:
        while True:
            backend.wait()
    except ChildProcessError:
        return
