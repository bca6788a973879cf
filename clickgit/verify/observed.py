"""From a trace to the states of its inputs, if they held still."""

from __future__ import annotations

import os
from collections.abc import Iterable

from clickgit.git.repository import Repository
from clickgit.inputs.asked import CLOSED
from clickgit.inputs.contents import type_of
from clickgit.inputs.work_tree import WorkTree
from clickgit.model import inputs
from clickgit.model.inputs import ABSENT, File, Input, Listing, State, Stdin, value
from clickgit.model.passes import Observation
from clickgit.verify.cache_inputs import cache_uses, lost_entry
from clickgit.verify.git_inputs import strip_housekeeping
from clickgit.verify.outset import NotKept
from clickgit_observers import ambient, aspects
from clickgit_observers.files import CTIME, MTIME, SECOND, is_under
from clickgit_observers.trace.classify import Classified, FileUse
from clickgit_observers.trace.record import Trace
from clickgit_observers.trace.sandbox import strip_placeholders

EXAMINED_STDIN = Stdin("examined")
_BACKDATED = SECOND // 10


def in_work_tree(repository: Repository, paths: Iterable[str]) -> list[str]:
    return sorted(repository.relative(p) for p in paths if is_under(p, repository.root))


def joined(observations: list[Observation]) -> Observation:
    """Of a run that consists of all these."""
    return Observation(
        min((it.observer for it in observations), default=""),
        sorted({gap for it in observations for gap in it.gaps}),
        sorted({name for it in observations for name in it.connections}),
        sorted({path for it in observations for path in it.executed}),
        any(it.is_warm for it in observations),
        any(it.is_networked for it in observations),
        any(it.binds_path for it in observations),
    )


def classify(now: WorkTree, trace: Trace) -> Classified:
    check = now.setting.check
    return Classified(trace, now.site.root, check.folder, check.argv, now.setting.env)


def rough_states(now: WorkTree, trace: Trace) -> dict[Input, State]:
    """For a run that earns no baseline: its files by their type alone, and its listings."""
    states: dict[Input, State] = {}
    seen = classify(now, trace)
    for path, aspect in (use for use in seen.files if use.path in trace.touches):
        states[File(now.site.place(path), aspect)] = type_of(path, seen.first_met(path), now.site)
    for folder, patterns in seen.listings.items():
        states[Listing(now.site.place(folder), patterns)] = now.contents.names(folder, patterns)
    return states


class Observed:
    def __init__(self, now: WorkTree, trace: Trace, observer: str) -> None:
        self._now, self._repository, self.trace = now, now.setting.repository, trace
        if trace.consumed_input:
            raise NotKept("it read from its standard input or terminal")
        strip_placeholders(trace, now.site.root)
        ref_paths = strip_housekeeping(trace, self._repository)
        self._seen = seen = classify(now, trace)
        self._files = {use: now.file(*use) for use in seen.files}
        listings = {it: now.contents.names(it, patterns) for it, patterns in seen.listings.items()}
        self.states = self._other_states(asked_git=bool(ref_paths))
        self._distrust_mtimes()
        self._require_stillness(listings)
        cached = cache_uses(trace, now.site.root)
        self._files |= {use: now.file(*use) for use in cached}
        if lost := lost_entry(trace, cached):
            raise NotKept(f"{self._repository.relative(lost)} changed while it ran")
        for (path, aspect), state in self._files.items():
            is_gits = aspect == aspects.OUTPUT and is_under(path, self._repository.common_dir)
            if is_gits and os.path.basename(path) != "index":
                raise NotKept(f"it wrote {self._repository.relative(path)}")
            if path not in ref_paths:
                self.states[File(now.site.place(path), aspect)] = state
        for folder, state in listings.items():
            item = Listing(now.site.place(folder), seen.listings[folder])
            self.states[item] = state._replace(entries=seen.as_listed(folder, state.entries))
        self.observation = Observation(
            observer,
            sorted(seen.gaps),
            sorted(trace.connections),
            in_work_tree(self._repository, trace.executed),
            seen.is_warm,
            trace.networked,
            seen.needs_path_text,
        )

    def _other_states(self, asked_git: bool) -> dict[Input, State]:
        seen = self._seen
        items: list[Input] = [inputs.REFS] if asked_git else []
        items += (inputs.Program(*it) for it in seen.programs.items())
        items += (inputs.Port(*it) for it in seen.closed_ports)
        items += (*map(Stdin, seen.stdin), *map(inputs.Date, seen.date_zones))
        states = {item: self._now.state(item) or ABSENT for item in items}
        for item, state in states.items():
            if isinstance(item, inputs.Port) and state != CLOSED:
                raise NotKept(f"port {item.number} opened while it ran")
        # A pipe that it had all along and left alone is no input.
        if states.get(EXAMINED_STDIN) not in (None, value(ambient.EMPTY)):
            del states[EXAMINED_STDIN]
        return states

    def _distrust_mtimes(self) -> None:
        """A tool that only stats a source trusts its mtime. Bind more where that may lie."""
        contents, seen, root = self._now.contents, self._seen, self._repository.root + os.sep
        doubted = False
        for path, aspect in list(self._files):
            if aspect == aspects.READ:
                contents.was_read(path)
            elif aspect in aspects.STATTED and path.startswith(root):
                trusted = seen.warm_caches or path in seen.built_from
                if trusted and contents.is_disguised(path):
                    name = self._repository.relative(path)
                    raise NotKept(
                        f"{name} changed but its modification time did not advance, "
                        "so a tool's cache may have hidden that; touch the file"
                    )
                met = seen.first_met(path)
                # Packages come with old dates, and Node's tools do not remember them by those.
                is_backdated = met[CTIME] - met[MTIME] > _BACKDATED and "/node_modules/" not in path
                if is_backdated and seen.may_predate(path):
                    self._files[FileUse(path, aspects.MTIME)] = value(str(met[MTIME]))
                    doubted = True
        for path in seen.warm_caches if doubted else ():
            self._files[FileUse(path, aspects.OUTPUT)] = self._now.content(path)

    def _require_stillness(self, listings: dict[str, State]) -> None:
        """Call after taking the states: a signature that still holds then vouches for them."""
        repository, seen, early = self._repository, self._seen, self.trace.early
        changed = (p for p in seen.rewritten if early.get(p) != self._now.fingerprint(p))
        names = {it for it in map(repository.relative, changed) if not it.startswith(".git/")}
        if names and (rewritten := names.intersection(repository.tracked_files())):
            raise NotKept(f"it rewrote the tracked file {min(rewritten)}")
        moved = [use.path for use, it in self._files.items() if seen.has_moved(use, it.fingerprint)]
        moved += filter(None, (seen.moved_entry(at, it.entries) for at, it in listings.items()))
        for path in moved:
            name, is_its_own = repository.relative(path), seen.was_written(path)
            raise NotKept(
                f"it changed its own input {name}" if is_its_own else f"{name} changed while it ran"
            )
