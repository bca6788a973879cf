"""Receipts in Git notes, and an index from trees to the commits whose notes speak of them."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable
from math import inf

from clickgit.base.console import DAY
from clickgit.base.lines import Line, canonical, parse_lines
from clickgit.git.notes_tree import Notes
from clickgit.git.objects import Unreadable
from clickgit.git.private_folder import PrivateFolder
from clickgit.git.refs import RECEIPTS as RECEIPTS
from clickgit.git.repository import Repository
from clickgit.store.line_set import LineSet, Rule, Trees

RECEIPT, REVOCATION = "receipt", "revocation"
LARGEST_LINE = 32 << 10
LIFETIME = 90 * DAY
KEPT_ALIKE = 4
_KEY_LENGTH = 16


def _baseline(line: Line) -> str:
    return str(line.inner("lineage", "baseline") or line.text("revokes"))


def _keys(line: Line) -> list[str]:
    ends = (step[32:] for step in line.texts("steps"))
    return [line.text("tree"), line.text("core"), _baseline(line), *ends]


def _likeness(line: Line) -> tuple[object, ...]:
    named = map(line.text, ("v", "check", "definition", "platform"))
    return *named, line.fields.get("signature") is None, str(line.inner("shards", "share") or "")


def revocations(lines: Iterable[bytes]) -> list[Line]:
    likely = parse_lines(line for line in lines if REVOCATION.encode() in line)
    return [it for it in likely if it.kind == REVOCATION]


def unexpired(lines: set[bytes], expiry_clock: float = inf) -> set[bytes]:
    now, kept, revoked = time.time(), set(), set(map(_baseline, revocations(lines)))
    alike: Counter[object] = Counter()
    for line in sorted(parse_lines(lines), key=lambda it: -it.recency(now)):
        is_receipt = line.kind == RECEIPT
        age = min(now, expiry_clock) - line.time
        if age > LIFETIME * (1 if is_receipt else 2) or len(line.raw) > LARGEST_LINE:
            continue
        if is_receipt:
            if _baseline(line) in revoked or alike[likeness := _likeness(line)] >= KEPT_ALIKE:
                continue
            alike[likeness] += 1
        kept.add(line.raw)
    return kept


class ReceiptRule(Rule):
    ref = RECEIPTS

    def __init__(self, skipped: set[str]) -> None:
        self._skipped = skipped

    def kept(self, old: set[bytes], offered: set[bytes]) -> set[bytes]:
        return unexpired(old | offered)

    def on_unreadable(self, commit: str, error: Unreadable) -> None:
        self._skipped.add(f"skipped the receipt note on {commit[:12]}. {error}")


class ReceiptNotes:
    def __init__(self, repository: Repository, private: PrivateFolder) -> None:
        self._private = private
        self.skipped: set[str] = set()  # what could not be read, and why
        self.line_set = LineSet(repository, ReceiptRule(self.skipped))
        self.refresh()

    def refresh(self) -> None:
        """Forget what has been read, as the ref has moved."""
        self._trees: Trees = ()
        self._index: dict[str, tuple[str, str]] | None = None
        # Many commits of a range can lead to the same notes.
        self._found: dict[str, list[str]] = {}
        self._revoked: dict[str, set[str]] = {}

    def _read(self) -> Trees:
        self._trees = self._trees or self.line_set.read()
        return self._trees

    def lines(self, commit: str) -> set[bytes]:
        return self.line_set.lines(self._read(), commit)

    def commits_with(self, key: str) -> list[str]:
        """The commits whose notes name this tree, core digest, baseline or approved state."""
        if self._index is None:
            self._index = self._refreshed_index()
        if (wanted := f" {key[:_KEY_LENGTH]}") not in self._found:
            buckets = (rows.splitlines() for _, rows in self._index.values() if wanted in rows)
            self._found[wanted] = [it.split()[0] for rows in buckets for it in rows if wanted in it]
        return self._found[wanted]

    def _refreshed_index(self) -> dict[str, tuple[str, str]]:
        (tree,), old, new = self._read(), self._private.recall("receipts") or {}, {}
        for prefix, stamp in tree.stamps().items():
            if old.get(prefix, [None])[0] == stamp:
                new[prefix] = old[prefix]
            else:
                new[prefix] = stamp, "\n".join(map(self._index_row, tree.bucket(prefix)))
        if new != old:
            self._private.remember("receipts", new)
        return new

    def _index_row(self, commit: str) -> str:
        keys = {key for line in parse_lines(self.lines(commit)) for key in _keys(line)}
        return " ".join([commit, *(key[:_KEY_LENGTH] for key in keys if key.isalnum())])

    def is_revoked(self, baseline: str) -> bool:
        return any(baseline in self._revoked_on(commit) for commit in self.commits_with(baseline))

    def _revoked_on(self, commit: str) -> set[str]:
        if commit not in self._revoked:
            self._revoked[commit] = set(map(_baseline, revocations(self.lines(commit))))
        return self._revoked[commit]

    def add(self, additions: Notes) -> None:
        if additions:
            self.line_set.add(additions)
            self.refresh()

    def revoke(self, baselines: list[str]) -> None:
        """A revocation goes wherever a receipt did, and so reaches the same peers."""
        additions: Notes = {}
        for baseline in baselines:
            entry = {"v": 1, "kind": REVOCATION, "time": int(time.time()), "revokes": baseline}
            for commit in self.commits_with(baseline):
                additions.setdefault(commit, set()).add(canonical(entry))
        self.add(additions)
