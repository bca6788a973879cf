"""A pass's parts as they are stored. Their paths may spell out arguments or variables."""

from __future__ import annotations

import json
import zlib

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from clickgit.base.lines import canonical
from clickgit.store.key import Key


def _cipher(key: Key) -> AESSIV:
    return AESSIV(key.derived("parts"))


def encrypt(key: Key, rows: object) -> tuple[str, bytes]:
    """A part's name and stored bytes. Equal parts give equal ones, so passes can share them."""
    data = canonical(rows)
    name = key.digest_bytes("rows", data)
    return name, _cipher(key).encrypt(zlib.compress(data, 1), [name.encode()])


def decrypt(key: Key, name: str, stored: bytes) -> object:
    """None unless it is what was stored under that name. Nothing else is ever unpacked."""
    try:
        return json.loads(zlib.decompress(_cipher(key).decrypt(stored, [name.encode()])))
    except (InvalidTag, ValueError):
        return None
