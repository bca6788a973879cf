"""From a trace to the states of its inputs, if they held still."""

from __future__ import annotations

import os

from clickgit.inputs.work_tree import GIT, Snapshot
from clickgit_observers import ambient, inputs
from clickgit_observers.files import CTIME, MTIME, SECOND, is_under

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any

    from clickgit.git.repository import Repository
    from clickgit.model.passes import Facts
    from clickgit_observers.inputs import Input
    from clickgit_observers.trace.record import Trace

EXAMINED_STDIN = inputs.STDIN, "", "examined"
_BACKDATED = SECOND // 10


class NotKept(Exception):
    """Why a pass earns no baseline."""


def in_work_tree(repository: Repository, paths: Iterable[str]) -> list[str]:
    return sorted(repository.relative(p) for p in paths if is_under(p, repository.root))


def describe_observation(facts: Facts, seen: list[Mapping[str, Any]]) -> None:
    """Fill in what holds for a run that consists of all these."""
    for flag in ("binds_path", "networked", "warm"):
        facts[flag] = any(each[flag] for each in seen)
    for listed in ("executed", "gaps", "connections"):
        facts[listed] = sorted({item for each in seen for item in each[listed]})


class Observed:
    def __init__(self, now: Snapshot, trace: Trace) -> None:
        from clickgit.verify.cache_inputs import cache_inputs, lost_entry
        from clickgit.verify.git_inputs import strip_housekeeping
        from clickgit_observers.trace.classify import Observation
        from clickgit_observers.trace.sandbox import strip_placeholders

        self._now, self._repository, self.trace = now, now.context.repository, trace
        if trace.consumed_input:
            raise NotKept("it read from its standard input or terminal")
        root = self._repository.root
        strip_placeholders(trace, root)
        ref_paths = strip_housekeeping(trace, self._repository)
        self._seen = seen = Observation(trace, root, now.check.folder, now.check.argv, now.env)
        items = [*seen.inputs, *([(GIT, "refs", "")] if ref_paths else [])]
        self.states: dict[Input, str] = {item: now.state(item) for item in items}
        self._distrust_mtimes()
        self._require_stillness()
        cached = cache_inputs(trace, root)
        self.states |= {item: now.state(item) for item in cached}
        if lost := lost_entry(trace, cached):
            raise NotKept(f"{self._repository.relative(lost)} changed while it ran")
        self._tidy(ref_paths)
        self.facts: Mapping[str, Any] = {
            "binds_path": seen.needs_path_text,
            "executed": in_work_tree(self._repository, trace.executed),
            "networked": trace.networked,
            "gaps": seen.gaps,
            "connections": seen.connections,
            "warm": seen.is_warm,
        }

    def _distrust_mtimes(self) -> None:
        """A tool that only stats a source trusts its mtime. Bind more where that may lie."""
        now, observation, root = self._now, self._seen, self._repository.root + os.sep
        doubted = False
        for kind, path, _ in list(self.states):
            if kind == inputs.READ:
                now.contents.was_read(path)
            elif kind == inputs.STAT and path.startswith(root):
                trusted = observation.warm_caches or path in observation.built_from
                if trusted and now.contents.is_disguised(path):
                    name = self._repository.relative(path)
                    raise NotKept(
                        f"{name} changed but its modification time did not advance, "
                        "so a tool's cache may have hidden that; touch the file"
                    )
                seen = observation.first_met(path)
                if seen[CTIME] - seen[MTIME] > _BACKDATED and observation.may_predate(path):
                    self.states[inputs.MTIME, path, ""] = str(seen[MTIME])
                    doubted = True
        for path in observation.warm_caches if doubted else ():
            self.states[inputs.OUTPUT, path, ""] = now.content(path)

    def _require_stillness(self) -> None:
        repository, early = self._repository, self.trace.early
        changed = (p for p in self._seen.rewritten if early.get(p) != self._now.content(p))
        names = {it for it in map(repository.relative, changed) if not it.startswith(".git/")}
        if names and (rewritten := names.intersection(repository.tracked_files())):
            raise NotKept(f"it rewrote the tracked file {min(rewritten)}")
        if moved := self._seen.moved(self.states):
            path = repository.relative(moved[0])
            raise NotKept(
                f"it changed its own input {path}" if moved[1] else f"{path} changed while it ran"
            )

    def _tidy(self, ref_paths: set[str]) -> None:
        repository, states = self._repository, self.states
        for item, state in list(states.items()):
            if item[0] == inputs.OUTPUT and is_under(item[1], repository.common_dir):
                if os.path.basename(item[1]) != "index":
                    raise NotKept(f"it wrote {repository.relative(item[1])}")
            elif item[0] == inputs.NAMES:
                states[item] = self._seen.as_listed(item[1], item[2], state)
            elif item[0] == inputs.PORT and state != "closed":
                raise NotKept(f"port {item[1]} opened while it ran")
            # A pipe that it had all along and left alone is no input.
            elif item[1] in ref_paths or (item == EXAMINED_STDIN and state != ambient.EMPTY):
                del states[item]
