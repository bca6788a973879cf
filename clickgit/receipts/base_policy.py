"""Whose policy a commit is judged by: its own, or its base's."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from clickgit.base.console import say, some
from clickgit.base.errors import Refusal
from clickgit.git.private_folder import PrivateFolder
from clickgit.git.repository import Repository
from clickgit.inputs.commit import Commit
from clickgit.receipts.branch_point import branch_points
from clickgit.store.policy import policy_at

if TYPE_CHECKING:
    from clickgit_policy.compiled import Policy


def under_policy(
    repository: Repository, private: PrivateFolder, base: str | None, oid: str, tree: str
) -> Iterator[Commit]:
    own = policy_at(repository, private, oid)
    for problem in own["problems"].values():
        raise Refusal(f"In {oid[:12]}, {problem}.")
    if not base:
        yield Commit(repository, oid, tree, own)
        return
    # What the commit says of its checks can only ask for more than the base does.
    policy, changed = policy_at(repository, private, base), {}
    if policy["problems"]:  # the file that would have narrowed them may be the invalid one
        policy["safe_changes"] = []
    if "config" in policy["problems"]:  # the commit's demands, but not whom it would trust
        policy["guarded"], policy["receipts"] = own["guarded"], own["receipts"].copy()
        policy["receipts"].update({"signers": [], "allow_unsigned_in_ci": False})
    if _differing(policy, own) or policy["plans"] != own["plans"]:
        starts = [policy_at(repository, private, it) for it in branch_points(repository, base, oid)]
        if later := _leave_out_later_changes(policy, starts, own):
            say(f"{oid[:12]} is behind the base, so the base's newer {some(later)} does not apply")
    for name, settings in own["checks"].items():
        based = policy["checks"].setdefault(name, settings)
        if based["digest"] == settings["digest"]:
            based["required"] |= settings["required"]
        elif settings["required"]:
            changed[name] = settings
    yield Commit(repository, oid, tree, policy)
    if changed:
        yield Commit(repository, oid, tree, {**policy, "checks": changed}, redefined=True)


def _differing(policy: Policy, other: Policy) -> list[str]:
    """The checks of `policy` that `other` lacks, or defines in another way."""
    digests = {name: settings["digest"] for name, settings in other["checks"].items()}
    return [name for name, it in policy["checks"].items() if it["digest"] != digests.get(name)]


def _leave_out_later_changes(policy: Policy, starts: list[Policy], own: Policy) -> list[str]:
    """Undo what the base did to its checks after the branch points, and name those checks.

    Only commands go back, as the commit may lack their scripts. A branch chooses where it starts,
    so nothing about trust may come from there.
    """
    if any("config" in start["problems"] for start in starts):
        return []
    checks = policy["checks"]
    later = sorted(set(checks).intersection(*(_differing(policy, it) for it in (*starts, own))))
    for name in later:
        if earlier := [it["checks"][name] for it in starts if name in it["checks"]]:
            checks[name] = {**earlier[0], "required": checks[name]["required"]}
        else:
            checks[name] = own["checks"].get(name, {**checks[name], "required": False})
    if all(policy["plans"] != it["plans"] for it in (*starts, own)):
        # The old map may be one that the base found wanting, so such a suite runs whole.
        policy["plans"] = [plan for plan in policy["plans"] if plan in starts[0]["plans"]]
    return later
