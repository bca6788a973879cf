"""Failures in this clone, which beat any receipt from before them."""

from __future__ import annotations

from clickgit.git.work_tree import has_tree, net_changes
from clickgit.inputs.commit import Commit
from clickgit.receipts.model import Receipt
from clickgit.store.journal import Event, runs
from clickgit_policy.fit import safety_test


class Failures:
    def __init__(self, events: list[Event]) -> None:
        self._last_applied: dict[str, float] = {}
        for event in events:
            self._last_applied[event.id] = max(event.time, self._last_applied.get(event.id, 0))
        self._failed = [(run, run.failed_on) for run in reversed(runs(events)) if run.failed_on]

    def since(self, commit: Commit, receipt: Receipt) -> str:
        """A run that failed on the commit's content since the pass last ran or applied."""
        repository, rules = commit.repository, commit.rules(receipt.check)
        moment = self._last_applied.get(receipt.lineage.baseline, receipt.lineage.ran_at)
        is_safe = safety_test(rules)
        for run, failed in self._failed:
            is_later = run.time > moment and (run.name, run.argv) == (receipt.check, rules["run"])
            if is_later and has_tree(repository, failed["tree"]["tree"]):
                differing = net_changes(
                    repository, failed["tree"], {"tree": commit.tree, "dirty": {}}
                )
                if all(path in failed["unused"] or is_safe(path) for path in differing):
                    return run.id
        return ""
