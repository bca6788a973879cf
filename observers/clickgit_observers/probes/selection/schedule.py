"""Which units run. That can grow as the run shows what the stale ones now leave behind."""

from __future__ import annotations

from .arrangement import Slot
from .orders import Cause, shown
from .record import CLOSING, Key, Left, Record, Steps, Unit, Writes, union
from .writers import Writers

_WORTH_A_START = 0.3  # seconds


def with_spoiled(old: Record, writers: Writers, stale: dict[Cause, Steps], more: Steps) -> Steps:
    """All that are stale, given `more`. Those which state makes so are added to `stale`."""
    for cell, steps in writers.spoiled(union(stale.values()) | more).items():
        cause = "state", shown(cell, old.modules)
        stale[cause] = stale.get(cause, 0) | steps
    return union(stale.values()) | more


class Schedule:
    def __init__(
        self,
        old: Record,
        writers: Writers,
        causes: dict[Cause, Steps],
        slots: list[Slot],
        filled: Writes,
    ) -> None:
        self._old, self._writers, self.causes, self.slots = old, writers, causes, slots
        self._intact = union(it.unit.step for it in slots if it.unit)
        broken = union(it.step for it in old.units) & ~self._intact
        self.stale = with_spoiled(old, writers, causes, broken)
        new = [it.at for it in slots if not it.unit and it.at < len(old.units)]
        # A new test is taken to reach what its neighbours do.
        running = self.stale & self._intact | union(old.units[at].step for at in new) | CLOSING
        self.needed = writers.needed(running, max(new, default=-1) + 1)
        self.needed |= union(old.units[at].step for at in new if writers.needers(at))
        # Running a few more writers now is cheaper than another run, should their readers go stale.
        spare = (
            writers.needed(writers.exposed(self.stale) & self._intact) & ~self.needed & ~self.stale
        )
        imported = union(it.unit.step for it in slots if it.unit and it.tests)
        if sum(it.seconds for it in old.units if it.step & spare) < _WORTH_A_START:
            self.needed |= spare & imported
        self.units: list[Unit] = []  # of the new record
        self.reused: Steps = 0
        self.rerun: Steps = 0
        self.doubt = ""  # why another run has to follow
        self.fickle = set(old.fickle)
        self._filled = dict(filled)  # what caches hold at this point of the plain run
        self._expected: Writes = {}  # the part of that which reused tests would have put there
        self._explained: Steps = 0  # they meet other state than last time
        self._left, self._settled = Left({}, {}), 0

    def lacks_imports(self) -> bool:
        running = self.stale | self.needed
        return any(it.unit.step & running for it in self.slots if it.unit and not it.tests)

    def is_stale(self, slot: Slot) -> bool:
        return not slot.unit or bool(slot.unit.step & self.stale)

    def has_only_failed(self, slot: Slot) -> bool:
        """Whether the unit runs for no other reason than that it failed last time."""
        reasons = union(steps for (kind, _), steps in self.causes.items() if kind != "failed")
        return bool(
            slot.unit
            and slot.unit.due == "failed"
            and not slot.unit.step & (reasons | self._explained)
        )

    def settle(self, until: int) -> None:
        """Compare what has run with the stale units that it replaces, up to this old one."""
        old = Left({}, {})
        for unit in self._old.units[self._settled : until]:
            old.add(*((unit.writes, unit.fills) if unit.step & self.stale else ({}, {})))
        self._settled = max(self._settled, until)
        new, self._left = self._left, Left({}, {})
        if any(old) or any(new):
            self._spoil(self._writers.differences(old, new, self._filled))

    def passed(self, slot: Slot) -> None:
        """Call for a unit that was not stale, once it has run or been reused."""
        self._settled = slot.at + 1

    def _spoil(self, keys: set[Key]) -> None:
        later = self._writers.later[self._settled - 1] if self._settled else -1
        more = 0
        for key in keys:
            self._explained |= self._writers.readers(key) & later
            if steps := self._writers.readers(key) & later & ~self.stale & ~CLOSING:
                cause = "state", shown(key[0], self._old.modules)
                self.causes[cause] = self.causes.get(cause, 0) | steps
                more |= steps
        if more:
            self.stale = with_spoiled(self._old, self._writers, self.causes, self.stale | more)
            self.needed |= self._writers.needed(self.stale & self._intact & later)
            if self.needed & self.reused or self.lacks_imports():
                self.doubt = "a test now leaves other state behind, which later tests reach"

    def reuse(self, unit: Unit) -> None:
        self.units.append(unit)
        self.reused |= unit.step
        for key, entry in unit.fills.items():
            if key not in self._filled:
                self._filled[key] = self._expected[key] = entry

    def add(self, unit: Unit, is_stale: bool) -> None:
        """One that has just run. If it was not stale, it can only have done what it did before."""
        # The plain run would have found the others there.
        fills = {key: it for key, it in unit.fills.items() if key not in self._expected}
        for key, now in unit.fills.items():
            if self._expected.pop(key, now) != now:
                self.fickle.add(key)
                self.doubt = f"{shown(key[0], self._old.modules)} depends on which test fills it"
                unit = unit._replace(due=unit.due or "doubt")
        self.units.append(unit)
        self._filled |= unit.fills
        if is_stale:
            self.rerun |= unit.step
            self._left.add(unit.writes, fills)

    def fail(self, steps: Steps) -> None:
        self.units[:] = [
            it._replace(due=it.due or "doubt") if it.step & steps else it for it in self.units
        ]

    def finish(self, reached: int) -> None:
        """`reached` slots have been dealt with. The other old units stay as they are."""
        rest = self.slots[reached:]
        self.settle(rest[0].at if rest else len(self._old.units))
        for unit in self._old.units[self._settled :]:
            due = unit.due or ("not run" if unit.step & self.stale else "")
            self.units.append(unit._replace(due=due))
