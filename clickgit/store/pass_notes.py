"""Baselines in Git: a note on each commit, and a tree of manifest parts beside it."""

from __future__ import annotations

import time
from collections import Counter
from typing import Any

from clickgit.base.console import DAY
from clickgit.base.lines import canonical, parse_line, recency
from clickgit.git.notes_tree import NotesTree, read_trees, update_trees
from clickgit.git.objects import FILE, FOLDER, Item, Unreadable, open_objects
from clickgit.git.refs import LARGEST_BLOB
from clickgit.git.repository import Repository
from clickgit.store.key import Key
from clickgit.store.passes import (
    KEPT_PER_CHECK,
    KEPT_PER_SHARD,
    MANIFESTS,
    NOTES,
    PASS,
    REVOCATION,
    VERSION,
)
from clickgit.store.seal import LARGEST_PART, is_sealed

Entry = dict[str, Any]

PASS_LIFETIME = 30 * DAY
# Longer than a pass, so that a peer cannot bring back the pass once its revocation is gone.
REVOCATION_LIFETIME = 2 * PASS_LIFETIME
KEPT_IN_ALL = 4_000
LARGEST_NOTE = LARGEST_BLOB[NOTES]


def read_entries(notes: NotesTree) -> dict[bytes, tuple[str, Entry]]:
    """Each readable line, with the commit that it is attached to and its fields."""
    found: dict[bytes, tuple[str, Entry]] = {}
    for commit in notes.names():
        try:
            lines = notes.lines(commit, LARGEST_NOTE)
        except Unreadable:
            continue
        found |= {line: (commit, entry) for line in lines if (entry := parse_line(line))}
    return found


class PassNotes:
    def __init__(self, repository: Repository, key: Key) -> None:
        self._repository = repository
        self._key = key
        self.objects = open_objects(repository)

    def is_own(self, entry: Entry) -> bool:
        return entry["v"] == VERSION and is_sealed(self._key, entry)

    def mend(self) -> None:
        read_trees(self._repository, self.objects, NOTES)

    def own_entries(self) -> list[Entry]:
        (notes,) = read_trees(self._repository, self.objects, NOTES)
        return [entry for _, entry in read_entries(notes).values() if self.is_own(entry)]

    def parts_of(self, manifests: NotesTree, commit: str) -> dict[str, Item]:
        try:
            return self.objects.tree(item[1]) if (item := manifests.get(commit)) else {}
        except Unreadable:
            return {}

    def part(self, commit: str, name: str) -> bytes:
        (manifests,) = read_trees(self._repository, self.objects, MANIFESTS)
        item = self.parts_of(manifests, commit).get(name)
        try:
            return self.objects.blob(item[1], LARGEST_PART) if item else b""
        except Unreadable:
            return b""

    def merge(self, letters: list[dict[str, Any]]) -> None:
        """Add the outbox's letters, and drop what has expired."""
        parts = {
            name: (FILE, self.objects.write("blob", data))
            for letter in letters
            for name, data in letter["parts"].items()
        }
        entries = [letter["entry"] for letter in letters]
        update_trees(
            self._repository,
            self.objects,
            (MANIFESTS, NOTES),
            lambda manifests, notes: self.add(manifests, notes, entries, parts),
        )

    def add(
        self, manifests: NotesTree, notes: NotesTree, entries: list[Entry], parts: dict[str, Item]
    ) -> None:
        old = read_entries(notes)
        new = self._unexpired(old | {canonical(e): (e["commit"], e) for e in entries})
        changed = {(old.get(line) or new[line])[0] for line in old.keys() ^ new.keys()}
        unreadable = set(notes.names() + manifests.names()) - {commit for commit, _ in old.values()}
        for commit in changed | unreadable:
            kept = {line: entry for line, (home, entry) in new.items() if home == commit}
            notes.put_lines(commit, kept)
            tree = self.parts_of(manifests, commit)
            if all(entry["v"] == VERSION for entry in kept.values()):
                wanted = {str(name) for entry in kept.values() for name in _part_names(entry)}
                tree = {name: item for name, item in (tree | parts).items() if name in wanted}
            else:  # a later version's parts are not ours to judge
                tree |= parts
            manifests.put(commit, (FOLDER, self.objects.write_tree(tree)) if tree else None)

    def _unexpired(self, lines: dict[bytes, tuple[str, Entry]]) -> dict[bytes, tuple[str, Entry]]:
        now, kept = time.time(), {}
        revocations = [e for _, e in lines.values() if e.get("kind") == REVOCATION]
        revoked = {entry["revokes"] for entry in revocations if self.is_own(entry)}
        counts: Counter[str] = Counter()
        for line, (commit, entry) in sorted(lines.items(), key=lambda it: -recency(it[1][1], now)):
            is_pass, check = entry.get("kind") == PASS, str(entry.get("check"))
            if now - entry["time"] > (PASS_LIFETIME if is_pass else REVOCATION_LIFETIME):
                continue
            if is_pass:
                # A revoked pass goes too, so that damage to its revocation cannot revive it.
                most = KEPT_PER_SHARD if entry.get("most") == KEPT_PER_SHARD else KEPT_PER_CHECK
                full = counts[check] >= most or counts[""] >= KEPT_IN_ALL
                if full or str(entry.get("id")) in revoked:
                    continue
                counts.update((check, ""))
            kept[line] = commit, entry
        return kept


def _part_names(entry: Entry) -> list[object]:
    names = entry.get("parts")
    return names if isinstance(names, list) else []
