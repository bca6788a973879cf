"""The stored lines of facts and observations, and what a set of them comes to."""

from __future__ import annotations

import json
from collections.abc import Iterable
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from clickgit.base.lines import canonical

if TYPE_CHECKING:
    from clickgit.ui_facts.store import Json, Known

VERSION = 1
IDENTITY = ("app_name", "app_version", "element", "action")
_TEXTS = (*IDENTITY, "outcome", "context")
LATEST = 1e11


def short_hash(*fields: object) -> str:
    return sha256("|".join(map(str, fields)).encode()).hexdigest()[:16]


def fact_id(fact: Json) -> str:
    return short_hash(*(fact[name] for name in IDENTITY))


def _subject(fact: Json) -> str:
    """What an observation is about. It has the outcome, which the id lacks."""
    return short_hash(json.dumps([fact[name] for name in (*IDENTITY, "outcome")]))


def fact_line(fact: Json) -> bytes:
    fields = {name: fact[name] for name in (*_TEXTS, "confidence", "recorded_at")}
    return canonical({"v": VERSION, "kind": "fact", **fields})


def observation_line(fact: Json, observation: Json) -> bytes:
    fields = {name: observation[name] for name in ("observed_at", "confirmed", "agent_run_id")}
    return canonical({"v": VERSION, "kind": "observation", "subject": _subject(fact), **fields})


def _parsed(line: bytes) -> Json | None:
    """None for a later version's line, or one that some peer has damaged."""
    try:
        entry: Any = json.loads(line)
        is_fact = entry["kind"] == "fact"
        "".join(
            entry[name] for name in (_TEXTS if is_fact else ("subject", "agent_run_id"))
        ).encode()
        moment = entry["recorded_at" if is_fact else "observed_at"]
        is_sound = 0 <= entry["confidence"] <= 1 if is_fact else type(entry["confirmed"]) is bool
        return entry if is_sound and entry["v"] == VERSION and 0 <= moment < LATEST else None
    except (ValueError, LookupError, TypeError, RecursionError):
        return None


def resolve(lines: Iterable[bytes]) -> list[Known]:
    """The latest outcome stands, with the observations made of it since it came to stand."""
    versions: dict[tuple[str, ...], list[Json]] = {}
    observations: dict[str, list[tuple[float, bool, str]]] = {}
    for entry in filter(None, map(_parsed, sorted(lines))):
        if entry["kind"] == "fact":
            versions.setdefault(tuple(entry[name] for name in IDENTITY), []).append(entry)
        else:
            seen = entry["observed_at"], entry["confirmed"], entry["agent_run_id"]
            observations.setdefault(entry["subject"], []).append(seen)
    found = []
    for history in versions.values():
        history.sort(key=lambda entry: entry["recorded_at"])
        first = history.pop()
        while history and history[-1]["outcome"] == first["outcome"]:
            first = history.pop()
        came_back = any(entry["outcome"] == first["outcome"] for entry in history)
        since = first["recorded_at"] if came_back else 0
        fact = {"id": fact_id(first)} | {
            it: first[it] for it in (*_TEXTS, "confidence", "recorded_at")
        }
        found.append(
            (fact, sorted(it for it in observations.get(_subject(first), ()) if it[0] >= since))
        )
    return found
