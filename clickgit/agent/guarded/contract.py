"""The contract, as it is validated, staged and shown."""

from __future__ import annotations

import os
from collections import Counter
from hashlib import sha256
from typing import TYPE_CHECKING, Annotated, Literal, Self, cast

from pydantic import AfterValidator, Field, model_validator

from clickgit.agent.guarded.ledger import ARGV, BROWSER, STAGED
from clickgit.agent.guarded.requests import SourceId, parse_request
from clickgit.base.console import printable
from clickgit.base.lines import canonical
from clickgit_policy.load import input_patterns
from clickgit_policy.models import Patterns, Strict
from clickgit_policy.parsing import from_json

if TYPE_CHECKING:
    from clickgit.agent.guarded import ledger


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("this is blank; write something, or remove it")
    return text


Prose = Annotated[str, AfterValidator(_not_blank)]
Points = Annotated[list[Prose], Field(min_length=1)]


class Boundary(Strict):
    in_scope: Points
    out_of_scope: list[Prose]
    paths: Patterns | None = None
    """If given, nothing else may change."""


class Build(Strict):
    approach: Points
    semantics: Points | None = None
    order: Points | None = None


class Source(Strict):
    id: SourceId
    kind: Literal["argv", "browser", "hosted", "manual", "existing"]
    description: Prose
    dependencies: Patterns | None = None
    """For kind argv: more files whose change forces a rerun."""

    @model_validator(mode="after")
    def _depends_only_if_run(self) -> Self:
        if self.dependencies and self.kind != ARGV:
            raise ValueError("only a source of kind argv has dependencies; remove them")
        return self


class Condition(Strict):
    condition: Prose
    primary_evidence: SourceId


class Verification(Strict):
    scale: Literal["quick", "focused", "full"]
    evidence: Annotated[list[Source], Field(min_length=1, max_length=64)]
    done_when: Annotated[list[Condition], Field(min_length=1)]
    intermediate_gate: Prose | None = None

    @model_validator(mode="after")
    def _is_linked(self) -> Self:
        declared = Counter(source.id for source in self.evidence)
        used = {each.primary_evidence for each in self.done_when}
        if twice := [name for name, count in declared.items() if count > 1]:
            raise ValueError(f"two sources have the id {twice[0]}; rename one")
        if unknown := used - declared.keys():
            raise ValueError(f"done_when names {min(unknown)}; declare it in evidence")
        if unused := declared.keys() - used:
            raise ValueError(f"no done_when names {min(unused)}; add one, or remove that source")
        if sum(source.kind == BROWSER for source in self.evidence) > 1:
            raise ValueError("at most one source may be of kind browser; merge them")
        return self


class Contract(Strict):
    """What `git click stage` takes."""

    outcome: Prose
    boundary: Boundary
    must_hold: Points
    build: Build
    verification: Verification
    plain_language: Prose


def staged(text: str) -> ledger.Contract:
    model, document = parse_request(Contract, text, "contract"), from_json(os.fsencode(text))
    return {
        "id": "ctr_" + os.urandom(16).hex(),
        "digest": sha256(canonical(document)).hexdigest(),
        "document": cast("ledger.Document", document),
        "paths": input_patterns(model.boundary.paths or []),
        "sources": {
            source.id: {
                "kind": source.kind,
                "dependencies": source.dependencies or [],
                "reserved": "",
                "units": 0,
                "observed": 0,
                "proof": None,
            }
            for source in model.verification.evidence
        },
        "status": STAGED,
        "staged_turn": 0,
        "approved_turn": 0,
        "approval": "",
        "base": {"tree": "", "dirty": {}},
        "excused": {},
        "seen": {},
        "touched": [],
        "is_loose": False,
        "made": [],
        "capabilities": [],
        "completed": 0,
        "released": False,
    }


def explanation(contract: ledger.Contract) -> str:
    """What a person reads before approving."""
    document = contract["document"]
    lines = [*document["plain_language"].splitlines(), ""]
    if paths := document["boundary"].get("paths"):
        lines.append(f"Only these may change: {', '.join(paths)}")
    lines.append(f"Verification: {document['verification']['scale']}")
    return "\n".join(map(printable, lines))
