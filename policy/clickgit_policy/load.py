"""From the committed files to compiled policy, or to a message that says what is wrong."""

from __future__ import annotations

import json
from collections.abc import Callable
from hashlib import sha256
from typing import TYPE_CHECKING, Any
from unicodedata import normalize

from clickgit_policy import models
from clickgit_policy.compiled import CONFIG, DEPENDENCIES, LARGEST_FILE, REUSE, SHARDS, no_policy
from clickgit_policy.parsing import Invalid, Model, from_json, from_toml, parse
from clickgit_policy.patterns import expression

if TYPE_CHECKING:
    from clickgit_policy.compiled import Entry, Pattern, Plan, Policy, Settings


# These say when and whether a check is asked for, not what a pass of it means.
_NOT_IN_DEFINITION = {"parallel", "required"}


def compile_policy(texts: dict[str, bytes | None]) -> Policy:
    """`texts` has each file that is committed; None for one that is not a regular file."""
    policy = no_policy()
    for label, path, add in (
        ("config", CONFIG, _add_config),
        ("reuse", REUSE, _add_safe_changes),
        ("dependencies", DEPENDENCIES, _add_dependencies),
    ):
        try:
            if path in texts:
                add(policy, texts[path])
        except Invalid as error:
            policy["problems"][label] = f"{path}: {error}"
    try:
        if SHARDS in texts:
            policy["plans"] = compile_plans(policy, texts[SHARDS])
    except Invalid as error:
        policy["plans_problem"] = f"{SHARDS}: {error}"
    return policy


def compile_plans(policy: Policy, text: bytes | None) -> list[Plan]:
    return [
        {
            **_entry(policy, at, entry, entry.inventory or []),
            # Costs only order the work, so measuring them again must not void anything.
            "digest": _digest(
                entry.model_dump(exclude_defaults=True, exclude={"seconds", "generated"})
            ),
            "shards": [
                {"id": shard.id, "commands": shard.checks, "covers": _patterns(shard.covers)}
                for shard in entry.shards or ()
            ],
            "runner": entry.runner or "",
            "granularity": entry.granularity,
            "together": entry.together,
            "split": entry.split,
            "seconds": entry.seconds,
        }
        for at, entry in enumerate(_parse(models.ShardFile, text, from_json).entries)
    ]


def add_uncommitted_checks(policy: Policy, text: bytes) -> None:
    """Before config.toml is first committed its checks can be tried, but nothing in it loosens."""
    try:
        config = _parse(models.Config, text, from_toml)
    except Invalid as error:
        policy["draft_problem"] = f"{CONFIG}: {error}"
        return
    config.ignore_env = []
    for name, check in config.checks.items():
        check.ignore_env, check.ignore_services = [], []
        policy["checks"][name] = _settings(check, config)


def _add_config(policy: Policy, text: bytes | None) -> None:
    config = _parse(models.Config, text, from_toml)
    policy["checks"] = {name: _settings(check, config) for name, check in config.checks.items()}
    policy["receipts"].update(config.receipts.model_dump())  # type: ignore[typeddict-item]
    policy["fact_apps"] = config.facts.apps
    policy["guarded"] = {
        "paths": input_patterns(config.guarded.paths),
        "require_explicit_approval": config.guarded.require_explicit_approval,
        "strict": config.guarded.strict,
    }
    if config.bind_env or config.ignore_env:
        policy["unnamed"] = _settings(models.NamedCheck(run=[""], required=False), config)


def _settings(check: models.NamedCheck, config: models.Config) -> Settings:
    merged = check.model_copy(
        update={
            "bind_env": sorted({*check.bind_env, *config.bind_env}),
            "ignore_env": sorted({*check.ignore_env, *config.ignore_env}),
        }
    )
    settings: Any = merged.model_dump()
    # Defaults stay out, so that a later release can add a key and keep the digest.
    definition = merged.model_dump(exclude_defaults=True, exclude=_NOT_IN_DEFINITION)
    settings |= {"inputs": input_patterns(check.inputs), "digest": _digest(definition)}
    compiled: Settings = settings
    return compiled


def _add_safe_changes(policy: Policy, text: bytes | None) -> None:
    file = _parse(models.SafeChangeFile, text, from_json)
    digest = _digest(file.model_dump(exclude_defaults=True))
    policy["safe_changes"] = [
        {
            **_entry(policy, at, entry, entry.reuse_if_only_changed),
            "digest": digest,
            "inputs": input_patterns(entry.inputs or []),
            "allow_connections": entry.allow_connections,
        }
        for at, entry in enumerate(file.entries)
    ]


def _add_dependencies(policy: Policy, text: bytes | None) -> None:
    entries = _parse(models.DependencyFile, text, from_json).entries
    policy["dependencies"] = [
        _entry(policy, at, it, _spellings(it.paths)) for at, it in enumerate(entries)
    ]


def _entry(policy: Policy, at: int, entry: models.Entry, paths: list[str]) -> Entry:
    if entry.check and entry.check not in policy["checks"] and "config" not in policy["problems"]:
        fix = f"define it in {CONFIG} and commit that, or correct the name"
        raise Invalid(f"entries[{at}].check: no check is named {entry.check!r}; {fix}")
    return {
        "name": entry.check,
        "commands": entry.checks,
        "paths": _patterns(paths),
        "digest": _digest(entry.model_dump(exclude_defaults=True)),
    }


def _spellings(patterns: list[str]) -> list[str]:
    """An accent has two encodings, and an input must not be missed for having the other."""
    forms = (each for p in patterns for each in (p, normalize("NFC", p), normalize("NFD", p)))
    return list(dict.fromkeys(forms))


def _patterns(patterns: list[str]) -> list[Pattern]:
    return [(pattern, expression(pattern)) for pattern in patterns]


def input_patterns(patterns: list[str]) -> list[Pattern]:
    return _patterns(_spellings(patterns))


def _digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def _parse(model: type[Model], text: bytes | None, read: Callable[[bytes], object]) -> Model:
    if text is None:
        raise Invalid("it is a symlink or a folder; commit a regular file")
    if len(text) > LARGEST_FILE:
        raise Invalid(
            f"it is larger than the limit of {LARGEST_FILE >> 10} KiB; use wider patterns"
        )
    return parse(model, text, read)


def schemas() -> dict[str, dict[str, Any]]:
    """The JSON Schema of each file, by the file's name."""
    files = {
        CONFIG: models.Config,
        REUSE: models.SafeChangeFile,
        DEPENDENCIES: models.DependencyFile,
        SHARDS: models.ShardFile,
    }
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {path: dialect | model.model_json_schema() for path, model in files.items()}  # type: ignore[attr-defined]
