"""The backends to try, best first."""

from __future__ import annotations

import sys

from clickgit_observers.backends.backend import Backend
from clickgit_observers.backends.linux.decoder import Decoder
from clickgit_observers.backends.linux.ptrace import Ptrace
from clickgit_observers.backends.linux.syscalls import AUDIT_ARCHES, MACHINE
from clickgit_observers.launch import NOTIFY, PTRACE, Launch
from clickgit_observers.trace.record import Trace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator


def backends(launch: Launch, trace: Trace, fingerprint: Callable[[str], str]) -> Iterator[Backend]:
    if MACHINE not in AUDIT_ARCHES or sys.maxsize < 1 << 32:
        raise OSError(0, "there is no observer for this processor yet")
    decoder = Decoder(trace, fingerprint, launch.env.get("TMPDIR") or "/tmp")
    if PTRACE in launch.observers:
        yield Ptrace(decoder)
    if NOTIFY in launch.observers:
        from clickgit_observers.backends.linux.notify import Notify  # it loads threading

        yield Notify(decoder)
