"""Facts in `refs/click/facts`: lines that are only ever added, so that clones merge as sets.

A fact's lines share one of 256 blobs, chosen by its id. The index holds what those lines come to.
"""

from __future__ import annotations

import os

from clickgit.store import refs
from clickgit.store.state import State, discard, load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from clickgit.repository import Repository
    from clickgit.store.shelf import Shelf

    Json = dict[str, Any]
    Known = tuple[Json, list[tuple[float, bool, str]]]  # a fact; when, confirmed, by which run

FACTS = refs.FACTS
OUTBOX = "facts-outbox"
LARGEST_BLOB = refs.LARGEST_BLOB[FACTS]


def shelf_key(fact_id: str) -> str:
    return fact_id[:2] + "0"


def add_lines(shelf: Shelf, key: str, lines: Iterable[bytes]) -> set[bytes]:
    """Returns those that are new. A blob that cannot be read raises, so is never written over."""
    old = shelf.lines(key, LARGEST_BLOB)
    if new := set(lines) - old:
        shelf.put_lines(key, old | new)
    return new


class Store:
    def __init__(self, repository: Repository) -> None:
        self.repository, self.state = repository, State(repository)

    def _outbox(self) -> dict[str, dict[str, list[bytes]]]:
        letters = {path: load(path) for path in self.state.paths_in(OUTBOX)}
        return {path: letter for path, letter in letters.items() if letter}

    def known(self) -> list[Known]:
        """Every fact with its observations, the newest first."""
        # The outbox comes first: a line leaves it only once the ref has it.
        letters, stamp = self._outbox(), refs.stamp(self.repository, self.state, FACTS)
        indexed, blobs = self.state.recall("facts") or (None, {})
        if letters or indexed != stamp:
            blobs = self._reindexed(blobs, list(letters.values()))
            self.state.remember("facts", (None if letters else stamp, blobs))
        found: list[Known] = [each for _, facts in blobs.values() for each in facts]
        return sorted(found, key=lambda each: (-each[0]["recorded_at"], each[0]["id"]))

    def _reindexed(self, old: Json, letters: list[dict[str, list[bytes]]]) -> Json:
        from clickgit.store.objects import open_objects
        from clickgit.store.shelf import read_shelves
        from clickgit.ui_facts.lines import resolve

        (shelf,) = read_shelves(self.repository, open_objects(self.repository), FACTS)
        blobs = {}
        for key in {*shelf.names(), *(key for letter in letters for key in letter)}:
            waiting = {line for letter in letters for line in letter.get(key, ())}
            oid = None if waiting else shelf.get(key)
            if oid and old.get(key, [None])[0] == oid:
                blobs[key] = old[key]
            else:
                blobs[key] = oid, resolve(shelf.lines(key, LARGEST_BLOB) | waiting)
        return blobs

    def post(self, lines: dict[str, list[bytes]]) -> None:
        """Add lines, given by key. Where `.git` is read-only they wait for a hook."""
        if lines:
            self.state.save(f"{OUTBOX}/{os.urandom(8).hex()}", lines)
            self.fold()

    def fold(self) -> None:
        if not (self.repository.is_writable() and self.state.paths_in(OUTBOX)):
            return
        from clickgit.store.objects import open_objects
        from clickgit.store.shelf import update_shelves

        with self.state.lock("facts"):
            posted, letters = self.state.paths_in(OUTBOX), self._outbox()

            def edit(shelf: Shelf) -> None:
                for letter in letters.values():
                    for key, lines in letter.items():
                        add_lines(shelf, key, lines)

            update_shelves(self.repository, open_objects(self.repository), (FACTS,), edit)
            for path in {*posted, *letters}:  # a damaged one too, or every hook would come here
                discard(path)
