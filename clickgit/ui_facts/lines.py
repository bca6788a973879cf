"""The stored lines of facts and observations, and what a set of them comes to."""

from __future__ import annotations

import json
from collections.abc import Iterable
from hashlib import sha256
from typing import Any

from clickgit.base.lines import canonical
from clickgit.ui_facts.records import Fact, Known, Observation, Sighting

VERSION = 1
LATEST = 1e11
_TEXTS = ("app_name", "app_version", "element", "action", "outcome", "context")
_STORED = (*_TEXTS, "confidence", "recorded_at")


def short_hash(*fields: object) -> str:
    return sha256("|".join(map(str, fields)).encode()).hexdigest()[:16]


def identity(fact: Fact) -> tuple[str, ...]:
    return fact["app_name"], fact["app_version"], fact["element"], fact["action"]


def _subject(fact: Fact) -> str:
    """What an observation is about. It has the outcome, which the id lacks."""
    return short_hash(json.dumps([*identity(fact), fact["outcome"]]))


def fact_line(fact: Fact) -> bytes:
    return canonical({"v": VERSION, "kind": "fact"} | {name: fact.get(name) for name in _STORED})


def observation_line(fact: Fact, observation: Observation) -> bytes:
    fields = {name: observation.get(name) for name in ("observed_at", "confirmed", "agent_run_id")}
    return canonical({"v": VERSION, "kind": "observation", "subject": _subject(fact), **fields})


def observations_of(known: Known) -> list[Observation]:
    fact, sightings = known
    return [
        Observation(
            id=short_hash(fact["id"], moment, confirmed),
            fact_id=fact["id"],
            observed_at=moment,
            confirmed=confirmed,
            agent_run_id=run,
        )
        for moment, confirmed, run in sightings
    ]


def _parsed(line: bytes) -> Any:
    """None for a later version's line, or one that some peer has damaged."""
    try:
        entry = json.loads(line)
        is_fact = entry["kind"] == "fact"
        texts = _TEXTS if is_fact else ("subject", "agent_run_id")
        "".join(entry[name] for name in texts).encode()  # fails on all but valid text
        moment = entry["recorded_at" if is_fact else "observed_at"]
        is_sound = 0 <= entry["confidence"] <= 1 if is_fact else type(entry["confirmed"]) is bool
        return entry if is_sound and entry["v"] == VERSION and 0 <= moment < LATEST else None
    except (ValueError, LookupError, TypeError, RecursionError):
        return None


def resolve(lines: Iterable[bytes]) -> list[Known]:
    """The latest outcome stands, with the observations made of it since it came to stand."""
    histories: dict[tuple[str, ...], list[Fact]] = {}
    sightings: dict[str, list[Sighting]] = {}
    for entry in filter(None, map(_parsed, sorted(lines))):
        if entry["kind"] == "fact":
            fields: Any = {"id": short_hash(*identity(entry))} | {it: entry[it] for it in _STORED}
            histories.setdefault(identity(entry), []).append(fields)
        else:
            seen = entry["observed_at"], entry["confirmed"], entry["agent_run_id"]
            sightings.setdefault(entry["subject"], []).append(seen)
    found = []
    for history in histories.values():
        history.sort(key=lambda it: it["recorded_at"])
        fact = history.pop()
        while history and history[-1]["outcome"] == fact["outcome"]:
            fact = history.pop()
        came_back = any(it["outcome"] == fact["outcome"] for it in history)
        since = fact["recorded_at"] if came_back else 0
        own = (it for it in sightings.get(_subject(fact), ()) if it[0] >= since)
        found.append((fact, sorted(own)))
    return found
