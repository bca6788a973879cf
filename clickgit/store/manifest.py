"""The stored form of a baseline: a sealed line in a note, and encrypted manifest parts."""

from __future__ import annotations

import json
from hmac import compare_digest
from typing import Any

from clickgit.store.key import Key
from clickgit.store.refs import LARGEST_BLOB, MANIFESTS

LARGEST_PART = LARGEST_BLOB[MANIFESTS]
_USUAL_SKEW = 600


def canonical(value: object) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def parse_line(line: bytes) -> dict[str, Any] | None:
    """A line of a note, if it has the two fields that every version of an entry has."""
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        return None
    if not isinstance(entry, dict) or type(entry.get("v")) is not int:
        return None
    return entry if type(entry.get("time")) in (int, float) and 0 < entry["time"] < 1e11 else None


def recency(entry: dict[str, Any], now: float) -> float:
    """For keeping the newest. What a wrong clock dated ahead must not crowd out the rest."""
    return float(entry["time"]) if entry["time"] < now + _USUAL_SKEW else 0


def sealed(key: Key, entry: dict[str, Any]) -> dict[str, Any]:
    fields = {name: value for name, value in entry.items() if name != "seal"}
    return fields | {"seal": key.digest_bytes("seal", canonical(fields))}


def is_sealed(key: Key, entry: dict[str, Any]) -> bool:
    return compare_digest(canonical(entry.get("seal")), canonical(sealed(key, entry)["seal"]))


def encode(key: Key, part: dict[Any, Any]) -> tuple[str, bytes]:
    """A part's name and stored bytes. It holds either facts by name or states by input."""
    has_inputs = not any(isinstance(name, str) for name in part)
    data = canonical(sorted((*item, state) for item, state in part.items()) if has_inputs else part)
    name = key.digest_bytes("part", data)
    return name, key.hide(name, data)


def decode(key: Key, name: str, hidden: bytes) -> dict[Any, Any] | None:
    data = key.reveal(name, hidden, LARGEST_PART)
    if data is None:
        return None
    part = json.loads(data)
    return part if isinstance(part, dict) else {tuple(row[:3]): row[3] for row in part}
