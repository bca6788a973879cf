"""What decoding a call needs: who made it, which path it names, and which part's trace gets it."""

from __future__ import annotations

import os

from clickgit_observers.backends.linux import processes
from clickgit_observers.backends.linux.inherited import Inherited
from clickgit_observers.backends.linux.memory import Memory
from clickgit_observers.backends.linux.network import Network
from clickgit_observers.backends.linux.resolver import Resolver
from clickgit_observers.events import IMPORTING
from clickgit_observers.files import Signature
from clickgit_observers.probes.protocol import COMMON, FOR_IMPORT
from clickgit_observers.trace.builder import TraceBuilder
from clickgit_observers.trace.record import Trace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

CWD = 0xFFFFFF9C
INT = 0xFFFFFFFF  # the half of a register that holds a C int


class TracedRun:
    def __init__(self, whole: Trace, fingerprint: Callable[[str], str], temporary: str) -> None:
        self._whole, self._fingerprint, self._temporary = whole, fingerprint, temporary
        self.memory = Memory()
        self.inherited = Inherited(whole)
        self.purposes: dict[int, str] = {}  # as a probe has given them, by thread
        # Pythons that have yet to load the probe. Only for these are its files no inputs, as the
        # project under test may be this one.
        self.awaiting_probe: set[int] = set()
        self._programs: dict[int, str] = {}
        self._parts: dict[int, tuple[Trace, TraceBuilder, Resolver, Network]] = {}
        self.enter_part(COMMON)

    def enter_part(self, part: int) -> None:
        if part not in self._parts:
            trace = self._whole.parts.setdefault(part, Trace()) if part else self._whole
            common = self._parts[COMMON][1] if part else None
            builder = TraceBuilder(trace, self._fingerprint, self._temporary, common)
            resolver = Resolver(builder, self.inherited.reopen)
            self._parts[part] = trace, builder, resolver, Network(trace)
        self.trace, self.builder, self.resolver, self.network = self._parts[part]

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
        return name

    def reader(self, thread: int, path: str) -> str:
        return IMPORTING if path.startswith(FOR_IMPORT) else self.program(thread)

    def forget_programs(self, thread: int) -> None:
        """Call when this thread is about to exec."""
        self.memory.forget()
        self._programs.clear()
        self.purposes.pop(thread, None)
        self.awaiting_probe.discard(thread)

    def forget_folders(self) -> None:
        for _, _, resolver, _ in self._parts.values():
            resolver.forget()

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
