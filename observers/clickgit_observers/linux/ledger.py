"""Bookkeeping for each path, at the moment just before a call acts on it."""

from __future__ import annotations

import os
import time
from stat import S_ISDIR, S_ISREG

from clickgit_observers import listing
from clickgit_observers.files import ABSENT, MODE, Signature, is_racy, signature
from clickgit_observers.trace import MOVED_FOLDER, READ, REPLACE, STAT, Touch, Trace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_PSEUDO = ("/proc/", "/sys/", "/dev/")


def is_pseudo(path: str) -> bool:
    """Whether the path belongs to the kernel's own file systems, which are not inputs."""
    return (path + "/").startswith(_PSEUDO) and not path.startswith("/dev/shm/")


class Ledger:
    def __init__(self, trace: Trace, fingerprint: Callable[[str], str]) -> None:
        self._trace = trace
        self._fingerprint = fingerprint
        self._written_names: dict[str, set[str]] = {}
        self._listed_at: dict[tuple[str, str], Signature] = {}

    def _touch(self, path: str, now: Signature) -> Touch | None:
        touch = self._trace.touches.get(path)
        if touch is None:
            # All that lies in a folder which the run made is the run's own.
            if path.rpartition("/")[0] in self._trace.fresh_folders or is_pseudo(path):
                return None
            touch = self._trace.touches[path] = (now, {}, {})
        return touch

    def look(self, path: str, now: Signature, program: str, how: int) -> None:
        touch = self._touch(path, now)
        if touch is None:
            return
        before, looks, writes = touch
        if now[MODE] and now != before and not (S_ISDIR(now[MODE]) and S_ISDIR(before[MODE])):
            if not writes:
                self._trace.drifted.add(path)
            elif before == ABSENT or any(bits & REPLACE for bits in writes.values()):
                return
        elif writes and now[:2] != before[:2]:
            return
        elif how & (READ | STAT) and S_ISREG(now[MODE]) and is_racy(now, time.time_ns()):
            self._keep_content(path)
        elif not now[MODE] and before[MODE]:
            self._trace.drifted.add(path)
        looks[program] = looks.get(program, 0) | how

    def write(self, path: str, now: Signature, program: str, how: int) -> None:
        touch = self._touch(path, now)
        if touch is None:
            return
        before, looks, writes = touch
        if not writes:
            folder, _, name = path.rpartition("/")
            self._written_names.setdefault(folder or "/", set()).add(name)
            if now != before and not S_ISDIR(before[MODE]):
                self._trace.drifted.add(path)
        if now == before and S_ISREG(now[MODE]) and any(bits & READ for bits in looks.values()):
            self._keep_content(path)
        writes[program] = writes.get(program, 0) | how

    def _keep_content(self, path: str) -> None:
        if path not in self._trace.early:
            self._trace.early[path] = self._fingerprint(path)

    def make_folder(self, path: str) -> None:
        touch = self._trace.touches.get(path)
        if touch is None or touch[0] == ABSENT:
            self._trace.fresh_folders.add(path)

    def move_folder(self, source: str, target: str, program: str) -> None:
        fresh = self._trace.fresh_folders
        if source not in fresh:
            # What it holds would be met under new names, as if it had always been there.
            self.write(source, signature(source), program, MOVED_FOLDER)
        elif signature(target) == ABSENT:
            for folder in [path for path in fresh if (path + "/").startswith(source + "/")]:
                self.make_folder(target + folder[len(source) :])

    def open_folder(self, path: str, program: str) -> None:
        counts = self._trace.unexplained.setdefault(path, {})
        counts[program] = counts.get(program, 0) + 1

    def explain_listing(self, path: str, program: str, patterns: list[str]) -> None:
        counts = self._trace.unexplained.get(path, {})
        if counts.get(program):
            counts[program] -= 1
        self.widen_listing(path, patterns)

    def widen_listing(self, path: str, patterns: list[str]) -> None:
        self._trace.patterns.setdefault(path, set()).update(patterns)

    def list_folder(self, path: str, program: str) -> None:
        if path in self._trace.fresh_folders or is_pseudo(path):
            return
        now = signature(path)
        if not S_ISDIR(now[MODE]) or self._listed_at.get((path, program)) == now:
            return
        self._listed_at[path, program] = now
        entries, written = listing.read(path), self._written_names.get(path, set())
        views = self._trace.views.setdefault(path, {})
        if program in views:
            first, _, strays = views[program]
            strays.update(e for e in set(entries) ^ set(first) if e[1:] not in written)
        else:
            views[program] = (entries, set(written), set())
            # A descriptor may come from another program, which then had the only opening.
            self._trace.unexplained.setdefault(path, {}).setdefault(program, 1)

    def is_own(self, path: str) -> bool:
        """Whether the run made this path."""
        touch = self._trace.touches.get(path)
        if touch is None:
            return os.path.dirname(path) in self._trace.fresh_folders
        return any(bits & REPLACE for bits in touch[2].values())
