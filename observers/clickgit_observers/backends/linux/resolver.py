"""Following a path as the kernel would, and noting each symlink on the way."""

from __future__ import annotations

import os
from stat import S_ISDIR, S_ISLNK

from clickgit_observers.events import TYPE
from clickgit_observers.files import ABSENT, MODE, Signature, signature
from clickgit_observers.trace.builder import TraceBuilder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_MOST_LINKS = 40
_KERNEL = "(path lookup)"
_NOWHERE = "/proc/nowhere", ABSENT


class Resolver:
    def __init__(self, builder: TraceBuilder, on_descriptor: Callable[[str], bool]) -> None:
        """`on_descriptor` hears of each /proc/PID/fd/N, and says whether the walk ends there."""
        self._builder = builder
        self._on_descriptor = on_descriptor
        self._folders: dict[str, str] = {}

    def forget(self) -> None:
        """Call when a folder or a symlink is about to move."""
        self._folders.clear()

    def resolve(self, thread: int, path: str, follow: bool) -> tuple[str, Signature]:
        """The real path that an absolute `path` names, and what is there now."""
        folder, _, name = path.rpartition("/")
        known = self._folders.get(folder)
        if known is not None and name not in ("", ".", ".."):
            real = f"{known}/{name}"
            now = signature(real)
            if not (follow and S_ISLNK(now[MODE])):
                return real, now
        return self._walk(thread, path, follow)

    def _walk(self, thread: int, path: str, follow: bool) -> tuple[str, Signature]:
        start = path.rpartition("/")[0]
        while start and start not in self._folders:
            start = start.rpartition("/")[0]
        pending = path[len(start) :].split("/")[::-1]
        real, links, parent, shared = self._folders[start] if start else "", 0, None, True
        while pending:
            name = pending.pop()
            if not pending and parent is None:
                parent = real
                if shared:
                    self._folders[path.rpartition("/")[0]] = parent
            if name in ("", "."):
                continue
            if name == "..":
                self._builder.climb(real or "/", _KERNEL)
                real = real.rpartition("/")[0]
                continue
            if real == "/proc":
                shared = False
                name = str(thread) if name in ("self", "thread-self") else name
            step = f"{real}/{name}"
            now = signature(step)
            if S_ISLNK(now[MODE]) and (pending or follow):
                self._builder.look(step, now, _KERNEL, TYPE)
                if real.endswith("/fd") and not shared and self._on_descriptor(step):
                    return _NOWHERE
                links += 1
                if links > _MOST_LINKS:
                    return step, now
                target = os.readlink(step)
                pending += target.split("/")[::-1]
                real = "" if target.startswith("/") else real
            elif not pending:
                return step, now
            elif S_ISDIR(now[MODE]):
                real = step
            elif now == ABSENT and ".." not in pending:
                if shared and path.startswith(step + "/"):  # Node asks below it again and again
                    self._folders[real] = real
                rest = [name for name in reversed(pending) if name not in ("", ".")]
                return "/".join([step, *rest]), ABSENT
            else:
                self._builder.look(step, now, _KERNEL, TYPE)
                return _NOWHERE
        return real or "/", signature(real or "/")
