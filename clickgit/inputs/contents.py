"""Fingerprints of files and folders, remembered by stat signature."""

from __future__ import annotations

import os
import time
from stat import S_ISDIR, S_ISLNK, S_ISREG

from clickgit_observers.files import ABSENT, MODE, MTIME, SECOND, SIZE, is_racy, signature
from clickgit_observers.inputs import NAMES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.git.private_folder import PrivateFolder
    from clickgit.store.key import Key
    from clickgit_observers.files import Signature
    from clickgit_observers.inputs import Input

    _Known = dict[str, tuple[Signature, str, int]]

UNREADABLE = "unreadable"
_MOST_REMEMBERED = 20_000
_SETTLED, _RACY, _DISGUISED = 0, 1, 2


def type_of(path: str, seen: Signature) -> str:
    mode = seen[MODE]
    if not mode:
        return "absent" if seen == ABSENT else UNREADABLE
    if S_ISLNK(mode):
        try:
            return "link " + os.readlink(path)
        except OSError:
            return UNREADABLE
    return "file" if S_ISREG(mode) else "folder" if S_ISDIR(mode) else "special"


def mode_of(path: str, seen: Signature) -> str:
    kind = type_of(path, seen)
    return f"{kind} {seen[MODE] & 0o7777:o}" if seen[MODE] and not S_ISLNK(seen[MODE]) else kind


class Contents:
    def __init__(self, private: PrivateFolder, key: Key, check_id: str) -> None:
        self._private, self._key, self._name = private, key, f"seen/{check_id}"
        self._owner = key.digest("contents")
        self._loaded: _Known | None = None
        self._listings: dict[tuple[str, Signature], list[str]] = {}
        self._learned = False

    @property
    def _known(self) -> _Known:
        if self._loaded is None:
            self._loaded = self._recall(self._name)
        return self._loaded

    def _recall(self, name: str) -> _Known:
        owner, known = self._private.recall(name) or ("", {})
        return known if owner == self._owner else {}

    def borrow(self) -> None:
        """Start a new check from the latest other one: they mostly read the same files."""
        if not self._known and (paths := self._private.paths_in("index/seen")):
            latest = max(paths, key=lambda path: signature(path)[MTIME])
            self._loaded = self._recall("seen/" + os.path.basename(latest))
            self._learned = True

    def save(self, in_use: set[str] | None = None) -> None:
        if in_use is not None and len(self._known) > min(2 * len(in_use) + 200, _MOST_REMEMBERED):
            kept = (name for name in self._known if name.partition("\0")[0] in in_use)
            self._loaded, self._learned = {name: self._known[name] for name in kept}, True
        if self._learned:
            self._private.remember(self._name, (self._owner, self._known))
            self._learned = False

    def voucher(self, item: Input, state: str) -> Signature | None:
        """A signature that proves, for as long as the path has it, that it is in this state."""
        kind, path, detail = item
        known = self._known.get(f"{path}\0{detail}" if kind == NAMES else path)
        return known[0] if known and known[1] == state and not known[2] & _RACY else None

    def content(self, path: str) -> str:
        seen, known = signature(path), self._known.get(path)
        if known and known[0] == seen and not known[2] & _RACY:
            return known[1]
        if not S_ISREG(seen[MODE]):
            return mode_of(path, seen)
        started, hasher = time.time_ns(), self._key.hasher("content")
        try:
            with open(path, "rb", buffering=0) as file:
                while block := file.read(1 << 20):
                    hasher.update(block)
        except OSError:
            return f"{mode_of(path, seen)} {UNREADABLE}"
        state = f"{mode_of(path, seen)} {hasher.hexdigest()}"
        self._learn(path, path, seen, state, started, _disguise(known, seen, state))
        return state

    def names(self, folder: str, patterns: str) -> str:
        """A folder's entries of interest, each behind a slash."""
        name, seen = f"{folder}\0{patterns}", signature(folder)
        known = self._known.get(name)
        if known and known[0] == seen and not known[2]:
            return known[1]
        if not S_ISDIR(seen[MODE]):
            return type_of(folder, seen).replace("/", "\\")
        from clickgit_observers import listing

        started = time.time_ns()
        try:
            # Many shards may each search one folder for names of their own.
            entries = self._listings.get((folder, seen)) or sorted(listing.read(folder))
        except OSError:
            return UNREADABLE
        if not is_racy(seen, started):
            self._listings[folder, seen] = entries
        state = "/".join(["folder", *listing.narrow(entries, patterns)])
        self._learn(name, folder, seen, state, started, _SETTLED)
        return state

    def _learn(
        self, name: str, path: str, seen: Signature, state: str, started: int, flags: int
    ) -> None:
        if is_racy(seen, started) or signature(path) != seen:
            flags |= _RACY
        self._known[name] = seen, state, flags
        self._learned = True

    def is_disguised(self, path: str) -> bool:
        """Whether the file's last change was one that a tool which trusts mtimes would miss."""
        return path in self._known and bool(self._known[path][2] & _DISGUISED)

    def was_read(self, path: str) -> None:
        if self.is_disguised(path):
            seen, state, flags = self._known[path]
            self._known[path], self._learned = (seen, state, flags & ~_DISGUISED), True


def _disguise(known: tuple[Signature, str, int] | None, seen: Signature, state: str) -> int:
    if known is None:
        return _SETTLED
    before, old_state, flags = known
    same_second = before[MTIME] // SECOND == seen[MTIME] // SECOND
    if old_state.rpartition(" ")[2] == state.rpartition(" ")[2]:
        return flags & _DISGUISED if same_second else _SETTLED
    unnoticed = seen[MTIME] <= before[MTIME] or (same_second and seen[SIZE] == before[SIZE])
    return _DISGUISED if unnoticed else _SETTLED
