"""What decoding a call needs: who made it, and which path it names."""

from __future__ import annotations

import os

from clickgit_observers.backends.linux import processes
from clickgit_observers.backends.linux.inherited import Inherited
from clickgit_observers.backends.linux.memory import Memory
from clickgit_observers.backends.linux.network import Network
from clickgit_observers.backends.linux.resolver import Resolver
from clickgit_observers.files import Signature
from clickgit_observers.trace.builder import TraceBuilder
from clickgit_observers.trace.record import Trace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

CWD = 0xFFFFFF9C
INT = 0xFFFFFFFF  # the half of a register that holds a C int


class TracedRun:
    def __init__(self, trace: Trace, fingerprint: Callable[[str], str], temporary: str) -> None:
        self.trace, self.memory, self.inherited = trace, Memory(), Inherited(trace)
        self.builder = TraceBuilder(trace, fingerprint, temporary)
        self.resolver = Resolver(self.builder, self.inherited.reopen)
        self.network = Network(trace, self.connect)
        self.purposes: dict[int, str] = {}  # as a probe has given them, by thread
        # Pythons that have yet to load the probe. Only for these are its files no inputs, as the
        # project under test may be this one.
        self.awaiting_probe: set[int] = set()
        self._programs: dict[int, str] = {}

    def connect(self, service: str) -> None:
        self.trace.connections.add(service)
        self.builder.part.connections.add(service)

    def program(self, thread: int) -> str:
        name = self.purposes.get(thread) or self._programs.get(thread)
        if name is None:
            name, asks_for_times = processes.program(thread)
            self._programs[thread] = name
            if asks_for_times:
                self.trace.time_readers.add(name)
            if name.startswith("python"):
                self.trace.python_lines.add(processes.command_line(thread))
            elif name == "date":
                self.trace.date_zones.add(processes.time_zone(thread))
                self.builder.part.asked_date = True
        return name

    def forget_programs(self, thread: int) -> None:
        """Call when this thread is about to exec."""
        self.memory.forget()
        self._programs.clear()
        self.purposes.pop(thread, None)
        self.awaiting_probe.discard(thread)

    def locate(self, thread: int, base: int, path: str, follow: bool) -> tuple[str, Signature]:
        if not path.startswith("/"):
            base &= INT
            start = os.readlink(f"/proc/{thread}/{'cwd' if base == CWD else f'fd/{base}'}")
            if not start.startswith("/"):
                raise FileNotFoundError(start)
            path = f"{start}/{path}" if path else start
        return self.resolver.resolve(thread, path, follow)

    def find(self, thread: int, base: int, address: int, follow: bool) -> tuple[str, Signature]:
        return self.locate(thread, base, self.memory.text(thread, address), follow)
