"""Our objects, in packs: one copy for Git, and a private one that its `gc` never sees."""

from __future__ import annotations

import hashlib
import os
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from glob import glob
from pathlib import Path

from clickgit.base.errors import GitError
from clickgit.git.private_folder import Lock, PrivateFolder, discard
from clickgit.git.repository import Repository
from clickgit_observers.files import MTIME, SIZE, read_small, signature

MOST_PACKS = 16
_KINDS = {"commit": 1, "tree": 2, "blob": 3}
_ENDINGS = (".pack", ".idx")  # Git finds a pack by its index, so that comes last
_IDS_START = 8 + 256 * 4
_TOLERATED = 100
# Learning what nobody needs takes a walk of the whole history, so a long one is walked seldom.
_WALKED_FOR_EACH_DROPPED = 100
_RECENT_COMMITS = 8


class Packs:
    def __init__(self, repository: Repository, private: PrivateFolder, algorithm: str) -> None:
        self._repository, self._private, self._algorithm = repository, private, algorithm
        self._width = hashlib.new(algorithm).digest_size
        self._public = f"{repository.common_dir}/objects/pack"
        self._has_turn = False
        self._found_whole: set[object] = set()

    @property
    def _own_copy(self) -> str:
        return f"{self._private.writable}/kept/pack"

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Held to add or remove a pack, and until a ref leads to what was added."""
        if self._has_turn:
            yield
            return
        descriptor, self._has_turn = self._private.create("kept/turn", os.O_RDWR), True
        try:
            with Lock(descriptor, 0, None):
                yield
        finally:
            self._has_turn = False
            os.close(descriptor)

    def add(self, objects: Iterable[tuple[str, bytes]]) -> None:
        """Store objects, each given as its kind and content."""
        entries = [_entry(kind, content) for kind, content in objects]
        data = b"".join([b"PACK", (2).to_bytes(4), len(entries).to_bytes(4), *entries])
        data += hashlib.new(self._algorithm, data).digest()
        with self.turn(), self._draft() as draft:
            self._repository.git("index-pack", "--stdin", f"{draft}.pack", feed=data)
            self._install(draft, data[-self._width :].hex())

    @contextmanager
    def _draft(self) -> Iterator[str]:
        folder = f"{self._private.writable}/kept/draft"
        os.makedirs(folder, 0o700, exist_ok=True)
        stem = f"{folder}/{os.urandom(8).hex()}"
        try:
            yield stem
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _install(self, draft: str, checksum: str) -> None:
        os.makedirs(self._own_copy, 0o700, exist_ok=True)
        for ending in _ENDINGS:
            os.replace(draft + ending, f"{self._own_copy}/pack-{checksum}{ending}")
        self._publish(f"pack-{checksum}")

    def _publish(self, name: str) -> None:
        os.makedirs(self._public, exist_ok=True)
        draft = f"{self._public}/tmp_pack_{os.urandom(8).hex()}"  # a name that Git's gc clears
        try:
            for ending in _ENDINGS:
                with (
                    open(f"{self._own_copy}/{name}{ending}", "rb") as old,
                    open(draft, "wb") as new,
                ):
                    shutil.copyfileobj(old, new)
                    new.flush()
                    os.fsync(new.fileno())
                # Whoever may list a shared repository's packs may read them.
                os.chmod(draft, os.stat(self._public).st_mode & 0o444)
                os.replace(draft, f"{self._public}/{name}{ending}")
        finally:
            discard(draft)

    def _names(self) -> list[str]:
        return [Path(path).stem for path in glob("*.pack", root_dir=self._own_copy)]

    def _is_whole(self, stem: str) -> bool:
        files = (memoryview(read_small(stem + ending)) for ending in _ENDINGS)
        end = -self._width
        return all(hashlib.new(self._algorithm, it[:end]).digest() == it[end:] for it in files)

    def _is_published(self, name: str) -> bool:
        stem = f"{self._public}/{name}"
        seen = tuple(signature(stem + ending) for ending in _ENDINGS)
        if seen not in self._found_whole and self._is_whole(stem):
            self._found_whole.add(seen)
        return seen in self._found_whole

    def restore(self) -> bool:
        """Give Git again each pack that it has lost. Returns whether there was one."""
        with self.turn():
            lost = [it for it in self._names() if not self._is_published(it)]
            for name in lost:
                if self._is_whole(f"{self._own_copy}/{name}"):
                    self._publish(name)
                else:
                    _remove(f"{self._own_copy}/{name}")
        return bool(lost)

    def _ids(self, name: str) -> set[str]:
        index = read_small(f"{self._own_copy}/{name}.idx")
        end = _IDS_START + int.from_bytes(index[_IDS_START - 4 : _IDS_START]) * self._width
        return {index[at : at + self._width].hex() for at in range(_IDS_START, end, self._width)}

    def tidy(self, trees: list[str], commits: list[str]) -> None:
        """Join the packs once they are many, without what nothing leads to any more.

        `trees` are what our refs hold. `commits` are new, and are spared for a while, as another
        process may be reading one when the next replaces it.
        """
        recent = [*commits, *(self._private.recall("recent-commits") or [])][:_RECENT_COMMITS]
        self._private.remember("recent-commits", recent)
        if len(self._names()) <= MOST_PACKS:
            return
        self.restore()
        names = [it for it in self._names() if self._is_whole(f"{self._own_copy}/{it}")]
        # Git touches a pack instead of writing an object that the pack has.
        touched = {it: signature(f"{self._public}/{it}.pack")[MTIME] for it in names}
        held = set().union(*map(self._ids, names))
        wanted = self._wanted(held, [*trees, *recent])
        if wanted == held and names:
            names.remove(max(names, key=lambda it: signature(f"{self._own_copy}/{it}.pack")[SIZE]))
            wanted = set().union(*map(self._ids, names))
        with self._draft() as draft:
            checksum = self._repository.git_text(
                *("-c", "pack.packSizeLimit=0", "pack-objects", "--quiet", "--index-version=2"),
                *("--delta-base-offset", draft),
                feed=_lines(wanted),
            )
            self._install(f"{draft}-{checksum}", checksum)
        listed = b"".join(map(read_small, self._files("pack/multi-pack-index")))
        for name in set(names) - {f"pack-{checksum}"}:
            stem = f"{self._public}/{name}"
            is_taken_over = name.encode() in listed or os.path.exists(f"{stem}.keep")
            if not is_taken_over and signature(f"{stem}.pack")[MTIME] == touched[name]:
                _remove(stem)
            _remove(f"{self._own_copy}/{name}")

    def _wanted(self, held: set[str], roots: list[str]) -> set[str]:
        """Those that we or the user can reach; or all, if it is not worth finding out."""
        # What was last exchanged with a remote need not be fetched again, if it is still whole.
        exchanged = self._reached(held, self._private.recall("fetched") or []) or set()
        if (ours := self._reached(held, roots)) is None:
            return held
        spare = held - ours - exchanged
        counts = self._repository.git_text("count-objects", "-v").splitlines()
        total = int(dict(row.split(": ", 1) for row in counts)["in-pack"])
        if len(spare) <= max(_TOLERATED, total // _WALKED_FOR_EACH_DROPPED):
            return held
        graphs = b"".join(map(read_small, self._files("info/commit-graph")))
        graphed = [oid for oid in spare if bytes.fromhex(oid) in graphs]
        theirs = self._reached(spare, graphed, "--all", "--reflog", "--indexed-objects")
        return held if theirs is None else ours | exchanged | theirs

    def _files(self, stem: str) -> list[str]:
        """One of Git's indexes, which is a file or a folder of layers."""
        folder = f"{self._repository.common_dir}/objects"
        found = glob(stem, root_dir=folder) + glob(f"{stem}*/*", root_dir=folder)
        return [f"{folder}/{name}" for name in found]

    def _reached(self, among: set[str], roots: list[str], *more: str) -> set[str] | None:
        """None if Git cannot finish the walk."""
        options = ("--objects", "--no-object-names", "--missing=allow-any", "--ignore-missing")
        try:
            found = self._repository.git_text(
                "rev-list", *options, *more, "--stdin", feed=_lines(roots)
            )
        except GitError:
            return None
        return among.intersection(found.split())


def _lines(ids: Iterable[str]) -> bytes:
    return "".join(f"{oid}\n" for oid in ids).encode()


def _entry(kind: str, content: bytes) -> bytes:
    header, size = bytearray([_KINDS[kind] << 4 | len(content) & 15]), len(content) >> 4
    while size:
        header[-1] |= 128
        header.append(size & 127)
        size >>= 7
    return bytes(header) + zlib.compress(content, 1)


def _remove(stem: str) -> None:
    for ending in (".idx", ".pack", ".rev"):
        discard(stem + ending)
