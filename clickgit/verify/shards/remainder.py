"""What a whole run depended on beyond its shards. A change to any of it makes it run whole."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from clickgit.model.inputs import CommandOutput, Declared, File, Listing, Placed, State, Stdin
from clickgit.model.places import ABOVE, TREE, Site
from clickgit.runners.vocabulary import unwrapped
from clickgit_observers import aspects
from clickgit_observers.files import is_under

if TYPE_CHECKING:
    from collections.abc import Iterable

    from clickgit.model.inputs import Input
    from clickgit.verify.shards.suite import Suite

# Each shard binds what the settings declare, and has no standard input.
_NOT_INHERITED = (Declared, CommandOutput, Stdin)


def paths_read(items: set[Input], site: Site) -> set[str]:
    return {
        site.path(it.place)
        for it in items
        if isinstance(it, File) and it.aspect == aspects.READ and it.place.anchor != ABOVE
    }


def _may_be_read(item: Input) -> bool:
    return isinstance(item, File) and item.aspect in (aspects.READ, aspects.REMEMBERED)


class Remainder:
    def __init__(self, suite: Suite, whole: dict[Input, State], shards: set[Input]) -> None:
        repository, site = suite.context.repository, suite.context.site
        paths = {
            it: site.path(it.place)
            for it in whole
            if isinstance(it, Placed) and it.place.anchor != ABOVE
        }
        read, used = paths_read(shards, site), {at for it, at in paths.items() if _may_be_read(it)}
        # A file that only the whole run reads, such as an untested package, may use any source.
        strays = unread(suite, used, read)
        if not _is_go(suite):  # outside the project, they are the parent's own programs
            strays = [path for path in strays if is_under(path, repository.root)]
        self.untested = min(strays, default="")
        if self.untested:
            read &= set(map(repository.absolute, suite.files))
        self.left_to_shards = sorted(used & read)
        self.states: dict[Input, State] = {}
        for item, state in whole.items():
            is_output = isinstance(item, File) and item.aspect == aspects.OUTPUT
            if is_output or isinstance(item, _NOT_INHERITED):
                continue
            if isinstance(item, Listing):
                is_own = item.place.anchor == TREE or item not in shards
            else:
                is_shared = item in shards and not (self.untested or _may_be_read(item))
                is_own = not (is_shared or (isinstance(item, Placed) and paths.get(item) in read))
            if is_own:
                self.states[item] = state


def _is_go(suite: Suite) -> bool:
    return unwrapped(suite.parent.argv)[:1] == ["go"]


def _is_go_runtime(folder: str, read: set[str]) -> bool:
    """Beside it lies the standard library, which cannot import the project."""
    return folder.endswith("/src/runtime") and f"{folder}/runtime2.go" in read


def unread(suite: Suite, used: Iterable[str], read: set[str]) -> list[str]:
    """Of the files that the whole run `used`, those for which no shard answers."""
    if suite.plan["runner"]:
        return []  # it runs its test files and no more
    if _is_go(suite):
        # Go reads all that it builds, even when warm, and looks at files beside them that it skips.
        built = {os.path.dirname(path) for path in read if path.endswith(".go")}
        library = tuple(it.removesuffix("runtime") for it in built if _is_go_runtime(it, read))
        sources = (it for it in used if it.endswith(".go") and not it.startswith(library))
        return [path for path in sources if os.path.dirname(path) not in built]
    return [path for path in used if path not in read]
