"""Whose policy a commit is judged by: its own, or its base's."""

from __future__ import annotations

from collections.abc import Iterator

from clickgit.committed import policy_at
from clickgit.errors import Refusal
from clickgit.receipts.commit import Commit
from clickgit.repository import Repository
from clickgit.store.state import State


def under_policy(
    repository: Repository, state: State, base: str | None, oid: str, tree: str
) -> Iterator[Commit]:
    own = policy_at(repository, state, oid)
    for problem in own["problems"].values():
        raise Refusal(f"In {oid[:12]}, {problem}.")
    if not base:
        yield Commit(repository, oid, tree, own)
        return
    # What the commit says of its checks can only ask for more than the base does.
    policy, changed = policy_at(repository, state, base), {}
    if policy["problems"]:  # the file that would have narrowed them may be the invalid one
        policy["safe_changes"] = []
    if "config" in policy["problems"]:  # the commit's demands, but not whom it would trust
        policy["guarded"], policy["receipts"] = own["guarded"], own["receipts"].copy()
        policy["receipts"].update({"signers": [], "allow_unsigned_in_ci": False})
    for name, settings in own["checks"].items():
        based = policy["checks"].setdefault(name, settings)
        if based["digest"] == settings["digest"]:
            based["required"] |= settings["required"]
        elif settings["required"]:
            changed[name] = settings
    yield Commit(repository, oid, tree, policy)
    if changed:
        yield Commit(repository, oid, tree, {**policy, "checks": changed}, redefined=True)
