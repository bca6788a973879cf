"""Keeping storage bounded."""

from __future__ import annotations

import os
import shutil
from typing import Protocol

from clickgit.base.console import DAY
from clickgit.git.private_folder import PrivateFolder, age, discard, load
from clickgit.git.repository import Repository
from clickgit.store import journal
from clickgit.store.journal import Event, Ran
from clickgit.store.line_set import LineSet
from clickgit.store.map_notes import MapRule
from clickgit.store.pass_format import PASS
from clickgit.store.passes import PassStore
from clickgit.store.reads import expired_reads
from clickgit.store.receipt_notes import ReceiptRule
from clickgit_observers.files import SIZE, signature

KEPT_EVENTS = 2_000
KEPT_OUTPUT_BYTES = 256 << 20
_EVERY_SECONDS = 3_600
# Anything newer may belong to a run that is still going on.
_SETTLED_SECONDS = DAY
_LIFETIMES = {
    **dict.fromkeys(("drafts", "services", "activity"), _SETTLED_SECONDS),
    **dict.fromkeys(
        (
            "index/policy",
            "index/work",
            "index/files",
            "index/outlines",
            "index/sweeps",
            "tasks",
            "routes",
            "requests",
        ),
        30 * DAY,
    ),
    **dict.fromkeys(("claims", "contracts"), 90 * DAY),
}


class Storage(Protocol):
    @property
    def repository(self) -> Repository: ...
    @property
    def private(self) -> PrivateFolder: ...
    @property
    def store(self) -> PassStore: ...


def collect_if_due(context: Storage) -> None:
    private = context.private
    marker = os.path.join(private.writable, "collected")
    if not os.path.exists(marker):
        private.write("collected", b"")
    sizes = (signature(path)[SIZE] for path in private.paths_in("output"))
    if age(marker) > _EVERY_SECONDS or sum(sizes) > KEPT_OUTPUT_BYTES:
        collect(context)


def collect(context: Storage) -> dict[str, int]:
    """Drop what has expired or is over a limit. Returns what is left, and what was freed."""
    private, evidence = context.private, context.store
    private.write("collected", b"")
    evidence.flush(always=True)
    if context.repository.is_writable():
        for rule in (ReceiptRule(skipped=set()), MapRule()):
            LineSet(context.repository, rule).expire()
    with private.lock("upkeep"):
        passes = [entry for entry in evidence.all_entries() if entry["kind"] == PASS]
        events = _trim_journal(private, {entry["id"] for entry in passes})
        runs = [event.id for event in events if isinstance(event, Ran)]
        unwanted = _surplus_output(private, runs)
        parts = {name for entry in passes for name in entry["parts"]}
        # Those of earlier releases are in folders that nothing reads any more.
        unwanted += (
            p for it in ("parts", "confirmed", "seen") for p in private.paths_in(f"index/{it}")
        )
        unwanted += private.find("index/catalog")
        ids = parts | {entry["id"] for entry in passes}
        for folder in ("index/rows", "index/sweeps", "index/places"):
            paths = private.paths_in(folder)
            unwanted += (it for it in paths if os.path.basename(it).partition(".")[0] not in ids)
        for folder, limit in _LIFETIMES.items():
            unwanted += [path for path in private.paths_in(folder) if age(path) > limit]
        unwanted += _idle_ledgers(private) + expired_reads(context.repository)
        freed = sum(signature(path)[SIZE] for path in unwanted)
        for path in unwanted:
            discard(path)
        for path in private.paths_in("index/suites"):
            if age(path) > _LIFETIMES["index/files"]:
                shutil.rmtree(path, ignore_errors=True)
        for path in private.paths_in("exchanges"):  # left by a run that was killed
            if age(path) > _SETTLED_SECONDS:
                shutil.rmtree(path, ignore_errors=True)
    output = sum(signature(path)[SIZE] for path in private.paths_in("output"))
    return {
        "baselines": len(passes),
        "runs": len(runs),
        "output_bytes": output,
        "freed_bytes": freed,
    }


def _idle_ledgers(private: PrivateFolder) -> list[str]:
    """One with unfinished work stays, however old."""
    old = (path for path in private.paths_in("ledgers") if age(path) > _LIFETIMES["tasks"])
    return [path for path in old if (found := load(path)) and not found["chosen"]]


def _trim_journal(private: PrivateFolder, baselines: set[str]) -> list[Event]:
    events = journal.read(private)
    old = [e for e in events[:-KEPT_EVENTS] if isinstance(e, Ran) and e.id in baselines]
    kept = old + events[-KEPT_EVENTS:]
    if len(kept) < len(events) and private.writable == private.home:
        journal.rewrite(private, kept)
        for path in private.find(journal.NAME)[1:]:
            discard(path)
    return kept


def _surplus_output(private: PrivateFolder, runs: list[str]) -> list[str]:
    finished, surplus, room = set(runs), [], KEPT_OUTPUT_BYTES * 3 // 4
    for path in sorted(private.paths_in("output"), key=age):
        room -= signature(path)[SIZE]
        if room < 0 if os.path.basename(path) in finished else age(path) > _SETTLED_SECONDS:
            surplus.append(path)
    return surplus
