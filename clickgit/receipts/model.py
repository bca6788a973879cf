"""The lines of a receipt note."""

from __future__ import annotations

from hashlib import sha256
from typing import Annotated, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from pydantic_core import to_json

from clickgit.base.lines import canonical

VERSION = 2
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
    inventory: Hex  # digest of the test files and how they were shared out
    count: int
    reused: int  # of those, how many had passed in an earlier run
    tests: int | None  # if the runner counts them
    share: list[int]  # I and N, if it speaks for that share alone


class Bounds(Part):
    """What else a receipt rests on than its tree."""

    commit: Hex | None  # if the run asked Git about history
    tags: Hex | None  # with that: a digest of the tags that the commit reaches
    until: Time | None  # the end of the day, if it asked for the date


class Contract(Part):
    id: Word
    digest: Hex
    approval: Literal["relayed", "explicit-prompt", "explicit-terminal"]

    @property
    def is_explicit(self) -> bool:
        return self.approval != "relayed"


class Task(Part):
    mode: Literal["evidence", "guarded"]
    approval_bound: bool
    execution_authority: Word
    contract: Contract | None = None
    host_coverage: dict[Word, Word | list[Word]] = {}


class Record(Part):
    digest: str = ""
    signature: Annotated[str, Field(max_length=8_192)] | None = None

    @property
    def payload(self) -> bytes:
        return canonical(self.model_dump(exclude={"digest", "signature"}))

    def with_digest(self) -> Self:
        return self.model_copy(update={"digest": sha256(self.payload).hexdigest()})

    @property
    def is_intact(self) -> bool:
        return self.digest == sha256(self.payload).hexdigest()

    @property
    def line(self) -> bytes:
        """In the order of the fields, which puts what a reader of `git log` wants first."""
        seal = {"digest": self.digest, "signature": self.signature}
        return to_json(self.model_dump(exclude=set(seal)) | seal)


class Receipt(Record):
    v: Literal[1, 2]  # 2 only with `bounds`, so that earlier releases can still read the rest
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
    bounds: Annotated[Bounds | None, Field(exclude_if=lambda it: it is None)] = None


class Approval(Record):
    """These changes to protected paths were made under this contract."""

    v: Literal[1]
    kind: Literal["approval"]
    time: Time
    contract: Contract
    steps: list[Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]]  # marks of before and after


AnyRecord = TypeVar("AnyRecord", bound=Record)
_RECORDS: TypeAdapter[Receipt | Approval] = TypeAdapter(
    Annotated[Receipt | Approval, Field(discriminator="kind")]
)


def parse_record(line: bytes) -> Receipt | Approval | None:
    try:
        return _RECORDS.validate_json(line)
    except ValidationError:
        return None
