"""Failures in this clone, which beat any receipt from before them."""

from __future__ import annotations

from clickgit.git.work_tree import has_tree, net_changes
from clickgit.inputs.commit import Commit
from clickgit.receipts.model import Receipt
from clickgit.store.journal import Event, runs
from clickgit_policy.fit import safety_test


def later_failure(events: list[Event], commit: Commit, receipt: Receipt) -> str:
    """The id of a run that failed on the commit's content since the pass last ran or applied."""
    repository, rules = commit.repository, commit.rules(receipt.check)
    own = (event.time for event in events if event.id == receipt.lineage.baseline)
    since, is_safe = max(own, default=receipt.lineage.ran_at), safety_test(rules)
    for event in reversed(runs(events)):
        if event.time <= since:
            break
        failed = event.failed_on
        if failed and (event.name, event.argv) == (receipt.check, rules["run"]):
            if not has_tree(repository, failed["tree"]["tree"]):
                continue
            differing = net_changes(repository, failed["tree"], {"tree": commit.tree, "dirty": {}})
            if all(path in failed["unused"] or is_safe(path) for path in differing):
                return event.id
    return ""
