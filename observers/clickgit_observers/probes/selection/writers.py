"""State that tests leave behind: who writes it, and whom that draws into a run."""

from __future__ import annotations

from .reach import Reach
from .record import CLOSING, EVERY_STEP, IMPORT, SEEDED, Left, Record, Root, Steps, Writes

# Code that names these can tell a filled cache from an empty one.
_SEES_IMPORTS, _SEES_CACHES = "modules", "cache_info"


def differences(old: Left, new: Left, filled: Writes, old_fills: Writes) -> set[Root]:
    """Where some steps have left other state than they did. `filled` is all that caches now hold."""
    keys = old.writes.keys() | new.writes.keys()
    found = {key[0] for key in keys if old.writes.get(key, b"") != new.writes.get(key, b"")}
    found.update(key[0] for key in keys if new.writes.get(key) is None)
    found.update(key[0] for key, was in old.fills.items() if was is None or filled.get(key) != was)
    found.update(key[0] for key, now in new.fills.items() if old_fills.get(key, now) != now)
    return found


class Writers:
    def __init__(
        self, record: Record, reach: Reach, left_files: dict[Root, tuple[Steps, Steps]]
    ) -> None:
        self._record, self._reach, self._units = record, reach, record.units
        self._readers = {cell: readers for cell, (_, readers) in left_files.items()}
        # Whoever reaches these may have written them, and nothing tells what.
        unseen = {cell: writers for cell, (writers, _) in left_files.items()}
        seeded = {cell for it in record.units for cell, _ in it.writes if cell[1] == SEEDED}
        unseen |= {cell: self.readers(cell) for cell in (*reach.opaque_roots(), *seeded)}
        self._unseen = {cell: steps for cell, steps in unseen.items() if steps}
        self.later: list[Steps] = []  # for each unit, the steps after it
        steps = CLOSING
        for unit in reversed(record.units):
            self.later.append(steps)
            steps |= unit.step
        self.later.reverse()
        self.fills = {key: it for unit in record.units for key, it in unit.fills.items()}
        self._needers: dict[int, Steps] = {}

    def readers(self, cell: Root) -> Steps:
        if cell not in self._readers:
            self._readers[cell] = self._reach.readers(cell)
        return self._readers[cell]

    def _uncomparable(self, at: int) -> list[Root]:
        """What the unit writes, where running it again will not show whether it writes the same."""
        unit, fickle = self._units[at], self._record.fickle
        cells = [cell for cell, writers in self._unseen.items() if writers & unit.step]
        for writes in (unit.writes, unit.fills):
            cells += {cell for (cell, _), left in writes.items() if left is None or cell in fickle}
        return cells

    def needers(self, at: int) -> Steps:
        """The later steps that cannot run without this unit."""
        if at not in self._needers:
            unit, named, steps = self._units[at], self._record.uses.attributes, 0
            for cell in {*(cell for cell, _ in unit.writes), *self._uncomparable(at)}:
                steps |= self.readers(cell)
            for cell in {cell for cell, _ in unit.fills}:
                is_import = cell[1] == IMPORT and not cell[0]
                steps |= (
                    named.get(_SEES_IMPORTS, 0)
                    if is_import
                    else named.get(_SEES_CACHES, 0) & self.readers(cell)
                )
            # Closing hooks need only what they name: the runner's own do without any test.
            self._needers[at] = steps & self.later[at] & (~CLOSING if steps == EVERY_STEP else -1)
        return self._needers[at]

    def reads_everything(self, at: int) -> bool:
        """Whether a later test needs this unit even if nothing is known of that test."""
        return any(self.readers(cell) == EVERY_STEP for cell, _ in self._units[at].writes)

    def spoiled(self, stale: Steps) -> dict[Root, Steps]:
        """Later readers that are stale too, by the state that makes them so."""
        found: dict[Root, Steps] = {}
        for at, unit in enumerate(self._units):
            for cell in self._uncomparable(at) if unit.step & stale else ():
                if more := self.readers(cell) & self.later[at] & ~stale & ~CLOSING:
                    found[cell] = found.get(cell, 0) | more
                    stale |= more
        return found

    def exposed(self, stale: Steps) -> Steps:
        """Later readers that become stale if these steps turn out to leave something else."""
        found = 0
        for at, unit in enumerate(self._units):
            if unit.step & stale:
                for cell in {cell for cell, _ in (*unit.writes, *unit.fills)}:
                    found |= self.readers(cell) & self.later[at]
        return found

    def needed(self, running: Steps, before: int = 0) -> Steps:
        """The earlier writers of what these steps reach. New tests run after `before` units."""
        found = 0
        for at in reversed(range(len(self._units))):
            if self.needers(at) & (running | found) or (at < before and self.reads_everything(at)):
                found |= self._units[at].step
        return found & ~running
