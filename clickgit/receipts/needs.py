"""Would a fresh clone have had all that the run used?

It has the commit's own files, an installed environment, what the check makes for itself, and what
the check declares. Caches can be done without.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from clickgit.base.console import some
from clickgit.inputs.commit import Commit
from clickgit.inputs.installed import is_cache, is_environment, is_litter
from clickgit.inputs.reach import Reach, parents
from clickgit.inputs.selectors import heeded
from clickgit.inputs.spelling import Spelling
from clickgit.receipts.objection import Unqualified
from clickgit.receipts.provenance import CODE, other_checkout, require_own_code
from clickgit.runners.vocabulary import runner_name
from clickgit_observers import inputs
from clickgit_observers.trace.bytecode import source_of
from clickgit_policy.compiled import CONFIG
from clickgit_policy.fit import matcher

if TYPE_CHECKING:
    from clickgit.model.check import Check
    from clickgit.model.passes import Facts
    from clickgit_observers.inputs import Input

    States = dict[Input, str]

_MAKERS = {"make", "gmake", "ninja"}
_MAKEFILE = re.compile(r"(?:/(?:GNUm|[Mm])akefile|\.mk|\.ninja)$").search


class Needs:
    def __init__(
        self,
        commit: Commit,
        check: Check,
        facts: Facts,
        states: States,
        earlier: Callable[[], list[States]] = list,
    ) -> None:
        """`earlier` gives the inputs and outputs of the check's other passes."""
        self._commit, self._check, self._facts, self._states = commit, check, facts, states
        self._repository, self._earlier = commit.repository, earlier
        self._around = facts["surroundings"]
        self._read = [path for kind, path, _ in states if kind == inputs.READ]
        self._programs = set(map(os.path.basename, self._read))
        self.reach = Reach(states, commit)
        self.spelling = Spelling(commit, check.argv, self.reach if facts["observer"] else None)

    def require_all(self, pending: list[str]) -> None:
        """Raises Unqualified. `pending` are paths that a commit of the work tree would add."""
        self._require_plain_variables()
        require_own_code(self._states, self._commit)
        if other := self._facts["linked_checkout"]:
            raise other_checkout("it may have used code", other)
        self._require_submodules()
        self._require_committed(pending)
        if paths := self._around["line_ends"]:
            raise unlike_a_checkout(paths)

    def _require_plain_variables(self) -> None:
        read = self._read if self._facts["observer"] else None
        names = heeded(self._facts["selectors"], read, runner_name(self._check.argv))
        why = "can change what runs"
        if not names and (found := self.spelling.variables(self._around["variables"])):
            names, why = list(found), f"{next(iter(found.values()))} looks at it"
        if names:
            step = f"unset {some(names)}, or list it in the check's `env` in {CONFIG}"
            raise Unqualified(f"${names[0]} was set, and {why}", first_step=step, variables=names)

    def _require_submodules(self) -> None:
        for path in self._around["empty_submodules"]:
            looked = self.reach.seen.get(path, {}).keys() - {inputs.TYPE, inputs.MODE}
            inside = any(other.startswith(path + "/") for other in self.reach.seen)
            if self._commit.has(path) and (looked or inside or not self._facts["observer"]):
                step = "run `git submodule update --init --recursive`"
                why = f"it ran without the submodule {path}"
                raise Unqualified(why, first_step=step, is_local=True)

    def _require_committed(self, pending: list[str]) -> None:
        rules, root = self._check.rules, self._repository.root
        is_declared = matcher([*rules["inputs"], *rules["dependencies"]])
        provided = {*pending, *self._around["made_folders"]}
        wanted = {}
        for path, is_folder in self.reach.uncommitted().items():
            if path.endswith(".pyc") and "__pycache__/" in path and path in self.reach.read:
                self._require_fresh_bytecode(path)
            if (
                is_declared(path + "/" * is_folder)
                or is_environment(root, path)
                or is_cache(root, path, self._programs)
                or self._is_own_output(path)
            ):
                provided.add(path)
            elif self._is_needed(path, is_folder):
                wanted[path] = is_folder
        provided.update([folder for path in provided for folder in parents(path)])
        lacking = sorted(wanted.keys() - provided, key=lambda it: (wanted[it], it))
        if lacking:
            path, is_folder = lacking[0], wanted[lacking[0]]
            what = "the folder " * is_folder + some(
                [it for it in lacking if wanted[it] == is_folder]
            )
            raise self._undeclared(f"it ran with {what}", path + "/" * is_folder)
        for path in self._around["ignored"]:
            if not self._commit.has(path):
                raise self._undeclared(f"it was not observed, and may have used {path}", path)

    def _undeclared(self, what: str, pattern: str) -> Unqualified:
        setting = f"`inputs = {json.dumps([pattern], ensure_ascii=False)}`"
        advice = f"if set-up makes it, add {setting} to [checks.{self._check.name}] in {CONFIG}"
        why = f"{what}, which the commit lacks; {advice}"
        return Unqualified(why, first_step=f"commit or declare {pattern}", is_local=True)

    def _require_fresh_bytecode(self, path: str) -> None:
        if self._commit.has(source_of("/" + path)[1:]):
            why = f"it ran {path}, which is older than its source; delete that"
            raise Unqualified(why, is_local=True)

    def _is_needed(self, path: str, is_folder: bool) -> bool:
        reach = self.reach
        if {inputs.READ, inputs.MTIME} & reach.seen.get(path, {}).keys():
            return True
        if path in reach.read and path.endswith(CODE):
            return True  # a warm tool only stats a source that it remembers
        if is_litter(path):
            return False
        if is_folder and path in self._around["written_folders"]:
            return True
        if reach.was_walked_past(path, self._repository.relative(self._check.folder)):
            return not is_folder and self.spelling.names_file(path)
        return path not in reach.seen or reach.needed(path)

    def _is_own_output(self, path: str) -> bool:
        full = self._repository.absolute(path)
        if (inputs.OUTPUT, full, "") in self._states:
            return inputs.READ not in self.reach.seen.get(path, ())
        seen = self.reach.seen.get(path, {}).values()
        return path in self._built and (not seen or not self._built[path].isdisjoint(seen))

    @cached_property
    def _built(self) -> dict[str, set[str]]:
        """What make built in earlier passes and would build again, with its states."""
        built: dict[str, set[str]] = {}
        for states in self._earlier() if self._programs & _MAKERS else ():
            outputs = {path: it for (kind, path, _), it in states.items() if kind == inputs.OUTPUT}
            if not any(self._lost_sources(states)):
                for path, state in outputs.items():
                    built.setdefault(self._repository.relative(path), set()).add(state)
        return built

    def _lost_sources(self, earlier: States) -> Iterator[str]:
        """make takes a file for up to date once its rule or its source has gone."""
        for item, state in earlier.items():
            kind, path, _ = item
            if kind == inputs.READ and (name := self._repository.relative(path)) != path:
                is_gone = not (self._commit.has(name) or os.path.lexists(path))
                if is_gone or (_MAKEFILE(path) and self._states.get(item) != state):
                    yield path


def unlike_a_checkout(paths: list[str]) -> Unqualified:
    why = f"a checkout would write {some(paths)} with other line ends or content than it ran with"
    step = f"check {some(paths)} out again, or mark it `-text` in .gitattributes and commit that"
    return Unqualified(why, first_step=step, is_local=True)
