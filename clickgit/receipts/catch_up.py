"""Running the checks that a commit lacks: in the work tree if it is that commit, else in a copy."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory

from clickgit.check import PLATFORM
from clickgit.checkouts import linked_checkout
from clickgit.console import say
from clickgit.errors import Refusal
from clickgit.receipts.commit import Commit
from clickgit.receipts.coverage import Judge
from clickgit.receipts.finding import Finding
from clickgit.receipts.provenance import ANOTHER_CHECKOUT
from clickgit.repository import NO_HOOKS, Repository, open_checkout
from clickgit.run.attempt import Attempt
from clickgit.run.execution import exit_as
from clickgit.run.observed import in_work_tree
from clickgit.selectors import selectors
from clickgit.verify import Options, verify
from clickgit.workspace import Workspace
from clickgit.worktree import has_edits, tree_state
from clickgit_policy.demands import NOT_SIGNED, unmet_demand

_NO_RECEIPT = "passed just now, but earned no receipt"


class _Interrupted(Exception):
    pass


def catch_up(judge: Judge, commit: Commit, findings: list[Finding], as_json: bool) -> list[Finding]:
    try:
        with ExitStack() as stack:
            runner = _Runner(judge, commit, stack, as_json)
            checks = commit.policy["checks"]
            return [
                it if it.covered or it.name not in checks else runner.mend(it) for it in findings
            ]
    except _Interrupted as interrupted:
        exit_as(interrupted.args[0] or 130)  # only now, with the copy cleared away


class _Runner:
    def __init__(self, judge: Judge, commit: Commit, stack: ExitStack, as_json: bool) -> None:
        self._judge, self._commit, self._stack, self._as_json = judge, commit, stack, as_json
        self._copy: Workspace | None = None

    def mend(self, lacking: Finding) -> Finding:
        own, name, began = self._judge.workspace, lacking.name, time.time()
        if self._judge.ci:  # or its log would not say why a receipt was passed over
            say(f"{name} is not covered: {lacking.why}")
        state = tree_state(own.repository) if own and own.commit else None
        if not (own and state and state["tree"] == self._commit.tree):
            return self._run_in_copy(name)
        if has_edits(state):
            found = self._run_in_copy(name)
            # An editable install leads back here, where the edits may yet prove of no account.
            return self._run(own, name)[0] if ANOTHER_CHECKOUT in found.why else found
        # Untracked files rarely matter, and a copy lacks what is installed in the work tree.
        if self._judge.strays is None:
            self._judge.strays = set(state["dirty"])
        found, unproven = self._run(own, name)
        if found.covered:
            return found
        if self._judge.ci:  # what its own set-up left is meant to be there; another check's is not
            is_in_doubt = bool(unproven and state["dirty"].keys() - self._judge.strays)
        else:
            is_in_doubt = bool(
                state["dirty"] or (unproven and _was_disturbed(own, unproven, began))
            )
        if is_in_doubt:
            return self._run_in_copy(name)
        return self._without_receipt(own, found, unproven) if unproven else found

    def _run_in_copy(self, name: str) -> Finding:
        if self._copy is None:
            say(f"the work tree differs from {self._commit.id[:12]}, so that gets a clean checkout")
        if self._copy is None or tree_state(self._copy.repository)["dirty"]:
            checkout = _clean_checkout(self._judge.repository, self._commit.id)
            self._copy = Workspace(self._stack.enter_context(checkout))
            self._copy.hands_on_stdin = False
        found, unproven = self._run(self._copy, name)
        return self._without_receipt(self._copy, found, unproven) if unproven else found

    def _run(self, workspace: Workspace, name: str) -> tuple[Finding, Attempt | None]:
        """With the run, if it passed and has to speak for itself as it earned no receipt."""
        check = workspace.defined_check(self._commit.policy, name)
        for variable in () if self._judge.ci else selectors(workspace.env, {}):
            say(f"{variable} is left out, as it can change what runs")
            del workspace.env[variable]
        for fresh in (False, True):
            try:
                options = Options(fresh, True, self._as_json)
                options.whole = not self._commit.policy["receipts"]["allow_sharded"]
                outcome = verify(workspace, check, options)
            except Refusal as refusal:
                return self._unmended(name, str(refusal)), None
            attempt = outcome.attempt
            if attempt and attempt.execution.interrupted:
                raise _Interrupted(outcome.status)
            if outcome.status:
                found = self._unmended(name, f"it failed with exit status {outcome.status}")
                found.failed, found.mend = True, self._judge.command_to_run(self._commit)
                return found, None
            found = self._judge.finding(self._commit, name, workspace)
            found.ran = bool(attempt and attempt.ran)
            if found.covered or (found.ran and (fresh or not (attempt and attempt.shards))):
                break
        found.mend = self._remedy(name, found.why)
        # In CI the run itself is the gate. Elsewhere it is one only where no receipt can exist.
        is_gate = not found.covered and attempt and (self._judge.ci or not attempt.kept)
        return found, attempt if is_gate else None

    def _without_receipt(self, workspace: Workspace, found: Finding, run: Attempt) -> Finding:
        """The verdict on a pass that ran on the commit's very content."""
        check = workspace.defined_check(self._commit.policy, found.name)
        place = workspace.repository.root, check.folder
        if other := linked_checkout(*place, check.argv, workspace.env_for(check)):
            return self._unmended(found.name, f"it may have used code {ANOTHER_CHECKOUT}, {other}")
        demands = self._commit.policy["receipts"]
        unmet = unmet_demand(
            demands,
            signed=self._judge.ci,
            ci=self._judge.ci,
            platform=PLATFORM,
            age=0,
            reused=False,
            sharded=bool(run.shards),
            warm=not demands["allow_warm"] and run.was_warm(),
        )
        if not unmet:
            found.covered, found.why = True, _NO_RECEIPT
        elif unmet not in found.why:
            found = self._unmended(
                found.name, f"{_NO_RECEIPT} ({run.remark or found.why}), and {unmet}"
            )
            if unmet == NOT_SIGNED:
                found.mend = f"remove that cause, then: {self._judge.command_to_run(self._commit)}"
        return found

    def _unmended(self, name: str, why: str) -> Finding:
        found = Finding(name, why)
        found.ran, found.mend = True, self._remedy(name, why)
        return found

    def _remedy(self, name: str, why: str) -> str:
        judge, commit = self._judge, self._commit
        if precondition := judge.precondition(commit, why):
            return precondition + judge.command_to_run(commit)
        is_here = judge.workspace and judge.workspace.commit == commit.id
        switch = "" if is_here else f"git switch --detach {commit.id[:12]} && "
        return f"{switch}git click verify --fresh {name}"


def _was_disturbed(workspace: Workspace, run: Attempt, began: float) -> bool:
    """A person may save a file while the check runs, and so have it pass on something else."""
    repository, trace = workspace.repository, run.execution.report.trace
    return bool(
        (trace and in_work_tree(repository, trace.drifted))
        or repository.switched_since(began)
        or repository.changed_since(began)
        or tree_state(repository)["dirty"]
    )


@contextmanager
def _clean_checkout(repository: Repository, commit: str) -> Iterator[Repository]:
    with TemporaryDirectory(prefix="git-click-checkout-", ignore_cleanup_errors=True) as parent:
        folder = os.path.join(os.path.realpath(parent), os.path.basename(repository.root) or "tree")
        # Node looks for packages upward, so one level up they are found and never written to.
        if repository.root and os.path.isdir(modules := repository.absolute("node_modules")):
            os.symlink(modules, os.path.join(parent, "node_modules"), target_is_directory=True)
        whole = ("-c", "core.sparseCheckout=false")
        repository.git(*NO_HOOKS, *whole, "worktree", "add", "--quiet", "--detach", folder, commit)
        try:
            checkout = open_checkout(folder)
            if os.path.exists(checkout.absolute(".gitmodules")):
                checkout.git(*NO_HOOKS, "submodule", "--quiet", "update", "--init", "--recursive")
            yield checkout
        finally:
            repository.try_git("worktree", "remove", "--force", "--force", folder)
