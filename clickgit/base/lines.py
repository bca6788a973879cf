"""Lines of JSON, as notes and the journal hold them."""

from __future__ import annotations

import json
from typing import Any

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
