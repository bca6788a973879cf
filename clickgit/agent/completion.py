"""The completion receipt of a finished task."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any

from clickgit.agent.guarded.progress import Progress
from clickgit.agent.guarded.report import identity, progress_of, source_record
from clickgit.agent.standing import required_checks, standing
from clickgit.base.errors import Refusal
from clickgit.base.lines import canonical
from clickgit.git.private_folder import PrivateFolder
from clickgit.git.repository import Repository
from clickgit.git.work_tree import tree_state
from clickgit.receipts.completion import Completion
from clickgit.verify.context import Context, files_only
from clickgit_hooks.hosts import host_named

if TYPE_CHECKING:
    from clickgit.store import tasks as memory


def completion_receipt(
    repository: Repository, private: PrivateFolder, task: memory.Task
) -> Completion | None:
    """None unless the task finished on current evidence, and the work tree is as it left it.

    An approved contract that is not complete is refused, with what is in the way.
    """
    context = files_only(repository)
    progress = progress_of(repository, private, task)
    fields = _under_contract(progress) if progress else _on_evidence(context, task)
    if fields is None:
        return None
    fields["task"]["host_coverage"] = {
        "host": task["host"],
        "assurance": "known-surfaces-only",
        "events_seen": task["events"],
        "not_seen": host_named(task["host"]).unseen,
    }
    common = {
        "v": 1,
        "kind": "completion",
        "id": task["id"],
        "request": task["request"] or None,
        "mutation_revision": task["revision"],
        "workspace": context.key.digest_bytes("workspace", canonical(tree_state(repository))),
    }
    receipt = Completion.model_validate(common | fields)
    return receipt.model_copy(update={"digest": receipt.true_digest})


def _on_evidence(context: Context, task: memory.Task) -> dict[str, Any] | None:
    if task["outcome"] is None or context.repository.changed_since(task["finished"]):
        return None
    checks = required_checks(context, task)
    found = [standing(context, task, check) for check in checks]
    if any(each["state"] != "current" for each in found):
        return None
    return {
        "time": int(task["finished"]),
        "task": {"mode": "evidence", "approval_bound": False, "execution_authority": "host"},
        "checks": [
            {
                "name": check.name or None,
                "id": check.id,
                "execution": it["execution"],
                "run": it["run"],
            }
            for check, it in zip(checks, found, strict=True)
        ],
    }


def _under_contract(progress: Progress) -> dict[str, Any]:
    contract = progress.contract
    if obstacles := progress.obstacles():
        raise Refusal(f"Contract {contract['id']} is not complete.", " ".join(obstacles), status=1)
    sources = [source_record(contract, name, it) for name, it in contract["sources"].items()]
    own = progress.work.agents(contract)
    return {
        "time": int(contract["completed"] or time.time()),
        "task": {
            "mode": "guarded",
            "approval_bound": True,
            "execution_authority": "approved-contract",
            "contract": identity(contract),
        },
        "checks": [check for source in sources for check in source["checks"]],
        "guarded": {
            "staged_turn": contract["staged_turn"],
            "approved_turn": contract["approved_turn"],
            "boundary": "paths-checked" if contract["paths"] else "prose-only",
            "changed_paths": len(own),
            "users_changes": len(progress.work.changes) - len(own),
            "sources": sources,
            "capabilities": contract["capabilities"],
        },
    }
