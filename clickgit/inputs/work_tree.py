"""The work tree as a world: the present state of a check's inputs."""

from __future__ import annotations

import os
import time

from clickgit.base import environment
from clickgit.base.console import DAY
from clickgit.inputs.contents import Contents, mode_of, type_of
from clickgit.inputs.sweep import Sweep, mode_at
from clickgit.model.inputs import (
    ABSENT,
    GROUP,
    INDEX,
    LINK,
    File,
    Listing,
    Program,
    State,
    value,
)
from clickgit.model.passes import SAME_REVISION
from clickgit.model.places import ABOVE
from clickgit_observers import aspects
from clickgit_observers.files import MODE, MTIME, is_racy, signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from clickgit.inputs.setting import Setting
    from clickgit.model.inputs import Input
    from clickgit.model.passes import Pass, TreeState
    from clickgit_observers.files import Signature

_NOT_THERE = ABSENT, State(GROUP)


class WorkTree:
    def __init__(self, setting: Setting) -> None:
        self.setting, self.site, self.time = setting, setting.site, time.time()
        self.contents = Contents(setting)
        self.own_variables = _variable_states(setting)
        self.variables: Mapping[str, State] | None = (
            self.own_variables if setting.knows_environment else None
        )
        self._git_index = os.path.join(self.site.git_dir, "index")
        self.forget()

    def forget(self) -> None:
        """Look again: time has passed."""
        self._asked: dict[Input, State | None] = {}
        self._suspects: dict[str, list[tuple[Input, State]]] = {}
        self._unswept: dict[str, dict[Input, State]] = {}
        self._tree: TreeState | None = None

    def content(self, path: str) -> State:
        if path == self._git_index:
            return self.state(INDEX) or ABSENT
        return self.contents.content(path)

    def fingerprint(self, path: str) -> str:
        return self.content(path).fingerprint

    def state(self, item: Input) -> State | None:
        if isinstance(item, File) and item.place.anchor == ABOVE:
            found = ((path, self.file(path, item.aspect)) for path in self.site.paths(item.place))
            named = ((self.site.unspelled(path), it) for path, it in found if it != ABSENT)
            return State(GROUP, members=tuple(named))
        if isinstance(item, File):
            return self.file(self.site.path(item.place), item.aspect)
        if isinstance(item, Listing):
            return self.contents.names(self.site.path(item.place), item.patterns)
        if isinstance(item, Program):
            env, folder = self.setting.env, self.setting.check.folder
            led_to = ", ".join(environment.programs(item.name, env, folder, item.matches))
            is_known = self.setting.knows_environment
            return value(led_to, self.site.unspelled(led_to)) if is_known else None
        if item not in self._asked:
            from clickgit.inputs.asked import asked_state

            self._asked[item] = asked_state(item, self.setting, self.contents, self.time)
        return self._asked[item]

    def file(self, path: str, aspect: str) -> State:
        if aspect in aspects.OF_CONTENT:
            return self.content(path)
        if aspect == aspects.MTIME:
            return value(str(signature(path)[MTIME]))
        if aspect == aspects.WRITABLE:
            is_free = not os.path.lexists(path)
            return value(str(is_free or (os.access(path, os.W_OK) and not os.path.isdir(path))))
        return (type_of if aspect == aspects.TYPE else mode_of)(path, signature(path), self.site)

    def suspects(self, baseline: Pass, part: str) -> Iterable[tuple[Input, State]]:
        if part not in self._suspects:
            if (states := Sweep(self.setting, part).remaining()) is None:
                states = self._unswept[part] = baseline.parts.states(part)
            is_elsewhere = baseline.details.site.is_elsewhere(self.site)
            self._suspects[part] = [
                (item, before)
                for item, before in states.items()
                if not before.is_same(self.state(item) or before, is_elsewhere)
            ]
        return self._suspects[part]

    def save(self, reused: Pass | None = None) -> None:
        """Keep what makes the next look quicker: fingerprints, and a sweep for each match."""
        for part, states in self._unswept.items():
            if not self._suspects[part] or (reused and part in reused.input_parts):
                self._keep_sweep(part, states)
        self._unswept = {}
        self.contents.save()

    def _keep_sweep(self, part: str, states: dict[Input, State]) -> None:
        signatures: dict[str, Signature] = {}
        modes: dict[str, int] = {}
        rest = dict(self._suspects[part])
        for item, state in states.items():
            if item not in rest and not self._vouch(item, state, signatures, modes):
                rest[item] = state
        Sweep(self.setting, part).keep(signatures, modes, rest)

    def _vouch(
        self, item: Input, state: State, signatures: dict[str, Signature], modes: dict[str, int]
    ) -> bool:
        """Note what `lstat` must go on saying for the input to stay as it is, if that is enough."""
        if not isinstance(item, File | Listing):
            return False
        paths = self.site.paths(item.place)
        if state in _NOT_THERE:
            modes.update(dict.fromkeys(paths, 0))
            return True
        if item.place.anchor == ABOVE:
            return False
        path = paths[0]
        seen, now = signature(path), self.state(item)
        if now is None or not (state.is_same(now, False) or state.is_same(now, True)):
            return False
        if isinstance(item, Listing):
            voucher = self.contents.voucher((path, item.patterns), now)
        elif state.kind == LINK:
            voucher = None if is_racy(seen, time.time_ns()) else seen
        elif item.aspect in (aspects.TYPE, aspects.MODE):
            modes[path] = mode_at(path)
            return modes[path] == seen[MODE]
        else:
            voucher = self.contents.voucher(path, now)
        signatures.update({path: voucher} if voucher else {})
        return bool(voucher)

    def tree(self) -> TreeState:
        if self._tree is None:
            from clickgit.git.work_tree import tree_state

            self._tree = tree_state(self.setting.repository)
        return self._tree

    def changed_paths(self, baseline: Pass) -> Mapping[str, tuple[State, State]] | None:
        from clickgit.inputs.tracked import changes_since

        return changes_since(baseline.details, self.tree(), self.setting)

    def revision(self) -> str:
        """Where the asking agent's task stands; empty if no agent is asking."""
        if not self.setting.session:
            return ""
        from clickgit.store.tasks import revision_mark

        return revision_mark(self.setting.private, self.setting.session)

    def same_work(self, baseline: Pass) -> str:
        details = baseline.details
        may_be = details.revision and not details.observation.observer
        is_same = may_be and 0 <= self.time - baseline.time < DAY
        is_same = is_same and (details.revision, details.tree) == (self.revision(), self.tree())
        return SAME_REVISION if is_same else ""

    def spelled_place(self, baseline: Pass) -> str:
        """Asked only of a pass whose inputs are the same here, so the answer can be kept."""
        private, name = self.setting.private, f"places/{baseline.id}.{self.setting.check.id}"
        found: str | None = private.recall(name)
        if found is None:
            from clickgit.inputs.place_names import spelled_place

            private.remember(name, found := spelled_place(baseline, self.setting))
        return found


def _variable_states(setting: Setting) -> dict[str, State]:
    rules, key, states = setting.check.rules, setting.key, {}
    for name, text in environment.binding(setting.env, rules["bind_env"], rules["ignore_env"]):
        portable = setting.site.unspelled(text)
        other = key.digest("variable", name, portable) if portable != text else ""
        states[name] = value(key.digest("variable", name, text), other)
    return states
