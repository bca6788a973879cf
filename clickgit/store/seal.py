"""What keeps a stored pass ours: a seal on its line, and encryption of its parts."""

from __future__ import annotations

from collections.abc import Mapping
from hmac import compare_digest

from clickgit.base.lines import canonical
from clickgit.store.key import Key


def sealed(key: Key, entry: Mapping[str, object]) -> dict[str, object]:
    fields = {name: value for name, value in entry.items() if name != "seal"}
    return fields | {"seal": key.digest_bytes("seal", canonical(fields))}


def is_sealed(key: Key, entry: Mapping[str, object]) -> bool:
    return compare_digest(canonical(entry.get("seal")), canonical(sealed(key, entry)["seal"]))
