"""Temporary files and folders that a value names. The observer does not follow what is in them."""

from __future__ import annotations

from collections import deque
from contextlib import suppress
from stat import S_ISDIR

from . import exchange
from .origins import Origins
from .record import Root, Writes

_MOST_FILES, _MOST_RECENT = 500, 100


def _contents(path: str) -> object:
    found, pending = list[tuple[str, int, int]](), [path]
    while pending and len(found) < _MOST_FILES:
        each = pending.pop()
        with suppress(OSError):
            seen = exchange.status(each)
            found.append((each, seen.st_mtime_ns, seen.st_size))
            if S_ISDIR(seen.st_mode):
                pending += (f"{each}/{name}" for name in exchange.names_in(each))
    return found


class Folders:
    def __init__(self, origins: Origins) -> None:
        self._origins = origins
        self.made: deque[str] = deque(maxlen=_MOST_RECENT)  # by `tempfile`
        self._watched: dict[Root, dict[str, object]] = {}

    def watch(self, root: Root, paths: list[str]) -> None:
        made = tuple(self.made) if paths else ()
        known = self._watched.get(root, {})
        for path in paths:
            is_temporary = "/pytest-of-" in path or path.startswith(made)
            if is_temporary and path not in known and not self._origins.is_around_tree(path):
                self._watched.setdefault(root, known)[path] = _contents(path)

    def forget(self, root: Root) -> None:
        self._watched.pop(root, None)

    def changes(self) -> Writes:
        found: Writes = {}
        for root, paths in self._watched.items():
            for path, before in paths.items():
                if (now := _contents(path)) != before:
                    paths[path], found[root, b"files"] = now, None
        return found
