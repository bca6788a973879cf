"""The completion receipt of an agent's finished task, as a file holds it."""

from __future__ import annotations

from hashlib import sha256
from typing import Literal

from clickgit.base.lines import canonical
from clickgit.receipts.model import Hex, Part, Task, Time, Word


class CompletedCheck(Part):
    name: Word | None  # an unnamed check's command stays private
    id: Hex
    execution: Literal["executed", "reused", "not-requested"]
    run: Hex
    authority: Word | None = None  # by which it was reused
    origin_contract_id: Word | None = None  # under which it ran, if an earlier one


class CompletedSource(Part):
    id: Word
    kind: Word
    assurance: Literal["checked", "browser-observed", "attested"]
    checks: list[CompletedCheck]


class UsedClaim(Part):
    capability: Word
    request: Hex
    claim: Hex
    mutation_revision: int
    exit_status: int


class GuardedWork(Part):
    staged_turn: int
    approved_turn: int
    boundary: Literal["paths-checked", "prose-only"]
    changed_paths: int
    users_changes: int  # paths changed between turns or under a bypass
    sources: list[CompletedSource]
    capabilities: list[UsedClaim]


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
    guarded: GuardedWork | None = None
    digest: str = ""

    @property
    def true_digest(self) -> str:
        return sha256(canonical(self.model_dump(exclude={"digest"}))).hexdigest()
