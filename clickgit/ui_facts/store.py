"""Facts in `refs/click/facts`, read through an index of what their lines come to.

A fact's lines share one of 256 notes, chosen by its id. A hook event loads this module.
"""

from __future__ import annotations

import os

from clickgit.git import refs
from clickgit.git.private_folder import PrivateFolder, discard, load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.git.notes_tree import Notes
    from clickgit.git.objects import Item
    from clickgit.git.repository import Repository
    from clickgit.ui_facts.records import Known

    Index = dict[str, tuple[Item | None, list[Known]]]  # by key: the note, and what it comes to

FACTS = refs.FACTS
OUTBOX = "facts-outbox"


def note_key(fact_id: str) -> str:
    return fact_id[:2] + "0"


def _pending_in(paths: list[str]) -> Notes:
    pending: Notes = {}
    for path in paths:
        for key, lines in (load(path) or {}).items():
            pending.setdefault(key, set()).update(lines)
    return pending


class Store:
    def __init__(self, repository: Repository) -> None:
        self._repository, self._private = repository, PrivateFolder(repository)

    def known(self) -> list[Known]:
        """Every fact with its observations, the newest first."""
        # The outbox comes first: a line leaves it only once the ref has it.
        pending = _pending_in(self._private.paths_in(OUTBOX))
        stamp = refs.stamp(self._repository, self._private, FACTS)
        indexed, index = self._private.recall("facts") or (None, {})
        if pending or indexed != stamp:
            index = self._reindexed(index, pending)
            self._private.remember("facts", (None if pending else stamp, index))
        found: list[Known] = [each for _, facts in index.values() for each in facts]
        return sorted(found, key=lambda each: (-each[0]["recorded_at"], each[0]["id"]))

    def _reindexed(self, old: Index, pending: Notes) -> Index:
        from clickgit.store.fact_notes import fact_lines
        from clickgit.ui_facts.lines import resolve

        line_set, index = fact_lines(self._repository), {}
        trees = line_set.read()
        for key in {*trees[0].names(), *pending}:
            note = None if key in pending else trees[0].get(key)
            if note and key in old and old[key][0] == note:
                index[key] = old[key]
            else:
                index[key] = note, resolve({*line_set.lines(trees, key), *pending.get(key, ())})
        return index

    def add(self, lines: dict[str, list[bytes]]) -> None:
        """Add lines, given by key. Where `.git` is read-only they wait for a hook."""
        if lines:
            self._private.save(f"{OUTBOX}/{os.urandom(8).hex()}", lines)
            self.flush()

    def flush(self) -> None:
        """Move the outbox into the ref, if Git's folder is writable."""
        if not (self._repository.is_writable() and self._private.paths_in(OUTBOX)):
            return
        from clickgit.store.fact_notes import fact_lines

        with self._private.lock("facts"):
            paths = self._private.paths_in(OUTBOX)
            fact_lines(self._repository).add(_pending_in(paths))
            for path in paths:  # a damaged one too, or every hook would come here
                discard(path)
