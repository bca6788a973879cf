"""What the imports of this run have made, against what those of the last one made."""

from __future__ import annotations

import sys
from typing import Any

from . import exchange
from .code import Log
from .effects import EVERYWHERE
from .imports import Import
from .orders import Cause, Orders, shown
from .origins import namespace_of
from .reach import Reach
from .record import (
    EVERY_STEP,
    READS_NOTES,
    SEES_COLLECTION,
    START,
    SUBCLASSES,
    Effect,
    Left,
    Record,
    Root,
    Steps,
    descendants,
    union,
)
from .recorder import PACKAGE_FIXTURES, Recorder, uses_of
from .roots import Roots
from .statements import Statement, at_line, statements, with_its_helpers
from .writers import Writers

_HOOKS = ("pytest_", "collect_ignore")
_BY_CODE = ("body", "root")


class Comparison:
    """Made anew whenever more has been imported."""

    def __init__(
        self, old: Record, reach: Reach, orders: Orders, recorder: Recorder, skipped: set[str]
    ) -> None:
        self._old, self._reach, self._orders, self._recorder = old, reach, orders, recorder
        self._imports, self._values = recorder.imports.by_path, recorder.roots.values
        self._skipped = skipped
        self.stale = dict(orders.stale)
        self.differing: dict[Root, Steps] = {}  # with the steps for which that counts
        self._import_steps = union(it.step for t in (old.modules, old.files) for it in t.values())
        self._gone = [
            path
            for path, it in old.modules.items()
            if not (path in self._imports or it.is_late or path in skipped)
        ]
        new = [path for path in self._imports if path not in old.modules]
        for path, running in self._imports.items():
            if path in old.modules and running.is_early and not old.modules[path].is_early:
                new.append(path)  # a test used to be the first to import it
        # The imports that may have gone otherwise. Whatever differs after the rest always would.
        self.affected = union(self.stale.values()) & self._import_steps
        self.affected |= union(map(recorder.step_of, (*new, *self._gone)))
        if self.affected:
            self._find_differing()
            self._blame_roots()
            self._compare_effects()
            self._compare_libraries()
            self._compare_subclasses()
            self._add(("collection", ""), old.uses.traits.get(SEES_COLLECTION, 0))

    def _add(self, cause: Cause, steps: Steps) -> None:
        if steps:
            self.stale[cause] = self.stale.get(cause, 0) | steps

    def _candidates(self) -> dict[Root, Steps]:
        old, found = self._old, {}
        for owner, was in old.values.items():
            module = old.modules.get(owner[0])
            if not module or (owner[0] in self._skipped and owner[0] not in self._imports):
                continue
            now = {} if module.is_late else self._values.get(owner, {})
            for name in was.keys() | now.keys() if was != now else ():
                root, before, after = (*owner, name), was.get(name), now.get(name)
                if not (before and after and before[0] == after[0]):
                    found[root] = self._reach.of(root) | self._reach.of_notes(root)
                elif before[1] != after[1]:
                    found[root] = self._reach.of_notes(root)
        return found

    def _find_differing(self) -> None:
        candidates, step_of = self._candidates(), self._recorder.step_of
        reach_now: Reach | None = None
        while candidates:
            found = [
                root
                for root, users in candidates.items()
                if step_of(root[0]) & self.affected
                or (
                    not self._old.modules[root[0]].is_late
                    and (users | (reach_now.of(root) if reach_now else 0)) & self.affected
                )
            ]
            for root in found:
                self.differing[root] = users = candidates.pop(root)
                self.affected |= users & self._import_steps
            if not found:
                if reach_now or all(self._old.modules[it[0]].is_late for it in candidates):
                    break
                # A changed module may have begun to write to another's root.
                now = self._old._replace(uses=self._recorder.uses(), values=self._values)
                reach_now = Reach(now)

    def _blame_roots(self) -> None:
        old = self._old
        for root, users in self.differing.items():
            name = shown(root, old.modules)
            is_hook = root[2].startswith(_HOOKS) and root[0] not in old.files
            is_hook |= root[2] in PACKAGE_FIXTURES and root[0].endswith("__init__.py")
            self._add(("root", name), users)
            self._add(
                ("start", f"`{name}`, which changed"), EVERY_STEP if is_hook or users & START else 0
            )
        for path, module in old.modules.items():
            if module.is_late and module.step & self.affected:  # it may have gained a name, too
                self._add(("root", module.name), self._reach.of_module(path))

    def _compare_effects(self) -> None:
        old, step_of = self._old, self._recorder.step_of
        by_data = union(steps for (kind, _), steps in self.stale.items() if kind not in _BY_CODE)
        for path in old.modules.keys() | self._imports.keys():
            was = old.modules[path].effects if path in old.modules else []
            running = self._imports.get(path)
            now = sorted(running.effects) if running else []
            if not (step_of(path) & self.affected and (was or now)):
                continue
            if not running and path in self._skipped:
                continue  # it is about to be imported
            is_comparable = running and was and now and not step_of(path) & by_data
            changed = self._changed(running, was, now) if running and is_comparable else was + now
            for line, scope in changed:
                self._add(("effect", f"{path}:{line}"), self._within(scope))

    def _within(self, scope: str) -> Steps:
        if scope == EVERYWHERE:
            return EVERY_STEP
        return union(it for file, it in self._old.uses.libraries.items() if file.startswith(scope))

    def _changed(self, running: Import, was: list[Effect], now: list[Effect]) -> list[Effect]:
        path, orders = running.path, self._orders
        new = statements(exchange.read(f"{orders.root}/{path}"))
        old = statements(exchange.read(orders.sources[path])) if path in orders.sources else new
        before, after = _by_text(old, was), _by_text(new, now)
        same = [key for key in after if key in before]
        if same != [key for key in before if key in after]:
            return now
        changed = [it for key, it in (before | after).items() if key not in same]
        logs = [
            (1 << n, _log_of(running, new, after[key].line, self._recorder.roots))
            for n, key in enumerate(same)
        ]
        uses = uses_of(logs)
        uses.traits[READS_NOTES] = EVERY_STEP
        for name in {*self._old.uses.installed, *self._old.uses.standard}:
            uses.standard[name] = EVERY_STEP
        reach = Reach(self._old._replace(uses=uses, values=self._values, kept=set()))
        touched = union(
            uses.bodies.get(body, 0) for body in orders.bodies if body != (path, "<module>")
        )
        touched |= union(map(reach.of, self.differing))
        return changed + [after[key] for n, key in enumerate(same) if touched >> n & 1]

    def _compare_subclasses(self) -> None:
        old = self._old
        is_unloaded = {path for path, it in old.modules.items() if it.is_late} | self._skipped
        now = {
            owner: it for owner, it in old.values.items() if owner[0] in is_unloaded
        } | self._values
        for owner, steps in old.uses.subclasses.items():
            before, after = descendants(old.values, owner), descendants(now, owner)
            is_unknown = any(
                old.modules[it[0]].is_late and old.modules[it[0]].step & self.affected
                for it in before
            )
            if before != after or is_unknown:
                self._add(("root", shown((*owner, SUBCLASSES), old.modules)), steps)

    def _compare_libraries(self) -> None:
        before, now = self._old.loaded, self._recorder.loaded_libraries()
        for name in before ^ now:
            package, _, last = name.rpartition(".")
            if not package and name not in sys.stdlib_module_names:
                self._add(("effect", f"the import of {name}"), EVERY_STEP)
            elif package and name in before:  # its package no longer has it as an attribute
                self._add(("import", name), self._old.uses.attributes.get(last, 0) & ~START)

    def compare_state(self, new: dict[Steps, Left], writers: Writers) -> None:
        """What imports have left outside the project's roots, and in its caches."""
        if not self.affected:
            return
        old, now = Left({}, {}), Left({}, {})
        for left in self._old.import_writes.values():
            old.add(*left)
        for left in new.values():
            now.add(*left)
        for key in writers.differences(old, now, now.fills):
            self._add(("state", shown(key[0], self._old.modules)), writers.readers(key) & ~START)


def _by_text(module: list[Statement], effects: list[Effect]) -> dict[object, Effect]:
    found: dict[object, Effect] = {}
    lines: dict[str, list[range]] = {}
    for effect in effects:
        if statement := at_line(module, effect.line):
            text = "".join(it.class_name + it.text for it in with_its_helpers(module, statement))
            twins = lines.setdefault(text, [])
            twins += [] if statement.lines in twins else [statement.lines]
            found[text, len(twins), effect.scope] = effect
        else:
            found[object()] = effect
    return found


def _log_of(running: Import, module: list[Statement], line: int, roots: Roots) -> Log:
    """What the statement at that line used."""
    statement, path = at_line(module, line), running.path
    log: Log = []
    for it in with_its_helpers(module, statement) if statement else ():
        log += (
            ("roots", (path, scope, name)) for name in it.names for scope in ("", it.class_name)
        )
        log += (("attributes", name) for name in it.attributes)
        log += running.codes_under(it.lines)
        # A library may go through every member of a class that it is handed.
        values: list[Any] = [running.names.get(name) for name in it.names]
        values += [inner.get(name) for inner in map(namespace_of, values) for name in it.attributes]
        values += [each for value in values if type(value) in (list, tuple, set) for each in value]
        classes = (value for value in values if issubclass(type(value), type))
        log += (("opened", owner) for kind in classes for owner in roots.owners_of(kind))
    return log
