"""Inputs of kind code: a module that counts only as its skeleton and the bodies that ran.

The detail is a list of words: a scope, the digest of the statements in that scope, the names that
were taken or asked for, and then NAME=DIGEST for each body. A top-level function with any other
name is out of scope, so one may be added freely.
"""

from __future__ import annotations

import os

from clickgit.base.blake import blake2b
from clickgit.model.inputs import File, PythonCode, State
from clickgit_observers import aspects
from clickgit_observers.events import IMPORTING, READ, STAT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from clickgit.model.inputs import Input
    from clickgit.model.places import Site
    from clickgit_observers.probes.outline import Outline
    from clickgit_observers.trace.record import Trace

_EVERYTHING, _SKELETON, _NAMES_ALONE = "all", "skeleton", "names"


def _scoped_digest(outline: Outline, scope: str, taken: set[str]) -> str:
    kept = (
        digest
        for name, digest in outline["statements"]
        if scope == _EVERYTHING or name in taken or (not name and scope == _SKELETON)
    )
    return blake2b(" ".join(kept).encode(), digest_size=10).hexdigest()


def difference(detail: str, outline: Outline | None) -> str | None:
    """The function that has changed; empty if something else has; None if nothing that counts."""
    scope, digest, taken, *bodies = detail.split(" ")
    if outline is None or _scoped_digest(outline, scope, set(taken.split(",")) - {""}) != digest:
        return ""
    for name, _, body in (each.rpartition("=") for each in bodies):
        if outline["bodies"].get(name) != body:
            return name
    return None


class Usage:
    """What one part of a run did with the project's modules, as `probes/code_watch` recorded."""

    def __init__(self, batches: list[list[Any]], common: Usage | None) -> None:
        self.common = common
        self.is_whole: bool = bool(common and common.is_whole)
        self.paths: dict[str, set[str]] = {"module": set(), "unwatched": set(), "listed": set()}
        self.ran: dict[str, set[int]] = {}
        self.names: dict[str, set[str]] = {}
        self.narrowed: dict[str, State] = {}  # the state of each module that it imported as code
        self._real: dict[str, str] = common._real if common else {}
        for kind, *fields in (record for batch in batches for record in batch):
            if kind == "ran":
                self.ran.setdefault(self._resolved(fields[0]), set()).add(fields[1])
            elif kind == "names":
                self.names.setdefault(self._resolved(fields[0]), set()).update(fields[1])
            elif kind in self.paths:
                self.paths[kind].add(self._resolved(fields[0]))
            else:
                self.is_whole |= kind == "whole"

    def _resolved(self, path: str) -> str:
        if path not in self._real:
            folder, name = os.path.split(path)
            if folder not in self._real:
                self._real[folder] = os.path.realpath(folder)
            is_link = os.path.islink(path)
            self._real[path] = os.path.realpath(path) if is_link else f"{self._real[folder]}/{name}"
        return self._real[path]

    def narrow(
        self,
        states: dict[Input, State],
        site: Site,
        trace: Trace,
        outlines_of: Callable[[dict[str, State]], dict[str, Outline | None]],
    ) -> None:
        """Turn reads that were only imports into code, and add its use of inherited modules."""
        for path in self.paths["module"] - self.paths["unwatched"]:
            state = states.get(File(site.place(path), aspects.READ))
            if (
                state
                and File(site.place(path), aspects.MTIME) not in states
                and _was_only_imported(trace, path)
            ):
                self.narrowed[path] = state
        used = {*self.ran, *self.names, *self.paths["listed"]}
        inherited = {
            path: state
            for path, state in (self.common.narrowed if self.common else {}).items()
            if (self.is_whole or path in used)
            and File(site.place(path), aspects.READ) not in states
        }
        wanted = self.narrowed | inherited
        outlines = {} if self.is_whole else outlines_of(wanted)
        for path, state in wanted.items():
            outline = outlines.get(path)
            if detail := outline and self._detail(path, outline):
                states.pop(File(site.place(path), aspects.READ), None)
                states[PythonCode(site.place(path), detail)] = state
            else:
                states[File(site.place(path), aspects.READ)] = state
                self.narrowed.pop(path, None)

    def _detail(self, path: str, outline: Outline) -> str:
        lines = self.ran.get(path, set())
        if not lines <= outline["starts"].keys():
            return ""  # something has rewritten its code
        taken = {name for name in self.names.get(path, ()) if name.isidentifier()}
        scope = _SKELETON if path in self.narrowed else _NAMES_ALONE
        if path in self.paths["listed"]:
            scope, taken = _EVERYTHING, set()
        elif scope == _SKELETON:
            taken.update(name for name, _ in outline["statements"] if name)
        ran = sorted({name for line in lines for name in outline["starts"][line]})
        head = scope, _scoped_digest(outline, scope, taken), ",".join(sorted(taken))
        return " ".join([*head, *(f"{name}={outline['bodies'][name]}" for name in ran)])


def _was_only_imported(trace: Trace, path: str) -> bool:
    _, looks, writes = trace.touches[path]
    others = (bits for program, bits in looks.items() if program != IMPORTING)
    return IMPORTING in looks and not writes and not any(bits & (READ | STAT) for bits in others)
