"""Lines of JSON, as notes and the journal hold them."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

_USUAL_SKEW = 600


class Line(NamedTuple):
    """A line of any version. Anybody may have written it, so its other fields promise no type."""

    raw: bytes
    version: int
    time: float
    fields: dict[str, object]

    @property
    def kind(self) -> str:
        return self.text("kind")

    def text(self, name: str) -> str:
        return str(self.fields.get(name, ""))

    def texts(self, name: str) -> list[str]:
        found = self.fields.get(name)
        return list(map(str, found)) if isinstance(found, list) else []

    def inner(self, name: str, inner_name: str) -> object:
        found = self.fields.get(name)
        return found.get(inner_name) if isinstance(found, dict) else None

    def recency(self, now: float) -> float:
        """For keeping the newest. What a wrong clock dated ahead must not crowd out the rest."""
        return self.time if self.time < now + _USUAL_SKEW else 0


def canonical(value: object) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def parse_line(line: bytes) -> dict[str, Any] | None:
    """A line's fields, if it has the two that every version has."""
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        return None
    if not isinstance(entry, dict) or type(entry.get("v")) is not int:
        return None
    return entry if type(entry.get("time")) in (int, float) and 0 < entry["time"] < 1e11 else None


def parse_lines(lines: Iterable[bytes]) -> list[Line]:
    """Those that can be read, in the order of their bytes, so that every peer breaks ties alike."""
    return [Line(raw, it["v"], it["time"], it) for raw in sorted(lines) if (it := parse_line(raw))]
