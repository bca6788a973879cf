"""What a run did in its work tree, path by path."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from clickgit.model.inputs import ABSENT, FILE, FOLDER, File, Input, Listing, State
from clickgit.model.places import TREE
from clickgit_observers import aspects
from clickgit_observers.listing import matcher

# Python lists a folder for these whether or not it then imports them.
_MODULE_PATTERNS = ("*.py", "*.pyc", "*.so", "*.dist-info", "*.egg-info", "*.egg", "egg-info")


def parent_of(path: str) -> str:
    return path.rpartition("/")[0] or "."


def parents(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


class Footprint:
    def __init__(self, states: Mapping[Input, State]) -> None:
        self.looks: dict[str, dict[str, State]] = {}  # for each path, its states by aspect
        self.listings: dict[str, tuple[tuple[str, ...], State]] = {}  # with the names sought
        self.outputs: set[str] = set()
        for item, state in states.items():
            if not isinstance(item, File | Listing) or item.place.anchor != TREE:
                continue
            if isinstance(item, Listing):
                self.listings[item.place.path] = item.patterns, state
            elif item.aspect in (aspects.OUTPUT, aspects.CACHED):
                self.outputs.add(item.place.path)
            else:
                self.looks.setdefault(item.place.path, {})[item.aspect] = state
        # What no policy can excuse.
        self.read = {
            p for p, it in self.looks.items() if aspects.READ in it or aspects.REMEMBERED in it
        }

    def has_seen(self, path: str, *wanted: str) -> bool:
        return not self.looks.get(path, {}).keys().isdisjoint(wanted)

    def has_entered(self, folder: str) -> bool:
        return folder in self.listings or any(it.startswith(folder + "/") for it in self.looks)

    def present(self) -> dict[str, bool]:
        """Each path that it found there, and whether that is a folder."""
        found = {
            path: any(state.kind == FOLDER for state in looks.values())
            for path, looks in self.looks.items()
            if ABSENT not in looks.values()
        }
        for folder, (patterns, listed) in self.listings.items():
            found |= {folder: True} if listed.kind == FOLDER else {}
            wanted = matcher([it for it in patterns if it not in _MODULE_PATTERNS])
            for name, kind in listed.entries:
                if not patterns or (kind == FILE and wanted(name)):
                    found.setdefault(f"{folder}/{name}".removeprefix("./"), kind == FOLDER)
        return {
            path: it for path, it in found.items() if path != "." and ".git" not in path.split("/")
        }

    def was_listed(self, folder: str) -> bool:
        """In full, as opposed to being searched for certain names."""
        return folder in self.listings and not self.listings[folder][0]

    def was_searched(self, folder: str) -> bool:
        return folder in self.listings and bool(self.listings[folder][0])

    def was_walked_past(self, path: str, start: str) -> bool:
        """Linters and test runners list the whole tree, and stat what they find."""
        return self.was_listed(parent_of(path)) and any(map(self.was_listed, (".", start)))

    def was_passed_over(self, path: str) -> bool:
        """Whether a search for other names did no more than ask for its type."""
        is_typed = self.looks.get(path, {}).keys() <= {aspects.TYPE}
        if path in self.listings:
            return is_typed and self.was_searched(path)
        patterns = self.listings.get(parent_of(path), ((),))[0]
        is_sought = matcher([it for it in patterns if it not in _MODULE_PATTERNS])
        return is_typed and bool(patterns) and not is_sought(path.rpartition("/")[2])

    def reaches(self, path: str, came_or_went: bool) -> bool:
        """Whether a change to this file may have changed how the run went."""
        if self.looks.get(path, {}).keys() - {aspects.TYPE} or self.has_entered(path):
            return True
        name = path.rpartition("/")[2]
        sought = (self.listings[it][0] for it in (*parents(path), ".") if it in self.listings)
        is_listed = any(not patterns or matcher(patterns)(name) for patterns in sought)
        return came_or_went and (
            is_listed or (path in self.looks and not self.was_passed_over(path))
        )
