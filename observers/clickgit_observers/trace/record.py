"""The raw record of one run, as it travels from the supervisor to its caller."""

from __future__ import annotations

import marshal

from clickgit_observers.files import Signature

# How a program looked at a path.
TYPE, MODE, STAT, READ, EXCLUSIVE = 1, 2, 4, 8, 16
# How a program wrote to it.
REPLACE, MODIFY, APPEND, PRIVATE, MOVED_FOLDER = 1, 2, 4, 8, 16

# Stand-ins for a program's name while a probe explains its calls.
PREPARING = "(preparing an output)"
UNUSED = "(result unused)"
IMPORTING = "(importing)"
# The start of the name of a `find` that asks after tool caches. Their names follow.
SEEKING = "find:"

Uses = dict[str, int]
"""Bits of one of the two sets above, for each program by name."""

Touch = tuple[Signature, Uses, Uses]
"""A path as the run first met it, the looks that saw that state, and the writes."""

View = tuple[list[str], set[str], set[str]]
"""A folder's entries when a program first listed it, the names that the run had written there by
then, and entries that came or went between its listings with no write of the run behind them."""


class Trace:
    def __init__(self) -> None:
        self.touches: dict[str, Touch] = {}
        # Content as first met, for files whose signature alone could not vouch for it later.
        self.early: dict[str, str] = {}
        self.views: dict[str, dict[str, View]] = {}
        # For each folder and program: how many times it was opened with no probe saying why.
        self.unexplained: dict[str, Uses] = {}
        self.patterns: dict[str, set[str]] = {}
        # Folders that the run made, and whose contents are not traced.
        self.fresh_folders: set[str] = set()
        self.climbed: set[str] = set()  # folders from which a path went up by `..`
        self.socket_paths: set[str] = set()  # of the Unix sockets that it bound
        self.executed: set[str] = set()
        self.time_readers: set[str] = set()  # programs whose command lines asked for mtimes
        self.drifted: set[str] = set()
        self.gaps: set[str] = set()
        self.connections: set[str] = set()
        self.networked = False  # it used an IP address, if only its own
        self.closed_ports: set[tuple[str, int]] = set()
        self.closed_elsewhere: set[tuple[str, str, int]] = set()  # at hosts such as 127.0.0.2
        self.bound_ports: set[int] = set()
        self.stdin: str | None = None
        self.date_zones: set[str] = set()  # the TZ of each program that asked for the date
        self.unwatched_pythons = 0  # those that started with no probe to say so
        self.python_lines: set[bytes] = set()  # command lines, which may hold code
        self.grown_files: dict[str, int] = {}  # inherited ones, with their descriptors
        self.consumed_input = False
        self.interrupted = False  # by a signal from outside, sent straight to one of its processes
        # Reasons to think that being observed changed what the command did.
        self.hazards: set[str] = set()
        self.parts: dict[int, Trace] = {}  # of a sharded run, whose common part this one is
        self.common: Trace | None = None  # the other way round, once it has been loaded

    def dump(self) -> bytes:
        return marshal.dumps(vars(self) | {"parts": {n: it.dump() for n, it in self.parts.items()}})

    @classmethod
    def load(cls, data: bytes) -> Trace:
        trace = cls()
        fields = marshal.loads(data)
        vars(trace).update(fields, parts={n: cls.load(it) for n, it in fields["parts"].items()})
        for part in trace.parts.values():
            part.common = trace
        return trace
