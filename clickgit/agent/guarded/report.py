"""A contract as others see it: in `status`, and in its completion receipt."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from clickgit.agent.guarded import claims
from clickgit.agent.guarded.ledger import APPROVED, COMPLETE, RELAYED, contract_in
from clickgit.agent.guarded.progress import Progress, assurance

if TYPE_CHECKING:
    from clickgit.agent.guarded.ledger import Contract, Source
    from clickgit.git.private_folder import PrivateFolder
    from clickgit.git.repository import Repository
    from clickgit.store.tasks import Task


def identity(contract: Contract) -> dict[str, str]:
    return {"id": contract["id"], "digest": contract["digest"], "approval": contract["approval"]}


def progress_of(repository: Repository, private: PrivateFolder, task: Task) -> Progress | None:
    """Of the contract that the task works under, or that made the work tree what it is."""
    ledger = claims.view(private, task["session"])
    if not ledger or not (contract := contract_in(ledger, APPROVED, COMPLETE)):
        return None
    progress = Progress(repository, private, ledger, contract)
    return None if contract["released"] and progress.obstacles() else progress


def contract_report(
    repository: Repository, private: PrivateFolder, task: Task
) -> dict[str, Any] | None:
    ledger = claims.view(private, task["session"])
    if not ledger or not (contract := ledger["contract"]):
        return None
    report = {**identity(contract), "status": contract["status"], "sources": [], "obstacles": []}
    if not contract["approval"]:
        return report | {"approval": None, "explicit": False}
    if not (progress := progress_of(repository, private, task)):
        return None
    sources = [
        {"id": name, "kind": contract["sources"][name]["kind"], "state": standing, "why": why}
        for name, (standing, why) in progress.sources.items()
    ]
    return report | {
        "status": APPROVED if (obstacles := progress.obstacles()) else COMPLETE,
        "explicit": contract["approval"] != RELAYED,
        "sources": sources,
        "outside_boundary": progress.outside,
        "obstacles": obstacles,
    }


def source_record(contract: Contract, name: str, source: Source) -> dict[str, Any]:
    def lineage(run: dict[str, Any]) -> dict[str, Any]:
        inherited = run["origin"] not in ("", contract["id"])
        return {
            "name": run["name"] or None,
            "id": run["check"],
            "run": run["run"],
            "execution": "reused" if run["authority"] else "executed",
            "authority": run["authority"] or None,
            "origin_contract_id": run["origin"] if inherited else None,
        }

    runs = source["proof"]["runs"] if source["proof"] else []
    return {
        "id": name,
        "kind": source["kind"],
        "assurance": assurance(source),
        "checks": [*map(lineage, runs)],
    }
