"""Exchanging evidence with a remote: fetch, merge as sets, push, and again after a lost race."""

from __future__ import annotations

import os
import random
import time
from collections.abc import Callable, Iterable

from clickgit.base.console import say
from clickgit.base.errors import GitError
from clickgit.base.lines import parse_line
from clickgit.git.notes_tree import NotesTree, read_trees, update_trees
from clickgit.git.objects import FILE, Item, Objects
from clickgit.git.remote import Remote
from clickgit.receipts.coverage import Judge
from clickgit.receipts.model import VERSION, parse_record
from clickgit.store import map_notes as maps
from clickgit.store.map_notes import MAPS
from clickgit.store.pass_notes import PassNotes, read_entries
from clickgit.store.passes import MANIFESTS, NOTES
from clickgit.store.receipt_notes import LARGEST_LINE, RECEIPTS, unexpired
from clickgit.ui_facts import store as facts

_ATTEMPTS = 30


class Sync:
    def __init__(self, judge: Judge, remote: Remote) -> None:
        self._judge, self._remote, self._notes = judge, remote, judge.notes
        self.received: set[bytes] = set()
        self.sent: set[bytes] = set()

    def run(self, send: bool = True, before_sending: Callable[[], None] = lambda: None) -> None:
        try:

            def merge(theirs: NotesTree) -> None:
                self._take_receipts(theirs)
                if send:
                    before_sending()
                    self._give_receipts(theirs)

            self._exchange(self._notes.objects, (RECEIPTS,), merge)
        finally:
            self._judge.save()
        context = self._judge.context
        if self._judge.repository.resolve(MAPS) or not context or context.policy["plans"]:
            self._exchange(self._notes.objects, (MAPS,), lambda it: self._merge_maps(it, send))
        # Baselines are sealed with a key, so they are of use only to those who share it.
        if os.environ.get("CLICK_KEY") and context:
            baselines = context.store.notes()
            self._exchange(
                baselines.objects,
                (MANIFESTS, NOTES),  # in this order, so that no pass arrives before its parts
                lambda *theirs: self._merge_baselines(baselines, theirs, send),
            )

    def exchange_facts(self, send: bool) -> None:
        store, objects = facts.Store(self._judge.repository), self._notes.objects

        def copy(source: NotesTree, target: NotesTree, moved: set[bytes]) -> None:
            for key in source.names(unlike=target):
                moved |= facts.add_lines(target, key, source.lines(key, facts.LARGEST_BLOB))

        def merge(theirs: NotesTree) -> None:
            with store.private.lock("facts"):
                refs = (facts.FACTS,)
                update_trees(
                    store.repository, objects, refs, lambda it: copy(theirs, it, self.received)
                )
            if send:
                copy(read_trees(store.repository, objects, *refs)[0], theirs, self.sent)

        store.fold()
        self._exchange(objects, (facts.FACTS,), merge)

    def _exchange(
        self, objects: Objects, refs: tuple[str, ...], merge: Callable[..., None]
    ) -> None:
        for attempt in range(_ATTEMPTS):
            tips, sent = self._remote.fetch(refs), set(self.sent)
            theirs = [NotesTree(objects, ref, tip) for ref, tip in zip(refs, tips, strict=True)]
            merge(*theirs)
            changed = [shelf for shelf in theirs if shelf.changed]
            refusal = self._push(objects, changed) if changed else ""
            if not refusal:
                return
            self.sent = sent
            time.sleep(random.uniform(0, 0.05 * (attempt + 1)))
            # Servers word a lost race in many ways, so see whether the ref has in fact moved.
            if attempt and [self._remote.refs().get(ref) for ref in refs] == tips:
                break
        raise GitError(f"{self._remote.shown} did not take {refs[-1]}: {refusal}.", status=1)

    def _push(self, objects: Objects, shelves: list[NotesTree]) -> str:
        commits = {
            it.ref: objects.write_commit(it.write_tree(), (it.commit,) if it.commit else ())
            for it in shelves
        }
        with objects.packs.turn():
            objects.save({commits[it.ref]: it.commit for it in shelves})
            self._remote.spare(commits.values())
        return self._remote.push(commits)

    def _sound_lines(self, theirs: NotesTree, commit: str) -> set[bytes]:
        lines, sound = self._notes.lines(commit, theirs), set()
        for line in lines:
            entry = parse_line(line) if len(line) <= LARGEST_LINE else None
            later = entry and (entry["v"] > VERSION or entry.get("kind") == "revocation")
            if later or (entry and (receipt := parse_record(line)) and receipt.is_intact):
                sound.add(line)
        if sound != lines:
            self._notes.skipped.add(
                f"skipped malformed or edited receipts on {commit[:12]} from the remote"
            )
        return sound

    def _take_receipts(self, theirs: NotesTree) -> None:
        def edit(ours: NotesTree) -> None:
            for commit in theirs.names(unlike=ours):
                if theirs.get(commit) != ours.get(commit):
                    old = self._notes.lines(commit, ours)
                    merged = unexpired(old | self._sound_lines(theirs, commit))
                    self.received |= merged - old
                    ours.put_lines(commit, merged)

        self._notes.update(edit)

    def _give_receipts(self, theirs: NotesTree) -> None:
        ours = self._notes.shelf
        names = {*ours.names(unlike=theirs), *theirs.names(unlike=ours)}
        differing = [commit for commit in names if ours.get(commit) != theirs.get(commit)]
        public = self._remote.has(differing)
        clock = self._agreed_time(theirs) if differing else 0
        for commit in differing:
            old, own = self._notes.lines(commit, theirs), self._notes.lines(commit)
            if commit not in public:
                # It lacks the commit, but may have the receipt that a revocation is meant for.
                own = {line for line in own if old and b'"kind":"revocation"' in line}
            merged = unexpired(self._sound_lines(theirs, commit) | own, clock)
            if merged - old or (merged != old and len(unexpired(old, clock)) < len(old)):
                self.sent |= merged - old
                theirs.put_lines(commit, merged)

    def _agreed_time(self, theirs: NotesTree) -> float:
        """No later than its last pushes, so that one wrong clock cannot empty the remote."""
        if not theirs.commit:
            return time.time()
        rows = self._judge.repository.git_text("rev-list", "--timestamp", "-20", theirs.commit)
        return min(map(int, rows.split()[::2]))

    def _merge_maps(self, theirs: NotesTree, send: bool) -> None:
        def copy(
            source: NotesTree, target: NotesTree, commits: Iterable[str], moved: set[bytes]
        ) -> None:
            for commit in commits:
                old = maps.lines_on(target, commit)
                if new := (merged := maps.unexpired(old | maps.lines_on(source, commit))) - old:
                    moved |= new
                    target.put_lines(commit, merged)

        def take(ours: NotesTree) -> None:
            copy(theirs, ours, theirs.names(unlike=ours), self.received)

        repository, objects = self._judge.repository, self._notes.objects
        with self._judge.private.lock("maps"):
            update_trees(repository, objects, (MAPS,), take)
        if send:
            (ours,) = read_trees(repository, objects, MAPS)
            copy(ours, theirs, self._remote.has(ours.names(unlike=theirs)), self.sent)

    def _merge_baselines(self, notes: PassNotes, theirs: tuple[NotesTree, ...], send: bool) -> None:
        def copy(
            source: tuple[NotesTree, ...], target: tuple[NotesTree, ...], outward: bool
        ) -> None:
            present = read_entries(target[1])
            new = {
                line: entry
                for line, (_, entry) in read_entries(source[1]).items()
                if line not in present and notes.is_own(entry)
            }
            if outward:
                public = self._remote.has([entry["commit"] for entry in new.values()])
                held = {entry.get("id") for _, entry in present.values() if notes.is_own(entry)}
                new = {
                    line: entry
                    for line, entry in new.items()
                    if entry["commit"] in public or entry.get("revokes") in held
                }
            parts: dict[str, Item] = {}
            for commit in {entry["commit"] for entry in new.values()}:
                found = notes.parts_of(source[0], commit)
                parts |= {name: item for name, item in found.items() if item[0] == FILE}
            notes.add(target[0], target[1], list(new.values()), parts)
            (self.sent if outward else self.received).update(
                new.keys() & read_entries(target[1]).keys()
            )

        repository, refs = self._judge.repository, (MANIFESTS, NOTES)
        with self._judge.private.lock("refs"):
            update_trees(repository, notes.objects, refs, lambda *ours: copy(theirs, ours, False))
        if send:
            if len(os.environ["CLICK_KEY"]) < 32:
                say("CLICK_KEY is short enough to guess; `openssl rand -hex 32` makes a good one")
            copy(tuple(read_trees(repository, notes.objects, *refs)), theirs, True)
