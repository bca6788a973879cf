"""The checks that a work tree knows of: the named ones, and the commands verified in it."""

from __future__ import annotations

import os

from clickgit.base.console import some
from clickgit.base.errors import Refusal
from clickgit.model.check import Check
from clickgit.store import journal
from clickgit.store.journal import Event, Reused
from clickgit.verify.context import Context, current_folder

MOST_UNNAMED = 30


def result_of(event: Event) -> str:
    if isinstance(event, Reused):
        return "reused"
    return "failed" if event.status else "passed"


class KnownChecks:
    def __init__(self, context: Context) -> None:
        self._context = context
        events, root = journal.read(context.private), context.repository.root
        self.runs = [run for run in journal.runs(events) if run.root == root]
        self.last_runs = {run.check: run for run in self.runs}
        # For each check, an event that says what it is. It may only ever have been reused here.
        self.subjects: dict[str, Event] = {it.check: it for it in events if it.root == root}
        self.events = [event for event in events if event.check in self.subjects]
        self.failing = journal.standing_failures(self.events)

    def all(self) -> list[Check]:
        """The named checks, then the other commands, the most recently asked for first."""
        context = self._context
        found = {c.id: c for c in (context.named_checks([]) if context.policy["checks"] else [])}
        room = len(found) + MOST_UNNAMED
        for check_id in dict.fromkeys(event.check for event in reversed(self.events)):
            run = self.subjects[check_id]
            if not (run.name or run.shard) and os.path.isdir(run.folder) and len(found) < room:
                check = context.check(list(run.argv), run.folder)
                found.setdefault(check.id, check)
        return list(found.values())

    def select(self, words: list[str]) -> list[Check]:
        """The checks that these names, or this command or the start of it, refer to."""
        checks = self.all()
        if not words:
            return checks
        if all(word in self._context.policy["checks"] for word in words):
            return [check for check in checks if check.name in words]
        exact = [check for check in checks if check.argv == words or [check.label] == words]
        if found := exact or [check for check in checks if check.argv[: len(words)] == words]:
            return found
        here = self._context.check(words, current_folder())
        if self._context.store.history(here).passes:  # from another work tree
            return [here]
        hint = f"There is {some([c.label for c in checks], 5)}." if checks else "None has run yet."
        raise Refusal(f"No check is known as {' '.join(words)!r}.", hint)
