"""What was done under this clone's contracts, for whoever judges protected paths."""

from __future__ import annotations

from typing import TYPE_CHECKING

from clickgit.agent.guarded import claims
from clickgit.agent.guarded.diff import outside, present_work
from clickgit.agent.guarded.ledger import APPROVED, attribute, contract_in
from clickgit.git.private_folder import PrivateFolder, load
from clickgit.git.repository import Repository
from clickgit.receipts import model
from clickgit.receipts.protection import ApprovedWork, Step

if TYPE_CHECKING:
    from clickgit.agent.guarded.ledger import Contract


def identity(contract: Contract) -> model.Contract:
    return model.Contract.model_validate(
        {"id": contract["id"], "digest": contract["digest"], "approval": contract["approval"]}
    )


def approved_work(repository: Repository, private: PrivateFolder) -> list[ApprovedWork]:
    """Under the contracts that are complete, and those that this work tree is still under."""
    contracts: list[Contract] = list(filter(None, map(load, private.paths_in("contracts"))))
    for ledger in claims.views(private, repository.root):
        if contract := contract_in(ledger, APPROVED):
            attribute(contract, present_work(repository, private, contract).changes, by_user=True)
            contracts.append(contract)
    return [*map(_work_under, contracts)]


def _work_under(contract: Contract) -> ApprovedWork:
    steps = [Step(*made) for made in contract["made"]]
    strays = set(outside(contract, [step.path for step in steps]))
    return ApprovedWork(
        identity(contract),
        contract["completed"],
        [step for step in steps if step.path not in strays],
    )
