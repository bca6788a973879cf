"""The files that a declared pattern matches, ignored ones included."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from clickgit.git.repository import Repository
from clickgit.inputs.derived import UNKNOWN, unknown
from clickgit.inputs.work_tree import Snapshot

MOST_FILES = 200_000


def pattern_state(snapshot: Snapshot, pattern: str, expression: str) -> str:
    """Each matching path and its fingerprint, joined by NULs."""
    rows = []
    for number, path in enumerate(matching_paths(snapshot.context.repository, pattern, expression)):
        if number == MOST_FILES:
            return unknown(f"the input {pattern} matches more than {MOST_FILES:,} files")
        state = snapshot.content(path)
        if state.startswith("link "):
            if os.path.isdir(path):
                return unknown(f"the input {pattern} holds a symlink to a folder")
            state += " to " + snapshot.content(os.path.realpath(path))
        rows.append(f"{path}\0{state}")
    return "\0".join(sorted(rows))


def matching_paths(repository: Repository, pattern: str, expression: str) -> Iterator[str]:
    literal = pattern.endswith("/") or "*" not in pattern
    start = pattern if literal else pattern.partition("*")[0].rpartition("/")[0]
    top = repository.absolute(start)
    if not os.path.isdir(top):
        yield top
        return
    matches = re.compile(expression).match
    deepest = None if literal or "**" in pattern else pattern.count("/")
    for folder, folders, names in os.walk(top):
        if deepest is not None and folder[len(repository.root) :].count(os.sep) >= deepest:
            folders.clear()
        folders[:] = [name for name in folders if name not in (".git", "__pycache__")]
        links = [name for name in folders if os.path.islink(os.path.join(folder, name))]
        for path in (os.path.join(folder, name) for name in names + links):
            if literal or matches(repository.relative(path)):
                yield path


def file_changes(before: str, now: str) -> list[tuple[str, tuple[str, str]]]:
    if now.startswith(UNKNOWN):
        return [("", (before, now))]
    old, new = (_by_path(state) for state in (before, now))
    pairs = {path: (old.get(path, "absent"), new.get(path, "absent")) for path in old | new}
    return [(path, states) for path, states in sorted(pairs.items()) if states[0] != states[1]]


def _by_path(state: str) -> dict[str, str]:
    fields = state.split("\0")
    return dict(zip(fields[::2], fields[1::2], strict=False))
