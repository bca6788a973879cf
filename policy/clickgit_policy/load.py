"""From the committed files to compiled policy, or to a message that says what is wrong."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Callable
from difflib import get_close_matches
from hashlib import sha256
from typing import TYPE_CHECKING, Any, TypeVar
from unicodedata import normalize

from pydantic import BaseModel, ValidationError

from clickgit_policy import models
from clickgit_policy.compiled import CONFIG, DEPENDENCIES, LARGEST_FILE, REUSE, no_policy
from clickgit_policy.patterns import expression

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

    from clickgit_policy.compiled import Entry, Pattern, Policy, Settings

Model = TypeVar("Model", bound=BaseModel)

# These say when and whether a check is asked for, not what a pass of it means.
_NOT_IN_DEFINITION = {"parallel", "required"}


class Invalid(Exception):
    """The file, the place in it, and the fix."""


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
    return policy


def add_uncommitted_checks(policy: Policy, text: bytes) -> None:
    """Before config.toml is first committed its checks can be tried, but nothing in it loosens."""
    try:
        config = _parse(models.Config, text, _toml)
    except Invalid as error:
        policy["draft_problem"] = f"{CONFIG}: {error}"
        return
    config.ignore_env = []
    for name, check in config.checks.items():
        check.ignore_env, check.ignore_services = [], []
        policy["checks"][name] = _settings(check, config)


def _add_config(policy: Policy, text: bytes | None) -> None:
    config = _parse(models.Config, text, _toml)
    policy["checks"] = {name: _settings(check, config) for name, check in config.checks.items()}
    policy["receipts"].update(config.receipts.model_dump())  # type: ignore[typeddict-item]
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
    settings |= {"inputs": _patterns(_spellings(check.inputs)), "digest": _digest(definition)}
    compiled: Settings = settings
    return compiled


def _add_safe_changes(policy: Policy, text: bytes | None) -> None:
    file = _parse(models.SafeChangeFile, text, _json)
    digest = _digest(file.model_dump(exclude_defaults=True))
    policy["safe_changes"] = [
        {
            **_entry(policy, at, entry, entry.reuse_if_only_changed),
            "digest": digest,
            "inputs": _patterns(_spellings(entry.inputs or [])),
            "allow_connections": entry.allow_connections,
        }
        for at, entry in enumerate(file.entries)
    ]


def _add_dependencies(policy: Policy, text: bytes | None) -> None:
    entries = _parse(models.DependencyFile, text, _json).entries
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


def _digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def _toml(text: bytes) -> object:
    return tomllib.loads(text.decode("utf-8-sig"))


def _json(text: bytes) -> object:
    return json.loads(text, object_pairs_hook=_without_repeats)


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    found: dict[str, object] = {}
    for name, value in pairs:
        if name in found:
            raise Invalid(f"the key {name!r} appears twice in one object; remove one")
        found[name] = value
    return found


def _parse(model: type[Model], text: bytes | None, read: Callable[[bytes], object]) -> Model:
    if text is None:
        raise Invalid("it is a symlink or a folder; commit a regular file")
    if len(text) > LARGEST_FILE:
        raise Invalid(
            f"it is larger than the limit of {LARGEST_FILE >> 10} KiB; use wider patterns"
        )
    try:
        return model.model_validate(read(text))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise Invalid(f"line {line} is not UTF-8 text; save the file as UTF-8") from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        fix = "JSON needs plain double quotes, and allows no comments or trailing commas"
        raise Invalid(f"{place}: {error.msg}; {fix}") from None
    except tomllib.TOMLDecodeError as error:
        raise Invalid(f"{error}; correct the TOML there") from None
    except ValidationError as error:
        # A misspelt key also makes the right one missing, and is the more useful of the two.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        raise Invalid(_describe(first)) from None
    except (RecursionError, ValueError):
        raise Invalid("it is nested too deeply or has too long a number; simplify it") from None


def _describe(error: ErrorDetails) -> str:
    steps = [f"[{s}]" if isinstance(s, int) else f".{s}" for s in error["loc"] if s != "[key]"]
    place = "".join(steps).removeprefix(".")
    message = error["msg"].removeprefix("Value error, ").replace("Input should be", "this must be")
    if error["type"] == "extra_forbidden":
        known = {name for model in _subclasses(models.Strict) for name in model.model_fields}
        close = get_close_matches(str(error["loc"][-1]), known - {error["loc"][-1]}, 1)
        message = "this key is not known here; " + (
            f"did you mean {close[0]}?" if close else "remove it"
        )
    elif error["type"] == "missing":
        message = "this key is required; add it"
    elif error["type"] == "model_type":
        message = "this must be a table of keys and values"
    elif error["type"] == "too_short":
        message = "this list is empty; add to it, or remove what holds it"
    return f"{place}: {message}" if place else message


def _subclasses(model: type[BaseModel]) -> list[type[BaseModel]]:
    return [model, *(deep for child in model.__subclasses__() for deep in _subclasses(child))]


def schemas() -> dict[str, dict[str, Any]]:
    """The JSON Schema of each file, by the file's name."""
    files = {
        CONFIG: models.Config,
        REUSE: models.SafeChangeFile,
        DEPENDENCIES: models.DependencyFile,
    }
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {path: dialect | model.model_json_schema() for path, model in files.items()}  # type: ignore[attr-defined]
