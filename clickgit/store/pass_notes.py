"""Passes in Git: a note on each commit, and a tree of manifest parts beside it."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from clickgit.base.console import DAY
from clickgit.base.lines import Line, canonical, parse_lines
from clickgit.git.notes_tree import Notes
from clickgit.git.objects import FILE, Unreadable
from clickgit.git.refs import LARGEST_BLOB, MANIFESTS, NOTES
from clickgit.git.repository import Repository
from clickgit.store.key import Key
from clickgit.store.line_set import LineSet, Parts, Rule
from clickgit.store.pass_format import (
    KEPT_IN_ALL,
    KEPT_PER_CHECK,
    KEPT_PER_COMMAND,
    KEPT_PER_SHARD,
    OWN_VERSIONS,
    PASS,
    REVOCATION,
)
from clickgit.store.seal import is_sealed

PASS_LIFETIME = 30 * DAY
# Longer than a pass, so that a peer cannot bring back the pass once its revocation is gone.
REVOCATION_LIFETIME = 2 * PASS_LIFETIME


def _quotas(line: Line) -> dict[tuple[str, str], int]:
    """The groups that a pass counts in, each with the most that it may hold."""
    most = KEPT_PER_SHARD if line.fields.get("most") == KEPT_PER_SHARD else KEPT_PER_CHECK
    quotas = {("all", ""): KEPT_IN_ALL, ("check", line.text("check")): most}
    if command := line.text("command"):
        quotas["command", command] = KEPT_PER_COMMAND
    return quotas


class PassRule(Rule):
    ref, parts_ref = NOTES, MANIFESTS
    spans_notes = drops_unreadable = True

    def __init__(self, key: Key) -> None:
        self._key = key

    def own(self, lines: Iterable[Line]) -> list[Line]:
        return [
            it for it in lines if it.version in OWN_VERSIONS and is_sealed(self._key, it.fields)
        ]

    def kept(self, old: set[bytes], offered: set[bytes]) -> set[bytes]:
        now, lines, kept = time.time(), parse_lines(old | offered), set()
        revoked = {
            it.text("revokes") for it in self.own(it for it in lines if it.kind == REVOCATION)
        }
        counts: Counter[tuple[str, str]] = Counter()
        for line in sorted(lines, key=lambda it: -it.recency(now)):
            is_pass = line.kind == PASS and line.version in OWN_VERSIONS
            if now - line.time > (PASS_LIFETIME if is_pass else REVOCATION_LIFETIME):
                continue
            if is_pass:
                quotas = _quotas(line)
                # A revoked pass goes too, so that damage to its revocation cannot revive it.
                if line.text("id") in revoked or any(counts[it] >= quotas[it] for it in quotas):
                    continue
                counts.update(quotas.keys())
            kept.add(line.raw)
        return kept

    kept_on_remote = kept

    def sound(self, commit: str, lines: set[bytes]) -> set[bytes]:
        return {it.raw for it in self.own(parse_lines(lines)) if it.text("commit") == commit}

    def sent(
        self, commit: str, ours: set[bytes], theirs: set[bytes], is_public: bool
    ) -> set[bytes]:
        new = self.sound(commit, ours - theirs)
        if is_public:
            return new
        held = {it.text("id") for it in self.own(parse_lines(theirs))}
        return {it.raw for it in parse_lines(new) if it.fields.get("revokes") in held}

    def named_parts(self, lines: set[bytes]) -> set[str] | None:
        parsed = parse_lines(lines)
        if any(it.version not in OWN_VERSIONS for it in parsed):
            return None  # a later version's parts are not ours to judge
        return {name for it in parsed for name in it.texts("parts")}


class PassNotes:
    def __init__(self, repository: Repository, key: Key) -> None:
        self._rule = PassRule(key)
        self.line_set = LineSet(repository, self._rule)

    def mend(self) -> None:
        self.line_set.read()

    def own_entries(self) -> list[dict[str, Any]]:
        return [it.fields for it in self._rule.own(parse_lines(self.line_set.all_lines()))]

    def part(self, commit: str, name: str) -> bytes:
        item = self.line_set.parts(self.line_set.read(), commit).get(name)
        try:
            return self.line_set.objects.blob(item[1], LARGEST_BLOB[MANIFESTS]) if item else b""
        except Unreadable:
            return b""

    def merge(self, pending: Iterable[Mapping[str, Any]]) -> None:
        """Add each `entry` with its `parts`, and drop what has expired."""
        notes: Notes = {}
        parts: Parts = {}
        for each in pending:
            notes.setdefault(each["entry"]["commit"], set()).add(canonical(each["entry"]))
            for name, data in each["parts"].items():
                parts[name] = FILE, self.line_set.objects.write("blob", data)
        self.line_set.add(notes, parts)
