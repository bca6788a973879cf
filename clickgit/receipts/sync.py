"""Exchanging evidence with a remote: fetch, merge as sets, push, and again after a lost race."""

from __future__ import annotations

import os
import random
import time
from collections.abc import Callable
from functools import cache

from clickgit.base.console import say
from clickgit.base.errors import GitError
from clickgit.git.notes_tree import NotesTree
from clickgit.git.refs import MAPS
from clickgit.git.remote import Remote
from clickgit.receipts.coverage import Judge
from clickgit.receipts.model import parse_record
from clickgit.receipts.stored import passed_over
from clickgit.store.fact_notes import FactRule
from clickgit.store.line_set import LineSet, Rule, Trees
from clickgit.store.map_notes import MapRule
from clickgit.store.pass_notes import PassRule
from clickgit.store.receipt_notes import LARGEST_LINE, ReceiptRule, revocations, unexpired

_ATTEMPTS = 30


def _intact(lines: set[bytes]) -> set[bytes]:
    small = {line for line in lines if len(line) <= LARGEST_LINE}
    others = passed_over(small)
    return others | {line for line in small - others if (it := parse_record(line)) and it.is_intact}


class _SharedReceiptRule(ReceiptRule):
    remote_clock: Callable[[], float] = time.time

    def sound(self, commit: str, lines: set[bytes]) -> set[bytes]:
        if (intact := _intact(lines)) != lines:
            self._skipped.add(
                f"skipped malformed or edited receipts on {commit[:12]} from the remote"
            )
        return intact

    def sent(
        self, _commit: str, ours: set[bytes], theirs: set[bytes], is_public: bool
    ) -> set[bytes]:
        # A remote that lacks the commit may have the receipt that a revocation is meant for.
        return ours if is_public else {it.raw for it in revocations(ours) if theirs}

    def kept_on_remote(self, old: set[bytes], offered: set[bytes]) -> set[bytes]:
        clock = self.remote_clock()
        kept = unexpired(_intact(old) | offered, clock)
        return kept if kept - old or unexpired(old, clock) != old else old


class Sync:
    def __init__(self, judge: Judge, remote: Remote) -> None:
        self._judge, self._remote, self._repository = judge, remote, judge.repository
        self._objects = judge.notes.line_set.objects
        self.received: set[bytes] = set()
        self.sent: set[bytes] = set()

    def run(self, send: bool = True, before_sending: Callable[[], None] = lambda: None) -> None:
        judge, context = self._judge, self._judge.context
        rule = _SharedReceiptRule(judge.notes.skipped)

        def after_taking(theirs: Trees) -> None:
            judge.notes.refresh()
            if send:
                before_sending()
                rule.remote_clock = cache(lambda: self._agreed_time(theirs[-1]))

        try:
            self._exchange(rule, send, self._remote.has, after_taking)
        finally:
            judge.save()
        if self._repository.resolve(MAPS) or not context or context.policy["plans"]:
            self._exchange(MapRule(), send, self._remote.has)
        # Passes are sealed with a key, so they are of use only to those who share it.
        if context and (shared_key := os.environ.get("CLICK_KEY")):
            if send and len(shared_key) < 32:
                say("CLICK_KEY is short enough to guess; `openssl rand -hex 32` makes a good one")
            self._exchange(PassRule(context.key), send, self._remote.has)

    def exchange_facts(self, send: bool) -> None:
        self._exchange(FactRule(), send, set)  # they are on no commit, so all are public

    def _exchange(
        self,
        rule: Rule,
        send: bool,
        public_among: Callable[[list[str]], set[str]],
        after_taking: Callable[[Trees], None] = lambda _: None,
    ) -> None:
        ours = LineSet(self._repository, rule, self._objects)
        for attempt in range(_ATTEMPTS):
            tips = self._remote.fetch(ours.refs)
            theirs = [NotesTree(self._objects, *it) for it in zip(ours.refs, tips, strict=True)]
            self.received |= ours.take(theirs)
            after_taking(theirs)
            given = ours.give(theirs, public_among) if send else set()
            changed = [tree for tree in theirs if tree.changed]
            if not (refusal := self._push(changed) if changed else ""):
                self.sent |= given
                return
            time.sleep(random.uniform(0, 0.05 * (attempt + 1)))
            # Servers word a lost race in many ways, so see whether the ref has in fact moved.
            if attempt and [self._remote.refs().get(ref) for ref in ours.refs] == tips:
                break
        raise GitError(f"{self._remote.shown} did not take {rule.ref}: {refusal}.", status=1)

    def _push(self, trees: list[NotesTree]) -> str:
        objects = self._objects
        commits = {
            it.ref: objects.write_commit(it.write_tree(), (it.commit,) if it.commit else ())
            for it in trees
        }
        with objects.packs.turn():
            objects.save({commits[it.ref]: it.commit for it in trees})
            self._remote.spare(commits.values())
        return self._remote.push(commits)

    def _agreed_time(self, theirs: NotesTree) -> float:
        """No later than its last pushes, so that one wrong clock cannot empty the remote."""
        if not theirs.commit:
            return time.time()
        rows = self._repository.git_text("rev-list", "--timestamp", "-20", theirs.commit)
        return min(map(int, rows.split()[::2]))
