"""Collection, in which a test file is imported only if one of its tests may have to run."""

from __future__ import annotations

import importlib
import sys
import warnings
from collections import Counter
from types import SimpleNamespace
from typing import Any

from .arrangement import Found
from .comparison import Comparison
from .pytest_items import Items, is_ordered_across_files
from .pytest_plugins import Plugins
from .record import START, TestFile
from .session import Session

_VERY_MANY = 200


class Collection:
    def __init__(self, session: Session, plugins: Plugins, pytest: Any) -> None:
        self._session, self._plugins, self._pytest = session, plugins, pytest
        self._recorder = session.recorder
        self.items = Items(session.recorder, pytest)
        self.nodes: dict[str, Any] = {}  # the collector of each file
        self.deselected: Counter[str] = Counter()
        self._unwanted: dict[str, dict[str, int]] = {}
        self.comparison: Comparison | None = None
        self._may_skip: bool | None = None
        self._open, self._must_fail = "", False

    def begin(self, collector: Any) -> None:
        """Each file's collection is a step, which ends where the next one or a folder begins."""
        is_file = isinstance(collector, self._pytest.File)
        if is_file or isinstance(collector, self._pytest.Directory):
            self.end_step()
        if is_file:
            self._begin_file(collector)

    def end(self, report: Any) -> None:
        if not report.passed:
            self.must_import()
        elif self._must_fail:
            self._session.begin_to_leave_out()
            self._session.give_up(f"an import of {self._open} failed only the first time")
        self._must_fail = False

    def _begin_file(self, collector: Any) -> None:
        session, recorder, path = self._session, self._recorder, self.items.file_of(collector)
        is_module = type(collector) is self._pytest.Module and not path.startswith("/")
        before = session.files.get(path)
        may_skip = is_module and (not before or self.nodes[path] is collector)
        step = recorder.step_of(path)
        session.files[path] = TestFile(step, before.loads if before else [], may_skip, 0, {})
        self.nodes[path], self._open, self._known = collector, path, set(sys.modules)
        self._warnings = self._warnings_so_far()
        recorder.imports.test_file, recorder.imports.direct_loads = path, []
        if recorder.has_run_project_code() or len(session.files) == 1:
            session.end_import()
        recorder.enter(step)

    def end_step(self) -> None:
        session, recorder, path = self._session, self._recorder, self._open
        if not path:
            return
        left, imports = session.end_import(), recorder.imports
        own = imports.by_path.get(path)
        if path not in session.skipped:
            has_warned = self._warnings_so_far() > self._warnings
            if left.writes or has_warned or not own or own.effects or own.is_late:
                self.must_import(path)
            recorder.logs[recorder.step].append(
                ("opened", (path, ""))
            )  # pytest looks at every name
        new = sys.modules.keys() - self._known - {own and own.names.get("__name__")}
        loads = [
            *session.files[path].loads,
            *(it for it in imports.direct_loads if it in new),
            *sorted(new),
        ]
        session.files[path] = session.files[path]._replace(loads=list(dict.fromkeys(loads)))
        self._open = imports.test_file = ""
        recorder.enter(START)

    def _warnings_so_far(self) -> int:
        """pytest keeps them in a list until collection is over."""
        log = getattr(vars(warnings).get("_showwarnmsg_impl"), "__self__", None)
        return len(log) if type(log) is list else 0

    def must_import(self, path: str = "") -> None:
        """In every run. Without a path, the file that is being collected."""
        if path := path or self._open:
            self._session.files[path] = self._session.files[path]._replace(may_skip=False)

    def skip(self, collector: Any) -> Any:
        """An empty report, if the file can wait. What it would have imported is loaded now."""
        session, path = self._session, self._open
        if self._may_skip is None:
            self._may_skip = not self._plugins.sees_every_item()
        is_first = path and self.nodes[path] is collector and not self.comparison
        if not (
            is_first and self._may_skip and session.may_skip(path) and session.files[path].may_skip
        ):
            return None
        old = session.old
        if old.modules[path].name in sys.modules:  # another file has its name, or has imported it
            return None
        try:
            for name in old.files[path].loads:
                importlib.import_module(name)
        except BaseException:
            self._must_fail = True  # again, when the file itself is imported
            return None
        session.skipped.add(path)
        session.begin_to_leave_out()
        return self._pytest.CollectReport(collector.nodeid, "passed", None, [])

    def complete(self, runner: Any, items: list[Any]) -> None:
        """Compare what the imports have made, and import the files that this shows to be needed."""
        session = self._session
        self.end_step()
        while True:
            session.end_import()
            self.comparison = found = session.compare()
            needs_all = (session.skipped or session.abridged) and self._needs_all(found, items)
            wanted = set(session.skipped) if needs_all else session.files_to_import(found)
            if any(needs_all or session.files[it].step & found.affected for it in session.abridged):
                session.ask_again("more test files have to be imported", imports_all=True)
            if not wanted:
                return
            # Imported now, a file would meet what the files after it have written.
            if session.reach_written_roots(wanted):
                session.ask_again("more test files have to be imported", imports_all=True)
                return
            session.skipped -= wanted
            for path in [it for it in session.files if it in wanted]:
                if not (needs_all or session.files[path].step & found.affected):
                    session.abridged.update([path] if session.old.files[path].unwanted else ())
                self._import_late(runner, items, path)
            ranks = {path: at for at, path in enumerate(session.files)}
            items.sort(key=lambda it: ranks.get(self.items.file_of(it), 0))

    def _import_late(self, runner: Any, items: list[Any], path: str) -> None:
        search_path = list(sys.path)
        items += runner.genitems(self.nodes[path])
        sys.path[:] = search_path
        self.end_step()
        if not (self._session.files[path].may_skip or runner.testsfailed):
            self._session.ask_again(f"importing {path} now leaves state behind", imports_all=True)

    def _needs_all(self, found: Comparison, items: list[Any]) -> bool:
        session, old = self._session, self._session.old
        if self._plugins.obstacle() or self._plugins.sees_every_item():
            return True
        # A changed conftest may give any test another fixture.
        values, differing = self._recorder.roots.values, found.differing
        for path in self._plugins.own_modules():
            held = (it for value in values.get((path, ""), {}).values() for it in value[2])
            if (
                path not in old.modules
                or any(it[0] == path for it in differing)
                or any(it in differing for it in held)
            ):
                return True
        imported = (
            it.names.get("__name__")
            for p, it in self._recorder.imports.by_path.items()
            if p not in session.skipped
        )
        if not {old.modules[path].name for path in session.skipped}.isdisjoint(imported):
            return True  # pytest refuses two test files of one name
        if not old.is_reordered:
            return False
        # Then nothing but its neighbours tells where a new test goes.
        edited = {path for path, it in session.files.items() if it.step & found.affected}
        known = {it[0] for unit in old.units if unit.file in edited for it in unit.tests}
        groups: dict[str, bool] = {}
        for item in (it for it in items if self.items.file_of(it) in edited):
            group = self.items.group_of(item)
            groups[group] = groups.get(group, False) or item.nodeid in known
        return not all(groups.values())

    def is_unwanted(self, collector: Any, name: str) -> bool:
        session, path = self._session, self._open
        return (
            path in session.abridged
            and f"{collector.nodeid}::{name}" in session.old.files[path].unwanted
        )

    def deselect(self, items: list[Any]) -> None:
        functions = Counter((it.parent, getattr(it, "originalname", "")) for it in items)
        for (parent, name), number in functions.items():
            self.deselected[path := self.items.file_of(parent)] += number
            if number >= _VERY_MANY:
                self._unwanted.setdefault(path, {})[f"{parent.nodeid}::{name}"] = number

    def count_in_skipped(self, runner: Any) -> int:
        """Have the terminal count the tests that were left out. Returns how many were selected."""
        session = self._session
        tests = sum(len(it.tests) for it in session.old.units if it.file in session.skipped)
        for path in session.skipped:
            self.deselected[path] = session.old.files[path].deselected
        deselected = sum(self.deselected[path] for path in session.skipped)
        for path in session.skipped | session.abridged:
            self._unwanted[path] = unwanted = session.old.files[path].unwanted
            if path in session.abridged:
                self.deselected[path] += sum(unwanted.values())
                deselected += sum(unwanted.values())
        if terminal := runner.config.pluginmanager.get_plugin("terminalreporter"):
            terminal._numcollected += tests + deselected
            if deselected:
                terminal._add_stats("deselected", [SimpleNamespace(nodeid="")] * deselected)
        return tests

    def tests(self, items: list[Any]) -> list[Found]:
        session = self._session
        wanted = {it.nodeid.partition("[")[0] for it in items} if self._unwanted else set()
        for path, file in session.files.items():
            unwanted = {it: n for it, n in self._unwanted.get(path, {}).items() if it not in wanted}
            session.files[path] = file._replace(deselected=self.deselected[path], unwanted=unwanted)
        found = [self.items.find(it) for it in items]
        for test in found:
            if test.file in session.files and is_ordered_across_files(test.item):
                self.must_import(test.file)
        return found
