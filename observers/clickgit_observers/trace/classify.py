"""Sorts a trace into inputs, outputs and scratch.

An input existed before the run and was consulted. What the run made before it looked is scratch,
and an output if it is left in the work tree.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from stat import S_IFMT, S_ISDIR, S_ISLNK, S_ISREG
from typing import NamedTuple

from clickgit_observers import ambient, aspects, events, listing
from clickgit_observers.files import (
    ABSENT,
    CTIME,
    MODE,
    MTIME,
    SIZE,
    Signature,
    is_under,
    signature,
)
from clickgit_observers.listing import Entry
from clickgit_observers.trace import caches
from clickgit_observers.trace.bytecode import source_of, was_trusted_blindly
from clickgit_observers.trace.caches import (
    BUILDERS,
    BYTECODE,
    PROGRESS_FILES,
    REPORTS,
    WRITERS,
    Cache,
    cache_of,
)
from clickgit_observers.trace.dates import date_zones
from clickgit_observers.trace.record import Trace, Uses
from clickgit_observers.trace.remembered import remembered_files
from clickgit_observers.trace.times import compared_by_time
from clickgit_observers.trace.tox import reinstalled_by_tox

_CONSULTED = frozenset((aspects.READ, *aspects.STATTED, aspects.MODE, aspects.TYPE, aspects.MTIME))


class FileUse(NamedTuple):
    path: str
    aspect: str


def _union(uses: Uses) -> int:
    bits = 0
    for some in uses.values():
        bits |= some
    return bits


def _manages_output(program: str) -> bool:
    return bool(BUILDERS(program) or WRITERS(program))


def _named_paths(folder: str, argv: list[str]) -> set[str]:
    """Whatever the arguments might name, as in `--cov-report=xml:../out/c.xml`."""
    words = {word.rpartition("=")[2].rpartition(":")[2] for word in argv[1:]}
    return {os.path.realpath(os.path.join(folder, word)) for word in words if "/" in word}


class Classified:
    def __init__(
        self, recorded: Trace, root: str, folder: str, argv: list[str], env: dict[str, str]
    ) -> None:
        self.files: dict[FileUse, None] = {}
        self.listings: dict[str, tuple[str, ...]] = {}  # each folder, with the names sought in it
        self.programs: dict[str, int] = {}  # each name looked up on PATH, with how many matches
        self.gaps = set(recorded.gaps)
        # Cache files that let a tool skip its sources, and files that only a build tool stat-ed.
        self.warm_caches: set[str] = set()
        self.built_from: set[str] = set()
        self.rewritten: list[str] = []  # files of the work tree that were there and are changed
        self._trace = recorded
        self._root = root
        self._temporary = {os.path.realpath(env.get("TMPDIR") or "/tmp"), "/tmp", "/dev/shm"}
        self._named = _named_paths(folder, argv)
        self._looks: dict[str, int] = {}
        self._oldest_cache: int | None = None
        self._reinstalled = reinstalled_by_tox(recorded)
        self._sort_files()
        self._sort_listings()
        self._add_program_lookups(env)
        self.closed_ports = [(protocol, "", port) for protocol, port in recorded.closed_ports]
        self.closed_ports += recorded.closed_elsewhere
        self.stdin = [recorded.stdin, ambient.AS_FILE] if recorded.stdin else []
        read = [path for path, aspect in self.files if aspect == aspects.READ]
        self.date_zones = date_zones(recorded, read, root, env)
        for descriptor in recorded.grown_files.values():
            self.gaps.add(f"it wrote to descriptor {descriptor}, which it was handed")

    def _cache(self, path: str) -> Cache | None:
        # The repository itself may lie inside somebody's cache.
        cache = cache_of(path.removeprefix(self._root))
        if cache is caches.JEST and path.partition("/jest_")[0] not in self._temporary:
            return None
        return cache

    def _may_be_script(self, path: str) -> bool:
        return self._cache(path) in (None, BYTECODE)

    def _sort_files(self) -> None:
        bytecode = []
        for path, (before, looks, writes) in self._trace.touches.items():
            if events.UNUSED in looks:
                looks = {name: bits for name, bits in looks.items() if name != events.UNUSED}
            was_read = S_ISREG(before[MODE]) and _union(looks) & events.READ
            if cache := self._cache(path):
                if was_read and cache is BYTECODE and not writes:
                    bytecode.append(path)
                if cache is BYTECODE and all(map(cache.is_owner, looks)):
                    continue
                if was_read and cache.warm:
                    self.warm_caches.add(path)
                kept = cache.real_looks if cache.is_real(path) else 0
                looks = {n: bits & kept if cache.is_owner(n) else bits for n, bits in looks.items()}
                if events.PREPARING in looks:  # as when another run of the tool has just removed it
                    looks[events.PREPARING] &= events.READ
                writes = {n: bits for n, bits in writes.items() if not cache.is_owner(n)}
            elif was_read and PROGRESS_FILES(path):
                self.warm_caches.add(path)
            seen = self._sort_written(path, before, looks, writes) if writes else _union(looks)
            if seen:
                self._looks[path] = seen
                if seen < events.READ and S_ISREG(before[MODE]) and any(map(BUILDERS, looks)):
                    self.built_from.add(path)
                    if is_under(path, self._root) and not writes and any(map(caches.MAKERS, looks)):
                        self.files[FileUse(path, aspects.MTIME)] = None
        for path in bytecode:
            self._sort_bytecode(path)
        imported = set(map(source_of, bytecode))
        for path in compared_by_time(self._trace, self._root, imported, self._may_be_script):
            if path in self._looks:
                self.files[FileUse(path, aspects.MTIME)] = None
        kinds = {path: self._kind(path, seen) for path, seen in self._looks.items()}
        statted = [path for path in kinds if kinds[path] == aspects.STAT]
        remembered = remembered_files(
            self._trace, statted, self._root, self.warm_caches, bool(self.built_from)
        )
        for path, kind in kinds.items():
            self.files[FileUse(path, aspects.REMEMBERED if path in remembered else kind)] = None

    def _kind(self, path: str, seen: int) -> str:
        mode = self._trace.touches[path][0][MODE]
        if S_ISREG(mode) and seen & (events.READ | events.STAT):
            return aspects.READ if seen & events.READ else aspects.STAT
        return aspects.MODE if mode and seen & ~(events.TYPE | events.EXCLUSIVE) else aspects.TYPE

    def _sort_written(self, path: str, before: Signature, looks: Uses, writes: Uses) -> int:
        """Note an output, and return the looks that still make its earlier state an input."""
        now, wrote, seen = signature(path), _union(writes), _union(looks)
        if now == before:
            return seen | (events.MODE if now != ABSENT else 0)
        if wrote & events.MOVED_FOLDER and not self._is_reinstalled(path):
            self.gaps.add(f"it moved the folder {path}")
        if not wrote or (S_ISDIR(before[MODE]) and now[:2] == before[:2]):
            return seen
        inside = is_under(path, self._root)
        if inside and S_ISREG(before[MODE]):
            self.rewritten.append(path)
        named = {path, os.path.dirname(path)} & (self._named - self._temporary)
        if inside or (named and not wrote & events.APPEND):
            self._add_outputs(path)
        elif S_ISREG(now[MODE]) and not wrote & events.PRIVATE:
            self.files[FileUse(path, aspects.WRITABLE)] = None
        if wrote & events.PRIVATE:
            return 0  # made by mkstemp or mkdtemp, under a name that will not come up again
        seen, read = 0, events.READ if before != ABSENT else 0
        for program, bits in looks.items():
            if BUILDERS(program):
                # What a test rewrites after the build has read it, the next build would see.
                seen |= 0 if all(map(_manages_output, writes)) else bits & read
            elif not (program in writes and caches.only_replaces(program, path)):
                seen |= bits & read if REPORTS(path) or WRITERS(program) else bits
        return seen

    def _is_reinstalled(self, path: str) -> bool:
        return (path + "/").startswith(self._reinstalled)

    def _add_outputs(self, path: str) -> None:
        self.files[FileUse(path, aspects.OUTPUT)] = None
        if path in self._trace.fresh_folders:
            for folder, folders, names in os.walk(path):
                for inner in (os.path.join(folder, name) for name in folders + names):
                    if not self._cache(inner):
                        self.files[FileUse(inner, aspects.OUTPUT)] = None

    def _sort_bytecode(self, path: str) -> None:
        source = source_of(path)
        if source in self._looks and S_ISREG(self._trace.touches[source][0][MODE]):
            self._looks[source] |= events.READ
            seen = self._trace.touches[path][0], self._trace.touches[source][0]
            if not was_trusted_blindly(path, *seen, is_under(path, self._root)):
                return
            self.files[FileUse(source, aspects.MTIME)] = None
        self._looks[path] = events.READ

    def _sort_listings(self) -> None:
        for folder, views in self._trace.views.items():
            cache = self._cache(folder)
            if cache and not cache.is_real(folder + "/") and all(map(cache.is_owner, views)):
                continue
            if cache is BYTECODE and not any(name.startswith(events.SEEKING) for name in views):
                continue  # a shell's ** only passes through
            unexplained = any(self._trace.unexplained[folder][name] for name in views)
            patterns = () if unexplained else self._trace.patterns.get(folder, ())
            self.listings[folder] = tuple(sorted(patterns))

    def _add_program_lookups(self, env: dict[str, str]) -> None:
        """PATH's text differs from host to host, so bind where each name leads instead."""
        entries = env.get("PATH", os.defpath).split(":")
        folders = {os.path.realpath(entry) for entry in entries if entry.startswith("/")}
        self.needs_path_text = not all(entry.startswith("/") for entry in entries) or any(
            self.listings.get(folder) == () for folder in folders
        )
        depths: dict[str, int] = {}
        for path in self._looks:
            folder, _, name = path.rpartition("/")
            if folder in folders:
                depths[name] = depths.get(name, 0) + (self._trace.touches[path][0] != ABSENT)
        self.programs = {name: max(depth, 1) for name, depth in depths.items()}

    def first_met(self, path: str) -> Signature:
        return self._trace.touches[path][0]

    def may_predate(self, path: str) -> bool:
        """Whether what a tool remembers of this file may be older than the file's last change."""
        if not self.warm_caches:
            return True
        if self._oldest_cache is None:
            markers = {
                cache.marker_beside(cached) if (cache := self._cache(cached)) else ""
                for cached in self.warm_caches
            }
            self._oldest_cache = min(signature(marker)[MTIME] for marker in markers)
        return self._oldest_cache <= self.first_met(path)[CTIME]

    @property
    def is_warm(self) -> bool:
        return bool(self.warm_caches or self.built_from)

    def was_written(self, path: str) -> bool:
        return path in self._trace.touches and bool(self._trace.touches[path][2])

    def has_moved(self, use: FileUse, fingerprint: str) -> bool:
        """Whether the fingerprint, which was taken just now, may not be of what the run saw."""
        is_watched = use.aspect in _CONSULTED and not self._is_reinstalled(use.path)
        return is_watched and not self._held_still(use.aspect, use.path, fingerprint)

    def _held_still(self, kind: str, path: str, state: str) -> bool:
        before, _, writes = self._trace.touches[path]
        now, early = signature(path), self._trace.early.get(path)
        if (path in self._trace.drifted and kind in aspects.OF_CONTENT) or before == ABSENT:
            return now == before and path not in self._trace.drifted
        if early is not None and (kind == aspects.READ or S_ISLNK(before[MODE])):
            return early == state and (now == before or bool(writes))
        if now == before:
            return kind not in aspects.STATTED or early in (None, state)
        if kind in aspects.STATTED:  # never read, so only what stat shows has to be the same
            return bool(writes) and (now[MODE], now[SIZE]) == (before[MODE], before[SIZE])
        if kind in (aspects.TYPE, aspects.MODE) and (S_ISREG(now[MODE]) or S_ISDIR(now[MODE])):
            compared: Callable[[int], int] = S_IFMT if kind == aspects.TYPE else int
            return compared(now[MODE]) == compared(before[MODE])
        return False

    def as_listed(self, folder: str, entries: Sequence[Entry]) -> tuple[Entry, ...]:
        """A listing less the folders that came after it, so that every decision looks into them."""
        listed = {entry for met, _, _ in self._trace.views[folder].values() for entry in met}
        patterns, below = self.listings[folder], listing.lister_of(folder)
        return tuple(
            it for it in entries if it in listed or not listing.is_inert(it, patterns, below)
        )

    def moved_entry(self, folder: str, now: Sequence[Entry]) -> str:
        """A path that came or went after the run had listed its folder; nothing if none did."""
        patterns, below = self.listings[folder], listing.lister_of(folder)
        views = {} if self._is_reinstalled(folder) else self._trace.views[folder]
        for program, (entries, written, strays) in views.items():
            changed = listing.differences(patterns, listing.narrow(entries, patterns), now, below)
            for name, _ in (*changed, *listing.narrow(strays, patterns)):
                path = os.path.join(folder, name)
                managed = _manages_output(program) or REPORTS(path) or PROGRESS_FILES(path)
                is_cached = self._cache(path) and not program.startswith(events.SEEKING)
                if not (name in written or (managed and self.was_written(path)) or is_cached):
                    return path
        return ""
