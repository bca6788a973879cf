"""Baselines and revocations, as a decision reads them and a run adds to them.

Git refs hold the truth. The outbox holds what has not reached them yet, and the index is a copy
that a hit can read without loading pygit2.
"""

from __future__ import annotations

import marshal
import os
import time

from clickgit.git import refs
from clickgit.git.private_folder import discard, load
from clickgit.model.passes import Pass

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from clickgit.git.private_folder import PrivateFolder
    from clickgit.git.repository import Repository
    from clickgit.store.key import Key
    from clickgit.store.pass_notes import PassNotes

    Entry = dict[str, Any]

NOTES, MANIFESTS = refs.NOTES, refs.MANIFESTS
VERSION = 1
PASS, REVOCATION = "pass", "revocation"
UNHURRIED = ".later"
KEPT_PER_CHECK = 16
KEPT_PER_SHARD = 4  # a pass may ask for fewer, in its field `most`


def _has_mail(private: PrivateFolder) -> bool:
    return not all(path.endswith(UNHURRIED) for path in private.paths_in("outbox"))


class PassStore:
    def __init__(self, repository: Repository, private: PrivateFolder, key: Key) -> None:
        self.repository = repository
        self.private = private
        self.key = key
        self._parts: dict[str, Any] = {}
        # What is posted meanwhile can be worked out again, so it waits for a later fold.
        self.is_unhurried = False

    def notes(self) -> PassNotes:
        from clickgit.store.pass_notes import PassNotes

        return PassNotes(self.repository, self.key)

    def stamp(self) -> object:
        """A value that changes whenever an entry is added."""
        return self.private.paths_in("outbox"), self.repository.ref_stamp(NOTES)

    def entries(self, check_id: str) -> list[Entry]:
        """A check's entries, newest first."""
        return self.reader(check_id)(check_id)

    def reader(self, prefix: str = "") -> Callable[[str], list[Entry]]:
        """`entries` as of now, for many checks at the price of one."""
        # The outbox comes first: an entry leaves it only once the refs have it.
        posted: dict[str, list[Entry]] = {}
        for letter in self._outbox(prefix).values():
            posted.setdefault(letter["entry"]["check"], []).append(letter["entry"])
        catalog = self._catalog()

        def entries(check_id: str) -> list[Entry]:
            stored = marshal.loads(catalog[check_id]) if check_id in catalog else []
            unique = {entry["id"]: entry for entry in (*posted.get(check_id, ()), *stored)}
            return sorted(unique.values(), key=lambda entry: -entry["time"])

        return entries

    def baselines(self, entries: list[Entry]) -> list[Pass]:
        revoked = {entry["revokes"] for entry in entries if entry["kind"] == REVOCATION}
        passes = (e for e in entries if e["kind"] == PASS and e["id"] not in revoked)
        return [Pass(entry, self._part) for entry in passes]

    def _outbox(self, check_id: str = "") -> dict[str, Any]:
        paths = self.private.paths_in("outbox")
        letters = {p: load(p) for p in paths if os.path.basename(p).startswith(check_id)}
        return {path: letter for path, letter in letters.items() if letter}

    def _catalog_stamp(self) -> str:
        return refs.stamp(self.repository, self.private, NOTES) + self.key.digest("catalog")

    def _catalog(self) -> dict[str, bytes]:
        known: tuple[str, dict[str, bytes]] | None = self.private.recall("catalog")
        if known and known[0] == self._catalog_stamp():
            return known[1]
        notes = self.notes()
        notes.mend()  # which may move the ref, so it comes before the stamp
        stamp = self._catalog_stamp()
        by_check: dict[str, list[Entry]] = {}
        for entry in notes.own_entries():
            by_check.setdefault(entry["check"], []).append(entry)
        catalog = {check: marshal.dumps(entries) for check, entries in by_check.items()}
        self.private.remember("catalog", (stamp, catalog))
        return catalog

    def _part(self, entry: Entry, name: str) -> Any:
        """One part of a manifest; None if it is lost or damaged."""
        if name not in self._parts:
            part = self.private.recall(f"parts/{name}")
            if part is None:
                from clickgit.store.seal import decode

                letters = self._outbox().values()
                hidden = next((got for each in letters if (got := each["parts"].get(name))), None)
                part = decode(self.key, name, hidden or self.notes().part(entry["commit"], name))
                if part is not None:
                    self.private.remember(f"parts/{name}", part)
            self._parts[name] = part
        return self._parts[name]

    def add_pass(self, check_id: str, commit: str, fields: Entry, parts: list[Any]) -> None:
        self.add_passes(commit, [(check_id, fields, parts)])

    def add_passes(self, commit: str, passes: list[tuple[str, Entry, list[Any]]]) -> None:
        """A part that several of them share is encoded and posted once, with the first."""
        from clickgit.store.seal import encode

        names: dict[int, str] = {}
        for check_id, fields, parts in passes:
            hidden = {}
            for part in (it for it in parts if id(it) not in names):
                name, hidden[name] = encode(self.key, part)
                names[id(part)], self._parts[name] = name, part
                if not self.private.find(f"index/parts/{name}"):
                    self.private.remember(f"parts/{name}", part)
            listed = list(dict.fromkeys(names[id(part)] for part in parts))
            self._post(PASS, check_id, commit, fields | {"parts": listed}, hidden)

    def revoke(self, baseline: Pass) -> None:
        self._post(
            REVOCATION, baseline.entry["check"], baseline.commit, {"revokes": baseline.id}, {}
        )

    def _post(
        self, kind: str, check_id: str, commit: str, fields: Entry, parts: dict[str, bytes]
    ) -> None:
        from clickgit.store.seal import sealed

        entry = {"v": VERSION, "kind": kind, "id": os.urandom(8).hex(), "time": time.time()}
        entry = sealed(self.key, entry | {"check": check_id, "commit": commit} | fields)
        name = f"outbox/{check_id}-{entry['id']}" + (UNHURRIED if self.is_unhurried else "")
        self.private.save(name, {"entry": entry, "parts": parts})

    def fold(self, always: bool = False) -> None:
        """Move the outbox into the refs, and drop what has expired, if Git's folder is writable."""
        is_damaged = any(refs.is_garbled(self.repository, ref) for ref in refs.LARGEST_BLOB)
        if not (always or is_damaged or _has_mail(self.private)):
            if self.is_unhurried:
                self._trim_outbox()
            return
        if not self.repository.is_writable():
            self._trim_outbox()
            return
        with self.private.lock("refs"):
            posted, letters = self.private.paths_in("outbox"), self._outbox()
            self.notes().merge(list(letters.values()))
            self._catalog()
            entries = (letter["entry"] for letter in letters.values())
            if revoked := [entry["revokes"] for entry in entries if entry["kind"] == REVOCATION]:
                from clickgit.store.receipt_notes import ReceiptNotes

                ReceiptNotes(self.repository, self.private).revoke(revoked)
            for path in {*posted, *letters}:  # a damaged one too, or every hit would come here
                discard(path)

    def _trim_outbox(self) -> None:
        kept: dict[str, int] = {}
        for path, letter in sorted(self._outbox().items(), key=lambda it: -it[1]["entry"]["time"]):
            entry = letter["entry"]
            if entry["kind"] == PASS:
                kept[entry["check"]] = kept.get(entry["check"], 0) + 1
                if kept[entry["check"]] > entry.get("most", KEPT_PER_CHECK):
                    discard(path)

    def all_entries(self) -> list[Entry]:
        found = [letter["entry"] for letter in self._outbox().values()]
        return found + [e for packed in self._catalog().values() for e in marshal.loads(packed)]
