"""Receipts in Git notes, and an index from trees to the commits whose notes speak of them."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterable
from math import inf
from typing import TYPE_CHECKING, Any

from clickgit.base.console import DAY
from clickgit.base.lines import canonical, parse_line, recency
from clickgit.git import refs
from clickgit.git.notes_tree import NotesTree, read_trees, update_trees
from clickgit.git.objects import Unreadable, open_objects
from clickgit.git.private_folder import PrivateFolder
from clickgit.git.repository import Repository

if TYPE_CHECKING:
    from clickgit.receipts.model import Receipt

RECEIPTS = refs.RECEIPTS
LARGEST_NOTE = refs.LARGEST_BLOB[RECEIPTS]
LARGEST_LINE = 32 << 10
LIFETIME = 90 * DAY
KEPT_ALIKE = 4
_KEY_LENGTH = 16

Entry = dict[str, Any]


def baseline_of(entry: Entry) -> str:
    lineage = entry.get("lineage")
    return str(lineage.get("baseline") if isinstance(lineage, dict) else entry.get("revokes"))


def _keys(entry: Entry) -> list[object]:
    steps = entry.get("steps")
    ends = [str(step)[32:] for step in steps] if isinstance(steps, list) else []
    return [entry.get("tree"), entry.get("core"), baseline_of(entry), *ends]


def unexpired(lines: Iterable[bytes], expiry_clock: float = inf) -> set[bytes]:
    """The rule that every peer applies to a note, so that merging cannot grow it for ever."""
    entries = [(line, entry) for line in sorted(lines) if (entry := parse_line(line))]
    revoked = {baseline_of(entry) for _, entry in entries if entry.get("kind") == "revocation"}
    now, kept = time.time(), set()
    alike: Counter[str] = Counter()
    for line, entry in sorted(entries, key=lambda pair: -recency(pair[1], now)):
        is_receipt = entry.get("kind") == "receipt"
        age = min(now, expiry_clock) - entry["time"]
        if age > LIFETIME * (1 if is_receipt else 2) or len(line) > LARGEST_LINE:
            continue
        if is_receipt:
            sort = str([entry.get(name) for name in ("v", "check", "definition", "platform")])
            shards = entry.get("shards")
            sort += str(
                [
                    entry.get("signature") is None,
                    (isinstance(shards, dict) and shards.get("share")) or None,
                ]
            )
            if baseline_of(entry) in revoked or alike[sort] >= KEPT_ALIKE:
                continue
            alike[sort] += 1
        kept.add(line)
    return kept


class ReceiptNotes:
    def __init__(self, repository: Repository, private: PrivateFolder) -> None:
        self._repository, self._private = repository, private
        self.objects = open_objects(repository)
        self.skipped: set[str] = set()  # what could not be read, and why
        self._shelf: NotesTree | None = None
        self._index: dict[str, tuple[str, str]] | None = None
        # Many commits of a range can lead to the same notes.
        self._found: dict[str, list[str]] = {}
        self._receipts: dict[str, dict[str, dict[bytes, Receipt]]] = {}
        self._revoked: dict[str, set[str]] = {}

    @property
    def shelf(self) -> NotesTree:
        if self._shelf is None:
            (self._shelf,) = read_trees(self._repository, self.objects, RECEIPTS)
        return self._shelf

    def lines(self, commit: str, shelf: NotesTree | None = None) -> set[bytes]:
        try:
            return (shelf or self.shelf).lines(commit, LARGEST_NOTE)
        except Unreadable as error:
            self.skipped.add(f"skipped the receipt note on {commit[:12]}. {error}")
            return set()

    def receipts(self, commit: str) -> dict[str, dict[bytes, Receipt]]:
        """Those on a commit, by the check's name and then by their line."""
        from clickgit.receipts.model import VERSION, Receipt, parse_record

        if commit not in self._receipts:
            found = self._receipts[commit] = {}
            for line in self.lines(commit):
                entry = parse_line(line)
                if entry and (entry["v"] > VERSION or entry.get("kind") == "revocation"):
                    continue
                if (record := parse_record(line)) is None:
                    self.skipped.add(
                        f"skipped a malformed line in the receipt note on {commit[:12]}"
                    )
                elif isinstance(record, Receipt):
                    found.setdefault(record.check, {})[line] = record
        return self._receipts[commit]

    def commits_with(self, key: str) -> list[str]:
        """The commits whose notes name this tree, core digest, baseline or approved state."""
        if self._index is None:
            self._index = self._refreshed_index()
        if (wanted := f" {key[:_KEY_LENGTH]}") not in self._found:
            buckets = (rows.splitlines() for _, rows in self._index.values() if wanted in rows)
            self._found[wanted] = [it.split()[0] for rows in buckets for it in rows if wanted in it]
        return self._found[wanted]

    def _refreshed_index(self) -> dict[str, tuple[str, str]]:
        old, new = self._private.recall("receipts") or {}, {}
        for prefix, stamp in self.shelf.stamps().items():
            if old.get(prefix, [None])[0] == stamp:
                new[prefix] = old[prefix]
            else:
                new[prefix] = stamp, "\n".join(map(self._index_row, self.shelf.bucket(prefix)))
        if new != old:
            self._private.remember("receipts", new)
        return new

    def _index_row(self, commit: str) -> str:
        entries = filter(None, map(parse_line, self.lines(commit)))
        keys = {str(key) for entry in entries for key in _keys(entry)}
        return " ".join([commit, *(key[:_KEY_LENGTH] for key in keys if key.isalnum())])

    def is_revoked(self, baseline: str) -> bool:
        return any(baseline in self._revoked_on(commit) for commit in self.commits_with(baseline))

    def _revoked_on(self, commit: str) -> set[str]:
        if commit not in self._revoked:
            lines = (line for line in self.lines(commit) if b"revocation" in line)
            entries = (it for it in map(parse_line, lines) if it and it.get("kind") == "revocation")
            self._revoked[commit] = set(map(baseline_of, entries))
        return self._revoked[commit]

    def update(self, edit: Callable[[NotesTree], None]) -> None:
        with self._private.lock("receipts"):
            update_trees(self._repository, self.objects, (RECEIPTS,), edit)
        self._shelf = self._index = None
        self._found, self._receipts, self._revoked = {}, {}, {}

    def add(self, additions: dict[str, set[bytes]]) -> None:
        def edit(shelf: NotesTree) -> None:
            for commit, lines in additions.items():
                shelf.put_lines(commit, unexpired(self.lines(commit, shelf) | lines))

        if additions:
            self.update(edit)

    def revoke(self, baselines: list[str]) -> None:
        """A revocation goes wherever a receipt did, and so reaches the same peers."""
        additions: dict[str, set[bytes]] = {}
        for baseline in baselines:
            entry = {"v": 1, "kind": "revocation", "time": int(time.time()), "revokes": baseline}
            for commit in self.commits_with(baseline):
                additions.setdefault(commit, set()).add(canonical(entry))
        self.add(additions)

    def expire(self) -> None:
        def edit(shelf: NotesTree) -> None:
            for commit in shelf.names():
                if (lines := self.lines(commit, shelf)) != (kept := unexpired(lines)):
                    shelf.put_lines(commit, kept)

        self.update(edit)
