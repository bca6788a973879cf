"""The steps of this run: what each one used, and what it left behind."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any

from ..calls import tell
from ..date_watch import told_dates
from .bytecode import Names
from .code import Code, Fact, Log
from .holding import Holding
from .imports import Import
from .libraries import Libraries
from .origins import PROJECT, Origins, namespace_of
from .process import Process, variable_paths
from .record import (
    CLOSING,
    IMPORT,
    IMPORTS,
    PROCESS,
    SEES_CACHES,
    START,
    SUBMODULE,
    Left,
    Record,
    Steps,
    Uses,
    Writes,
    union,
)
from .roots import Roots
from .walker import TooLarge, digest_of
from .watcher import Watcher

_PATCHERS = frozenset(("patch", "setattr", "spy"))
_PARTS_OF_FUNCTIONS = frozenset(("__defaults__", "__kwdefaults__", "__code__"))
_MOST_IN_A_WRITE = 500
PACKAGE_FIXTURES = ("setup_module", "setUpModule", "teardown_module", "tearDownModule")


def uses_of(logs: Iterable[tuple[Steps, Log]]) -> Uses:
    entries: dict[Code | Fact, Steps] = {}
    for steps, log in logs:
        for entry in log:
            entries[entry] = entries.get(entry, 0) | steps
    uses = Uses.none()
    tables: dict[str, dict[Any, Steps]] = uses._asdict()
    for entry, steps in entries.items():
        for name, key in entry.facts() if isinstance(entry, Code) else [entry]:
            table = tables[name]
            table[key] = table.get(key, 0) | steps
    return uses


def own_code(log: Log) -> list[Code]:
    return [it for it in dict.fromkeys(log) if type(it) is Code and it.origin.kind == PROJECT]


def names_of(log: Log) -> Names:
    """Those of the project's own code in it."""
    found = Names.none()
    for known in own_code(log):
        for names, more in zip(found, known.names, strict=True):
            names |= more
    return found


class Recorder:
    def __init__(self, root: str, old: Record) -> None:
        self.origins = Origins(root)
        self.libraries = Libraries(self.origins)
        self.roots = Roots(self.origins, self.libraries.named)
        self.watcher = Watcher(self.origins, self.roots, self.libraries)
        self.imports, self._process = self.watcher.imports, Process()
        self.logs: dict[Steps, Log] = {}
        self.shared_logs: list[tuple[Steps, Log]] = []  # of fixtures, with their users
        self.parts: dict[int, Steps] = {}
        self.step, self.part = START, 0
        self._steps = {
            path: it.step for table in (old.modules, old.files) for path, it in table.items()
        }
        self._taken = (
            START | CLOSING | union((*self._steps.values(), *(it.step for it in old.units)))
        )
        self._read_until = 0
        self._settings: dict[Code, Writes] = {}

    def new_step(self) -> Steps:
        step = ~self._taken & (self._taken + 1)
        self._taken |= step
        return step

    def step_of(self, path: str) -> Steps:
        if path not in self._steps:
            self._steps[path] = self.new_step()
        return self._steps[path]

    def new_part(self, steps: Steps) -> int:
        """From now on, the files that the observer sees count for these steps."""
        self.parts[part := len(self.parts) + 1] = steps
        self.resume_part(part)
        return part

    def share_parts(self, step: Steps, user: Steps) -> None:
        """The files of one step count for another too."""
        self.parts.update({part: it | user for part, it in self.parts.items() if it & step})

    def resume_part(self, part: int) -> None:
        self.part = part
        told_dates.clear()
        tell("part", str(part))

    def enter(self, step: Steps) -> None:
        self.step, log = step, self.logs.setdefault(step, [])
        self._read_until = len(log)
        self.new_part(step)
        self.watcher.begin(log)

    def has_run_project_code(self) -> bool:
        return bool(self.imports.ended) or len(self.watcher.log) > self._read_until

    def leave(self) -> Left:
        """What the present step has left behind."""
        watcher = self.watcher
        ended, self.imports.ended = self.imports.ended, []
        log = watcher.log[self._read_until :]
        names = names_of([*log, *(it for each in ended for it in each.log)])
        self.parts[self.part] |= union(self.step_of(it.path) for it in ended)
        left = self.roots.changes()
        watcher.log += (("entries", it) for it in self.roots.used_entries)
        self.libraries.adopt()
        for cell, value in self.libraries.changes(names, watcher.is_testing).items():
            left.writes[cell, b""] = self._digest(Holding(cell, value))
        left.writes.update(self._process.changes("modules" in names.attributes | names.globals))
        if any(cell[2].startswith("$") for cell, _ in left.writes):
            self.roots.folders.watch(
                ("", PROCESS, "a file that a variable names"), variable_paths()
            )
        if watcher.is_testing:
            loaded = self._process.new_submodules
            left.fills.update(
                dict.fromkeys(((("", SUBMODULE, it), b"") for it in loaded), b"loaded")
            )
            for known in own_code(log):
                if known not in self._settings:
                    self._settings[known] = self.libraries.settings(known.names)
                left.writes.update(self._settings[known])
                if self._peeks(known):
                    watcher.log.append(("traits", SEES_CACHES))
            patched = (
                names.stored
                if not _PATCHERS.isdisjoint(names.attributes | names.globals)
                else set()
            )
            watcher.log += (("peeked", it) for it in self.roots.patched_caches(patched))
            if not _PARTS_OF_FUNCTIONS.isdisjoint(names.stored):  # which are not watched
                left.writes[("", PROCESS, "a function"), b""] = None
            for running in ended:
                self._add_late_import(running, left)
        return left

    def _peeks(self, known: Code) -> bool:
        """Whether it looks at a field that is worked out once, from outside that field's class."""
        homes = self.roots.walker.kept_fields
        names = homes.keys() & known.names.attributes
        return any(known.code.co_qualname.partition(".")[0] not in homes[it] for it in names)

    def _digest(self, holding: Holding) -> bytes | None:
        try:
            self.roots.walker.walk(holding, _MOST_IN_A_WRITE, watches=False)
        except TooLarge:
            return None
        self.roots.leave(holding)
        return holding.digest

    def _add_late_import(self, running: Import, left: Left) -> None:
        """A later test would import it for itself, which is as good if the values are the same."""
        values = [it for owner, it in self.roots.values.items() if owner[0] == running.path]
        digests = [[name, value[0]] for members in values for name, value in members.items()]
        left.fills[("", IMPORT, running.path), b""] = digest_of(digests)
        if running.effects:
            left.writes[("", PROCESS, f"the import of {running.path}"), b""] = digest_of(
                len(running.effects)
            )

    def forget_changes(self) -> None:
        """What has happened since the last step is no step's doing."""
        self.imports.ended.clear()
        self.roots.changes()
        self._process.changes(False)

    def loaded_libraries(self) -> set[str]:
        files = ((name, namespace_of(it).get("__file__")) for name, it in list(sys.modules.items()))
        return {
            name for name, file in files if type(file) is str and self.origins[file].kind != PROJECT
        }

    def uses(self, only: Steps = -1) -> Uses:
        imports = self.imports.by_path
        logs = [*self.logs.items(), *self.shared_logs]
        logs += ((self.step_of(path), it.log) for path, it in imports.items())
        uses = uses_of((steps, log) for steps, log in logs if steps & only)
        importing = START | union(self._steps.values())
        uses.traits[IMPORTS] = importing & union(steps for steps, _ in logs) & only
        for (path, name), steps in uses.bodies.items():
            if path in imports and imports[path].is_rewritten:
                uses.sources[path] = uses.sources.get(path, 0) | steps
            if name in PACKAGE_FIXTURES and path.endswith("__init__.py"):  # run for many tests
                uses.bodies[path, name] |= START
        return uses
