"""Sorts a trace into inputs, outputs and scratch.

An input existed before the run and was consulted. What the run made before it looked is scratch,
and an output if it is left in the work tree.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from stat import S_IFMT, S_ISDIR, S_ISLNK, S_ISREG

from clickgit_observers import inputs, listing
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
from clickgit_observers.inputs import Input
from clickgit_observers.trace import caches
from clickgit_observers.trace import record as trace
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

_CONSULTED = frozenset((inputs.READ, inputs.STAT, inputs.MODE, inputs.TYPE, inputs.MTIME))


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


class Observation:
    def __init__(
        self, recorded: Trace, root: str, folder: str, argv: list[str], env: dict[str, str]
    ) -> None:
        self.inputs: dict[Input, None] = {}
        self.gaps = set(recorded.gaps)
        self.connections = recorded.connections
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
        for protocol, port in recorded.closed_ports:
            self.inputs[inputs.PORT, str(port), protocol] = None
        for protocol, host, port in recorded.closed_elsewhere:
            self.inputs[inputs.PORT, f"{host}:{port}", protocol] = None
        if recorded.stdin:
            self.inputs[inputs.STDIN, "", recorded.stdin] = None
            self.inputs[inputs.STDIN, "", inputs.AS_FILE] = None
        read = [path for kind, path, _ in self.inputs if kind == inputs.READ]
        for zone in date_zones(recorded, read, root, env):
            self.inputs[inputs.DATE, "", zone] = None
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
            if trace.UNUSED in looks:
                looks = {name: bits for name, bits in looks.items() if name != trace.UNUSED}
            was_read = S_ISREG(before[MODE]) and _union(looks) & trace.READ
            if cache := self._cache(path):
                if was_read and cache is BYTECODE and not writes:
                    bytecode.append(path)
                if cache is BYTECODE and all(map(cache.is_owner, looks)):
                    continue
                if was_read and cache.warm:
                    self.warm_caches.add(path)
                kept = cache.real_looks if cache.is_real(path) else 0
                looks = {n: bits & kept if cache.is_owner(n) else bits for n, bits in looks.items()}
                if trace.PREPARING in looks:  # as when another run of the tool has just removed it
                    looks[trace.PREPARING] &= trace.READ
                writes = {n: bits for n, bits in writes.items() if not cache.is_owner(n)}
            elif was_read and PROGRESS_FILES(path):
                self.warm_caches.add(path)
            seen = self._sort_written(path, before, looks, writes) if writes else _union(looks)
            if seen:
                self._looks[path] = seen
                if seen < trace.READ and S_ISREG(before[MODE]) and any(map(BUILDERS, looks)):
                    self.built_from.add(path)
                    if is_under(path, self._root) and not writes and any(map(caches.MAKERS, looks)):
                        self.inputs[inputs.MTIME, path, ""] = None
        for path in bytecode:
            self._sort_bytecode(path)
        imported = set(map(source_of, bytecode))
        for path in compared_by_time(self._trace, self._root, imported, self._may_be_script):
            if path in self._looks:
                self.inputs[inputs.MTIME, path, ""] = None
        kinds = {path: self._kind(path, seen) for path, seen in self._looks.items()}
        statted = [path for path in kinds if kinds[path] == inputs.STAT]
        remembered = remembered_files(
            self._trace, statted, self._root, self.warm_caches, bool(self.built_from)
        )
        for path, kind in kinds.items():
            self.inputs[kind, path, inputs.REMEMBERED if path in remembered else ""] = None

    def _kind(self, path: str, seen: int) -> str:
        mode = self._trace.touches[path][0][MODE]
        if S_ISREG(mode) and seen & (trace.READ | trace.STAT):
            return inputs.READ if seen & trace.READ else inputs.STAT
        return inputs.MODE if mode and seen & ~(trace.TYPE | trace.EXCLUSIVE) else inputs.TYPE

    def _sort_written(self, path: str, before: Signature, looks: Uses, writes: Uses) -> int:
        """Note an output, and return the looks that still make its earlier state an input."""
        now, wrote, seen = signature(path), _union(writes), _union(looks)
        if now == before:
            return seen | (trace.MODE if now != ABSENT else 0)
        if wrote & trace.MOVED_FOLDER and not self._is_reinstalled(path):
            self.gaps.add(f"it moved the folder {path}")
        if not wrote or (S_ISDIR(before[MODE]) and now[:2] == before[:2]):
            return seen
        inside = is_under(path, self._root)
        if inside and S_ISREG(before[MODE]):
            self.rewritten.append(path)
        named = {path, os.path.dirname(path)} & (self._named - self._temporary)
        if inside or (named and not wrote & trace.APPEND):
            self._add_outputs(path)
        elif S_ISREG(now[MODE]) and not wrote & trace.PRIVATE:
            self.inputs[inputs.WRITABLE, path, ""] = None
        if wrote & trace.PRIVATE:
            return 0  # made by mkstemp or mkdtemp, under a name that will not come up again
        seen, read = 0, trace.READ if before != ABSENT else 0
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
        self.inputs[inputs.OUTPUT, path, ""] = None
        if path in self._trace.fresh_folders:
            for folder, folders, names in os.walk(path):
                for inner in (os.path.join(folder, name) for name in folders + names):
                    if not self._cache(inner):
                        self.inputs[inputs.OUTPUT, inner, ""] = None

    def _sort_bytecode(self, path: str) -> None:
        source = source_of(path)
        if source in self._looks and S_ISREG(self._trace.touches[source][0][MODE]):
            self._looks[source] |= trace.READ
            seen = self._trace.touches[path][0], self._trace.touches[source][0]
            if not was_trusted_blindly(path, *seen, is_under(path, self._root)):
                return
            self.inputs[inputs.MTIME, source, ""] = None
        self._looks[path] = trace.READ

    def _sort_listings(self) -> None:
        for folder, views in self._trace.views.items():
            cache = self._cache(folder)
            if cache and not cache.is_real(folder + "/") and all(map(cache.is_owner, views)):
                continue
            if cache is BYTECODE and not any(name.startswith(trace.SEEKING) for name in views):
                continue  # a shell's ** only passes through
            unexplained = any(self._trace.unexplained[folder][name] for name in views)
            patterns = () if unexplained else self._trace.patterns.get(folder, ())
            self.inputs[inputs.NAMES, folder, "/".join(sorted(patterns))] = None

    def _add_program_lookups(self, env: dict[str, str]) -> None:
        """PATH's text differs from host to host, so bind where each name leads instead."""
        entries = env.get("PATH", os.defpath).split(":")
        folders = {os.path.realpath(entry) for entry in entries if entry.startswith("/")}
        self.needs_path_text = not all(entry.startswith("/") for entry in entries) or any(
            (inputs.NAMES, folder, "") in self.inputs for folder in folders
        )
        depths: dict[str, int] = {}
        for path in self._looks:
            folder, _, name = path.rpartition("/")
            if folder in folders:
                depths[name] = depths.get(name, 0) + (self._trace.touches[path][0] != ABSENT)
        for name, depth in depths.items():
            self.inputs[inputs.PROGRAM, name, str(max(depth, 1))] = None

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

    def moved(self, states: dict[Input, str]) -> tuple[str, bool] | None:
        """An input whose state may not be what the run saw, and whether the run wrote it.

        Call this after taking the states: a signature that still holds then vouches for them.
        """
        touches = self._trace.touches
        for (kind, path, detail), state in states.items():
            if self._is_reinstalled(path):
                continue
            if kind == inputs.NAMES:
                if path := self._moved_entry(path, detail, state):
                    return path, path in touches and bool(touches[path][2])
            elif kind in _CONSULTED and not self._held_still(kind, path, state):
                return path, bool(touches[path][2])
        return None

    def _held_still(self, kind: str, path: str, state: str) -> bool:
        before, _, writes = self._trace.touches[path]
        now, early = signature(path), self._trace.early.get(path)
        if (path in self._trace.drifted and kind in inputs.CONTENT_KINDS) or before == ABSENT:
            return now == before and path not in self._trace.drifted
        if early is not None and (kind == inputs.READ or S_ISLNK(before[MODE])):
            return early == state and (now == before or bool(writes))
        if now == before:
            return kind != inputs.STAT or early in (None, state)
        if kind == inputs.STAT:  # never read, so only what stat shows has to be the same
            return bool(writes) and (now[MODE], now[SIZE]) == (before[MODE], before[SIZE])
        if kind in (inputs.TYPE, inputs.MODE) and (S_ISREG(now[MODE]) or S_ISDIR(now[MODE])):
            compared: Callable[[int], int] = S_IFMT if kind == inputs.TYPE else int
            return compared(now[MODE]) == compared(before[MODE])
        return False

    def as_listed(self, folder: str, patterns: str, state: str) -> str:
        """A listing less the folders that came after it, so that every decision looks into them."""
        listed = {
            entry for entries, _, _ in self._trace.views[folder].values() for entry in entries
        }
        head, *now = state.split("/")
        later = [entry for entry in now if entry not in listed]
        inert = set(later) - set(listing.differences(folder, patterns, (), later))
        return "/".join([head, *(entry for entry in now if entry not in inert)])

    def _moved_entry(self, folder: str, patterns: str, state: str) -> str:
        now = state.split("/")[1:]
        for program, (entries, written, strays) in self._trace.views[folder].items():
            changed = listing.differences(folder, patterns, listing.narrow(entries, patterns), now)
            for entry in (*changed, *listing.narrow(strays, patterns)):
                path = os.path.join(folder, entry[1:])
                touch = self._trace.touches.get(path)
                managed = _manages_output(program) or REPORTS(path) or PROGRESS_FILES(path)
                is_cached = self._cache(path) and not program.startswith(trace.SEEKING)
                if entry[1:] in written or (managed and touch and touch[2]) or is_cached:
                    continue
                return path
        return ""
