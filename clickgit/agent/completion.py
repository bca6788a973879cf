"""A task as others see it: in `status`, and as a completion receipt once it is finished."""

from __future__ import annotations

from hashlib import sha256
from typing import TYPE_CHECKING, Any, Literal

from clickgit.agent.standing import changed_since, files_only, required_checks, standing
from clickgit.receipts.model import Hex, Part, Task, Time, Word
from clickgit.repository import Repository
from clickgit.store.manifest import canonical
from clickgit.worktree import tree_state
from clickgit_hooks.hosts import host_named

if TYPE_CHECKING:
    from clickgit.agent import task as memory


class CompletedCheck(Part):
    name: Word | None  # an unnamed check's command stays private
    id: Hex
    execution: Literal["executed", "reused", "not-requested"]
    run: Hex


class Completion(Part):
    v: Literal[1]
    kind: Literal["completion"]
    time: Time
    id: Hex
    task: Task
    request: Hex | None
    mutation_revision: int
    workspace: Hex
    checks: list[CompletedCheck]
    digest: str = ""

    @property
    def true_digest(self) -> str:
        return sha256(canonical(self.model_dump(exclude={"digest"}))).hexdigest()


def completion_receipt(repository: Repository, task: memory.Task) -> Completion | None:
    """None unless the task finished on current evidence, and the work tree is as it left it."""
    if task["outcome"] is None or changed_since(repository, task["finished"]):
        return None
    workspace = files_only(repository)
    checks = required_checks(workspace, task)
    found = [standing(workspace, task, check) for check in checks]
    if any(each["state"] != "current" for each in found):
        return None
    coverage: dict[str, Any] = {
        "host": task["host"],
        "assurance": "known-surfaces-only",
        "events_seen": task["events"],
        "not_seen": host_named(task["host"]).unseen,
    }
    receipt = Completion(
        v=1,
        kind="completion",
        time=int(task["finished"]),
        id=task["id"],
        task=Task(
            mode="evidence",
            approval_bound=False,
            execution_authority="host",
            host_coverage=coverage,
        ),
        request=task["request"] or None,
        mutation_revision=task["revision"],
        workspace=workspace.key.digest_bytes("workspace", canonical(tree_state(repository))),
        checks=[
            CompletedCheck(
                name=check.name or None, id=check.id, execution=each["execution"], run=each["run"]
            )
            for check, each in zip(checks, found, strict=True)
        ],
    )
    return receipt.model_copy(update={"digest": receipt.true_digest})
