"""pytest's loop over the tests, in which each unit runs or is reported as it last ran."""

from __future__ import annotations

import sys
from functools import partial
from itertools import pairwise
from time import perf_counter
from types import ModuleType
from typing import Any

from .arrangement import Found, Slot
from .holding import Holding
from .pytest_collection import Collection
from .pytest_fixtures import Fixtures
from .pytest_plugins import Plugins, is_judged_at_the_end
from .pytest_reports import Replay, pack
from .record import CLOSING, FIXTURE, Test, Unit
from .recorder import names_of
from .schedule import Schedule
from .session import Session

_UNIT_SECONDS, _CLASS_SECONDS = 0.025, 0.2
_MOST_OVERHEAD = 0.1  # the share of time for comparing state, which makes units longer if need be
# A test that uses these can tell that it is watched.
_SEES_US = frozenset(
    ("use_tool_id", "getrefcount", "get_referrers", "get_objects", "tracemalloc", "gc")
)


class Loop:
    def __init__(
        self, session: Session, collection: Collection, plugins: Plugins, runner: Any, pytest: Any
    ) -> None:
        self._session, self._collection, self._runner = session, collection, runner
        self._recorder, self._config = session.recorder, runner.config
        self._replay = Replay(runner.config, pytest, plugins.only_counts_passes())
        self._has_report_hooks = plugins.has_report_hooks()
        self._fixtures = Fixtures(session.recorder, lambda request: request.session is runner)
        self._fixtures.install(sys.modules["_pytest.fixtures"].FixtureDef)
        self._plugin_roots = [self._watch_plugin(it) for it in plugins.own_objects()]
        config = runner.config
        for name, value in (("config", config), ("session", runner), ("option", config.option)):
            self._recorder.libraries.watch_names(name, vars(value))
        self._recorder.libraries.watch_names("stash", config.stash._storage)
        self._following = dict(zip(runner.items, runner.items[1:], strict=False))
        self.reports: list[Any] | None = None  # of the test that is running
        self.warned: list[Any] = []
        self._unit: Unit | None = None
        slow = (
            it for unit in session.old.units if unit.seconds > _UNIT_SECONDS for it in unit.tests
        )
        self._slow = {it[0] for it in slow if sum(it[3]) > _UNIT_SECONDS}
        self._closings = [0.0]  # the seconds of the last few
        self._is_stale = self._has_stepped_out = False

    def _watch_plugin(self, plugin: Any) -> Holding:
        holding = Holding(("", FIXTURE, type(plugin).__qualname__), plugin, is_passing=True)
        self._recorder.roots.watch(holding)
        return holding

    def run(self, schedule: Schedule) -> None:
        session, reached = self._session, 0
        self._schedule = schedule
        for slot, after in pairwise(schedule.slots):
            if slot.tests and after.unit and not after.tests:
                # The wide fixtures must last, as they would for the test that was not collected.
                last = slot.tests[-1].item
                self._following[last] = stand_in = object.__new__(type(last))
                vars(stand_in).update(vars(last))
                stand_in.name, stand_in.path, stand_in.config, stand_in.session = (
                    last.name,
                    last.path,
                    last.config,
                    last.session,
                )
                stand_in.parent, stand_in._nodeid = (
                    self._collection.nodes[after.unit.file],
                    after.unit.tests[0][0],
                )
        session.guarded(self._recorder.forget_changes)
        for slot in schedule.slots:
            if not schedule.is_stale(slot) or schedule.has_only_failed(slot):
                session.guarded(partial(self._settle, slot))
            if schedule.doubt or session.again or not self._take(slot):
                break
            reached += 1
        session.guarded(self._close)
        self._tear_down(None)
        session.guarded(partial(self._conclude, reached))

    def _settle(self, slot: Slot) -> None:
        self._close()
        self._schedule.settle(slot.at)

    def _conclude(self, reached: int) -> None:
        self._fixtures.share_out()
        self._schedule.fail(self._fixtures.failed_users)
        self._session.conclude(reached)
        self._session.has_failures = bool(self._runner.testsfailed)
        self._recorder.enter(CLOSING)
        self._recorder.watcher.log += (("roots", it.root) for it in self._plugin_roots)

    def _take(self, slot: Slot) -> bool:
        """Returns whether all its tests were dealt with."""
        session, schedule, unit = self._session, self._schedule, slot.unit
        is_stale = schedule.is_stale(slot)
        if self._is_stopping():
            return False
        if unit and not (is_stale or unit.step & schedule.needed or session.obstacle):
            session.guarded(partial(self._reuse, slot, unit))
            schedule.passed(slot)
            return True
        failures = self._runner.testsfailed
        for test in slot.tests:
            if self._is_stopping():
                schedule.stale |= unit.step if unit else 0  # one of its tests has just failed
                return False
            self._run(test, is_stale)
        if (
            session.reused
            and failures == self._runner.testsfailed
            and schedule.has_only_failed(slot)
        ):
            session.give_up(
                f"{slot.tests[-1].id} passes now, though nothing that it reaches has changed"
            )
        if not is_stale:
            session.guarded(self._close)
            schedule.passed(slot)
        return True

    def _is_stopping(self) -> bool:
        return bool(self._runner.shouldfail or self._runner.shouldstop)

    def _reuse(self, slot: Slot, unit: Unit) -> None:
        session, items = self._session, [it.item for it in slot.tests]
        node = items[0] if items else self._collection.nodes[unit.file]
        session.begin_to_leave_out()
        self._tear_down(node)
        if items and unit.file in session.orders.sources:  # its lines may have moved
            places = [it.location for it in items]
        else:
            places = [it[2] for it in unit.tests]
        if items:
            rows = zip(slot.tests, places, unit.tests, strict=True)
            unit = unit._replace(
                tests=[(new.id, new.identity, at, *old[3:]) for new, at, old in rows]
            )
        if self._has_report_hooks:
            self._step_out()
        self._replay.unit(unit.tests, items, node.ihook)
        self._schedule.reuse(unit)
        session.reused += len(unit.tests)
        session.saved += unit.seconds

    def _step_out(self) -> None:
        """What runs next has run as part of a unit before, and is no unit's doing now."""
        if not self._has_stepped_out:
            self._has_stepped_out = True
            self._recorder.enter(0)

    def _tear_down(self, until: Any) -> None:
        """End the fixtures that a reused test would have ended."""
        state = self._runner._setupstate
        if not state.stack or (
            until and until.listchain()[: len(state.stack)] == list(state.stack)
        ):
            return
        self._step_out()
        capture = self._config.pluginmanager.get_plugin("capturemanager")
        if capture:
            capture.resume_global_capture()
        try:
            state.teardown_exact(until)
        except (Exception, BaseExceptionGroup, sys.modules["_pytest.outcomes"].OutcomeException):
            self._session.give_up("a fixture failed at its end")
        finally:
            if capture:
                capture.suspend_global_capture()
                capture.read_global_capture()

    def _run(self, test: Found, is_stale: bool) -> None:
        session, item = self._session, test.item
        session.guarded(partial(self._open, test, is_stale))
        self.reports, self.warned, began = [], [], perf_counter()
        try:
            self._config.hook.pytest_runtest_protocol(item=item, nextitem=self._following.get(item))
        finally:
            reports, self.reports = self.reports, None
        seconds = perf_counter() - began
        session.ran, session.spent = session.ran + 1, session.spent + seconds
        session.guarded(partial(self._add, test, reports, seconds))

    def _open(self, test: Found, is_stale: bool) -> None:
        recorder = self._recorder
        if self._unit and (self._unit.file != test.file or test.id in self._slow):
            self._close()
        if not self._unit:
            self._tear_down(test.item)
            if self._has_stepped_out:
                self._has_stepped_out = False
                recorder.forget_changes()
            self._unit, self._is_stale = (
                Unit(recorder.new_step(), test.file, [], 0, {}, {}),
                is_stale,
            )
            recorder.enter(self._unit.step)
            recorder.watcher.log += (("roots", it.root) for it in self._plugin_roots)
            if test.file in self._collection.items.unread:
                recorder.share_parts(recorder.step_of(test.file), self._unit.step)
        recorder.watcher.log += self._collection.items.facts[test.id]

    def _add(self, test: Found, reports: list[Any], seconds: float) -> None:
        unit, session, item = self._unit, self._session, test.item
        assert unit is not None
        has_failed = any(it.failed for it in reports)
        packed = b"" if has_failed else pack(self._config, reports, self.warned)
        due = "failed" if has_failed else "unreported" if packed is None else ""
        due = due or ("missed" if test.id in session.orders.always else "")
        due = due or ("plugin" if is_judged_at_the_end(item) else "")
        for report in reports:
            if report.skipped and type(report.longrepr) is tuple:  # it shows a line number
                self._recorder.watcher.note(
                    "sources", self._recorder.origins[report.longrepr[0]].path
                )
        kept: Test = (
            test.id,
            test.identity,
            item.location,
            tuple(it.duration for it in reports),
            packed or b"",
        )
        unit.tests.append(kept)
        self._unit = unit._replace(seconds=unit.seconds + seconds, due=unit.due or due)
        if has_failed:
            self._hear_of_failure(test)
        longest = max(_UNIT_SECONDS, min(self._closings) / _MOST_OVERHEAD)
        following = self._following.get(item)
        # What such a class sets up for its tests would show as state that a unit has left.
        if (
            following
            and following.parent is item.parent
            and type(item.parent).__name__ == "UnitTestCase"
        ):
            longest = max(longest, _CLASS_SECONDS)
        if due or self._unit.seconds >= longest:
            self._close()

    def _hear_of_failure(self, test: Found) -> None:
        session = self._session
        if not self._is_stale and self._schedule.needed == -1:
            session.missed.append(test.id)
        elif not self._is_stale:
            session.give_up(f"{test.id} failed, though nothing that it reaches has changed")
        names = names_of(self._recorder.watcher.log)
        if not _SEES_US.isdisjoint(names.globals | names.attributes):
            session.is_disturbed = True
        error = vars(sys).get("last_value")
        if session.reused or session.skipped:
            # A test that was left out may have imported what this one only names.
            if isinstance(error, AttributeError) and isinstance(error.obj, ModuleType):
                lacking = f"{vars(error.obj).get('__name__')}.{error.name}"
            else:
                lacking = error.args[0] if isinstance(error, KeyError) and error.args else ""
            known = {it.name for it in session.old.modules.values()} | session.old.loaded_later
            if type(lacking) is str and lacking in known:
                session.give_up(f"{test.id} lacks {lacking}, which another test imports")

    def _close(self) -> None:
        if unit := self._unit:
            self._unit, began = None, perf_counter()
            left = self._recorder.leave()
            self._closings = [*self._closings[-4:], perf_counter() - began]
            self._schedule.add(unit._replace(writes=left.writes, fills=left.fills), self._is_stale)
