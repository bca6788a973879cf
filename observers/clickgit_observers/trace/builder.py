"""Builds the trace. A backend calls it for each path, just before the check acts on that path."""

from __future__ import annotations

import os
import time
from stat import S_ISDIR, S_ISLNK, S_ISREG

from clickgit_observers import listing
from clickgit_observers.events import (
    MOVED_FOLDER,
    PREPARING,
    READ,
    REPLACE,
    SEEKING,
    STAT,
    TYPE,
)
from clickgit_observers.files import ABSENT, MODE, Signature, is_racy, signature
from clickgit_observers.trace.record import Part, Touch, Trace, View

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_PSEUDO = ("/proc/", "/sys/", "/dev/")


def is_pseudo(path: str) -> bool:
    """Whether the path belongs to the kernel's own file systems, which are not inputs."""
    return (path + "/").startswith(_PSEUDO) and not path.startswith("/dev/shm/")


def _looks_random(name: str) -> bool:
    """Whether the name has the six or more letters that mkstemp and its kin put in."""
    words = "".join(c if c.isalnum() or c == "_" else " " for c in name).split()
    plain = "tmp" not in name
    return any(len(w) >= 6 and not (plain and w.isalpha() and w[1:].islower()) for w in words)


class TraceBuilder:
    def __init__(self, trace: Trace, fingerprint: Callable[[str], str], temporary: str) -> None:
        self._trace = trace
        self.part, self.is_child = trace.parts.setdefault(0, Part()), False  # of the present call
        self._unsettled: dict[str, tuple[Signature, Part]] = {}
        self._fingerprint = fingerprint
        self._temporary = {os.path.realpath(temporary), "/tmp", "/var/tmp", "/dev/shm"}
        self._written_names: dict[str, set[str]] = {}
        self._moved_in: set[str] = set()
        self._listed_at: dict[tuple[str, str], Signature] = {}

    def _is_scratch(self, path: str, present: bool = True) -> bool:
        """Whether the path is the run's own because of a folder above it."""
        fresh = self._trace.fresh_folders
        while fresh and (path := path.rpartition("/")[0]):
            # Another run may meet a folder that was moved into place, so absences there count.
            if path in fresh and (present or path not in self._moved_in):
                return True
        return False

    def is_throwaway(self, path: str, mode: int, program: str) -> bool:
        """Whether a path that is about to be made has a name that will not come up again."""
        folder, _, name = path.rpartition("/")
        if (mode & 0o077 and not name.startswith((".tmp", "tmp"))) or program == PREPARING:
            return False
        numbered = folder.rpartition("/")[2].startswith("pytest-of-")
        return numbered or (folder in self._temporary and _looks_random(name))

    def _touch(self, path: str, now: Signature) -> Touch | None:
        touch = self._trace.touches.get(path)
        if touch is None:
            if self._is_scratch(path, now != ABSENT) or is_pseudo(path):
                return None
            touch = self._trace.touches.setdefault(path, Touch((now, {}, {})))
        (self.part.paths_of_children if self.is_child else self.part.paths).add(path)
        return touch

    def settle(self) -> None:
        """Call when a part ends, to learn which of its writes outlast it."""
        for path, (before, part) in self._unsettled.items():
            if (now := signature(path)) != before and not (
                S_ISDIR(now[MODE]) and now[:2] == before[:2]
            ):
                part.left.add(path)
        self._unsettled = {}

    def look(self, path: str, now: Signature, program: str, how: int) -> None:
        touch = self._touch(path, now)
        if touch is None:
            return
        before, looks, writes = touch
        if now == before or (S_ISDIR(now[MODE]) and now[:2] == before[:2]):
            if how & (READ | STAT) and S_ISREG(now[MODE]) and is_racy(now, time.time_ns()):
                self.keep_content(path)
        elif not writes:
            self._trace.drifted.add(path)
        elif not how & (READ | STAT) or any(bits & REPLACE for bits in writes.values()):
            return  # what it sees is the run's own work; after an append it would not all be
        looks[program] = looks.get(program, 0) | how

    def write(self, path: str, now: Signature, program: str, how: int) -> None:
        touch = self._touch(path, now)
        if touch is None:
            return
        before, looks, writes = touch
        self._unsettled.setdefault(path, (now, self.part))
        if not writes:
            folder, _, name = path.rpartition("/")
            self._written_names.setdefault(folder or "/", set()).add(name)
            if now != before and not S_ISDIR(before[MODE]):
                self._trace.drifted.add(path)
        was_read = S_ISREG(now[MODE]) and any(bits & READ for bits in looks.values())
        if was_read or S_ISLNK(now[MODE]):
            self.keep_content(path)
        writes[program] = writes.get(program, 0) | how

    def climb(self, folder: str, program: str) -> None:
        self.look(folder, signature(folder), program, TYPE)
        self._trace.climbed.add(folder)

    def keep_content(self, path: str) -> None:
        touch = self._trace.touches.get(path)
        if path not in self._trace.early and touch and touch.before == signature(path):
            self._trace.early[path] = self._fingerprint(path)

    def make_scratch(self, path: str) -> None:
        self._trace.fresh_folders.add(path)

    def move_folder(self, source: str, target: str, program: str) -> None:
        """What the folder holds will be met under new names, as if it had always been there."""
        if not self.is_own(source):
            self.write(source, signature(source), program, MOVED_FOLDER)
        elif signature(target) == ABSENT:
            self.make_scratch(target)
            self._moved_in.add(target)

    def open_folder(self, path: str, program: str) -> None:
        counts = self._trace.unexplained.setdefault(path, {})
        counts[program] = counts.get(program, 0) + 1
        self.part.listings[path] = self.part.listings.get(path, 0) + 1

    def explain_listing(self, path: str, program: str, patterns: list[str]) -> None:
        counts = self._trace.unexplained.get(path, {})
        if counts.get(program):
            counts[program] -= 1
        self.widen_listing(path, patterns)

    def excuse_listing(self, path: str) -> None:
        """The real import shows what comes of a search for modules, so no part is bound by it."""
        if self.part.listings.get(path) and not self.is_child:
            self.part.listings[path] -= 1

    def widen_listing(self, path: str, patterns: list[str]) -> None:
        self._trace.patterns.setdefault(path, set()).update(patterns)

    def list_folder(self, path: str, program: str) -> None:
        if self._is_scratch(path + "/") or is_pseudo(path):
            return
        now = signature(path)
        if not S_ISDIR(now[MODE]) or self._listed_at.get((path, program)) == now:
            return
        self._listed_at[path, program] = now
        if program.startswith(SEEKING):  # what a listing leaves out is what it is looking for
            for cache in (os.path.join(path, name) for name in program.split()[1:]):
                self.look(cache, signature(cache), program, TYPE)
        entries, written = listing.read(path), self._written_names.get(path, set())
        views = self._trace.views.setdefault(path, {})
        if program in views:
            first, _, strays = views[program]
            strays.update(e for e in set(entries) ^ set(first) if e[0] not in written)
        else:
            views[program] = View((entries, set(written), set()))
            # A descriptor may come from another program, which then had the only opening.
            self._trace.unexplained.setdefault(path, {}).setdefault(program, 1)

    def is_own(self, path: str) -> bool:
        """Whether the run made this path."""
        touch = self._trace.touches.get(path)
        if touch is None:
            return self._is_scratch(path)
        return signature(path) != touch.before and any(
            bits & REPLACE for bits in touch.writes.values()
        )
