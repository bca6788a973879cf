"""The policy authority: does a safe-change entry cover everything that has changed?"""

from __future__ import annotations

import os

from clickgit.decide.ladder import POLICY, Reuse, Run, Verdict
from clickgit.git.work_tree import MISSING, core_digest, has_tree, net_changes
from clickgit.inputs.work_tree import ENTRY, Change, Snapshot
from clickgit.model.passes import Pass
from clickgit_observers import inputs
from clickgit_policy.fit import safety_test

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit_policy.compiled import SafeChanges

TRACKED = "tracked"  # the kind of a change that Git reports


def is_excusable(change: Change) -> bool:
    """Whether the check only listed or stat-ed the path.

    A warm tool only stats a source that it would otherwise read. Such a stat has a detail.
    """
    return change.kind == ENTRY or (change.kind == inputs.STAT and not change.detail)


def _files_in(folder: str) -> list[str]:
    paths = (
        os.path.join(at, name) for at, inner, names in os.walk(folder) for name in inner + names
    )
    return [path for path in paths if os.path.islink(path) or not os.path.isdir(path)]


def are_excused(changes: list[Change], baseline: Pass, siblings: list[Pass], now: Snapshot) -> bool:
    """Whether every observed change is to a safe path that the check never read."""
    repository, is_safe = now.context.repository, safety_test(now.check.rules)
    statted = {change.subject for change in changes if change.kind == inputs.STAT}
    # An edit moves the file's mtime too, which is bound if it was ever set back.
    changes = [c for c in changes if c.kind != inputs.MTIME or c.subject not in statted]
    if not all(map(is_excusable, changes)):
        return False
    for change in changes:
        paths = [change.subject]
        if change.now == "d":  # a new folder is as safe as what it holds
            paths = _files_in(change.subject)
        if not all(is_safe(repository.relative(path)) for path in paths):
            return False
    return not any(
        (inputs.READ, change.subject, "") in sibling.inputs(part)
        for sibling in siblings
        for part in sibling.input_parts
        for change in changes
    ) and not {change.subject for change in changes} & set(baseline.facts["read_before"])


def judge_diff(baseline: Pass, now: Snapshot, safe: SafeChanges, complete: bool) -> Verdict:
    facts, repository = baseline.facts, now.context.repository
    before, after, is_safe = facts["tree"], now.tree(), safety_test(now.check.rules)
    if before is None:
        return Run("policy-changed", baseline)
    named = []
    if before["tree"] != after["tree"] and not has_tree(repository, before["tree"]):
        # Git has pruned that commit, but the digest of all that was not safe in it remains.
        if core_digest(repository, after["tree"], is_safe) != facts["core"]:
            return Run("commit-gone", baseline)
        before = {"tree": after["tree"], "dirty": before["dirty"]}
        named.append("safe paths of a pruned commit")
    changed = net_changes(repository, before, after)
    unsafe = [
        Change(
            (TRACKED, repository.absolute(path), ""),
            *("absent" if state == MISSING else state for state in states),
        )
        for path, states in changed.items()
        if not is_safe(path)
    ]
    if unsafe:
        return Run("not-safe", baseline, unsafe)
    unchecked = [*facts["connections"]]
    if not facts["observer"]:
        unchecked.append("ignored files, installed packages and outside services")
    elif not complete and facts["gaps"]:
        unchecked.append(f"what went unobserved because {facts['gaps'][0]}")
    return Reuse(baseline, POLICY, [*changed, *named], unchecked)
