"""Failures in this clone, which beat any receipt from before them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from clickgit.git.work_tree import MISSING, as_committed, has_tree, net_changes, tree_state
from clickgit.inputs.commit import Commit
from clickgit.inputs.reach import Reach
from clickgit.inputs.work_tree import Snapshot
from clickgit.receipts.model import Receipt
from clickgit.store.journal import Event, runs
from clickgit_policy.fit import safety_test

if TYPE_CHECKING:
    from clickgit.git.work_tree import TreeState
    from clickgit.store.journal import FailedContent
    from clickgit_observers.inputs import Input

_MOST_PATHS = 500


def failed_content(
    now: Snapshot, before: TreeState, states: dict[Input, str] | None
) -> FailedContent | None:
    """For the journal: the work tree that a check failed on; None if it was edited meanwhile."""
    context, repository = now.context, now.context.repository
    head = Commit(repository, context.commit, before["tree"], context.policy)
    reach = None if states is None else Reach(states, head)
    before, after = as_committed(before), as_committed(tree_state(repository))
    for path, pair in net_changes(repository, before, after).items():
        is_its_own = reach.wrote(path) if reach else pair[0] == MISSING
        if not is_its_own and (reach is None or reach.is_reached(path, *pair)):
            return None
    unused = [p for p, pair in before["dirty"].items() if reach and not reach.is_reached(p, *pair)]
    return {"tree": before, "unused": unused} if len(before["dirty"]) < _MOST_PATHS else None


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
