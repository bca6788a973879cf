"""The lines of a receipt note."""

from __future__ import annotations

from hashlib import sha256
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from clickgit.store.manifest import canonical

VERSION = 1
PAYLOAD_TYPE = "application/vnd.git-click.receipt+json"

Hex = Annotated[str, Field(pattern=r"^[0-9a-f]{16,64}$")]
Word = Annotated[str, Field(max_length=256)]
Time = Annotated[int, Field(gt=0, lt=10**11)]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class Lineage(Part):
    mode: Literal["executed", "reused"]  # whether it ran on this very tree
    authority: Literal["observed", "policy", "same-tree"]
    baseline: Hex  # the run that it comes from, as `git click log` names it
    ran_at: Time
    observation: Literal["complete", "incomplete", "none"]
    warm: bool
    ignored_inputs: int


class Executable(Part):
    name: Word
    digest: Hex


class Shards(Part):
    plan: Hex
    count: int
    parts: list[Word]


class Task(Part):
    mode: Literal["evidence", "guarded"]
    approval_bound: bool
    execution_authority: Word
    contract: dict[Word, Word] | None = None
    host_coverage: dict[Word, Word | list[Word]] = {}


class Receipt(Part):
    v: Literal[1]
    kind: Literal["receipt"]
    time: Time
    check: Word
    tree: Hex
    core: Hex | None  # of the tree less its safe paths: any tree with the same is covered too
    definition: Hex
    platform: Word
    executable: Executable
    environment: Hex
    lineage: Lineage
    shards: Shards | None = None
    task: Task | None = None
    digest: str = ""
    signature: Annotated[str, Field(max_length=8_192)] | None = None

    @property
    def payload(self) -> bytes:
        return canonical(self.model_dump(exclude={"digest", "signature"}))

    def with_digest(self) -> Receipt:
        return self.model_copy(update={"digest": sha256(self.payload).hexdigest()})

    @property
    def is_intact(self) -> bool:
        return self.digest == sha256(self.payload).hexdigest()

    @property
    def line(self) -> bytes:
        """In the order of the fields, which puts what a reader of `git log` wants first."""
        return self.model_dump_json().encode()


def parse_receipt(line: bytes) -> Receipt | None:
    try:
        return Receipt.model_validate_json(line)
    except ValidationError:
        return None
