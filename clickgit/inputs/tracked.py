"""What Git shows to differ between the work tree of a pass and another."""

from __future__ import annotations

from clickgit.git.work_tree import MISSING, core_digest, has_tree, net_changes
from clickgit.model.inputs import ABSENT, State, value
from clickgit_policy.fit import safety_test

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.inputs.setting import Setting
    from clickgit.model.passes import Details, TreeState


def changes_since(
    details: Details, now: TreeState, setting: Setting
) -> dict[str, tuple[State, State]] | None:
    """None if the pass's commit is gone, and more than safe paths may differ."""
    before, repository = details.tree, setting.repository
    if before is None:
        return None
    if before["tree"] != now["tree"] and not has_tree(repository, before["tree"]):
        # Git has pruned that commit, but the digest of all that was not safe in it remains.
        if core_digest(repository, now["tree"], safety_test(setting.check.rules)) != details.core:
            return None
        before = {"tree": now["tree"], "dirty": before["dirty"]}
    changed = net_changes(repository, before, now)
    return {path: (as_state(old), as_state(new)) for path, (old, new) in changed.items()}


def as_state(entry: str) -> State:
    return ABSENT if entry == MISSING else value(entry)
