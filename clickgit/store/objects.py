"""Reading and writing Git objects: through pygit2, or through `git` where libgit2 cannot."""

from __future__ import annotations

import os
import time
from subprocess import Popen
from typing import Protocol

import pygit2
from pygit2.enums import FileMode, ObjectType

from clickgit.errors import GitError
from clickgit.repository import Repository, read_small

FILE, FOLDER = 0o100644, 0o040000
Item = tuple[int, str]
"""A tree entry's mode and object id."""

_AUTHOR = "git click <git-click@invalid>"


class Unreadable(GitError):
    def __init__(self, oid: str, why: str = "is missing or damaged") -> None:
        super().__init__(f"The Git object {oid[:12]} {why}.")


class Objects(Protocol):
    def blob(self, oid: str, limit: int) -> bytes: ...

    def tree(self, oid: str) -> dict[str, Item]:
        """The entries of a tree, or of a commit's tree."""

    def write(self, kind: str, data: bytes) -> str: ...

    def write_tree(self, entries: dict[str, Item]) -> str: ...


def open_objects(repository: Repository) -> Objects:
    config = read_small(f"{repository.common_dir}/config").lower()
    # libgit2 has no SHA-256, fetches nothing on demand, and ignores shared permissions.
    if any(word in config for word in (b"sha256", b"promisor", b"partialclone", b"sharedrepo")):
        return _Plumbing(repository)
    return _Library(repository)


def write_commit(objects: Objects, tree: str, parents: tuple[str, ...] = ()) -> str:
    stamp = f"{_AUTHOR} {int(time.time())} +0000"
    lines = [f"tree {tree}", *(f"parent {parent}" for parent in parents)]
    lines += [f"author {stamp}", f"committer {stamp}", "", "Evidence kept by git click", ""]
    return objects.write("commit", "\n".join(lines).encode())


def _too_large(oid: str, limit: int) -> Unreadable:
    return Unreadable(oid, f"is larger than the limit of {limit // 1024:,} KiB")


class _Library:
    def __init__(self, repository: Repository) -> None:
        # Opening the objects alone also works where libgit2 refuses the refs (reftable).
        self._git = pygit2.Repository()
        self._odb = pygit2.Odb(os.path.join(repository.common_dir, "objects"))
        self._git.set_odb(self._odb)

    def blob(self, oid: str, limit: int) -> bytes:
        try:
            kind, size = self._odb.read_header(oid)
            if size > limit:
                raise _too_large(oid, limit)
            if kind != ObjectType.BLOB:
                raise Unreadable(oid, "is not a file")
            return bytes(self._odb.read(oid)[1])
        except (KeyError, ValueError, OSError, pygit2.GitError):
            raise Unreadable(oid) from None

    def tree(self, oid: str) -> dict[str, Item]:
        try:
            tree = self._git[oid].peel(pygit2.Tree)
        except (KeyError, ValueError, OSError, pygit2.GitError):
            raise Unreadable(oid) from None
        return {os.fsdecode(e.raw_name or b""): (int(e.filemode), str(e.id)) for e in tree}

    def write(self, kind: str, data: bytes) -> str:
        return str(self._odb.write(ObjectType[kind.upper()], data))

    def write_tree(self, entries: dict[str, Item]) -> str:
        builder = self._git.TreeBuilder()
        for name, (mode, oid) in entries.items():
            builder.insert(name, oid, FileMode(mode))
        return str(builder.write())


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
            raise Unreadable(name)
        return header, reader.stdout.read(int(header[2]) + 1)[:-1] if mode == "--batch" else b""

    def blob(self, oid: str, limit: int) -> bytes:
        (_, kind, size), _ = self._ask("--batch-check", oid)
        if int(size) > limit:
            raise _too_large(oid, limit)
        if kind != b"blob":
            raise Unreadable(oid, "is not a file")
        return self._ask("--batch", oid)[1]

    def tree(self, oid: str) -> dict[str, Item]:
        data, width, at, entries = self._ask("--batch", oid + "^{tree}")[1], len(oid) // 2, 0, {}
        while at < len(data):
            end = data.index(0, at)
            mode, _, name = data[at:end].partition(b" ")
            at = end + 1 + width
            entries[os.fsdecode(name)] = int(mode, 8), data[end + 1 : at].hex()
        return entries

    def write(self, kind: str, data: bytes) -> str:
        return self._repository.git_text("hash-object", "-w", "-t", kind, "--stdin", feed=data)

    def write_tree(self, entries: dict[str, Item]) -> str:
        lines = (
            f"{mode:06o} {'tree' if mode == FOLDER else 'blob'} {oid}\t{name}\0"
            for name, (mode, oid) in entries.items()
        )
        feed = os.fsencode("".join(lines))
        return self._repository.git_text("mktree", "-z", "--missing", feed=feed)
