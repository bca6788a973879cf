"""Outlines of Python sources, by the check's own interpreter, remembered by content."""

from __future__ import annotations

import marshal
import os
import sys

from clickgit.base.spawn import answer_of
from clickgit.model.inputs import FILE, State
from clickgit_observers.files import read_small
from clickgit_observers.probes import FOLDER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from clickgit.verify.context import Context
    from clickgit_observers.probes.outline import Outline

_LAYOUT = 1
# As a script it would be compiled anew each time.
_IMPORTING = "import sys; sys.path.append(sys.argv[1]); import outline; outline.main()"
_NEEDED_NEXT: tuple[str, ...] = (
    "clickgit.store.encryption",
    "clickgit.verify.shards.composition",
    "hashlib",
)
if sys.platform == "linux":
    _NEEDED_NEXT += ("clickgit_observers.supervisor", "clickgit_observers.backends.linux.ptrace")


class Outlines:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._known: dict[str, Outline | None] = {}

    def of(self, python: list[Any], states: dict[str, State]) -> dict[str, Outline | None]:
        """For paths in these states. None where that cannot be had, or does not compile."""
        context = self._context
        names = {p: f"{it.content}-{python[1]}-{_LAYOUT}" for p, it in states.items()}
        sources = {}
        for path, name in names.items():
            if name not in self._known and states[path].kind == FILE:
                self._known[name] = context.private.recall(f"outlines/{name}")
                if self._known[name] is None:
                    source = read_small(path)
                    if name.startswith(context.key.digest_bytes("content", source)):
                        sources[name] = source
        found = self._compute(python, list(sources.values())) if sources else []
        for name, outline in zip(sources, found, strict=False):
            self._known[name] = outline
            context.private.remember(f"outlines/{name}", outline)
        return {path: self._known.get(name) for path, name in names.items()}

    def _compute(self, python: list[Any], sources: list[bytes]) -> list[Outline | None]:
        executable, version = python
        if version >> 16 == sys.hexversion >> 16:
            from clickgit_observers.probes.outline import outline

            return [*map(outline, sources)]
        if not self._context.knows_environment:
            return []  # a hook is outside the agent's sandbox, and runs nothing of the project's
        argv = [executable, "-I", "-S", "-c", _IMPORTING, FOLDER]
        try:
            answer = answer_of(argv, dict(os.environ), marshal.dumps(sources, 4), _NEEDED_NEXT)
            found: list[Outline | None] = marshal.loads(answer or b"")
        except (OSError, ValueError, EOFError):
            return []
        return found
