"""The states of files and folders, remembered by stat signature."""

from __future__ import annotations

import os
import time
from stat import S_ISDIR, S_ISLNK, S_ISREG

from clickgit.model.inputs import ABSENT, FILE, FOLDER, LINK, SPECIAL, UNREADABLE, State
from clickgit_observers import files
from clickgit_observers.files import MODE, MTIME, SECOND, SIZE, is_racy, is_under, signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.inputs.hashing import Hashing
    from clickgit.inputs.setting import Setting
    from clickgit.model.places import Site
    from clickgit_observers.files import Signature
    from clickgit_observers.listing import Entry

    _Subject = str | tuple[str, tuple[str, ...]]  # a file; or a folder, and the names sought in it
    _Known = dict[_Subject, tuple[Signature, tuple[object, ...], int]]

_MOST_REMEMBERED = 20_000
_SETTLED, _RACY, _DISGUISED = 0, 1, 2
_OF_TYPE = {kind: State(kind) for kind in (FILE, FOLDER, SPECIAL)}


def type_of(path: str, seen: Signature, site: Site) -> State:
    mode = seen[MODE]
    if not mode:
        return ABSENT if seen == files.ABSENT else State(UNREADABLE)
    if not S_ISLNK(mode):
        return _OF_TYPE[FILE if S_ISREG(mode) else FOLDER if S_ISDIR(mode) else SPECIAL]
    try:
        target = spelled = os.readlink(path)
    except OSError:
        return State(UNREADABLE)
    # From outside, a relative link names this tree as surely as an absolute one does.
    led_to = os.path.normpath(os.path.join(os.path.dirname(path), target))
    if is_under(led_to + os.sep, site.root) and not is_under(path, site.root):
        spelled = led_to
    portable = site.unspelled(spelled)
    return State(LINK, 0, target, "" if portable == target else portable)


def mode_of(path: str, seen: Signature, site: Site) -> State:
    state = type_of(path, seen, site)
    has_mode = seen[MODE] and state.kind != LINK
    return State(state.kind, seen[MODE] & 0o7777, "", "", (), ()) if has_mode else state


class Contents:
    def __init__(self, setting: Setting) -> None:
        self._setting, self._site, self._name = setting, setting.site, f"files/{setting.check.id}"
        self._owner = setting.key.digest("contents", setting.site.root, setting.site.home)
        self._loaded: _Known | None = None
        self._hashing: Hashing | None = None
        self._listings: dict[tuple[str, Signature], list[Entry]] = {}
        self._learned = False

    @property
    def _known(self) -> _Known:
        if self._loaded is None:
            self._loaded = self._recall(self._name)
        return self._loaded

    def _recall(self, name: str) -> _Known:
        owner, known = self._setting.private.recall(name) or ("", {})
        return known if owner == self._owner else {}

    def borrow(self) -> None:
        """Start a new check from the latest other one here: they mostly read the same files."""
        paths = [] if self._known else self._setting.private.paths_in("index/files")
        for path in sorted(paths, key=lambda path: -signature(path)[MTIME])[:4]:
            if not self._known:
                self._loaded, self._learned = self._recall("files/" + os.path.basename(path)), True

    def save(self, in_use: set[str] | None = None) -> None:
        if in_use is not None and len(self._known) > min(2 * len(in_use) + 200, _MOST_REMEMBERED):
            kept = (it for it in self._known if (it if isinstance(it, str) else it[0]) in in_use)
            self._loaded, self._learned = {name: self._known[name] for name in kept}, True
        if self._learned:
            self._setting.private.remember(self._name, (self._owner, self._known))
            self._learned = False
        if self._hashing:
            self._hashing.save()

    def voucher(self, subject: _Subject, state: State) -> Signature | None:
        """A signature that proves, for as long as the path has it, that it is in this state."""
        known = self._known.get(subject)
        return known[0] if known and known[1] == state and not known[2] & _RACY else None

    def content(self, path: str) -> State:
        seen, known = signature(path), self._known.get(path)
        if known and known[0] == seen and not known[2] & _RACY:
            return State._make(known[1])
        if not S_ISREG(seen[MODE]):
            return mode_of(path, seen, self._site)
        if self._hashing is None:
            from clickgit.inputs.hashing import Hashing

            self._hashing = Hashing(self._setting)
        started, mode = time.time_ns(), seen[MODE] & 0o7777
        try:
            state = State(FILE, mode, *self._hashing.digests(path, seen), (), ())
        except OSError:
            return State(FILE, mode, UNREADABLE)
        flags = _disguise(known[0], State._make(known[1]), known[2], seen, state) if known else 0
        self._learn(path, path, seen, state, started, flags)
        return state

    def names(self, folder: str, patterns: tuple[str, ...]) -> State:
        seen, known = signature(folder), self._known.get((folder, patterns))
        if known and known[0] == seen and not known[2]:
            return State._make(known[1])
        if not S_ISDIR(seen[MODE]):
            return type_of(folder, seen, self._site)
        from clickgit_observers import listing

        started = time.time_ns()
        try:
            # Many shards may each search one folder for names of their own.
            entries = self._listings.get((folder, seen)) or sorted(listing.read(folder))
        except OSError:
            return State(UNREADABLE)
        if not is_racy(seen, started):
            self._listings[folder, seen] = entries
        state = State(FOLDER, entries=tuple(listing.narrow(entries, patterns)))
        self._learn((folder, patterns), folder, seen, state, started, _SETTLED)
        return state

    def _learn(
        self, subject: _Subject, path: str, seen: Signature, state: State, started: int, flags: int
    ) -> None:
        if is_racy(seen, started) or signature(path) != seen:
            flags |= _RACY
        self._known[subject], self._learned = (seen, tuple(state), flags), True

    def is_disguised(self, path: str) -> bool:
        """Whether the file's last change was one that a tool which trusts mtimes would miss."""
        return path in self._known and bool(self._known[path][2] & _DISGUISED)

    def was_read(self, path: str) -> None:
        if self.is_disguised(path):
            seen, state, flags = self._known[path]
            self._known[path], self._learned = (seen, state, flags & ~_DISGUISED), True


def _disguise(before: Signature, old: State, flags: int, seen: Signature, new: State) -> int:
    same_second = before[MTIME] // SECOND == seen[MTIME] // SECOND
    if old.content == new.content:
        return flags & _DISGUISED if same_second else _SETTLED
    unnoticed = seen[MTIME] <= before[MTIME] or (same_second and seen[SIZE] == before[SIZE])
    return _DISGUISED if unnoticed else _SETTLED
