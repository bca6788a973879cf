"""A ref whose tree maps hexadecimal keys to objects, laid out as Git lays out notes."""

from __future__ import annotations

import os
import random
import time
from collections.abc import Callable, Iterable, Iterator

from clickgit.errors import GitError
from clickgit.repository import QUIETLY, Repository, complaint
from clickgit.store.objects import FILE, FOLDER, Item, Objects, Unreadable, write_commit
from clickgit.store.state import discard

_ATTEMPTS = 40
_ABANDONED_SECONDS = 2
_DEEPEST_FAN_OUT = 4


class Shelf:
    """Reads and rewrites only the 1/256 of the tree that a key falls in."""

    def __init__(self, objects: Objects, ref: str, commit: str | None) -> None:
        self.objects = objects
        self.ref = ref
        self.commit = commit
        self._buckets: dict[str, dict[str, Item]] = {}
        self._changed: set[str] = set()
        try:
            self._root = objects.tree(commit) if commit else {}
        except Unreadable:
            self._root = {}

    def bucket(self, prefix: str) -> dict[str, Item]:
        if prefix not in self._buckets:
            top = {name: item for name, item in self._root.items() if name.startswith(prefix)}
            self._buckets[prefix] = dict(self._flatten("", top))
        return self._buckets[prefix]

    def _flatten(self, prefix: str, entries: dict[str, Item]) -> Iterator[tuple[str, Item]]:
        for name, item in entries.items():
            if item[0] != FOLDER or len(name) != 2:
                if len(prefix + name) > 2:
                    yield prefix + name, item
            elif len(prefix) < 2 * _DEEPEST_FAN_OUT:
                try:
                    yield from self._flatten(prefix + name, self.objects.tree(item[1]))
                except Unreadable:
                    continue

    def get(self, key: str) -> Item | None:
        return self.bucket(key[:2]).get(key)

    def names(self, unlike: Shelf | None = None) -> list[str]:
        """Every key; or only those of the buckets that differ from another shelf's."""
        same = unlike._root if unlike else {}
        prefixes = {name[:2] for name, item in self._root.items() if same.get(name) != item}
        return [key for prefix in sorted(prefixes | self._changed) for key in self.bucket(prefix)]

    def stamps(self) -> dict[str, str]:
        """For each bucket, text that changes when it does."""
        found: dict[str, str] = {}
        for name, (_, oid) in self._root.items():
            found[name[:2]] = found.get(name[:2], "") + name + oid
        return found

    def put(self, key: str, item: Item | None) -> None:
        if self.get(key) != item:
            self._changed.add(key[:2])
            self.bucket(key[:2]).pop(key, None)
            if item:
                self.bucket(key[:2])[key] = item

    def lines(self, key: str, limit: int) -> set[bytes]:
        item = self.get(key)
        return set(self.objects.blob(item[1], limit).splitlines()) - {b""} if item else set()

    def put_lines(self, key: str, lines: Iterable[bytes]) -> None:
        data = b"".join(line + b"\n" for line in sorted(lines))
        self.put(key, (FILE, self.objects.write("blob", data)) if data else None)

    @property
    def changed(self) -> bool:
        return bool(self._changed)

    def write(self, parents: tuple[str, ...] = ()) -> str:
        root = {name: item for name, item in self._root.items() if name[:2] not in self._changed}
        for prefix in self._changed:
            if bucket := {key[2:]: item for key, item in self.bucket(prefix).items()}:
                root[prefix] = FOLDER, self.objects.write_tree(bucket)
        return write_commit(self.objects, self.objects.write_tree(root), parents)


def read_shelves(repository: Repository, objects: Objects, *refs: str) -> list[Shelf]:
    tips = {ref: repository.ref_stamp(ref).strip() for ref in refs}
    if not all(tip.isalnum() for tip in tips.values()):  # packed, in a reftable, or not there
        listed = repository.git_text("for-each-ref", "--format=%(refname) %(objectname)", *refs)
        tips = dict(line.split() for line in listed.splitlines())
    return [Shelf(objects, ref, tips.get(ref)) for ref in refs]


def update_shelves(
    repository: Repository, objects: Objects, refs: tuple[str, ...], edit: Callable[..., None]
) -> None:
    """Apply `edit` to the shelves and move their refs by compare-and-swap, until that succeeds.

    The new commits have no parents, so nothing that has expired stays reachable.
    """
    for attempt in range(_ATTEMPTS):
        shelves = read_shelves(repository, objects, *refs)
        edit(*shelves)
        orders = ""
        for shelf in shelves:
            if shelf.changed:
                verb = "update" if shelf.commit else "create"
                orders += f"{verb} {shelf.ref} {shelf.write()} {shelf.commit or ''}".strip() + "\n"
        if not orders:
            return
        # Detached, because Git leaves its lock file behind if it is killed along with us.
        done = repository.try_git(
            *QUIETLY, "update-ref", "--stdin", feed=orders.encode(), detached=True
        )
        if not done.returncode:
            return
        moved = [s.commit for s in read_shelves(repository, objects, *refs)]
        if moved == [s.commit for s in shelves] and not _locked(repository, refs) and attempt > 2:
            break
        time.sleep(random.uniform(0, 0.02 * (attempt + 1)))
    raise GitError(f"Git could not update {refs[0]}: {complaint(done)}.")


def _locked(repository: Repository, refs: tuple[str, ...]) -> bool:
    """Whether one of our refs was locked. A lock that a crash left behind is cleared."""
    found = False
    for path in (f"{repository.common_dir}/{ref}.lock" for ref in refs):
        try:
            if abs(time.time() - os.stat(path).st_mtime) > _ABANDONED_SECONDS:
                discard(path)
            found = True
        except FileNotFoundError:
            continue
    return found
