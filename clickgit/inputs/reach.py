"""Whether a difference between a pass's work tree and a commit reaches what the pass observed."""

from __future__ import annotations

from collections.abc import Iterator

from clickgit.git.work_tree import MISSING
from clickgit.inputs.commit import Commit
from clickgit_observers import inputs, listing
from clickgit_observers.inputs import Input


class Reach:
    def __init__(self, states: dict[Input, str], commit: Commit) -> None:
        self._commit, self._states = commit, states
        self.seen: dict[str, dict[str, str]] = {}  # states by kind, for paths in the work tree
        self.read: set[str] = set()  # what no policy can excuse
        self._patterns: dict[str, str] = {}
        relative = commit.repository.relative
        for (kind, subject, detail), state in states.items():
            path = relative(subject)
            if path != subject and kind != inputs.OUTPUT and path.split("/")[0] != ".git":
                self.seen.setdefault(path, {})[kind] = state
                if kind == inputs.READ or (kind, detail) == (inputs.STAT, inputs.REMEMBERED):
                    self.read.add(path)
                if kind == inputs.NAMES:
                    self._patterns[path] = detail

    def is_reached(self, path: str, before: str, after: str) -> bool:
        seen, sorts = self.seen.get(path, {}), {before[:3], after[:3]}
        if sorts & {"120", "160"} and any(other.startswith(path + "/") for other in self.seen):
            return True
        if seen.keys() - {inputs.TYPE, inputs.MODE}:
            return True
        if sorts == {"100"}:
            return inputs.MODE in seen and before[:6] != after[:6]
        is_plain = sorts == {"100", MISSING[:3]}
        # Test discovery asks for the type of every file that it passes over.
        passed_over = is_plain and after == MISSING and self._was_searched(_parent(path))
        if seen and not (passed_over and seen.keys() == {inputs.TYPE}):
            return True
        return self._alters_folders(path, "f" if is_plain else "l", added=before == MISSING)

    def _was_searched(self, folder: str) -> bool:
        return bool(self._patterns.get(folder))

    def _alters_folders(self, path: str, sort: str, added: bool) -> bool:
        """Whether its coming or going changes a listing, or whether a folder above it exists."""
        child, names = path, [sort + path.rpartition("/")[2]]
        while True:
            folder = _parent(child)
            if folder in self._patterns and listing.narrow(names, self._patterns[folder]):
                return True
            if folder == "." or (
                self._existed(folder) if added else folder in self._commit.entries
            ):
                return False
            if folder in self.seen and (added or not self._was_searched(folder)):
                return True
            child = folder
            names.append("f" + folder.rpartition("/")[2])

    def _existed(self, folder: str) -> bool:
        if folder in self.seen:
            return "absent" not in self.seen[folder].values()
        listed = self.seen.get(_parent(folder), {}).get(inputs.NAMES, "")
        return "d" + folder.rpartition("/")[2] in listed.split("/")

    def wrote(self, path: str) -> bool:
        return (inputs.OUTPUT, self._commit.repository.absolute(path), "") in self._states

    def uncommitted(self) -> dict[str, bool]:
        """What the pass found present and the commit lacks, and whether each is a folder."""
        present = {
            path: any(state.startswith("folder") for state in seen.values())
            for path, seen in self.seen.items()
            if path != "." and "absent" not in seen.values()
        }
        for folder in filter(self._was_listed, self._patterns):
            for entry in self.seen[folder][inputs.NAMES].split("/")[1:]:
                if entry[1:] != ".git":
                    present.setdefault(f"{folder}/{entry[1:]}".removeprefix("./"), entry[0] == "d")
        own = (path for path in present if self._commit.has(path) or "/.git/" in path + "/")
        return {path: present[path] for path in present.keys() - set(own)}

    def _was_listed(self, folder: str) -> bool:
        """In full, as opposed to being searched for certain names."""
        return self._patterns.get(folder) == ""

    def was_walked_past(self, path: str, start: str) -> bool:
        """Linters and test runners list the whole tree, and stat what they find."""
        return self._was_listed(_parent(path)) and any(map(self._was_listed, (".", start)))

    def needed(self, path: str) -> bool:
        """Whether the pass did more than pass over this path in a search."""
        if self._was_searched(path):
            return not self.seen[path].keys() <= {inputs.TYPE, inputs.NAMES}
        return self.seen[path].keys() != {inputs.TYPE} or not self._was_searched(_parent(path))


def parents(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _parent(path: str) -> str:
    return path.rpartition("/")[0] or "."
