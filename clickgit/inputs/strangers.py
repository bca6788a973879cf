"""What a run found in its work tree that a commit lacks: would a fresh clone have done without it?

A fresh clone has an installed environment, what the check makes for itself, and what the check
declares. It can do without caches, and without what the run only walked past.
"""

from __future__ import annotations

from clickgit.inputs.commit import Commit
from clickgit.inputs.footprint import Footprint, parents
from clickgit.inputs.installed import CODE, is_cache, is_environment, is_litter
from clickgit.inputs.spelling import Spelling
from clickgit.model.check import Check
from clickgit.model.passes import Surroundings
from clickgit_observers import aspects
from clickgit_policy.fit import matcher


class Strangers:
    def __init__(
        self,
        commit: Commit,
        check: Check,
        seen: Footprint,
        around: Surroundings,
        spelling: Spelling,
        programs: set[str],
    ) -> None:
        """`programs` are the names of the files that the run read, its programs among them."""
        self._seen, self._around, self._spelling = seen, around, spelling
        self._root, self._start = commit.repository.root, commit.repository.relative(check.folder)
        self._is_declared = matcher([*check.rules["inputs"], *check.rules["dependencies"]])
        self.found = {path: it for path, it in seen.present().items() if not commit.has(path)}
        self.made_folders = around.made_folders
        provided, wanted = set(around.made_folders), {}
        for path, is_folder in self.found.items():
            is_own_output = path in seen.outputs and not seen.has_seen(path, aspects.READ)
            if (
                is_own_output
                or self.is_given(path, is_folder)
                or is_cache(self._root, path, programs)
            ):
                provided.add(path)
            elif self._is_needed(path, is_folder):
                wanted[path] = is_folder
        provided.update([folder for path in provided for folder in parents(path)])
        # Each with whether it is a folder.
        self.needed = {path: it for path, it in wanted.items() if path not in provided}

    def is_given(self, path: str, is_folder: bool = False) -> bool:
        """Whether a fresh clone is to be given it as it is here."""
        return bool(self._is_declared(path + "/" * is_folder)) or is_environment(self._root, path)

    def _is_needed(self, path: str, is_folder: bool) -> bool:
        seen = self._seen
        # A warm tool only stats a source that it remembers.
        if seen.has_seen(path, aspects.READ, aspects.MTIME) or (
            path in seen.read and path.endswith(CODE)
        ):
            return True
        if is_litter(path):
            return False
        if is_folder and path in self._around.written_folders:
            return True
        if seen.was_walked_past(path, self._start):
            return self._spelling.names(path, is_folder)
        return not seen.was_passed_over(path)
