"""The files that a declared pattern matches, ignored ones included."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from clickgit.git.repository import Repository
from clickgit.inputs.contents import Contents
from clickgit.model.inputs import ABSENT, GROUP, LINK, Declared, State, unknown

MOST_FILES = 200_000


def declared_state(repository: Repository, contents: Contents, item: Declared) -> State:
    """Each matching file by its path. What a link leads to follows it, with a final slash."""
    members = {}
    for number, path in enumerate(matching_paths(repository, *item)):
        if number == MOST_FILES:
            return unknown(f"the input {item.pattern} matches more than {MOST_FILES:,} files")
        name, state = repository.relative(path), contents.content(path)
        if state != ABSENT:
            members[name] = state
        if state.kind == LINK:
            if os.path.isdir(path):
                return unknown(f"the input {item.pattern} holds a symlink to a folder")
            members[name + "/"] = contents.content(os.path.realpath(path))
    return State(GROUP, members=tuple(sorted(members.items())))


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
