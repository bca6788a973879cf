"""Does a pass speak for a commit? The ladder says, with the commit for a world; then provenance."""

from __future__ import annotations

import json
import os
import time
from itertools import count
from typing import TYPE_CHECKING

from clickgit.base.console import some
from clickgit.decide import explain
from clickgit.decide.ladder import judge
from clickgit.decide.verdicts import Reuse, Run
from clickgit.git.work_tree import MISSING, as_committed, has_tree, net_changes
from clickgit.inputs.clone_only import all_refs, private_refs, private_settings, spellings
from clickgit.inputs.commit import Commit
from clickgit.inputs.commit_world import CONVERTED, CommitWorld
from clickgit.inputs.footprint import Footprint, parents
from clickgit.inputs.installed import is_environment
from clickgit.inputs.selectors import heeded
from clickgit.inputs.spelling import Spelling
from clickgit.inputs.strangers import Strangers
from clickgit.inputs.work_tree import WorkTree
from clickgit.model.inputs import REFS, Date, Declared, File, Input, State
from clickgit.model.passes import Details, Pass
from clickgit.model.places import GIT, TREE, Place
from clickgit.receipts.model import Bounds
from clickgit.receipts.objection import Unqualified
from clickgit.receipts.provenance import built_from_other_sources, other_checkout, require_own_code
from clickgit.runners.vocabulary import only_reads_code, runner_name
from clickgit_observers import aspects
from clickgit_observers.ambient import calendar_day
from clickgit_observers.files import read_small
from clickgit_observers.trace.bytecode import source_of
from clickgit_policy.compiled import CONFIG
from clickgit_policy.fit import safety_test

if TYPE_CHECKING:
    from clickgit.model.passes import TreeState
    from clickgit_policy.compiled import Rules


class Candidate:
    """A run, as a witness for a commit. Its methods raise Unqualified."""

    def __init__(
        self, commit: Commit, machine: WorkTree, details: Details, states: dict[Input, State]
    ) -> None:
        self._commit, self._machine, self._details, self._states = commit, machine, details, states
        self._check, self._around = machine.setting.check, details.surroundings
        self._is_observed = bool(details.observation.observer)
        files = (it for it in states if isinstance(it, File))
        self._read = ["/" + it.place.path for it in files if it.aspect == aspects.READ]
        self.seen = Footprint(states)
        argv, seen = self._check.argv, self.seen if self._is_observed else None
        words = _shard_words(self._check.rules, details) or argv
        self._spelling = Spelling(commit, words, seen, runs_code=not only_reads_code(argv))
        programs = set(map(os.path.basename, self._read))
        self._ran_make = not {"make", "gmake"}.isdisjoint(programs or " ".join(argv).split())
        self.strangers = Strangers(
            commit, self._check, self.seen, self._around, self._spelling, programs
        )
        self.differing: dict[str, list[str]] = {}

    def judge(self, baseline: Pass, siblings: list[Pass], same_variables: bool) -> Reuse:
        self.differing = self._differences()
        parts = self.differing, self.seen, self.strangers, same_variables
        world, rules = CommitWorld(self._commit, self._machine, baseline, *parts), self._check.rules
        verdict = judge(baseline, siblings, world, rules)
        is_reuse = isinstance(verdict, Reuse) and (rules["reuse"] or not self.differing)
        if is_reuse or not self.differing or baseline.commit == self._commit.id:
            self.require_provenance()  # first, as no commit of these edits would mend it
        if is_reuse and isinstance(verdict, Reuse):
            self._require_current_products()
            return verdict
        raise self._objection(verdict if isinstance(verdict, Run) else Run("never-reuse"))

    def _differences(self) -> dict[str, list[str]]:
        """How the commit differs from the work tree that the pass ran in."""
        before, repository = self._details.tree, self._commit.repository
        assert before is not None
        if before["tree"] != self._commit.tree and not has_tree(repository, before["tree"]):
            raise Unqualified("the commit that it ran on is gone")
        committed: TreeState = {"tree": self._commit.tree, "dirty": {}}
        # A link to a borrowed node_modules is no folder, so `node_modules/` does not ignore it.
        return {
            path: [had, has]
            for path, (had, has) in net_changes(repository, as_committed(before), committed).items()
            if not (had[:3] == "120" and has == MISSING and is_environment(repository.root, path))
        }

    def _objection(self, verdict: Run) -> Unqualified:
        differing, is_safe = self.differing, safety_test(self._check.rules)
        changed = {it.place.path for it in verdict.changes if it.place and it.place.anchor == TREE}
        if converted := [
            it.place.path for it in verdict.changes if it.place and it.now.content == CONVERTED
        ]:
            return _unlike_a_checkout(sorted(set(converted)))
        below = (folder for path in changed for folder in parents(path))
        reached = {*changed, *(it for it in below if it in differing)}
        culprits = [it for it in differing if it in reached or not reached.isdisjoint(parents(it))]
        if not (culprits or verdict.changes or verdict.reason in ("other-place", "damaged")):
            culprits = [path for path in differing if not is_safe(path)] or list(differing)
        if not culprits:
            return Unqualified(
                explain.reason(verdict._replace(changes=verdict.changes[:1]), self._machine.site)
            )
        culprits = [it for it in culprits if not is_safe(it) or it in self.seen.read] or culprits
        if missing := [path for path in culprits if differing[path][1] == MISSING]:
            return Unqualified(
                f"it ran with {some(missing)}, which the commit lacks", len(culprits)
            )
        if absent := [path for path in culprits if differing[path][0] == MISSING]:
            return Unqualified(f"it ran without {some(absent)}", len(culprits))
        return Unqualified(f"it ran with other content in {some(culprits)}", len(culprits))

    def require_provenance(self) -> None:
        """All that no comparison of inputs can show."""
        self._require_plain_variables()
        self.require_own_code()
        self._require_no_private_ref()
        self._require_no_private_setting()
        for path in filter(self._commit.has, self._around.empty_submodules):
            if self.seen.has_entered(path) or not self._is_observed:
                step = "run `git submodule update --init --recursive`"
                why = f"it ran without the submodule {path}"
                raise Unqualified(why, first_step=step, is_local=True)
        for path in self.seen.read:
            is_bytecode = path.endswith(".pyc") and "__pycache__/" in path
            if is_bytecode and self._commit.has(source_of("/" + path)[1:]):
                why = f"it ran {path}, which is older than its source; delete that"
                raise Unqualified(why, is_local=True)
        for path in self._details.observation.executed:
            # Git does not compare modes if core.fileMode is false.
            is_committed = path in self._commit.entries and path not in self.differing
            if is_committed and self._commit.entries[path].mode == "100644":
                raise Unqualified(f"it ran {path}, which is not executable in the commit")
        self._require_no_stranger()
        if self._around.line_ends:
            raise _unlike_a_checkout(list(self._around.line_ends))

    def require_own_code(self) -> None:
        require_own_code(self._states, self._machine.site, self._commit)
        if other := self._around.linked_checkout:
            raise other_checkout("it may have used code", other)

    def _require_plain_variables(self) -> None:
        read = self._read if self._is_observed else None
        names = heeded(list(self._around.selectors), read, runner_name(self._check.argv))
        why = "can change what runs"
        if not names and (found := self._spelling.variables(self._around.variables or ())):
            names, why = list(found), f"{next(iter(found.values()))} looks at it"
        if names:
            step = f"unset {some(names)}, or list it in the check's `env` in {CONFIG}"
            raise Unqualified(f"${names[0]} was set, and {why}", first_step=step, variables=names)

    def _require_no_private_ref(self) -> None:
        repository, refs = self._commit.repository, self._around.private_refs
        if refs is None and (REFS in self._states or not self._is_observed):
            named = (it for it in all_refs(repository) if self._spelling.refs(spellings(it)))
            refs = private_refs(repository, named)
        if refs:
            why = f"it asked Git for {some(list(refs))}, which a fresh clone would lack"
            step = "push that as a branch, and have the check ask for origin/BRANCH"
            raise Unqualified(why, first_step=step)

    def _require_no_private_setting(self) -> None:
        if self._is_observed and "config" not in map(os.path.basename, self._read):
            return
        for key, reader in self._spelling.settings(
            private_settings(self._commit.repository)
        ).items():
            why = f"{reader} reads the Git setting {key}, which a fresh clone would lack"
            step = f"run `git config --unset {key}`, and have the check do without it or set it"
            raise Unqualified(why, first_step=step)

    def _require_no_stranger(self) -> None:
        """Those that Git does not ignore are among the differences, and for the ladder to judge."""
        pending = {*self.differing, *(it for path in self.differing for it in parents(path))}
        needed = {path: it for path, it in self.strangers.needed.items() if path not in pending}
        if needed:
            is_folder = all(needed.values())
            paths = sorted(path for path, it in needed.items() if it == is_folder)
            what = "it ran with " + "the folder " * is_folder + some(paths)
            raise self._undeclared(what, paths[0] + "/" * is_folder)
        for path in self._around.ignored:
            if not self._commit.has(path):
                raise self._undeclared(f"it was not observed, and may have used {path}", path)

    def _require_current_products(self) -> None:
        """A check that reads what was built never looks at its sources, and those may differ."""
        is_safe, root = safety_test(self._check.rules), self._commit.repository.root
        edits = self._details.tree["dirty"] if self._details.tree else {}
        strays = {path for path, (had, _) in edits.items() if had == MISSING}
        sources = [
            path
            for path, (_, has) in self.differing.items()
            if not (is_safe(path) or (has == MISSING and path in strays))
        ]
        generated = (
            path
            for item, state in self._states.items()
            if isinstance(item, Declared)
            for path, _ in state.members
            if not (self._commit.has(path.rstrip("/")) or is_environment(root, path))
            if path not in self.seen.outputs
        )
        if sources and (stale := built_from_other_sources(self._commit, generated)):
            why = f"it ran with {some(stale)}, which may be built from another {some(sources)}"
            raise Unqualified(why, len(sources))

    def _undeclared(self, what: str, pattern: str) -> Unqualified:
        setting = f"`inputs = {json.dumps([pattern], ensure_ascii=False)}`"
        advice = f"if an install makes it, add {setting} to [checks.{self._check.name}] in {CONFIG}"
        step = f"have the check make {pattern} itself, or declare it"
        if pattern.endswith("/"):
            step = f"commit a file in {pattern}, or have the check make that folder"
            advice = f"commit a file in it (`git add -f {pattern}.gitkeep`), or {advice}"
        elif self._ran_make:
            step = f"delete {pattern} if make built it, or else declare it"
            rebuild = "delete it and verify again, or use `git click check --run`"
            advice = f"if make built it, {rebuild}; {advice}"
        why = f"{what}, which the commit lacks; {advice}"
        return Unqualified(why, first_step=step, is_local=True)

    def bounds(self, baseline: Pass) -> Bounds | None:
        """What else than its tree the receipt has to rest on."""
        commit, states, differing = self._commit, self._states, self.differing
        if File(Place(GIT, "index"), aspects.READ) in states and differing:
            tracked = set(commit.repository.tracked_files())
            if staged := [
                it for it, (had, _) in differing.items() if it in tracked or had == MISSING
            ]:
                raise Unqualified(f"it asked Git about its files, and {some(staged)} differs", 1)
        if self._is_observed:
            is_detached = b"ref: " not in read_small(f"{commit.repository.git_dir}/HEAD")
            read_head = File(Place(GIT, "HEAD"), aspects.READ) in states
            asked_git = REFS in states or (read_head and is_detached)
        else:
            asked_git = self._spelling.asks_git()
        if asked_git and baseline.commit != commit.id:
            raise Unqualified(f"it asked Git about history at {baseline.commit[:12]}")
        days = {item.zone: it.content for item, it in states.items() if isinstance(item, Date)}
        if not (asked_git or days):
            return None
        return Bounds(
            commit=commit.id if asked_git else None,
            tags=commit.tags if asked_git else None,
            until=_end_of(days) if days else None,
        )


def _shard_words(rules: Rules, details: Details) -> list[str]:
    """Those of a written map's commands, if these ran in place of the check's own."""
    plan = rules["plan"]
    shards = plan["shards"] if plan and details.shards and details.shards["count"] else []
    return [word for shard in shards for command in shard["commands"] for word in command]


def _end_of(days: dict[str, str]) -> int:
    """When the first of these zones leaves its day. Each is a whole quarter of an hour off UTC."""
    moments = count(int(time.time()) // 900 * 900, 900)
    return next(it for it in moments if any(calendar_day(it, z) != day for z, day in days.items()))


def _unlike_a_checkout(paths: list[str]) -> Unqualified:
    why = f"a checkout would write {some(paths)} with other line ends or content than it ran with"
    step = (
        f"delete {some(paths)} and check it out again; or mark it `-text` in .gitattributes, "
        "run `git add --renormalize .` and commit"
    )
    return Unqualified(why, first_step=step, is_local=True)
