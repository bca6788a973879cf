"""Facts in `refs/click/facts`: lines that are only ever added, so that clones merge as sets.

A fact's lines share one of 256 blobs, chosen by its id. The index holds what those lines come to.
"""

from __future__ import annotations

import os

from clickgit.git import refs
from clickgit.git.private_folder import PrivateFolder, discard, load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from clickgit.git.repository import Repository
    from clickgit.store.line_set import LineSet

    Json = dict[str, Any]
    Known = tuple[Json, list[tuple[float, bool, str]]]  # a fact; when, confirmed, by which run

FACTS = refs.FACTS
OUTBOX = "facts-outbox"


def shelf_key(fact_id: str) -> str:
    return fact_id[:2] + "0"


class Store:
    def __init__(self, repository: Repository) -> None:
        self.repository, self.private = repository, PrivateFolder(repository)

    def _line_set(self) -> LineSet:
        from clickgit.store.fact_notes import FactRule
        from clickgit.store.line_set import LineSet

        return LineSet(self.repository, FactRule())

    def _outbox(self) -> dict[str, dict[str, list[bytes]]]:
        letters = {path: load(path) for path in self.private.paths_in(OUTBOX)}
        return {path: letter for path, letter in letters.items() if letter}

    def known(self) -> list[Known]:
        """Every fact with its observations, the newest first."""
        # The outbox comes first: a line leaves it only once the ref has it.
        letters, stamp = self._outbox(), refs.stamp(self.repository, self.private, FACTS)
        indexed, blobs = self.private.recall("facts") or (None, {})
        if letters or indexed != stamp:
            blobs = self._reindexed(blobs, list(letters.values()))
            self.private.remember("facts", (None if letters else stamp, blobs))
        found: list[Known] = [each for _, facts in blobs.values() for each in facts]
        return sorted(found, key=lambda each: (-each[0]["recorded_at"], each[0]["id"]))

    def _reindexed(self, old: Json, letters: list[dict[str, list[bytes]]]) -> Json:
        from clickgit.ui_facts.lines import resolve

        line_set = self._line_set()
        trees = line_set.read()
        shelf = trees[-1]
        blobs = {}
        for key in {*shelf.names(), *(key for letter in letters for key in letter)}:
            waiting = {line for letter in letters for line in letter.get(key, ())}
            oid = None if waiting else shelf.get(key)
            if oid and old.get(key, [None])[0] == oid:
                blobs[key] = old[key]
            else:
                blobs[key] = oid, resolve(line_set.lines(trees, key) | waiting)
        return blobs

    def post(self, lines: dict[str, list[bytes]]) -> None:
        """Add lines, given by key. Where `.git` is read-only they wait for a hook."""
        if lines:
            self.private.save(f"{OUTBOX}/{os.urandom(8).hex()}", lines)
            self.flush()

    def flush(self) -> None:
        if not (self.repository.is_writable() and self.private.paths_in(OUTBOX)):
            return
        with self.private.lock("facts"):
            posted, letters = self.private.paths_in(OUTBOX), self._outbox()
            notes: dict[str, set[bytes]] = {}
            for letter in letters.values():
                for key, lines in letter.items():
                    notes.setdefault(key, set()).update(lines)
            self._line_set().add(notes)
            for path in {*posted, *letters}:  # a damaged one too, or every hook would come here
                discard(path)
