"""The raw record of one run, as it travels from the supervisor to its caller."""

from __future__ import annotations

import marshal

from clickgit_observers.files import Signature
from clickgit_observers.listing import Entry

Uses = dict[str, int]
"""For each program by name, the bits of `events` for how it looked, or for how it wrote."""


# Both are named tuples written out, as `typing` or `collections` would delay the check's start.
class Touch(tuple[Signature, Uses, Uses]):
    """A path as the run first met it, the looks that saw that state, and the writes."""

    __slots__ = ()

    @property
    def before(self) -> Signature:
        return self[0]

    @property
    def looks(self) -> Uses:
        return self[1]

    @property
    def writes(self) -> Uses:
        return self[2]


class View(tuple[list[Entry], set[str], set[Entry]]):
    """A folder as one program listed it."""

    __slots__ = ()

    @property
    def entries(self) -> list[Entry]:
        """At its first listing."""
        return self[0]

    @property
    def written(self) -> set[str]:
        """The names that the run had written there by then."""
        return self[1]

    @property
    def strays(self) -> set[Entry]:
        """Entries that came or went between its listings, with no write of the run behind them."""
        return self[2]


class _Touches(dict[str, Touch]):
    def __setitem__(self, path: str, touch: tuple[Signature, Uses, Uses]) -> None:
        super().__setitem__(path, Touch(touch))


class Part:
    """Which of a run's inputs one stretch of it used, such as a few tests."""

    def __init__(self) -> None:
        self.paths: set[str] = set()
        self.paths_of_children: set[str] = set()  # those that another process than the probe's met
        self.listings: dict[str, int] = {}  # how many of each folder were not a search for modules
        self.left: set[str] = set()  # paths that it wrote, and did not put back
        self.asked_date = False
        self.connections: set[str] = set()
        self.kept_a_connection = False  # so later parts may use it unseen


class Trace:
    def __init__(self) -> None:
        self.touches = _Touches()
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
        self.signal_hazards: set[str] = set()  # those of them that another backend would not have
        self.parts: dict[int, Part] = {}  # by the numbers that a probe gave them

    def add_signal_hazard(self, reason: str) -> None:
        self.hazards.add(reason)
        self.signal_hazards.add(reason)

    def dump(self) -> bytes:
        plain = {
            "touches": {path: tuple(touch) for path, touch in self.touches.items()},
            "views": {p: {n: tuple(v) for n, v in it.items()} for p, it in self.views.items()},
            "parts": {number: vars(part) for number, part in self.parts.items()},
        }
        return marshal.dumps(vars(self) | plain)

    @classmethod
    def load(cls, data: bytes) -> Trace:
        trace, fields = cls(), marshal.loads(data)
        vars(trace).update(fields)
        trace.touches = _Touches({path: Touch(it) for path, it in trace.touches.items()})
        trace.views = {p: {n: View(v) for n, v in it.items()} for p, it in trace.views.items()}
        trace.parts = {number: Part() for number in fields["parts"]}
        for number, part in trace.parts.items():
            vars(part).update(fields["parts"][number])
        return trace
