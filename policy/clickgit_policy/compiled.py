"""Validated policy as plain data, which a hit can load without pydantic or pathspec."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    Pattern = tuple[str, str]
    """A pattern as written, and as a regular expression."""

    class Settings(TypedDict):
        run: list[str]
        folder: str
        env: dict[str, str]
        bind_env: list[str]
        ignore_env: list[str]
        inputs: list[Pattern]
        input_commands: list[list[str]]
        ignore_services: list[str]
        timeout: float | None
        reuse: bool
        observe: bool
        select: bool
        parallel: bool
        required: bool
        digest: str

    class Entry(TypedDict):
        """An entry of the safe-change or the dependency file."""

        name: str | None
        commands: list[list[str]] | None
        paths: list[Pattern]
        digest: str

    class SafeChanges(Entry):
        inputs: list[Pattern]
        allow_connections: bool

    class Shard(TypedDict):
        id: str
        commands: list[list[str]]
        covers: list[Pattern]

    class Plan(Entry):
        """An entry of the shard file. Its `paths` are the inventory."""

        shards: list[Shard]
        runner: str
        granularity: str
        together: list[list[str]]
        split: dict[str, list[list[str]]]
        seconds: dict[str, float]

    class Rules(Settings):
        """All that policy says about one check."""

        safe_changes: SafeChanges | None
        dependencies: list[Pattern]
        plan: Plan | None

    class Demands(TypedDict):
        signers: list[dict[str, str]]
        require_signature: bool
        allow_unsigned_in_ci: bool
        platforms: list[str]
        max_age_days: float | None
        allow_reused: bool
        allow_sharded: bool
        allow_warm: bool

    class Guarded(TypedDict):
        paths: list[Pattern]
        require_explicit_approval: bool
        strict: bool

    class Policy(TypedDict):
        checks: dict[str, Settings]
        unnamed: Settings
        safe_changes: list[SafeChanges]
        dependencies: list[Entry]
        plans: list[Plan]
        plans_problem: str  # with one, every suite runs whole
        receipts: Demands
        guarded: Guarded
        fact_apps: list[str]
        problems: dict[str, str]  # by file: "config", "reuse" or "dependencies"
        uncommitted: list[str]  # files that differ in the work tree
        draft_problem: str  # in a config.toml that has never been committed


CONFIG = ".click/config.toml"
REUSE = ".click/evidence-reuse.json"
DEPENDENCIES = ".click/evidence-dependencies.json"
SHARDS = ".click/evidence-shards.json"
FILES = (CONFIG, REUSE, DEPENDENCIES, SHARDS)
LARGEST_FILE = 256 << 10


def no_policy() -> Policy:
    unnamed: Settings = {
        "run": [],
        "folder": ".",
        "env": {},
        "bind_env": [],
        "ignore_env": [],
        "inputs": [],
        "input_commands": [],
        "ignore_services": [],
        "timeout": None,
        "reuse": True,
        "observe": True,
        "select": True,
        "parallel": True,
        "required": False,
        "digest": "",
    }
    return {
        "checks": {},
        "unnamed": unnamed,
        "safe_changes": [],
        "dependencies": [],
        "plans": [],
        "plans_problem": "",
        "receipts": {
            "signers": [],
            "require_signature": False,
            "allow_unsigned_in_ci": False,
            "platforms": [],
            "max_age_days": None,
            "allow_reused": True,
            "allow_sharded": True,
            "allow_warm": True,
        },
        "guarded": {"paths": [], "require_explicit_approval": False, "strict": False},
        "fact_apps": [],
        "problems": {},
        "uncommitted": [],
        "draft_problem": "",
    }


def rules_for(
    policy: Policy, name: str, argv: list[str], group: list[list[str]] | None = None
) -> Rules:
    """An entry that names the check comes before one that spells out its command.

    `group` is all the commands that were asked for as one, if it was among several.
    """
    settings = policy["checks"][name] if name else policy["unnamed"]

    def applies(entry: Entry) -> bool:
        return entry["name"] == name or entry["commands"] in ([argv], group or [argv])

    covering = sorted(filter(applies, policy["safe_changes"]), key=lambda it: not it["name"])
    declared = list(filter(applies, policy["dependencies"]))
    safe = covering[0] if covering else None
    return {
        **settings,
        "inputs": [*settings["inputs"], *(safe["inputs"] if safe else ())],
        "safe_changes": safe,
        "plan": min(filter(applies, policy["plans"]), key=lambda it: not it["name"], default=None),
        "dependencies": [pattern for entry in declared for pattern in entry["paths"]],
        "digest": " ".join(
            [
                settings["digest"],
                *(entry["digest"] for entry in declared),
                *(pattern for pattern, _ in (safe["inputs"] if safe else ())),
            ]
        ),
    }


def is_literal(pattern: str) -> bool:
    return "*" not in pattern and not pattern.endswith("/")
