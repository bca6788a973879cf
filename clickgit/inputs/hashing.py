"""A file's two digests: of its bytes, and of those with the tree's own place taken out."""

from __future__ import annotations

import os
import time
import zlib

from clickgit_observers.files import SIZE, is_racy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from clickgit.inputs.setting import Setting
    from clickgit_observers.files import Signature

    # A large file's digest: by its signature, and by its name, size and checksums.
    _Twins = dict[Signature | tuple[str, int, tuple[int, int]], str]

_BLOCK = 1 << 20
_WORTH_A_TWIN = 64 << 10
_LARGEST_UNSPELLED = 32 << 20
_MOST_TWINS = 8_000


class Hashing:
    """A new work tree's installed files are mostly hard links or copies of known ones.

    Linking moves a file's change time, so such a file still has to be read. But checksums are
    enough to tell which known file it is.
    """

    def __init__(self, setting: Setting) -> None:
        self._private, self._key, self._site = setting.private, setting.key, setting.site
        self._places = [os.fsencode(it) for it in (self._site.root, self._site.home) if it]
        self._name = "twins-" + self._key.digest("twins")
        self._loaded: _Twins | None = None
        self._learned = False

    def digests(self, path: str, seen: Signature) -> tuple[str, str]:
        """The second is empty unless it differs from the first. Raises OSError."""
        if seen[SIZE] >= _WORTH_A_TWIN:
            return self._of_large(path, seen)
        with open(path, "rb", buffering=0) as file:
            data = file.readall()
        return self._key.digest_bytes("content", data), self._portable(path, data)

    def _portable(self, path: str, data: bytes) -> str:
        if path.endswith(".dist-info/RECORD"):  # it has the hashes of scripts that spell the root
            data = b"\n".join(row.rsplit(b",", 2)[0] for row in data.splitlines())
        elif path.endswith(".dist-info/uv_cache.json"):  # only when uv built the rest
            data = b""
        elif path.endswith("/pyvenv.cfg"):  # uv names the shell's prompt for the folder
            data = b"\n".join(it for it in data.splitlines() if not it.startswith(b"prompt"))
        elif not any(place in data for place in self._places):
            return ""
        return self._key.digest("portable", self._site.unspelled(os.fsdecode(data)))

    def _of_large(self, path: str, seen: Signature) -> tuple[str, str]:
        if self._loaded is None:
            self._loaded = self._private.recall(self._name) or {}
        twins, started = self._loaded, time.time_ns()
        digest, checksum, tail = twins.get(seen), (0, 0), b""
        spelled: set[bytes] = set()
        reach = max(map(len, self._places))
        for block in _blocks(path):
            seam, tail = tail + block[:reach], block[-reach:]
            spelled.update(it for it in self._places if it in block or it in seam)
            checksum = checksum if digest else _summed(block, checksum)
        if digest is None:
            likeness = os.path.basename(path), seen[SIZE], checksum
            digest = twins.get(likeness) or self._hash(path, checksum)
            twins[likeness], self._learned = digest, True
            twins.update({} if is_racy(seen, started) else {seen: digest})
        if not (spelled or path.endswith("/RECORD")):
            return digest, ""
        if seen[SIZE] > _LARGEST_UNSPELLED:  # so it is the same only where those places are
            return digest, self._key.digest("portable", digest, *map(os.fsdecode, sorted(spelled)))
        return digest, self._portable(path, b"".join(_blocks(path)))

    def _hash(self, path: str, expected: tuple[int, int]) -> str:
        hasher, checksum = self._key.hasher("content"), (0, 0)
        for block in _blocks(path):
            hasher.update(block)
            checksum = _summed(block, checksum)
        if checksum != expected:
            raise OSError(0, "it changed while it was read")
        return hasher.hexdigest()

    def save(self) -> None:
        if self._learned and self._loaded:
            self._private.remember(self._name, dict([*self._loaded.items()][-_MOST_TWINS:]))
            self._learned = False


def _summed(block: bytes, so_far: tuple[int, int]) -> tuple[int, int]:
    """Two kinds, as all the files that end in their own CRC have the same one."""
    return zlib.crc32(block, so_far[0]), zlib.adler32(block, so_far[1])


def _blocks(path: str) -> Iterator[bytes]:
    with open(path, "rb", buffering=0) as file:
        while block := file.read(_BLOCK):
            yield block
