"""Passes and revocations, as a decision reads them and a run adds to them.

Git refs hold the truth. The outbox holds what has not reached them yet, and the index is a copy
that a hit can read without loading pygit2.
"""

from __future__ import annotations

import marshal
import os
import time

from clickgit.base.records import NamedTuple
from clickgit.git import refs
from clickgit.git.private_folder import discard, load
from clickgit.model.passes import Damaged, Pass
from clickgit.store import rows
from clickgit.store.pass_format import KEPT_PER_CHECK, KEPT_PER_SHARD, PASS, REVOCATION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any, NotRequired, TypedDict

    from clickgit.git.private_folder import PrivateFolder
    from clickgit.git.repository import Repository
    from clickgit.model.check import Check
    from clickgit.model.inputs import Input, State
    from clickgit.model.passes import Details
    from clickgit.model.places import Site
    from clickgit.store.key import Key
    from clickgit.store.pass_notes import PassNotes

    Line = Mapping[str, Any]  # as docs/storage.md describes it

    class Pending(TypedDict):
        entry: Line
        parts: dict[str, bytes]

    class Labels(TypedDict):
        """The fields of a line that whoever made the pass gives."""

        id: str
        seconds: float
        complete: bool
        contract: NotRequired[str]
        most: NotRequired[int]  # how many of its kind are kept


VERSION = 2
_MOST_FROM_ELSEWHERE = 16
_DEFERRED = ".later"


class NewPass(NamedTuple):
    check: Check
    labels: Labels
    details: Details
    inputs: Sequence[Mapping[Input, State]]  # in parts, with those that rarely change last


class History(NamedTuple):
    """Of one check."""

    passes: list[Pass]  # that nothing has revoked: this work tree's, then others'; newest first
    is_flaky: bool  # one of this work tree's has been revoked
    was_just_revoked: bool  # and none has been made since


class PassStore:
    def __init__(
        self, repository: Repository, private: PrivateFolder, key: Key, site: Site
    ) -> None:
        self.repository, self.private, self.key, self.site = repository, private, key, site
        self.loaded: dict[str, Any] = {}  # parts, by name

    def notes(self) -> PassNotes:
        from clickgit.store.pass_notes import PassNotes

        return PassNotes(self.repository, self.key)

    def stamp(self) -> object:
        """A value that changes whenever a line is added."""
        return self.private.paths_in("outbox"), self.repository.ref_stamp(refs.NOTES)

    def history(self, check: Check) -> History:
        return self.reader(check).history(check)

    def reader(self, only: Check | None = None) -> Reader:
        """As of now, for many checks at the price of one."""
        # The outbox comes first: a line leaves it only once the refs have it.
        pending = self.outbox(*filter(None, (only.id, only.command))) if only else self.outbox()
        return Reader(self, [it["entry"] for it in pending.values()], self._catalog())

    def outbox(self, *ids: str) -> dict[str, Pending]:
        paths = self.private.paths_in("outbox")
        found = {p: load(p) for p in paths if not ids or any(it in p for it in ids)}
        return {path: pending for path, pending in found.items() if pending}

    def _catalog(self) -> dict[str, bytes]:
        """The stored lines, by their check's id in any work tree or else in their own."""
        known: tuple[str, dict[str, bytes]] | None = self.private.recall("lines")
        if known and known[0] == self._catalog_stamp():
            return known[1]
        notes = self.notes()
        notes.mend()  # which may move the ref, so it comes before the stamp
        stamp = self._catalog_stamp()
        by_check: dict[str, list[Any]] = {}
        for line in notes.own_entries():
            by_check.setdefault(str(line.get("command") or line["check"]), []).append(line)
        catalog = {check: marshal.dumps(lines) for check, lines in by_check.items()}
        self.private.remember("lines", (stamp, catalog))
        return catalog

    def _catalog_stamp(self) -> str:
        return refs.stamp(self.repository, self.private, refs.NOTES) + self.key.digest("catalog")

    def all_entries(self) -> list[Line]:
        found = [pending["entry"] for pending in self.outbox().values()]
        return found + [it for packed in self._catalog().values() for it in marshal.loads(packed)]

    def pass_of(self, line: Line) -> Pass:
        return Pass(
            *(line["id"], line["time"], line["commit"], line["seconds"], line["check"]),
            *(line.get("command", ""), line["parts"], _StoredParts(self, line)),
            line.get("contract", ""),
        )

    def add(self, commit: str, passes: Sequence[NewPass], defer_flush: bool = False) -> None:
        """A part that several of them share is encoded and written once, with the first."""
        from clickgit.store.encryption import encrypt

        names: dict[int, str] = {}
        for new in passes:
            stored = {}
            parts: list[Details | Mapping[Input, State]] = [new.details, *new.inputs]
            for part in (it for it in parts if id(it) not in names):
                plain: object
                if isinstance(part, tuple):
                    plain = rows.details_row(new.details)
                else:
                    keeps_order = new.details.units or part is new.inputs[0]  # `why` shows it
                    plain = rows.state_rows(part if keeps_order else _sorted(part))
                name, stored[name] = encrypt(self.key, plain)
                names[id(part)], self.loaded[name] = name, part
                if not self.private.find(f"index/rows/{name}"):
                    self.private.remember(f"rows/{name}", plain)
            fields = {
                **new.labels,
                "v": VERSION,
                "kind": PASS,
                "name": new.check.name,
                "inputs": sum(map(len, new.inputs)),
                "parts": list(dict.fromkeys(names[id(it)] for it in parts)),
            }
            self._write(new.check.id, new.check.command, commit, fields, stored, defer_flush)

    def revoke(self, baseline: Pass) -> None:
        """In version 1, which has all that it takes, so that earlier releases heed it too."""
        fields = {"v": 1, "kind": REVOCATION, "id": os.urandom(8).hex(), "revokes": baseline.id}
        self._write(baseline.check, baseline.command, baseline.commit, fields, {}, False)

    def _write(
        self,
        check: str,
        command: str,
        commit: str,
        fields: Mapping[str, object],
        parts: dict[str, bytes],
        defer_flush: bool,
    ) -> None:
        from clickgit.store.seal import sealed

        line = {**fields, "time": time.time(), "check": check, "commit": commit}
        line |= {"command": command} if command else {}
        name = f"outbox/{check}-{command}-{line['id']}" + (_DEFERRED if defer_flush else "")
        self.private.save(name, {"entry": sealed(self.key, line), "parts": parts})

    def flush(self, always: bool = False) -> None:
        """Move the outbox into the refs, and drop what has expired, if Git's folder is writable."""
        paths = self.private.paths_in("outbox")
        is_due = always or not all(path.endswith(_DEFERRED) for path in paths)
        is_due = is_due or any(refs.is_garbled(self.repository, it) for it in refs.LARGEST_BLOB)
        if not (is_due and self.repository.is_writable()):
            if len(paths) > KEPT_PER_SHARD:
                self._trim_outbox()
            return
        with self.private.lock("refs"):
            paths, pending = self.private.paths_in("outbox"), self.outbox()
            self.notes().merge(list(pending.values()))
            self._catalog()
            for path in {*paths, *pending}:  # a damaged one too, or every hit would come here
                discard(path)

    def _trim_outbox(self) -> None:
        kept: dict[str, int] = {}
        for path, pending in sorted(self.outbox().items(), key=lambda it: -it[1]["entry"]["time"]):
            if (line := pending["entry"])["kind"] == PASS:
                kept[line["check"]] = kept.get(line["check"], 0) + 1
                if kept[line["check"]] > line.get("most", KEPT_PER_CHECK):
                    discard(path)


def _sorted(states: Mapping[Input, State]) -> dict[Input, State]:
    """So that equal parts are stored once, in whatever order their runs met the files."""
    return dict(sorted(states.items(), key=lambda it: (type(it[0]).__name__, it[0])))


class Reader(NamedTuple):
    store: PassStore
    pending: list[Line]
    catalog: dict[str, bytes]

    def history(self, check: Check) -> History:
        ids = [it for it in (check.id, check.command) if it]
        found = [it for it in self.pending if (it.get("command") or it["check"]) in ids]
        found += (
            it for key in ids if key in self.catalog for it in marshal.loads(self.catalog[key])
        )
        lines = sorted({it["id"]: it for it in found}.values(), key=lambda line: -line["time"])
        revoked = {it["revokes"] for it in lines if it["kind"] == REVOCATION}
        passes = [it for it in lines if it["kind"] == PASS and it["id"] not in revoked]
        others = [it for it in passes if it["check"] != check.id][:_MOST_FROM_ELSEWHERE]
        kinds = [it["kind"] for it in lines if it["check"] == check.id]
        usable = [*(it for it in passes if it["check"] == check.id), *others]
        return History(
            [*map(self.store.pass_of, usable)], REVOCATION in kinds, kinds[:1] == [REVOCATION]
        )


class _StoredParts(NamedTuple):
    store: PassStore
    line: Line

    def details(self, name: str) -> Details:
        if name not in self.store.loaded:
            self.store.loaded[name] = rows.read_details(self._rows(name))
        details: Details = self.store.loaded[name]
        return details

    def states(self, name: str) -> dict[Input, State]:
        if name not in self.store.loaded:
            self.store.loaded[name] = rows.read_states(self._rows(name))
        states: dict[Input, State] = self.store.loaded[name]
        return states

    def _rows(self, name: str) -> Any:
        store = self.store
        # Version 1 knows no anchors, so what its parts come to depends on the site.
        is_old = self.line["v"] < VERSION
        kept_as = (
            f"rows/{name}.{store.key.digest('site', *store.site)}" if is_old else f"rows/{name}"
        )
        if (plain := store.private.recall(kept_as)) is None:
            from clickgit.store.encryption import decrypt
            from clickgit.store.format_one import upgraded

            waiting = (it["parts"].get(name) for it in store.outbox().values())
            stored = next(filter(None, waiting), b"") or store.notes().part(
                self.line["commit"], name
            )
            plain = (
                upgraded(store.key, name, stored, store.site)
                if is_old
                else decrypt(store.key, name, stored)
            )
            if plain is None:
                raise Damaged
            store.private.remember(kept_as, plain)
        return plain
