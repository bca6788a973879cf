"""The committed files, as pydantic validates them and as their JSON Schemas describe them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from clickgit_policy.compiled import DEPENDENCIES, REUSE, SHARDS
from clickgit_policy.patterns import check_pattern, expression


def _distinct(patterns: list[str]) -> list[str]:
    seen = set()
    for pattern in patterns:
        if pattern in seen:
            raise ValueError(f"{pattern!r} is listed twice; remove one")
        seen.add(pattern)
    return sorted(patterns)


def _not_policy(pattern: str) -> str:
    for path in (REUSE, DEPENDENCIES, SHARDS):
        if re.match(expression(pattern), path):
            raise ValueError(
                f"{pattern!r} matches {path}, and policy cannot call itself safe; narrow it"
            )
    return pattern


def _words(value: object) -> object:
    if isinstance(value, str):
        raise ValueError('give a command as a list of words, as in ["pytest", "-q"]')
    return value


def _no_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("remove the NUL character")
    return text


def _inside(folder: str) -> str:
    normal = posixpath.normpath(folder)
    if normal.split("/")[0] in ("", "..") or "\\" in folder:
        raise ValueError("give a folder inside the repository, from its root, with / between names")
    return normal


def _name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.:-]{0,63}", name):
        raise ValueError(
            f"{name[:80]!r} is not a valid name; use up to 64 letters, digits and _.:-"
        )
    return name


def _variable(name: str) -> str:
    if not re.fullmatch(r"[^=*\s\0]+\*?", name):
        raise ValueError(f"{name[:80]!r} is not a variable's name; a * may only follow its start")
    return name


def whole_number(value: object) -> object:
    if type(value) is not int:
        raise ValueError("give the version as a whole number, without quotes")
    return value


Text = Annotated[str, AfterValidator(_no_nul)]
Name = Annotated[str, AfterValidator(_name)]
Variable = Annotated[str, AfterValidator(_variable)]
Argv = Annotated[list[Text], Field(min_length=1), BeforeValidator(_words)]
Pattern = Annotated[str, AfterValidator(check_pattern)]
Patterns = Annotated[list[Pattern], Field(min_length=1), AfterValidator(_distinct)]
SafePatterns = Annotated[
    list[Annotated[Pattern, AfterValidator(_not_policy)]],
    Field(min_length=1),
    AfterValidator(_distinct),
]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)


class Entry(Strict):
    checks: Annotated[list[Argv], Field(min_length=1)] | None = None
    """The commands that this entry is for, as one ordered group. Each is a list of words."""
    check: Name | None = None
    """The name of a check in config.toml, in place of `checks`."""

    @model_validator(mode="after")
    def _has_one_subject(self) -> Self:
        if (self.checks is None) == (self.check is None):
            raise ValueError('give either "checks" (commands) or "check" (a name)')
        return self


class SafeChangeEntry(Entry):
    reuse_if_only_changed: SafePatterns
    """A pass still applies while every changed path matches one of these."""
    inputs: Patterns | None = None
    """Version 2: files that must be unchanged too, whether Git ignores them or not."""
    allow_connections: bool = False
    """Reuse even a pass that was seen to connect to an outside service."""


class DependencyEntry(Entry):
    paths: Patterns
    """A change to one of these forces a rerun."""


def _one_entry_each(entries: Sequence[Entry]) -> None:
    seen: dict[str, int] = {}
    for at, entry in enumerate(entries):
        if (first := seen.setdefault(repr(entry.check or entry.checks), at)) != at:
            raise ValueError(f"entries[{first}] and entries[{at}] are for one check; merge them")


class SafeChangeFile(Strict):
    """.click/evidence-reuse.json: the changes that cannot affect a check."""

    version: Annotated[Literal[1, 2], BeforeValidator(whole_number)]
    entries: Annotated[list[SafeChangeEntry], Field(min_length=1)]

    @model_validator(mode="after")
    def _fits_its_version(self) -> Self:
        _one_entry_each(self.entries)
        for at, entry in enumerate(self.entries):
            if self.version == 2 and entry.inputs is None:
                raise ValueError(f'entries[{at}] has no "inputs"; add them, or use version 1')
            if self.version == 1 and entry.inputs is not None:
                raise ValueError(f'entries[{at}] has "inputs"; use version 2, or remove them')
        return self


class DependencyFile(Strict):
    """.click/evidence-dependencies.json: the files that a check is declared to depend on."""

    version: Annotated[Literal[1], BeforeValidator(whole_number)]
    entries: Annotated[list[DependencyEntry], Field(min_length=1)]

    @model_validator(mode="after")
    def _has_no_twins(self) -> Self:
        _one_entry_each(self.entries)
        return self


class Shard(Strict):
    id: Annotated[str, Field(pattern=r"^[a-z][a-z0-9_-]{0,31}$")]
    checks: Annotated[list[Argv], Field(min_length=1, max_length=64)]
    """Its commands, run in order."""
    covers: Patterns
    """The files of the inventory that it runs."""


Paths = Annotated[list[Text], Field(min_length=1)]


class ShardEntry(Entry):
    inventory: Patterns | None = None
    """With `shards`: every test file. Each must be covered by exactly one shard."""
    shards: Annotated[list[Shard], Field(min_length=2, max_length=1_000)] | None = None
    runner: Literal["pytest", "unittest", "vitest", "jest"] | None = None
    """Version 2, in place of those two. Each file that vitest finds is a shard. For pytest and
    unittest the entry makes no shards, and only deals out `verify --part`. jest runs whole."""
    granularity: Literal["file", "function"] = "file"
    """For selecting Python tests. With file, any edit of a module is a change to all of it."""
    together: list[Paths] = []
    """Files that run as one shard, or go to the same `--part`."""
    split: dict[Text, list[Paths]] = {}
    """For a slow Python file, lists of tests that `--part` deals out apart from the rest of it."""
    seconds: dict[Text, Annotated[float, Field(ge=0, le=1e6)]] = {}
    """What each shard or Python test file costs, for balance."""
    generated: str | None = None
    """A digest by which `git click sharding` knows an entry that nobody has changed."""

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if bool(self.shards) == bool(self.runner) or bool(self.shards) != bool(self.inventory):
            raise ValueError('give either "inventory" and "shards", or "runner"')
        shards = self.shards or []
        if len({it.id for it in shards}) < len(shards):
            raise ValueError("two shards have the same id; rename one")
        if len({repr(it.checks) for it in shards}) < len(shards):
            raise ValueError("two shards have the same commands; merge them")
        grouped = [*(path for group in self.together for path in group), *self.split]
        if len(set(grouped)) < len(grouped):
            raise ValueError('a file is named twice in "together" and "split"; keep one')
        return self


class ShardFile(Strict):
    """.click/evidence-shards.json: how a suite is split into shards, or dealt out for `--part`."""

    version: Annotated[Literal[1, 2], BeforeValidator(whole_number)]
    entries: Annotated[list[ShardEntry], Field(min_length=1, max_length=128)]

    @model_validator(mode="after")
    def _fits_its_version(self) -> Self:
        _one_entry_each(self.entries)
        if self.version == 1 and any(entry.runner for entry in self.entries):
            raise ValueError('"runner" needs version 2')
        return self


class Variables(Strict):
    bind_env: list[Variable] = []
    """Variables that bind a pass although they are noise by default. A final * is a wildcard."""
    ignore_env: list[Variable] = []
    """Variables that may differ without a rerun. A final * is a wildcard."""


class NamedCheck(Variables):
    run: Argv
    """The command, as a list of words. No shell is involved."""
    folder: Annotated[Text, AfterValidator(_inside)] = "."
    """Where it runs, from the repository's root."""
    env: dict[Annotated[str, Field(pattern=r"^[^=\x00]+$")], Text] = {}
    """Variables to set for it."""
    inputs: list[Pattern] = []
    """More files that must be unchanged, whether Git ignores them or not."""
    input_commands: list[Argv] = []
    """Commands whose output must be unchanged, such as one that prints a database's version."""
    ignore_services: list[Text] = []
    """Connections that do not prevent reuse: HOST:PORT or a socket's path. * is a wildcard."""
    timeout: Annotated[float, Field(gt=0, le=30 * 86_400)] | None = None
    """Seconds after which it is stopped, and fails."""
    reuse: bool = True
    """False runs it every time."""
    observe: bool = True
    """False never observes it, so that only a safe-change entry allows reuse."""
    select: bool = True
    """False runs all its tests whenever it runs, and not only those that a change can reach."""
    parallel: bool = True
    """False runs it with no other check beside it."""
    required: bool = True
    """False leaves it out of coverage."""


def _public_key(key: str) -> str:
    key = key.strip()
    is_ssh = re.fullmatch(r"(?:ssh|ecdsa|sk)-\S+ [A-Za-z0-9+/=]+(?: .*)?", key)
    if not is_ssh and not key.startswith("-----BEGIN PGP PUBLIC KEY BLOCK-----"):
        raise ValueError("give the line of an SSH .pub file, or what `gpg --export --armor` prints")
    return key


class Signer(Strict):
    name: Annotated[str, Field(min_length=1)]
    """How reports refer to this signer."""
    key: Annotated[str, AfterValidator(_public_key)]
    """An SSH public key, or an armoured OpenPGP one."""


class Receipts(Strict):
    signers: list[Signer] = []
    """Whose signatures count."""
    require_signature: bool = False
    """Count a receipt only if one of the signers signed it."""
    allow_unsigned_in_ci: bool = False
    """Let an unsigned receipt skip a check in CI. Whoever can push could then forge one."""
    platforms: list[str] = []
    """Count only runs on one of these, such as linux or darwin-arm64. Empty allows any."""
    max_age_days: Annotated[float, Field(gt=0, le=36_500)] | None = None
    """Count only runs that are no older than this."""
    allow_reused: bool = True
    """False counts only a run on the very tree that is judged."""
    allow_sharded: bool = True
    """False counts only a run of the whole suite at once."""
    allow_warm: bool = True
    """False counts only a run that used no tool cache or earlier build output."""


class Guarded(Strict):
    paths: list[Pattern] = []
    """A change to one of these is covered only if an approved contract made it."""
    require_explicit_approval: bool = False
    """Count only `@Click approve` and `git click approve`, not a yes that the agent relays."""
    strict: bool = False
    """Deny what is otherwise advised against, and hold checks to the contract's budget."""


class Facts(Strict):
    apps: Annotated[list[Text], Field(max_length=8)] = []
    """Applications whose UI facts an agent is given at its start."""


class Config(Variables):
    """.click/config.toml: named checks, and settings for every check."""

    version: Annotated[Literal[1], BeforeValidator(whole_number)] = 1
    checks: dict[Name, NamedCheck] = {}
    receipts: Receipts = Receipts()
    """What a receipt must be in order to count."""
    facts: Facts = Facts()
    """Settings for UI facts."""
    guarded: Guarded = Guarded()
    """Settings for work under a contract."""
