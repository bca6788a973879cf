"""A ref whose tree maps hexadecimal keys to objects, laid out as Git lays out notes."""

from __future__ import annotations

import os
import random
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from glob import glob
from typing import NamedTuple

from clickgit.base.errors import GitError
from clickgit.git.objects import FILE, FOLDER, Item, Objects, Unreadable
from clickgit.git.private_folder import discard
from clickgit.git.refs import INCOMING, LARGEST_BLOB, is_garbled, record_left, where_left
from clickgit.git.repository import QUIETLY, Repository, complaint

_ATTEMPTS = 40
_ABANDONED_SECONDS = 2
_DEEPEST_FAN_OUT = 4
_DURABLY = ("-c", "core.fsync=reference")

Notes = dict[str, set[bytes]]
"""Lines, by the key of their note."""
Keep = Callable[[set[bytes], set[bytes]], set[bytes]]
"""Of the lines that are there and those that are offered, the ones to keep."""
OnUnreadable = Callable[[str, Unreadable], None]


class Merged(NamedTuple):
    key: str
    old: set[bytes]
    kept: set[bytes]


class NotesTree:
    """Reads and rewrites only the 1/256 of the tree that a key falls in."""

    def __init__(
        self, objects: Objects, ref: str, commit: str | None, tree: str | None = None
    ) -> None:
        """`tree` is what it holds, where that is not the commit's own."""
        self.objects = objects
        self.ref = ref
        self.commit = commit
        self._buckets: dict[str, dict[str, Item]] = {}
        self._changed: set[str] = set()
        self._root: dict[str, Item] = {}
        if source := tree or commit:
            with suppress(Unreadable):
                self._root = objects.tree(source)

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

    def names(self) -> list[str]:
        return self._names_beyond({})

    def differing(self, other: NotesTree) -> list[str]:
        """The keys here at which another tree has something else, or nothing."""
        return [key for key in self._names_beyond(other._root) if self.get(key) != other.get(key)]

    def _names_beyond(self, same: dict[str, Item]) -> list[str]:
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

    def lines(self, key: str, on_unreadable: OnUnreadable | None = None) -> set[bytes]:
        """A note that cannot be read has none."""
        try:
            if item := self.get(key):
                return set(self.objects.blob(item[1], LARGEST_BLOB[self.ref]).splitlines()) - {b""}
        except Unreadable as error:
            if on_unreadable:
                on_unreadable(key, error)
        return set()

    def put_lines(self, key: str, lines: Iterable[bytes]) -> None:
        data = b"".join(line + b"\n" for line in sorted(lines))
        self.put(key, (FILE, self.objects.write("blob", data)) if data else None)

    def merge(
        self, offered: Notes, keep: Keep, on_unreadable: OnUnreadable | None = None
    ) -> list[Merged]:
        """Join notes as sets. `keep` judges the lines of all these notes together."""
        old = {key: self.lines(key, on_unreadable) for key in offered}
        kept = keep(set().union(*old.values()), set().union(*offered.values()))
        merged = [Merged(key, old[key], (old[key] | offered[key]) & kept) for key in offered]
        for note in merged:
            if note.kept != note.old:
                self.put_lines(note.key, note.kept)
        return merged

    @property
    def changed(self) -> bool:
        return bool(self._changed)

    def write_tree(self) -> str:
        root = {name: item for name, item in self._root.items() if name[:2] not in self._changed}
        for prefix in self._changed:
            if bucket := {key[2:]: item for key, item in self.bucket(prefix).items()}:
                root[prefix] = FOLDER, self.objects.write_tree(bucket)
        return self.objects.write_tree(root)

    def salvage(self) -> bool:
        """Drop whatever Git has lost. Returns whether there was any."""
        for name, item in list(self._root.items()):
            if (kept := self.objects.salvage(item)) != item:
                self._changed.add(name[:2])
                del self._root[name]
                if kept:
                    self._root[name] = kept
        self._buckets.clear()
        return self.changed

    def absorb(self, other: NotesTree) -> None:
        """Add all that another has. Where the two cannot be joined, the other's stands."""

        def all_that_fit(old: set[bytes], offered: set[bytes]) -> set[bytes]:
            size = sum(len(line) + 1 for line in old | offered)
            return old | offered if size <= LARGEST_BLOB[self.ref] else offered

        for key in other.differing(self):
            own, item = self.get(key), other.bucket(key[:2])[key]
            if own and item[0] == FOLDER:
                with suppress(Unreadable):
                    parts = self.objects.tree(own[1]) | self.objects.tree(item[1])
                    item = FOLDER, self.objects.write_tree(parts)
            elif own and (lines := other.lines(key)):
                self.merge({key: lines}, all_that_fit)
                continue
            self.put(key, item)


class _Found(NamedTuple):
    """A ref as it was found, and the notes that it should hold."""

    notes: NotesTree
    left_commit: str | None
    left_tree: str | None
    is_wrong: bool

    @property
    def needs_saving(self) -> bool:
        return self.is_wrong or self.notes.changed or self.notes.commit != self.left_commit


def _tree_of(objects: Objects, oid: str | None) -> str | None:
    try:
        return objects.tree_id(oid) if oid else None
    except Unreadable:
        return None


def _tips(repository: Repository, refs: Iterable[str]) -> dict[str, str]:
    tips = {ref: repository.ref_stamp(ref).strip() for ref in refs}
    if all(tip.isalnum() and not is_garbled(repository, ref) for ref, tip in tips.items()):
        return tips
    # Packed, in a reftable, or not there.
    listed = repository.git_text("for-each-ref", "--format=%(refname) %(objectname)", *tips)
    return dict(line.split() for line in listed.splitlines())


def _find(repository: Repository, objects: Objects, asked: tuple[str, ...]) -> list[_Found]:
    """Those that are asked for come first. Our other refs are seen to while we are here."""
    # The records come first, because each is written after its ref.
    left = {ref: where_left(objects.private, ref) for ref in (*asked, *LARGEST_BLOB)}
    refs = [
        ref
        for ref, (commit, _) in left.items()
        if ref in asked or commit or os.path.exists(f"{repository.common_dir}/{ref}")
    ]
    tips, found = _tips(repository, refs), []
    for ref in refs:
        tip, (left_commit, left_tree) = tips.get(ref), left[ref]
        tree = _tree_of(objects, tip)
        is_wrong = bool(tip and not tree)
        notes = NotesTree(objects, ref, tip, tree)
        if left_commit and not (tip and tree and _builds_on(repository, tip, left_commit)):
            if _tree_of(objects, left_tree):
                notes.absorb(NotesTree(objects, ref, left_commit, left_tree))
                is_wrong = notes.changed or not tree
                notes = NotesTree(objects, ref, tip, notes.write_tree() if is_wrong else tree)
            elif not repository.is_writable():  # what we cannot see may be a revocation
                notes = NotesTree(objects, ref, None)
        found.append(_Found(notes, left_commit, left_tree, is_wrong))
    return found


def _builds_on(repository: Repository, tip: str, left: str) -> bool:
    """An edit with `git notes` does, and is meant. What a fetch forces on us does not."""
    asked = ("merge-base", "--is-ancestor", left, tip)
    return tip == left or not repository.try_git(*asked).returncode


def read_trees(repository: Repository, objects: Objects, *refs: str) -> list[NotesTree]:
    """The notes, with all that a fetch or a crash took from them. Git gets that back too."""
    found = _find(repository, objects, refs)
    is_amiss = any(it.needs_saving for it in found) or _garbled(repository)
    if is_amiss and repository.is_writable():
        with suppress(GitError, OSError):  # a full disk must not keep us from reading
            update_trees(repository, objects, refs, lambda *_: None)
            found = _find(repository, objects, refs)
    return [it.notes for it in found[: len(refs)]]


def update_trees(
    repository: Repository, objects: Objects, refs: tuple[str, ...], edit: Callable[..., None]
) -> None:
    """Apply `edit` to the notes and move their refs by compare-and-swap, until that succeeds.

    The new commits have no parents, so nothing that has expired stays reachable.
    """
    for attempt in range(_ATTEMPTS):
        with objects.packs.turn():
            for ref in _garbled(repository):
                discard(f"{repository.common_dir}/{ref}")
            found = _find(repository, objects, refs)
            edit(*(it.notes for it in found[: len(refs)]))
            unsaved = [it for it in found if it.needs_saving]
            if not (refusal := _save(repository, objects, unsaved) if unsaved else ""):
                return
        before = {it.notes.ref: it.notes.commit for it in unsaved}
        tips = _tips(repository, before)
        has_moved = any(tips.get(ref) != tip for ref, tip in before.items())
        if not has_moved and not _locked(repository, before) and attempt > 2:
            break
        time.sleep(random.uniform(0, 0.02 * (attempt + 1)))
    raise GitError(f"Git could not update {refs[0]}: {refusal}.")


def _save(repository: Repository, objects: Objects, found: list[_Found]) -> str:
    """Returns why Git would not move the refs; nothing if it did."""
    tips, saved_trees, orders = {}, {}, ""
    for notes, _, left_tree, is_wrong in found:
        tip = notes.commit
        if not tip or is_wrong or notes.changed:
            tip = objects.write_commit(notes.write_tree())
            verb = "update" if notes.commit else "create"
            orders += f"{verb} {notes.ref} {tip} {notes.commit or ''}".strip() + "\n"
            # Git adds to a log that a fetch began, which would keep every old commit alive.
            discard(f"{repository.common_dir}/logs/{notes.ref}")
        tips[notes.ref], saved_trees[tip] = tip, left_tree
    objects.save(saved_trees)
    if orders:
        # Detached, because Git leaves its lock file behind if it is killed along with us.
        done = repository.try_git(
            *QUIETLY, *_DURABLY, "update-ref", "--stdin", feed=orders.encode(), detached=True
        )
        if done.returncode:
            return complaint(done)
    for ref in tips.keys() & LARGEST_BLOB.keys():
        record_left(objects.private, ref, tips[ref], objects.tree_id(tips[ref]))
    trees = (where_left(objects.private, ref)[1] for ref in LARGEST_BLOB)
    with suppress(GitError, OSError):  # all is stored, and the next update tries again
        objects.packs.tidy(list(filter(None, trees)), list(tips.values()))
    return ""


def _garbled(repository: Repository) -> list[str]:
    patterns = ("refs/click/**", "refs/notes/click/*")
    files = (it for p in patterns for it in glob(p, root_dir=repository.common_dir, recursive=True))
    return [ref for ref in files if not ref.endswith(".lock") and is_garbled(repository, ref)]


def repair(repository: Repository) -> list[str]:
    """Mend our refs and all that they lead to. Returns a sentence for each thing mended."""
    if not repository.is_writable():
        return []
    objects, refs = Objects(repository), tuple(LARGEST_BLOB)
    damaged = set(_garbled(repository))
    damaged |= {it.notes.ref for it in _find(repository, objects, refs) if it.is_wrong}

    def salvage(*trees: NotesTree) -> None:
        for notes in trees:
            if notes.salvage():
                damaged.add(notes.ref)

    update_trees(repository, objects, refs, salvage)
    # A sync that was cut short leaves these.
    for ref, tip in _tips(repository, [INCOMING]).items():
        if not _tree_of(objects, tip):
            repository.git(*QUIETLY, "update-ref", "-d", ref)
            damaged.add(ref)
    restored = ["repaired Git objects that were missing or empty"] * objects.was_restored
    return [f"repaired {ref}" for ref in sorted(damaged)] + restored


def _locked(repository: Repository, refs: Iterable[str]) -> bool:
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
