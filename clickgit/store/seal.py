"""The stored form of a baseline: a sealed line in a note, and encrypted manifest parts."""

from __future__ import annotations

import json
from hmac import compare_digest
from typing import Any

from clickgit.base.lines import canonical
from clickgit.git.refs import LARGEST_BLOB, MANIFESTS
from clickgit.store.key import Key

LARGEST_PART = LARGEST_BLOB[MANIFESTS]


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
