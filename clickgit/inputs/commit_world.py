"""A commit as a world: what a pass's inputs would be in a fresh clone of it, on this machine."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property

from clickgit.inputs.checked_out import converted
from clickgit.inputs.commit import Commit
from clickgit.inputs.footprint import Footprint, parent_of, parents
from clickgit.inputs.strangers import Strangers
from clickgit.inputs.tracked import as_state
from clickgit.inputs.work_tree import WorkTree
from clickgit.model import inputs
from clickgit.model.inputs import ABSENT, FILE, FOLDER, LINK, Declared, File, Input, Listing, State
from clickgit.model.passes import SAME_TREE, Pass
from clickgit.model.places import DOT_GIT, TREE
from clickgit_observers import aspects
from clickgit_observers.listing import CACHE_NAMES, narrow
from clickgit_policy.fit import matcher, safety_test

# These belong to whoever asks, and a hook or a Git client has other ones than the shell had.
_CALLERS = (inputs.Program, inputs.Stdin, inputs.Port)
_LEFT_BEHIND = (aspects.OUTPUT, aspects.CACHED, aspects.WRITABLE)
_KINDS = {"100": FILE, "120": LINK, "160": FOLDER, "040": FOLDER}
CONVERTED = "as a checkout would write it"


class CommitWorld:
    """For one pass. Git says how the commit differs from its work tree, so little is hashed."""

    def __init__(
        self,
        commit: Commit,
        machine: WorkTree,
        baseline: Pass,
        differing: dict[str, list[str]],
        seen: Footprint,
        strangers: Strangers,
        compares_variables: bool,
    ) -> None:
        """`machine` speaks for all that is not the commit's, such as what is installed."""
        self._commit, self._machine, self._differing = commit, machine, differing
        self._recorded, self._seen, self._strangers = baseline.states(), seen, strangers
        self.site, self.time = machine.site, baseline.time  # a commit does not age
        self.variables = machine.variables if compares_variables else None
        self._changed_folders = {folder for path in differing for folder in parents(path)}

    def suspects(self, baseline: Pass, part: str) -> Iterable[tuple[Input, State]]:
        if part == baseline.input_parts[0]:
            return baseline.parts.states(part).items()
        own = (it for it in baseline.parts.states(part).items() if self._is_committed(it[0]))
        return {**dict(own), **dict(self._machine.suspects(baseline, part))}.items()

    def _is_committed(self, item: Input) -> bool:
        is_inside = isinstance(item, inputs.Placed) and item.place.anchor == TREE
        return is_inside and isinstance(item, inputs.Placed) and self._is_gits(item.place.path)

    def _is_gits(self, path: str) -> bool:
        is_known = path == "." or path in self._differing or path in self._changed_folders
        return is_known or self._commit.has(path)

    def state(self, item: Input) -> State | None:
        if isinstance(item, _CALLERS) or (isinstance(item, File) and item.aspect in _LEFT_BEHIND):
            return None
        if isinstance(item, Declared):
            return self._declared(item)
        if not isinstance(item, File | Listing) or item.place.anchor != TREE:
            return self._machine.state(item)
        path = item.place.path
        if item.place == DOT_GIT:
            return None
        if any(
            self._is_redirected(folder)
            for folder in (*parents(path), path * isinstance(item, Listing))
        ):
            return inputs.unknown("the commit has another link or submodule on the way to it")
        if not self._is_gits(path):
            if self._strangers.is_given(path, self._strangers.found.get(path, False)):
                return self._machine.state(item)
            return ABSENT if path in self._strangers.needed else None
        if path != "." and not self._commit.has(path):
            return ABSENT if path in self._differing or self._is_emptied(path) else None
        return self._listing(item) if isinstance(item, Listing) else self._file(item)

    def _is_redirected(self, path: str) -> bool:
        return any(it[:3] in ("120", "160") for it in self._differing.get(path, ()))

    def _is_emptied(self, folder: str) -> bool:
        """Whether it held only files that the commit lacks, and nothing that a clone is given."""
        is_given = self._strangers.is_given
        inside = (it for it in self._strangers.found if it.startswith(folder + "/"))
        is_made = folder in self._strangers.made_folders
        return not (
            is_made
            or is_given(folder, True)
            or any(it not in self._differing and is_given(it) for it in inside)
        )

    def _file(self, item: File) -> State | None:
        path, before = item.place.path, self._recorded.get(item, ABSENT)
        if path not in self._differing:
            if before == ABSENT and path in self._commit.entries:
                return State(_KINDS[self._commit.entries[path].mode[:3]])
            is_converted = item.aspect in aspects.OF_CONTENT and path in self._converted
            return before._replace(content=CONVERTED, portable="") if is_converted else None
        had, has = self._differing[path]
        if (kind := _KINDS[has[:3]]) != FILE or before.kind != FILE or had[:3] != has[:3]:
            return State(kind, content=has)
        is_same = item.aspect == aspects.TYPE or (
            item.aspect == aspects.MODE and had[:6] == has[:6]
        )
        return None if is_same else before._replace(content=has, portable="")

    def _listing(self, item: Listing) -> State:
        folder, start = item.place.path, "" if item.place.path == "." else item.place.path + "/"
        if folder != "." and self._commit.entries.get(folder, ("040",))[0][:3] == "100":
            return State(FILE)
        entries = dict(self._recorded.get(item, ABSENT).entries)
        for name in list(entries):
            path = start + name
            is_gone = path in self._differing or (
                path in self._changed_folders and self._is_emptied(path)
            )
            if (is_gone or path in self._strangers.needed) and not self._commit.has(path):
                del entries[name]
        if item not in self._recorded or folder in self._changed_folders or folder == ".":
            committed = self._children.get(folder, {}).items()
            is_new = item not in self._recorded
            entries |= {n: it for n, it in committed if is_new or self._is_changed(start + n)}
        return State(FOLDER, entries=tuple(sorted(narrow(entries.items(), item.patterns))))

    def _is_changed(self, path: str) -> bool:
        return path in self._differing or path in self._changed_folders

    @cached_property
    def _children(self) -> dict[str, dict[str, str]]:
        found: dict[str, dict[str, str]] = {}
        for path, entry in self._commit.entries.items() if self._differing else ():
            if (name := path.rpartition("/")[2]) not in CACHE_NAMES:
                found.setdefault(parent_of(path), {})[name] = _KINDS[entry.mode[:3]]
        return found

    def _declared(self, item: Declared) -> State | None:
        """The commit's files are as Git says, and the others as they are on this machine."""
        before, now = self._recorded[item], self._machine.state(item)
        if now is None or now.kind != inputs.GROUP:
            return now
        matches: Callable[[str], object] = matcher([(item.pattern, item.expression)])
        members = {path: it for path, it in now.members if not self._is_gits(path.rstrip("/"))}
        members |= {path: it for path, it in before.members if self._is_gits(path.rstrip("/"))}
        for path, (_, has) in self._differing.items():
            if matches(path) or matches(path + "/"):
                members[path] = as_state(has)
        kept = {path: it for path, it in members.items() if it != ABSENT}
        return State(inputs.GROUP, members=tuple(sorted(kept.items())))

    @cached_property
    def _converted(self) -> set[str]:
        setting, seen = self._machine.setting, self._seen
        is_safe = safety_test(setting.check.rules)
        digests: dict[str, str] = {}
        start = self._commit.repository.relative(setting.check.folder)
        for path, looks in seen.looks.items():
            state = next((looks[it] for it in aspects.OF_CONTENT if it in looks), ABSENT)
            counts = path in seen.read or not (is_safe(path) or seen.was_walked_past(path, start))
            if counts and state.kind == FILE and path in self._commit.entries:
                digests |= {} if path in self._differing else {path: state.content}
        return set(converted(self._commit, digests, setting.key))

    def changed_paths(self, baseline: Pass) -> Mapping[str, tuple[State, State]]:
        return {
            path: (as_state(had), as_state(has)) for path, (had, has) in self._differing.items()
        }

    def same_work(self, baseline: Pass) -> str:
        return "" if self._differing else SAME_TREE

    def spelled_place(self, baseline: Pass) -> str:
        return self._machine.spelled_place(baseline)
