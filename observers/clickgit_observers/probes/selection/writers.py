"""State that tests leave behind: who writes it, and whom that draws into a run."""

from __future__ import annotations

from collections import Counter

from .reach import Reach
from .record import (
    CLOSING,
    ENTRY_SIZE,
    EVERY_STEP,
    IMPORT,
    SEEDED,
    SEES_CACHES,
    SHARES_UNSEEN,
    TRAIT,
    Key,
    Left,
    Record,
    Root,
    Steps,
    Writes,
    union,
)

_SMALL = 48  # entries


class Writers:
    def __init__(
        self, record: Record, reach: Reach, left_files: dict[Root, tuple[Steps, Steps]]
    ) -> None:
        self._record, self._reach, self._units = record, reach, record.units
        self._readers = {cell: readers for cell, (_, readers) in left_files.items()}
        # Whoever reaches these may have written them, and nothing tells what.
        unseen = {cell: writers for cell, (writers, _) in left_files.items()}
        seeded = [("", SEEDED, "random")] if "seed" in record.uses.attributes else []
        shared = (*seeded, ("", TRAIT, SHARES_UNSEEN))
        unseen |= reach.opaque_users() | {cell: self.of_cell(cell) for cell in shared}
        self.unseen = {cell: steps for cell, steps in unseen.items() if steps}
        self.later: list[Steps] = []  # for each unit, the steps after it
        steps = CLOSING
        for unit in reversed(record.units):
            self.later.append(steps)
            steps |= unit.step
        self.later.reverse()
        self._fills: dict[Key, list[bytes | None]] = {}
        for fills in (
            *(it.fills for it in record.units),
            *(it[1] for it in record.import_writes.values()),
        ):
            for key, entry in fills.items():
                self._fills.setdefault(key, []).append(entry)
        self._sizes = Counter(cell for cell, _ in self._fills)
        self._needers: dict[int, Steps] = {}

    def differences(self, old: Left, new: Left, filled: Writes) -> set[Key]:
        """Where some steps have left other state than they did. `filled` is what caches hold."""
        keys, forgetful = old.writes.keys() | new.writes.keys(), self._record.forgetful
        found = {
            key
            for key in keys
            if (now := new.writes.get(key)) is None or now != old.writes.get(key)
        }
        for key, was in old.fills.items():
            if was is None or filled.get(key, was if key[0] in forgetful else None) != was:
                found.add(key)
        # A later test used to be the first to ask, perhaps under a key that is only equal.
        added = (
            key for key in new.fills.keys() - old.fills.keys() if len(key[1]) in (0, ENTRY_SIZE)
        )
        found.update(
            (cell, b"")
            for cell, _ in added
            if cell not in forgetful and self._sizes[cell] <= _SMALL
        )
        return found | {
            key for key, now in new.fills.items() if now not in self._fills.get(key, [now])
        }

    def of_cell(self, cell: Root) -> Steps:
        if cell not in self._readers:
            self._readers[cell] = self._reach.readers(cell)
        return self._readers[cell]

    def readers(self, key: Key) -> Steps:
        entries, (cell, entry) = self._record.uses.entries, key
        if len(entry) >= ENTRY_SIZE and (cell, b"") in entries:
            return entries.get((cell, entry[:ENTRY_SIZE]), 0)
        return self.of_cell(cell)

    def _uncomparable(self, at: int) -> list[Key]:
        """What the unit writes, where running it again will not show whether it writes the same."""
        unit, fickle = self._units[at], self._record.fickle
        keys = [(cell, b"") for cell, writers in self.unseen.items() if writers & unit.step]
        for writes in (unit.writes, unit.fills):
            keys += (key for key, left in writes.items() if left is None or key in fickle)
        return keys

    def needers(self, at: int) -> Steps:
        """The later steps that cannot run without this unit."""
        if at not in self._needers:
            unit, uses = self._units[at], self._record.uses
            steps = union(map(self.readers, (*unit.writes, *self._uncomparable(at))))
            for key in unit.fills:
                if key[0] in self._record.forgetful:
                    continue
                # A test may count the calls behind a small cache, or expect their warnings.
                peeking = uses.traits.get(SEES_CACHES, 0) | uses.peeked.get(key[0], 0)
                is_small = self._sizes[key[0]] <= _SMALL
                steps |= self.of_cell(key[0]) if is_small else self.readers(key) & peeking
                steps |= uses.attributes.get("modules", 0) if key[0][:2] == ("", IMPORT) else 0
            # Closing hooks need only what they name: the runner's own do without any test.
            self._needers[at] = steps & self.later[at] & (~CLOSING if steps == EVERY_STEP else -1)
        return self._needers[at]

    def spoiled(self, stale: Steps) -> dict[Root, Steps]:
        """Later readers that are stale too, by the state that makes them so."""
        found: dict[Root, Steps] = {}
        for at, unit in enumerate(self._units):
            for key in self._uncomparable(at) if unit.step & stale else ():
                if more := self.readers(key) & self.later[at] & ~stale & ~CLOSING:
                    found[key[0]] = found.get(key[0], 0) | more
                    stale |= more
        return found

    def exposed(self, stale: Steps) -> Steps:
        """Later readers that become stale if these steps turn out to leave something else."""
        found = 0
        for at, unit in enumerate(self._units):
            if unit.step & (stale | found):
                found |= union(map(self.readers, (*unit.writes, *unit.fills))) & self.later[at]
        return found

    def needed(self, running: Steps, before: int = 0) -> Steps:
        """The earlier writers of what these steps reach. New tests run after `before` units."""
        found = 0
        for at, unit in reversed(list(enumerate(self._units))):
            is_read_by_all = at < before and EVERY_STEP in map(self.readers, unit.writes)
            if is_read_by_all or self.needers(at) & (running | found):
                found |= unit.step
        return found & ~running
