"""The completion receipt of a finished task."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, NamedTuple

from clickgit.agent.guarded.approved_work import identity
from clickgit.agent.guarded.progress import Progress, assurance
from clickgit.agent.guarded.report import progress_of
from clickgit.agent.task_checks import required_checks, status_of
from clickgit.base.errors import Refusal
from clickgit.base.lines import canonical
from clickgit.git.private_folder import PrivateFolder
from clickgit.git.repository import Repository
from clickgit.git.work_tree import tree_state
from clickgit.receipts import model
from clickgit.receipts.completion import (
    CompletedCheck,
    CompletedSource,
    Completion,
    GuardedWork,
    UsedClaim,
)
from clickgit.verify.context import Context, files_only
from clickgit_hooks.hosts import host_named

if TYPE_CHECKING:
    from clickgit.agent.guarded.ledger import Run, Source
    from clickgit.store.tasks import Task


class _Finished(NamedTuple):
    time: float
    checks: list[CompletedCheck]
    guarded: GuardedWork | None = None


def completion_receipt(
    repository: Repository, private: PrivateFolder, task: Task
) -> Completion | None:
    """None unless the task finished on current evidence, and the work tree is as it left it.

    An approved contract that is not complete is refused, with what is in the way.
    """
    context = files_only(repository)
    progress = progress_of(repository, private, task)
    finished = _under_contract(progress) if progress else _on_evidence(context, task)
    if finished is None:
        return None
    receipt = Completion(
        v=1,
        kind="completion",
        time=int(finished.time),
        id=task["id"],
        task=model.Task(
            mode="guarded" if progress else "evidence",
            approval_bound=bool(progress),
            execution_authority="approved-contract" if progress else "host",
            contract=identity(progress.contract) if progress else None,
            host_coverage={
                "host": task["host"],
                "assurance": "known-surfaces-only",
                "events_seen": task["events"],
                "not_seen": host_named(task["host"]).unseen,
            },
        ),
        request=task["request"] or None,
        mutation_revision=task["revision"],
        workspace=context.key.digest_bytes("workspace", canonical(tree_state(repository))),
        checks=finished.checks,
        guarded=finished.guarded,
    )
    return receipt.model_copy(update={"digest": receipt.true_digest})


def _on_evidence(context: Context, task: Task) -> _Finished | None:
    if task["outcome"] is None or context.repository.changed_since(task["finished"]):
        return None
    checks = []
    for check in required_checks(context, task):
        status = status_of(context, task, check)
        if status["state"] != "current":
            return None
        name, execution, run = check.name or None, status["execution"], status["run"] or ""
        checks.append(CompletedCheck(name=name, id=check.id, execution=execution, run=run))
    return _Finished(task["finished"], checks)


def _under_contract(progress: Progress) -> _Finished:
    contract = progress.contract
    if obstacles := progress.obstacles():
        raise Refusal(f"Contract {contract['id']} is not complete.", " ".join(obstacles), status=1)
    sources = [_source(name, it, contract["id"]) for name, it in contract["sources"].items()]
    own = progress.work.agents(contract)
    work = GuardedWork(
        staged_turn=contract["staged_turn"],
        approved_turn=contract["approved_turn"],
        boundary="paths-checked" if contract["paths"] else "prose-only",
        changed_paths=len(own),
        users_changes=len(progress.work.changes) - len(own),
        sources=sources,
        capabilities=[UsedClaim(**it) for it in contract["capabilities"]],
    )
    checks = [check for source in sources for check in source.checks]
    return _Finished(contract["completed"] or time.time(), checks, work)


def _source(name: str, source: Source, contract_id: str) -> CompletedSource:
    runs = source["proof"]["runs"] if source["proof"] else []
    checks = [_check(run, contract_id) for run in runs]
    return CompletedSource(id=name, kind=source["kind"], assurance=assurance(source), checks=checks)


def _check(run: Run, contract_id: str) -> CompletedCheck:
    return CompletedCheck(
        name=run["name"] or None,
        id=run["check"],
        run=run["run"],
        execution="reused" if run["authority"] else "executed",
        authority=run["authority"] or None,
        origin_contract_id=None if run["origin"] in ("", contract_id) else run["origin"],
    )
