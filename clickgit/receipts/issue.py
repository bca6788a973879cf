"""Issuing a receipt for a commit, by requalifying a baseline that this clone holds."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count
from typing import TYPE_CHECKING, Literal

from clickgit.base.console import some
from clickgit.base.lines import canonical
from clickgit.decide import explain
from clickgit.decide.ladder import input_changes, unignored, variable_changes
from clickgit.git.repository import complaint, read_small
from clickgit.git.work_tree import (
    MISSING,
    as_committed,
    has_edits,
    has_tree,
    net_changes,
    tree_state,
)
from clickgit.inputs.checked_out import converted
from clickgit.inputs.commit import Commit, definition_digest
from clickgit.inputs.installed import is_environment
from clickgit.inputs.reach import Reach
from clickgit.inputs.work_tree import COMMAND, DECLARED, GIT, Change, Snapshot
from clickgit.model.check import PLATFORM, Check
from clickgit.model.passes import Damaged, Pass
from clickgit.receipts.model import Bounds, Executable, Lineage, Receipt, Shards
from clickgit.receipts.needs import Needs, unlike_a_checkout
from clickgit.receipts.objection import Unqualified
from clickgit.receipts.stored import StoredReceipts
from clickgit.store import journal
from clickgit.store.policy import policy_at
from clickgit.store.receipt_notes import ReceiptNotes
from clickgit.verify.context import Context
from clickgit.verify.surroundings import survey
from clickgit_observers import inputs
from clickgit_observers.ambient import calendar_day
from clickgit_observers.inputs import Input
from clickgit_policy.compiled import is_literal
from clickgit_policy.fit import matcher, safety_test

if TYPE_CHECKING:
    from clickgit.git.work_tree import TreeState

Authority = Literal["observed", "policy", "same-tree"]

# These belong to whoever asks, and a hook or a Git client has other ones than the shell had.
_CALLERS = (inputs.PROGRAM, inputs.STDIN, inputs.PORT, inputs.OUTPUT, inputs.WRITABLE)


class Issuer:
    def __init__(
        self, context: Context, commit: Commit, name: str, share: list[int] | None = None
    ) -> None:
        self._context, self._commit, self._repository = context, commit, context.repository
        self._check = context.share_of(context.defined_check(commit.policy, name), share or [])
        self._now = Snapshot(context, self._check)
        # To the newest baseline, or to one that differs from the commit in fewer paths.
        self.objection: Unqualified | None = None
        evidence = context.store
        self._baselines = evidence.baselines(evidence.entries(self._check.id))

    def receipts(
        self, same_environment: bool = False, most: int | None = None
    ) -> Iterator[Receipt]:
        """A receipt for each baseline that qualifies, the newest first."""
        for baseline in self._baselines[:most]:
            try:
                if not (same_environment and variable_changes(baseline, self._now)):
                    yield self._requalify(baseline)
            except Unqualified as why:
                if not self.objection or 0 < why.distance < self.objection.distance:
                    self.objection = why
            except Damaged:
                continue

    def _requalify(self, baseline: Pass) -> Receipt:
        facts, rules, commit = baseline.facts, self._check.rules, self._commit
        if facts["definition"] != rules["digest"] or facts["tree"] is None:
            raise Unqualified("it ran under another definition")
        states, differing = baseline.all_inputs(), self._differences(baseline)
        if "surroundings" not in facts:  # stored by an earlier release, so go by the present
            used = [path for _, path, _ in states] if facts["observer"] else None
            facts["surroundings"] = survey(self._now, used, None, int(baseline.time * 1e9))
        needs = Needs(commit, self._check, facts, states, self._all_states)
        reach = needs.reach
        outside = unignored(facts["connections"], rules["ignore_services"])
        complete = bool(facts["observer"]) and not facts["gaps"] and not outside
        try:
            authority = self._authority(baseline, differing, reach, complete)
        except Unqualified:
            if baseline.commit == commit.id:  # say first what no commit of these edits would mend
                needs.require_all(list(differing))
            raise
        self._require_rest_unchanged(baseline)
        needs.require_all([path for path in differing if path not in commit.entries])
        self._require_as_checked_out(reach, differing)
        bounds = self._bounds(baseline, states, needs, differing)
        for path in facts["executed"]:  # Git does not compare modes if core.fileMode is false
            if path in commit.entries and commit.entries[path].mode == "100644":
                raise Unqualified(f"it ran {path}, which is not executable in the commit")
        # Another clone cannot know what was read, so then the receipt is for this tree alone.
        reach.read.update(map(self._repository.relative, facts["read_before"]))
        vetoed = outside and not _allows_connections(self._now)
        carries_over = not (vetoed or bounds) and not any(map(safety_test(rules), reach.read))
        key, same = self._context.key, all(after == MISSING for _, after in differing.values())
        shards = (
            Shards(**facts["shards"])
            if facts.get("shards", {}).get("count") or self._check.share
            else None
        )
        return Receipt(
            v=2 if bounds else 1,
            kind="receipt",
            time=int(time.time()),
            check=self._check.name,
            tree=commit.tree,
            core=commit.core(rules) if carries_over else None,
            definition=definition_digest(rules),
            platform=PLATFORM,
            executable=Executable(
                name=os.path.basename(rules["run"][0])[:256],
                digest=key.digest("executable", facts["executable"]),
            ),
            environment=_environment_digest(self._context, facts["variables"]),
            lineage=Lineage(
                mode="executed" if same and not (shards and shards.reused) else "reused",
                authority=authority,
                baseline=baseline.id,
                ran_at=int(baseline.time),
                observation="complete"
                if complete
                else "incomplete"
                if facts["observer"]
                else "none",
                warm=facts["warm"],
                ignored_inputs=sum(
                    inputs.READ in reach.seen.get(it, ()) for it in reach.uncommitted()
                ),
            ),
            shards=shards,
            bounds=bounds,
        ).with_digest()

    def _differences(self, baseline: Pass) -> dict[str, list[str]]:
        """How the commit differs from the work tree that the pass ran in."""
        before = baseline.facts["tree"]
        assert before is not None
        if before["tree"] != self._commit.tree and not has_tree(self._repository, before["tree"]):
            raise Unqualified("the commit that it ran on is gone")
        committed: TreeState = {"tree": self._commit.tree, "dirty": {}}
        differing = net_changes(self._repository, as_committed(before), committed)
        # A link to a borrowed node_modules is no folder, so `node_modules/` does not ignore it.
        return {
            path: states
            for path, states in differing.items()
            if not (states[0][:3] == "120" and states[1] == MISSING)
            or not is_environment(self._repository.root, path)
        }

    def _all_states(self) -> list[dict[Input, str]]:
        found = []
        for baseline in self._baselines:
            with suppress(Damaged):
                found.append(baseline.all_inputs())
        return found

    def _require_as_checked_out(self, reach: Reach, differing: dict[str, list[str]]) -> None:
        is_safe, start = (
            safety_test(self._check.rules),
            self._repository.relative(self._check.folder),
        )
        digests = {}
        for path, seen in reach.seen.items():
            state, entry = (
                seen.get(inputs.READ) or seen.get(inputs.STAT),
                self._commit.entries.get(path),
            )
            counts = path in reach.read or not (is_safe(path) or reach.was_walked_past(path, start))
            if state and entry and entry.mode[:3] == "100" and counts and path not in differing:
                digests[path] = state.rpartition(" ")[2]
        if paths := converted(self._commit, digests, self._context.key):
            raise unlike_a_checkout(paths)

    def _bounds(
        self,
        baseline: Pass,
        states: dict[Input, str],
        needs: Needs,
        differing: dict[str, list[str]],
    ) -> Bounds | None:
        repository, commit = self._repository, self._commit
        head, index = (os.path.join(repository.git_dir, name) for name in ("HEAD", "index"))
        if (inputs.READ, index, "") in states and (
            staged := sorted(differing.keys() & set(repository.tracked_files()))
            or [path for path, (had, _) in differing.items() if had == MISSING]
        ):
            raise Unqualified(f"it asked Git about its files, and {some(staged)} differs", 1)
        if baseline.facts["observer"]:
            read_head = (inputs.READ, head, "") in states and b"ref: " not in read_small(head)
            asked_git = read_head or (GIT, "refs", "") in states
        else:
            asked_git = needs.spelling.asks_git()
        if asked_git and baseline.commit != commit.id:
            raise Unqualified(f"it asked Git about history at {baseline.commit[:12]}")
        days = {item[2]: day for item, day in states.items() if item[0] == inputs.DATE}
        if not (asked_git or days):
            return None
        return Bounds(
            commit=commit.id if asked_git else None,
            tags=commit.tags if asked_git else None,
            until=_end_of(days) if days else None,
        )

    def _authority(
        self, baseline: Pass, differing: dict[str, list[str]], reach: Reach, complete: bool
    ) -> Authority:
        facts, rules = baseline.facts, self._check.rules
        if not differing:
            has_reused_shards = facts.get("shards", {}).get("reused")
            return "observed" if complete else "policy" if has_reused_shards else "same-tree"
        narrowed = not rules["ignore_services"]
        declared = [p for p in rules["dependencies"] if not narrowed or is_literal(p[0])]
        is_declared = matcher([*declared, *rules["inputs"]])
        reached = [
            path
            for path, states in differing.items()
            if reach.is_reached(path, *states) or is_declared(path) or is_declared(path + "/")
        ]
        if complete and not reached and rules["reuse"]:
            return "observed"
        safe, is_safe = rules["safe_changes"], safety_test(rules)
        usable = safe is not None and safe["digest"] == facts["policy"] and rules["reuse"]
        if not complete and facts["connections"] and not _allows_connections(self._now):
            usable = False
        read = {self._repository.relative(path) for path in facts["read_before"]}
        read |= reach.read
        unsafe = [path for path in differing if not (usable and is_safe(path)) or path in read]
        if not unsafe:
            return "policy"
        culprits = [path for path in unsafe if path in reached] or unsafe
        if missing := [path for path in culprits if differing[path][1] == MISSING]:
            raise Unqualified(f"it ran with {some(missing)}, which the commit lacks", len(culprits))
        if absent := [path for path in culprits if differing[path][0] == MISSING]:
            raise Unqualified(f"it ran without {some(absent)}", len(culprits))
        raise Unqualified(f"it ran with other content in {some(culprits)}", len(culprits))

    def _require_rest_unchanged(self, baseline: Pass) -> None:
        """Git has spoken for its own files. Every other input must still be as it was."""
        inside: dict[str, Change] = {}
        for change in input_changes(baseline, self._now):
            path = self._repository.relative(change.subject)
            skipped = change.kind == COMMAND and not self._context.knows_environment
            if (
                skipped
                or change.kind in _CALLERS
                or (change.kind == DECLARED and not change.subject)
            ):
                continue
            if path == change.subject or path.split("/")[0] == ".git":
                raise self._changed_since(change)
            if not self._commit.has(path):
                inside[path] = change
        if ignored := inside and self._ignored(list(inside)):
            raise self._changed_since(inside[min(ignored)])

    def _ignored(self, paths: list[str]) -> set[str]:
        asked = {}
        for path in paths:
            # Git will not be asked about a path beyond a symlink; and for one that is not there,
            # only a final slash says that it was a folder.
            steps = path.split("/")
            prefixes = ("/".join(steps[: at + 1]) for at in range(len(steps)))
            link = next((p for p in prefixes if os.path.islink(self._repository.absolute(p))), "")
            asked[path] = [f"./{link}"] if link else [f"./{path}"]
            is_gone = not (link or os.path.lexists(self._repository.absolute(path)))
            if is_gone and "." not in steps[-1][1:]:
                asked[path].append(f"./{path}/")
        feed = os.fsencode("".join(f"{name}\0" for names in asked.values() for name in names))
        done = self._repository.try_git("check-ignore", "--no-index", "-z", "--stdin", feed=feed)
        if done.returncode > 1:
            raise Unqualified(f"Git could not say which files are ignored: {complaint(done)}")
        found = set(os.fsdecode(done.stdout).split("\0"))
        return {path for path, names in asked.items() if found.intersection(names)}

    def _changed_since(self, change: Change) -> Unqualified:
        return Unqualified(f"{explain.subject(change, self._repository)} {explain.manner(change)}")


def _end_of(days: dict[str, str]) -> int:
    """When the first of these zones leaves its day. Each is a whole quarter of an hour off UTC."""
    moments = count(int(time.time()) // 900 * 900, 900)
    return next(it for it in moments if any(calendar_day(it, z) != day for z, day in days.items()))


def _environment_digest(context: Context, variables: Mapping[str, str]) -> str:
    return context.key.digest_bytes("environment", canonical(variables))


def _allows_connections(now: Snapshot) -> bool:
    safe = now.check.rules["safe_changes"]
    return bool(safe and safe["allow_connections"])


def issue_for_head(context: Context, check: Check) -> Unqualified | None:
    """Note a pass on HEAD, or say why not. Signing may prompt, so it waits for `check`."""
    repository, state = context.repository, context.private
    policy = policy_at(repository, state, context.commit)
    if check.name in policy["checks"] and repository.is_writable():
        tree = repository.git_text("rev-parse", context.commit + "^{tree}")
        issuer = Issuer(
            context, Commit(repository, context.commit, tree, policy), check.name, check.share
        )
        if receipt := next(issuer.receipts(most=1), None):
            if check.share:  # no later `check` in this clone would come to sign it
                from clickgit.receipts.coverage import Judge

                receipt = Judge(repository).signed(receipt)
            ReceiptNotes(repository, state).add({context.commit: {receipt.line}})
        return issuer.objection
    return None


def revoke_after_failure(now: Snapshot) -> bool:
    """Revoke the receipts that this clone's other checkouts earned on the tree that just failed.

    Their inputs cannot be compared from here, and a temporary checkout is gone for good.
    """
    context, check, tree = now.context, now.check, now.tree()
    repository = context.repository
    if tree["dirty"] or not repository.is_writable():
        return False
    notes = StoredReceipts(repository, context.private)
    alike = (
        tree["tree"],
        definition_digest(check.rules),
        _environment_digest(context, now.variables),
    )
    passes = {
        receipt.lineage.baseline
        for commit in notes.commits_with(tree["tree"])
        for receipt in notes.receipts(commit).get(check.name, {}).values()
        if (receipt.tree, receipt.definition, receipt.environment) == alike
    }
    passes -= {entry["id"] for entry in context.store.entries(check.id)}
    # Under CLICK_KEY, other clones come to the same digests.
    passes &= {event.id for event in journal.read(context.private)} if passes else set()
    if not passes or has_edits(tree_state(repository)):
        return False  # an edit during the run may be what failed
    notes.revoke(sorted(passes))
    return True
