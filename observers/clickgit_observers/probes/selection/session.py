"""One selected run, whatever the runner: from the orders to the result."""

from __future__ import annotations

import gc
import marshal
import os
import sys
from collections.abc import Callable
from typing import TypeVar

from . import exchange
from .arrangement import Found, arrange
from .comparison import Comparison
from .doubts import about_collection, about_state
from .orders import ALL_FILES, BEGUN, ORDERS, RESULT, SELECTED, WHOLE, Cause, Orders, Result
from .reach import Reach
from .record import (
    CLOSING,
    PROCESS,
    SEES_COLLECTION,
    Left,
    Module,
    Record,
    Root,
    Steps,
    TestFile,
    Uses,
    union,
)
from .recorder import Recorder, own_code
from .schedule import Schedule, with_spoiled
from .writers import Writers

_NEARLY_ALL = 0.9
_MET_BY_ANY_IMPORT = ("the current folder", "the locale", "the decimal", "the import hooks")
T = TypeVar("T")


class Session:
    def __init__(self, folder: str, runners_signals: tuple[type[Exception], ...]) -> None:
        """`runners_signals` are the exceptions by which the runner ends a run."""
        self._folder, self.runners_signals = folder, runners_signals
        self.orders = orders = Orders._make(marshal.loads(exchange.read(f"{folder}/{ORDERS}")))
        self.old = old = (
            Record.load(exchange.read(orders.record)) if orders.record else Record.none()
        )
        self._reach = Reach(old)
        self._writers = Writers(old, self._reach, orders.left_files)
        self.recorder = Recorder(orders.root, old)
        self.files: dict[str, TestFile] = {}  # in the order of collection
        self.skipped: set[str] = set()
        self.abridged: set[str] = set()  # imported, but their unwanted tests were not made
        self.obstacle = self.again = ""
        self.again_imports_all = False
        self.missed: list[str] = []
        self.ran = self.reused = 0
        self.saved = self.spent = 0.0
        self.has_failures = False
        self.schedule: Schedule | None = None
        self._import_writes: dict[Steps, Left] = {}
        self._record: Record | None = None
        self._kept: Steps = 0
        self._has_begun = self.is_disturbed = self._has_given_up = False
        self._written: dict[Root, set[str]] = {}  # by imports, after these files were put off
        stale = with_spoiled(old, self._writers, dict(orders.stale), 0)
        wanted = self._wanted(stale)
        self._wanted_files = {it.file for it in old.units if it.step & wanted}
        self._wanted_files.update(path for path, it in old.files.items() if it.step & stale)

    def _wanted(self, stale: Steps) -> Steps:
        """The units that may have to run."""
        may_run = stale | self._writers.exposed(stale)
        last = max((at for at, it in enumerate(self.old.units) if it.step & may_run), default=0)
        return may_run | self._writers.needed(may_run | CLOSING, last)

    def guarded(self, work: Callable[[], T]) -> T | None:
        """A fault of ours ends the selecting, and not the run."""
        try:
            return None if self.obstacle else work()
        except self.runners_signals:
            raise
        except Exception as error:
            self.stop(f"its tests could not be followed: {error!r}")
            if os.environ.get("CLICK_DEBUG"):
                raise
            return None

    def stop(self, obstacle: str) -> None:
        self.obstacle = obstacle
        self.recorder.watcher.stop()
        self.give_up(obstacle)

    def may_skip(self, path: str) -> bool:
        """Whether its import can wait until the others have shown if it is needed."""
        old, orders = self.old, self.orders
        if orders.imports_all or orders.is_audit or old.uses.traits.get(SEES_COLLECTION):
            return False
        file = old.files.get(path)
        # One with unwanted tests waits in any case, to learn whether those can have changed.
        return bool(file and file.may_skip and (file.unwanted or path not in self._wanted_files))

    def begin_to_leave_out(self) -> None:
        """From here on, a run that ends without a result does not give the plain verdict."""
        if not self._has_begun:
            self._has_begun = True
            exchange.write(f"{self._folder}/{BEGUN}", b"")

    def end_import(self) -> Left:
        """Of the start-up, or of a test file."""
        recorder = self.recorder
        left = recorder.leave()
        # What was written to a root shows in that root's digest.
        outside = {key: it for key, it in left.writes.items() if not key[0][0]}
        if self.skipped:
            for cell, _ in left.writes:
                self._written.setdefault(cell, set()).update(self.skipped)
        self._import_writes.setdefault(recorder.step, Left({}, {})).add(outside, left.fills)
        return left

    def reach_written_roots(self, files: set[str]) -> bool:
        """Whether importing them may meet what imports have written since a file was put off."""
        uses = self.old.uses
        for cell, put_off in self._written.items():
            readers = self._writers.of_cell(cell)
            if cell[:2] == ("", PROCESS) and not cell[2].startswith(_MET_BY_ANY_IMPORT):
                names = ("environ", "getenv") if cell[2].startswith("$") else cell[2:]
                readers = union(uses.attributes.get(it, 0) for it in names)
            if readers & union(self.old.files[path].step for path in files & put_off):
                return True
        return False

    def _all_import_writes(self) -> dict[Steps, Left]:
        found = dict(self._import_writes)
        for step in (self.old.files[path].step for path in self.skipped):
            found[step] = left = Left({}, {})
            left.add(*self.old.import_writes.get(step, left))
            left.add(*self._import_writes.get(step, left))
        return found

    def compare(self) -> Comparison:
        found = Comparison(self.old, self._reach, self.orders, self.recorder, self.skipped)
        found.compare_state(self._all_import_writes(), self._writers)
        return found

    def files_to_import(self, found: Comparison) -> set[str]:
        """Of those that were skipped. Any test of an affected file may turn out to be changed."""
        old = self.old
        files = {path for path, it in old.files.items() if it.step & found.affected}
        files.update(path for path in old.files if path not in self.files)
        edited = union(it.step for it in old.units if it.file in files)
        stale = with_spoiled(old, self._writers, dict(found.stale), edited)
        if self._is_nearly_all(union(found.stale.values())):
            return set(self.skipped)
        wanted = self._wanted(stale)
        if not self.files.keys() <= old.files.keys():
            wanted |= self._writers.needed(0, len(old.units))
        return self.skipped & (files | {it.file for it in old.units if it.step & wanted})

    def _is_nearly_all(self, steps: Steps) -> bool:
        units = self.old.units
        seconds = sum(it.seconds for it in units if it.step & steps)
        return seconds >= _NEARLY_ALL * sum(it.seconds for it in units)

    def plan(self, found: Comparison, tests: list[Found], runs_all_writers: bool) -> Schedule:
        old, self._affected = self.old, found.affected
        self._loaded = self.recorder.loaded_libraries()
        self.recorder.roots.is_collected = self.recorder.watcher.is_testing = True
        slots = arrange(old.units, tests, self.skipped, list(self.files), bool(found.affected))
        fills = {
            key: it for left in self._all_import_writes().values() for key, it in left.fills.items()
        }
        self.schedule = schedule = Schedule(old, self._writers, found.stale, slots, fills)
        if self.orders.is_audit or (self._is_nearly_all(schedule.stale) and not self.skipped):
            schedule.needed = -1
        elif runs_all_writers:
            schedule.needed |= union(it.step for it in old.units if it.writes or it.fills)
        ranks = {path: n for n, path in enumerate(self.files)}
        order = [ranks.get(it.unit.file if it.unit else it.tests[0].file, 0) for it in slots]
        self._is_reordered = order != sorted(order)
        if self.skipped and (schedule.lacks_imports() or self._is_reordered > old.is_reordered):
            self.ask_again("more test files have to be imported", imports_all=True)
        return schedule

    def ask_again(self, reason: str, imports_all: bool = False) -> None:
        self.again = self.again or reason
        self.again_imports_all |= imports_all

    def give_up(self, reason: str) -> None:
        """Only a run of every test can give the verdict."""
        if self._has_begun:
            self.again, self._has_given_up = reason, True

    def conclude(self, reached: int) -> None:
        """Make the new record, once `reached` slots have been dealt with."""
        old, recorder, schedule = self.old, self.recorder, self.schedule
        assert schedule is not None
        schedule.finish(reached)
        imports, old_steps = recorder.imports.by_path, union(it.step for it in old.units)
        modules = {
            path: it
            for path, it in old.modules.items()
            if path not in imports
            and (path in self.skipped or (it.is_late and not it.step & self._affected))
        }
        kept = union(it.step for it in modules.values()) | old_steps & union(
            it.step for it in schedule.units
        )
        self._kept = kept = kept | union(
            old.files[path].step for path in self.skipped | self.abridged
        )
        values = {owner: it for owner, it in old.values.items() if owner[0] in modules}
        for path, running in imports.items():
            is_late = running.is_late and path not in self.skipped
            is_early = running.is_early or path in self.skipped
            name, effects = str(running.names.get("__name__")), sorted(running.effects)
            modules[path] = Module(name, recorder.step_of(path), is_early, is_late, effects)
        untried = {
            test.file for slot in schedule.slots[reached:] if not slot.unit for test in slot.tests
        }
        files = {
            p: it._replace(may_skip=it.may_skip and p not in untried)
            for p, it in self.files.items()
        }
        is_whole = not kept & old_steps
        left = {} if is_whole else dict(old.left)
        for root, holds in recorder.roots.left.items():
            left[root] = tuple(dict.fromkeys(left.get(root, ()) + holds))
        self._record = Record(
            self._counting_whole(recorder.uses()).joined(old.uses, kept),
            values | recorder.roots.values,
            modules,
            files,
            schedule.units,
            {
                step: (it.writes, it.fills)
                for step, it in self._all_import_writes().items()
                if any(it)
            },
            self._loaded,
            old.loaded_later | recorder.loaded_libraries() - self._loaded,
            left,
            recorder.watcher.kept() | (set() if is_whole else old.kept),
            schedule.fickle,
            old.forgetful | recorder.roots.forgetful(),
            self._is_reordered,
        )
        self._require_writers(union(it.step for it in schedule.units) & ~old_steps)
        if schedule.doubt:
            self.ask_again(schedule.doubt)

    def _counting_whole(self, uses: Uses) -> Uses:
        for (path, _), steps in uses.bodies.items() if self.orders.counts_files_whole else ():
            uses.sources[path] = uses.sources.get(path, 0) | steps
        return uses

    def _require_writers(self, ran: Steps) -> None:
        """Steps that have run may reach more than they did, and so need what was left out."""
        record, schedule = self._record, self.schedule
        assert record is not None and schedule is not None
        doubted = 0
        for doubt in (
            *about_collection(record, self.skipped, self._kept),
            *about_state(record, schedule, ran, self.orders.left_files),
        ):
            doubted |= doubt.steps
            self.ask_again(doubt.reason, doubt.needs_imports)
        record.units[:] = [
            it._replace(due=it.due or "doubt") if it.step & doubted else it for it in record.units
        ]

    def finish(self) -> None:
        """Call last of all, as the process ends."""
        recorder, record, schedule = self.recorder, self._record, self.schedule
        recorder.watcher.stop()
        gc.disable()  # the process is ending, and what follows makes no cycles
        if record and own_code(recorder.logs.get(CLOSING, [])):
            self._record = record = record._replace(
                uses=recorder.uses(CLOSING).joined(record.uses, -1)
            )
            self._require_writers(CLOSING)
        if fault := recorder.watcher.fault:
            self.obstacle, record = f"its code could not be watched: {fault}", None
        causes: dict[Cause, int] = {}
        for cause, steps in schedule.causes.items() if schedule else ():
            causes[cause] = sum(len(it.tests) for it in self.old.units if it.step & steps)
        result = Result(
            record.dump() if record and not self.obstacle else b"",
            [it.step for it in record.units] if record else [],
            list(record.modules) if record else [],
            recorder.parts,
            self._kept,
            schedule.rerun if schedule else 0,
            self.ran,
            self.reused,
            self.saved,
            self.spent,
            self.has_failures,
            recorder.watcher.has_stray_errors,
            not (self.skipped or self.reused),
            self.again,
            WHOLE if self._has_given_up else ALL_FILES if self.again_imports_all else SELECTED,
            self.is_disturbed,
            self.obstacle,
            self.missed,
            {cause: number for cause, number in causes.items() if number},
            (sys.executable, sys.hexversion),
        )
        exchange.write(f"{self._folder}/{RESULT}", marshal.dumps(tuple(result), 4))
        gc.freeze()
