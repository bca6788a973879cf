"""A contract as `status` shows it."""

from __future__ import annotations

from typing import TYPE_CHECKING, NotRequired, TypedDict

from clickgit.agent.guarded import claims
from clickgit.agent.guarded.ledger import APPROVED, COMPLETE, RELAYED, contract_in
from clickgit.agent.guarded.progress import Progress

if TYPE_CHECKING:
    from clickgit.agent.guarded.progress import SourceStatus
    from clickgit.git.private_folder import PrivateFolder
    from clickgit.git.repository import Repository
    from clickgit.store.tasks import Task


class ContractReport(TypedDict):
    id: str
    digest: str
    approval: str | None
    status: str
    sources: list[SourceStatus]
    obstacles: list[str]
    explicit: bool
    outside_boundary: NotRequired[list[str]]  # once it is approved


def progress_of(repository: Repository, private: PrivateFolder, task: Task) -> Progress | None:
    """Of the contract that the task works under, or that made the work tree what it is."""
    ledger = claims.view(private, task["session"])
    if not ledger or not (contract := contract_in(ledger, APPROVED, COMPLETE)):
        return None
    progress = Progress(repository, private, ledger, contract)
    return None if contract["released"] and progress.obstacles() else progress


def contract_report(
    repository: Repository, private: PrivateFolder, task: Task
) -> ContractReport | None:
    ledger = claims.view(private, task["session"])
    if not ledger or not (contract := ledger["contract"]):
        return None
    report = ContractReport(
        id=contract["id"],
        digest=contract["digest"],
        approval=contract["approval"] or None,
        status=contract["status"],
        sources=[],
        obstacles=[],
        explicit=contract["approval"] not in ("", RELAYED),
    )
    if not contract["approval"]:
        return report
    if not (progress := progress_of(repository, private, task)):
        return None
    return report | {
        "status": APPROVED if (obstacles := progress.obstacles()) else COMPLETE,
        "sources": progress.sources,
        "outside_boundary": progress.outside,
        "obstacles": obstacles,
    }
