"""Git objects: read through pygit2, or through `git` where libgit2 cannot; written as packs."""

from __future__ import annotations

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from subprocess import Popen

import pygit2
from pygit2.enums import ObjectType

from clickgit.base.errors import GitError
from clickgit.git.packs import Packs
from clickgit.git.private_folder import PrivateFolder
from clickgit.git.refs import LARGEST_BLOB
from clickgit.git.repository import Repository
from clickgit_observers.files import read_small

FILE, FOLDER = 0o100644, 0o040000
Item = tuple[int, str]
"""A tree entry's mode and object id."""

_AUTHOR = "git click <git-click@invalid>"
_LARGEST = max(LARGEST_BLOB.values())
_DEEPEST = 8


class Unreadable(GitError):
    def __init__(self, oid: str, why: str = "is missing or damaged") -> None:
        super().__init__(f"The Git object {oid[:12]} {why}.")


class Missing(Unreadable):
    pass


class Objects:
    """What is written stays in memory until `save`."""

    def __init__(self, repository: Repository) -> None:
        self._repository, self.private = repository, PrivateFolder(repository)
        config = read_small(f"{repository.common_dir}/config").lower()
        # libgit2 has no SHA-256, and fetches nothing on demand.
        needs_git = any(word in config for word in (b"sha256", b"promisor", b"partialclone"))
        asked = ("rev-parse", "--show-object-format")
        self._algorithm = repository.git_text(*asked) if b"sha256" in config else "sha1"
        self.packs = Packs(repository, self.private, self._algorithm)
        self._unsaved: dict[str, tuple[str, bytes]] = {}
        self.was_restored = False
        # Where lost packs cannot be put back, they are read in the private folder.
        spares = [] if repository.is_writable() else self.private.find("kept")
        self._reader = _Plumbing(repository) if needs_git else _Library(repository, spares)

    def _read(self, oid: str, limit: int = _LARGEST) -> tuple[str, bytes]:
        if oid in self._unsaved:
            return self._unsaved[oid]
        try:
            return self._reader.read(oid, limit)
        except Missing:
            if not self._repository.is_writable():
                raise
        self._remove_if_empty(oid)
        self.was_restored |= self.packs.restore()
        # libgit2 goes on using a damaged pack after it has been replaced.
        self._reader = _Plumbing(self._repository)
        return self._reader.read(oid, limit)

    def _remove_if_empty(self, oid: str) -> None:
        """A power cut leaves such a file, which holds nothing and makes Git fail."""
        path = f"{self._repository.common_dir}/objects/{oid[:2]}/{oid[2:]}"
        with suppress(OSError):
            if oid.isalnum() and not os.path.getsize(path):
                os.unlink(path)
                self.was_restored = True

    def blob(self, oid: str, limit: int) -> bytes:
        kind, data = self._read(oid, limit)
        if kind != "blob":
            raise Unreadable(oid, "is not a file")
        return data

    def _peeled(self, oid: str) -> tuple[str, bytes]:
        kind, data = self._read(oid)
        if kind == "commit":
            kind, data = self._read(oid := data[5 : 5 + len(oid)].decode(errors="replace"))
        if kind != "tree":
            raise Unreadable(oid, "is not a folder")
        return oid, data

    def tree_id(self, commit: str) -> str:
        return self._peeled(commit)[0]

    def tree(self, oid: str) -> dict[str, Item]:
        """The entries of a tree, or of a commit's tree."""
        data, width, at, entries = self._peeled(oid)[1], len(oid) // 2, 0, {}
        try:
            while at < len(data):
                end = data.index(0, at)
                mode, _, name = data[at:end].partition(b" ")
                at = end + 1 + width
                entries[os.fsdecode(name)] = int(mode, 8), data[end + 1 : at].hex()
        except ValueError:
            raise Unreadable(oid) from None
        return entries

    def write(self, kind: str, data: bytes) -> str:
        oid = hashlib.new(self._algorithm, f"{kind} {len(data)}\0".encode() + data).hexdigest()
        self._unsaved[oid] = kind, data
        return oid

    def write_tree(self, entries: dict[str, Item]) -> str:
        rows = {}
        for text, (mode, oid) in entries.items():
            name = os.fsencode(text)
            rows[name + b"/" * (mode == FOLDER)] = b"%o %s\0" % (mode, name) + bytes.fromhex(oid)
        return self.write("tree", b"".join(rows[place] for place in sorted(rows)))

    def write_commit(self, tree: str, parents: tuple[str, ...] = ()) -> str:
        stamp = f"{_AUTHOR} {int(time.time())} +0000"
        lines = [f"tree {tree}", *(f"parent {parent}" for parent in parents)]
        lines += [f"author {stamp}", f"committer {stamp}", "", "Evidence kept by git click", ""]
        return self.write("commit", "\n".join(lines).encode())

    def save(self, commits: dict[str, str | None]) -> None:
        """Pack each commit's tree, less what it shares with the saved tree that is given for it."""
        found = {oid: self._unsaved[oid] for oid in commits if oid in self._unsaved}
        for commit, saved in commits.items():
            found.update(self._beyond((FOLDER, self.tree_id(commit)), saved))
        for oid in found:
            self._remove_if_empty(oid)
        if found:
            self.packs.add(found.values())

    def _beyond(
        self, item: Item, saved: str | None, depth: int = 0
    ) -> Iterator[tuple[str, tuple[str, bytes]]]:
        mode, oid = item
        if oid == saved or depth > _DEEPEST:
            return
        with suppress(Unreadable):
            yield oid, self._read(oid)
            if mode == FOLDER:
                old: dict[str, Item] = {}
                with suppress(Unreadable):
                    old = self.tree(saved) if saved else {}
                for name, inner in self.tree(oid).items():
                    yield from self._beyond(inner, old[name][1] if name in old else None, depth + 1)

    def salvage(self, item: Item, depth: int = 0) -> Item | None:
        """The item without whatever in it is lost."""
        self._remove_if_empty(item[1])
        try:
            if item[0] != FOLDER or depth > _DEEPEST:
                self._read(item[1])
                return item
            entries = self.tree(item[1])
        except Unreadable as error:
            return None if isinstance(error, Missing) else item
        kept = {name: got for name, it in entries.items() if (got := self.salvage(it, depth + 1))}
        return item if kept == entries else (FOLDER, self.write_tree(kept))


def open_objects(repository: Repository) -> Objects:
    return Objects(repository)


def _require_within(oid: str, size: int, limit: int) -> None:
    if size > limit:
        raise Unreadable(oid, f"is larger than the limit of {limit // 1024:,} KiB")


class _Library:
    def __init__(self, repository: Repository, spares: list[str]) -> None:
        # Opening the objects alone also works where libgit2 refuses the refs (reftable).
        self._odb = pygit2.Odb(os.path.join(repository.common_dir, "objects"))
        for folder in spares:
            self._odb.add_disk_alternate(folder)

    def read(self, oid: str, limit: int) -> tuple[str, bytes]:
        try:
            kind, size = self._odb.read_header(oid)
            _require_within(oid, size, limit)
            return ObjectType(kind).name.lower(), bytes(self._odb.read(oid)[1])
        except (KeyError, ValueError, OSError, pygit2.GitError):
            raise Missing(oid) from None


class _Plumbing:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._readers: dict[str, Popen[bytes]] = {}

    def _ask(self, mode: str, name: str) -> tuple[list[bytes], bytes]:
        if mode not in self._readers:
            self._readers[mode] = self._repository.start_git("cat-file", mode)
        reader = self._readers[mode]
        assert reader.stdin and reader.stdout
        reader.stdin.write(name.encode() + b"\n")
        reader.stdin.flush()
        header = reader.stdout.readline().split()
        if len(header) != 3:
            self._readers.pop(mode).communicate()
            raise Missing(name)
        return header, reader.stdout.read(int(header[2]) + 1)[:-1] if mode == "--batch" else b""

    def read(self, oid: str, limit: int) -> tuple[str, bytes]:
        (_, kind, size), _ = self._ask("--batch-check", oid)
        _require_within(oid, int(size), limit)
        return kind.decode(), self._ask("--batch", oid)[1]
