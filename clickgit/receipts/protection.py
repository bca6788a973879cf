"""Protected paths: did an approved contract make each change to them?

An approval in the notes lists steps, each from one committed state of a path to another. A change
is covered if steps lead to it from what was there before, so they survive squash and rebase.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from hashlib import sha256
from typing import NamedTuple, Protocol

from clickgit.base.console import some
from clickgit.git.private_folder import PrivateFolder
from clickgit.git.repository import LOG, Repository
from clickgit.git.work_tree import MISSING, tree_diff
from clickgit.inputs.commit import Commit
from clickgit.receipts.branch_point import branch_points
from clickgit.receipts.finding import Finding
from clickgit.receipts.model import PAYLOAD_TYPE, AnyRecord, Approval, Contract, parse_record
from clickgit.receipts.signing import assess
from clickgit.receipts.stored import StoredReceipts
from clickgit.store.policy import policy_at
from clickgit_policy.compiled import CONFIG
from clickgit_policy.demands import unmet_signature
from clickgit_policy.fit import matcher

NAME = "(protected paths)"
_STEPS_IN_A_LINE = 400
_HISTORY = 100


class Step(NamedTuple):
    path: str
    before: str
    after: str


class ApprovedWork(NamedTuple):
    """What an agent did in this clone under one contract."""

    contract: Contract
    completed: float  # 0 while it is under way
    steps: list[Step]  # those within the contract's boundary


WorkSource = Callable[[Repository, PrivateFolder], list[ApprovedWork]]


class Judging(Protocol):
    """What is needed here of `coverage.Judge`."""

    repository: Repository
    private: PrivateFolder
    notes: StoredReceipts
    base: str | None
    ci: bool
    published: list[str]
    approved_work: WorkSource

    def signed(self, receipt: AnyRecord) -> AnyRecord: ...

    def attach(self, commit: Commit, lines: set[bytes]) -> None: ...


def _mark(path: str, state: str) -> str:
    return sha256(os.fsencode(f"{path}\0{state}")).hexdigest()[:32]


def _trace_back(end: str, sources: Callable[[str], Iterator[str]]) -> list[str]:
    """Every state from which steps lead to `end`."""
    found = [end]
    for state in found:
        found += dict.fromkeys(each for each in sources(state) if each not in found)
    return found[1:]


class Protection:
    def __init__(self, judge: Judging, commit: Commit) -> None:
        self._judge, self._commit, self._repository = judge, commit, judge.repository
        self._before = self._references()
        policies = [policy_at(self._repository, judge.private, oid) for oid in self._before]
        settings = [it["guarded"] for it in (*policies, commit.policy)]
        self._patterns = [pattern for each in settings for pattern in each["paths"]]
        self._needs_explicit = any(each["require_explicit_approval"] for each in settings)
        self._refusal = ""
        if self._patterns and not any(each["paths"] for each in settings[:-1]) and not judge.base:
            asked = (*LOG, "--format=%H", "--pickaxe-regex", "-Sguarded", commit.id, "--", CONFIG)
            self._before = self._git(*asked)[-1:] or self._before

    def _git(self, *arguments: str) -> list[str]:
        return self._repository.try_git(*arguments).stdout.decode().split()

    def _references(self) -> list[str]:
        """The commits that it builds on and that others have accepted already."""
        oid, judge = self._commit.id, self._judge
        if judge.base:
            found = branch_points(self._repository, judge.base, oid)
            return self._git("rev-parse", f"{oid}^@") if found == [oid] else found
        asked = ("rev-list", "--boundary", "--ignore-missing", oid, "--not", "--remotes")
        if not (listed := self._git(*asked, *judge.published)):
            return self._git("rev-parse", f"{oid}^@")
        edges = [each[1:] for each in listed if each.startswith("-")]
        return self._git("merge-base", "--independent", *edges) if len(edges) > 1 else edges

    def finding(self) -> Finding | None:
        """None if no protected path has changed."""
        if not (self._patterns and self._before):
            return None
        is_protected = matcher(self._patterns)
        diffs = [tree_diff(self._repository, oid, self._commit.id) for oid in self._before]
        changed = [p for p in diffs[0] if is_protected(p) and all(p in diff for diff in diffs)]
        if not changed:
            return None
        used: list[Approval] = []
        lacking, own = [], self._judge.approved_work(self._repository, self._judge.private)
        new: dict[Contract, list[str]] = {}
        for path in changed:
            starts, end = [diff[path][0] for diff in diffs], diffs[0][path][1]
            if not self._is_approved(path, starts, end, used):
                if made := self._own_step(path, starts, end, own):
                    new.setdefault(made[0], []).append(made[1])
                else:
                    lacking.append(path)
        used += (it for contract, steps in new.items() for it in self._issue(contract, steps))
        if not lacking and not (refusal := next(filter(None, map(self._objection, used)), "")):
            self._judge.attach(self._commit, {approval.line for approval in used})
            names = sorted({f"{it.contract.id} ({it.contract.approval})" for it in used})
            found = Finding(NAME, f"changed under {some(names)}")
            found.covered = True
            return found
        why = f"{some(lacking)} changed without an approved contract" if lacking else refusal
        found = Finding(NAME, "; ".join(filter(None, (why, self._refusal if lacking else ""))))
        found.mend = "undo that change, and have an agent make it after a prompt with @Click"
        return found

    def _is_merge(self, path: str, end: str, origins: list[str]) -> bool:
        """Whether a contract took an approved change to an older state on to something new."""
        asked = (*LOG, f"-{_HISTORY}", "--raw", "--no-abbrev", "--no-renames", "--format=")
        rows = self._repository.git_text(*asked, *self._before, "--", f":(literal){path}")
        fields = (row[1:].split() for row in rows.splitlines() if row)
        history = {f"{mode} {oid}" if int(mode) else MISSING for mode, _, oid, *_ in fields}
        return end not in history and bool(history.intersection(origins[1:]))

    def _is_approved(self, path: str, starts: list[str], end: str, used: list[Approval]) -> bool:
        notes, met = self._judge.notes, []

        def sources(mark: str) -> Iterator[str]:
            lines = {line for oid in notes.commits_with(mark) for line in notes.lines(oid)}
            for record in map(parse_record, sorted(lines)):
                if isinstance(record, Approval):
                    steps = [step[:32] for step in record.steps if step[32:] == mark]
                    if steps and (why := self._objection(record)):
                        self._refusal = why
                    elif steps:
                        met.append(record)
                        yield from steps

        if {_mark(path, it) for it in starts}.isdisjoint(_trace_back(_mark(path, end), sources)):
            return False
        used += met
        return True

    def _objection(self, approval: Approval) -> str:
        judge, demands = self._judge, self._commit.policy["receipts"]
        assurance = assess(approval.signature, PAYLOAD_TYPE, approval.payload, demands["signers"])
        if not approval.is_intact or assurance.forged:
            return "the record of its approval was edited"
        if self._needs_explicit and not approval.contract.is_explicit:
            return "policy demands an explicit approval, and the agent relayed this one"
        if judge.ci and not judge.base:
            return "in CI an approval counts only under the policy of --base"
        unmet = unmet_signature(demands, bool(assurance.signer), judge.ci)
        return unmet.words if unmet else ""

    def _own_step(
        self, path: str, starts: list[str], end: str, own: list[ApprovedWork]
    ) -> tuple[Contract, str] | None:
        """One step for the whole way, as the states along it may never have been committed."""
        steps = [(it, old, new) for it in own for at, old, new in it.steps if at == path]
        explicit = [step for step in steps if step[0].contract.is_explicit]
        for usable in (explicit, steps):
            origins = _trace_back(end, lambda to: (old for _, old, new in usable if new == to))  # noqa: B023
            start = next((it for it in starts if it in origins), None)
            if start is None and self._is_merge(path, end, origins):
                start = starts[0]
            if start:
                along = [it for it, _, new in usable if new == end or new in origins]
                weakest = min(along, key=lambda it: (it.contract.is_explicit, -it.completed))
                return weakest.contract, _mark(path, start) + _mark(path, end)
        return None

    def _issue(self, contract: Contract, steps: list[str]) -> Iterator[Approval]:
        for at in range(0, len(steps), _STEPS_IN_A_LINE):
            some_steps = steps[at : at + _STEPS_IN_A_LINE]
            approval = Approval(
                v=1, kind="approval", time=int(time.time()), contract=contract, steps=some_steps
            )
            yield self._judge.signed(approval.with_digest())
