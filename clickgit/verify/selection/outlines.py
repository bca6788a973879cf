"""Outlines of Python sources, by the check's own interpreter, remembered by content."""

from __future__ import annotations

import marshal
import os
import sys
from typing import TYPE_CHECKING

from clickgit.base.spawn import answer_of
from clickgit_observers.probes import FOLDER

if TYPE_CHECKING:
    from clickgit.verify.context import Context
    from clickgit_observers.probes.selection.outline import Outline

# As a script it would be compiled anew each time.
_IMPORTING = "import sys; sys.path.append(sys.argv[1]); import selection.outline as it; it.main()"


def outlines(
    context: Context, python: tuple[str, int], sources: list[bytes], meanwhile: tuple[str, ...]
) -> list[Outline | None]:
    """None for one that cannot be had, or does not compile. `meanwhile` are modules to load."""
    names = [f"outlines/{context.key.digest_bytes('content', it)}.{python[1]}.2" for it in sources]
    found: dict[str, Outline | None] = {name: context.private.recall(name) for name in names}
    unknown = {name: it for name, it in zip(names, sources, strict=True) if found[name] is None}
    made = _compute(context, python, list(unknown.values()), meanwhile) if unknown else []
    for name, outline in zip(unknown, made, strict=False):
        found[name] = outline
        context.private.remember(name, outline)
    return [found[name] for name in names]


def _compute(
    context: Context, python: tuple[str, int], sources: list[bytes], meanwhile: tuple[str, ...]
) -> list[Outline | None]:
    executable, version = python
    if version == sys.hexversion:
        from clickgit_observers.probes.selection.outline import outline

        return [*map(outline, sources)]
    if not context.knows_environment:
        return []  # a hook is outside the agent's sandbox, and runs nothing of the project's
    argv = [executable, "-I", "-S", "-c", _IMPORTING, FOLDER]
    try:
        answer = answer_of(argv, dict(os.environ), marshal.dumps(sources, 4), meanwhile)
        found: list[Outline | None] = marshal.loads(answer or b"")
    except (OSError, ValueError, EOFError):
        return []
    return found
