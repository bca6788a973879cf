"""The clone's secret, which hashes, seals and hides what goes into refs."""

from __future__ import annotations

import os

from clickgit.base.blake import blake2b
from clickgit.git.private_folder import PrivateFolder
from clickgit_observers.files import read_small

_ID_BYTES = 16
_KEY_BYTES = 64


class Key:
    def __init__(self, secret: bytes) -> None:
        self.secret = blake2b(secret, digest_size=32).digest()

    def hasher(self, purpose: str) -> blake2b:
        return blake2b(key=self.secret, person=purpose.encode(), digest_size=_ID_BYTES)

    def digest(self, purpose: str, *fields: str) -> str:
        return self.digest_bytes(purpose, "\0".join(fields).encode("utf-8", "surrogateescape"))

    def digest_bytes(self, purpose: str, data: bytes) -> str:
        hasher = self.hasher(purpose)
        hasher.update(data)
        return hasher.hexdigest()

    def derived(self, purpose: str) -> bytes:
        """A key of 64 bytes, for that purpose alone."""
        return blake2b(key=self.secret, person=purpose.encode()).digest()


def load_key(private: PrivateFolder) -> Key:
    if shared := os.environ.get("CLICK_KEY"):
        return Key(os.fsencode(shared))
    own = os.path.join(private.writable, "key")
    known = [read_small(os.path.join(folder, "key")) for folder in (private.home, *private.folders)]
    secret = next((text for text in known if len(text) == _KEY_BYTES), b"")
    if not secret or (secret != known[0] and private.writable == private.home):
        with private.lock("key"):
            if len(raced := read_small(own)) == _KEY_BYTES:
                return Key(raced)
            secret = secret or os.urandom(_KEY_BYTES // 2).hex().encode()
            private.write("key", secret, durable=True)
    return Key(secret)
