"""Running the checks that a commit lacks: in the work tree if it is that commit, else in a copy."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

from clickgit.base.console import say
from clickgit.base.errors import Refusal
from clickgit.git.work_tree import has_edits, tree_state
from clickgit.inputs.checkouts import linked_checkout
from clickgit.inputs.commit import Commit
from clickgit.inputs.selectors import selectors
from clickgit.inputs.work_tree import WorkTree
from clickgit.model.check import PLATFORM
from clickgit.receipts.aftermath import verify_and_settle
from clickgit.receipts.clean_checkout import clean_checkout, moved_variables
from clickgit.receipts.coverage import Judge
from clickgit.receipts.finding import Finding
from clickgit.receipts.objection import Unqualified
from clickgit.receipts.provenance import other_checkout
from clickgit.receipts.qualifying import Candidate
from clickgit.runners.whole import exit_as
from clickgit.verify.attempt import Attempt
from clickgit.verify.context import Context, open_context
from clickgit.verify.observed import classify, in_work_tree
from clickgit.verify.options import Options
from clickgit.verify.outcome import Outcome
from clickgit_policy.demands import SIGNED, Demand, unmet_demand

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
        self._copy: Context | None = None

    def mend(self, lacking: Finding) -> Finding:
        own, name, began = self._judge.context, lacking.name, time.time()
        if self._judge.ci:  # or its log would not say why a receipt was passed over
            say(f"{name} is not covered: {lacking.why}")
        state = tree_state(own.repository) if own and own.commit else None
        if not (own and state and state["tree"] == self._commit.tree):
            return self._run_in_copy(name)
        if has_edits(state):
            found = self._run_in_copy(name)
            # An editable install leads back here, where the edits may yet prove of no account.
            leads_here = found.objection and found.objection.used_other_tree
            return self._run(own, name)[0] if leads_here else found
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
        if found.objection and found.objection.is_local and not unproven:
            return self._second_opinion(found)
        if is_in_doubt:
            return self._run_in_copy(name)
        return self._without_receipt(own, found, unproven) if unproven else found

    def _second_opinion(self, refused: Finding) -> Finding:
        """On a pass here that used something which a fresh clone would lack."""
        say(f"{refused.name} runs in a clean checkout, as here {refused.objection}")
        found = self._run_in_copy(refused.name, quietly=True)
        if not found.covered:
            found.why = f"{found.why} (in a clean checkout); here {refused.objection}"
            found.failed, found.mend = False, refused.mend
        return found

    def _run_in_copy(self, name: str, quietly: bool = False) -> Finding:
        if self._copy is None and not quietly:
            say(f"the work tree differs from {self._commit.id[:12]}, so that gets a clean checkout")
        if self._copy is None or tree_state(self._copy.repository)["dirty"]:
            checkout = self._stack.enter_context(clean_checkout(self._commit))
            moved = partial(moved_variables, commit=self._commit, checkout=checkout)
            self._copy = open_context(checkout, hands_on_stdin=False)._replace(moved=moved)
        found, unproven = self._run(self._copy, name)
        return self._without_receipt(self._copy, found, unproven) if unproven else found

    def _run(self, context: Context, name: str) -> tuple[Finding, Attempt | None]:
        """With the run, if it passed and has to speak for itself as it earned no receipt."""
        found, attempt = self._run_once(self._without(context, selectors(context.env, {})), name)
        # In CI the run itself is the gate. Elsewhere it is one only where no receipt can exist.
        is_gate = attempt and not found.covered and (self._judge.ci or not attempt.kept)
        return found, attempt if is_gate else None

    def _verify(self, context: Context, name: str, fresh: bool) -> Outcome:
        policy = self._commit.policy
        options = Options(fresh, True, self._as_json, whole=not policy["receipts"]["allow_sharded"])
        check = context.defined_check(policy, name)
        outcome = verify_and_settle(context, check, options, tells_of_receipts=False)
        self._judge.hear_of_run()
        if outcome.attempt and outcome.attempt.execution.interrupted:
            raise _Interrupted(outcome.status)
        return outcome

    def _run_once(self, context: Context, name: str) -> tuple[Finding, Attempt | None]:
        """With the run, if there was one and it passed."""
        for fresh in (False, True):
            try:
                outcome = self._verify(context, name, fresh)
            except Refusal as refusal:
                return self._unmended(name, str(refusal)), None
            if outcome.status:
                found = self._unmended(name, f"it failed with exit status {outcome.status}")
                found.failed, found.mend = True, self._judge.command_to_run(self._commit)
                return found, None
            attempt = outcome.attempt
            found = self._judge.finding(self._commit, name, context)
            found.ran = bool(attempt and attempt.ran)
            if attempt and not (found.covered or attempt.kept):
                found.objection = self._objection_to(context, attempt)
            objection = None if found.covered else found.objection
            if (
                objection
                and (plainer := self._without(context, objection.variables)) is not context
            ):
                return self._run_once(plainer, name)
            # A clean checkout is the next step, unless this is one.
            is_settled = objection and objection.is_local and not (self._judge.ci or context.moved)
            if found.covered or is_settled or (found.ran and not (attempt and attempt.shards)):
                break
        found.mend = self._remedy(found)
        is_refused = found.objection and found.objection.first_step and not self._judge.ci
        if is_refused and attempt and not attempt.kept:
            found.why = f"{_NO_RECEIPT}, and {found.objection}"
        return found, None if is_refused else attempt

    def _without(self, context: Context, variables: Sequence[str]) -> Context:
        """A job's variables are meant to be there."""
        unwanted = [it for it in variables if it in context.env and not self._judge.ci]
        for variable in unwanted:
            say(f"{variable} is left out, as it can change what runs")
        env = {name: value for name, value in context.env.items() if name not in unwanted}
        return context._replace(env=env) if unwanted else context

    def _objection_to(self, context: Context, run: Attempt) -> Unqualified | None:
        """To a pass that was not kept, and so is judged by its trace."""
        commit, recording = self._commit, run.recording()
        if recording is None or run.outset is None:
            return None
        here = Commit(context.repository, commit.id, commit.tree, commit.policy)
        candidate = Candidate(here, run.outset.now, *recording.glimpse())
        try:
            candidate.require_own_code() if self._judge.ci else candidate.require_provenance()
        except Unqualified as objection:
            return objection
        return None

    def _without_receipt(self, context: Context, found: Finding, run: Attempt) -> Finding:
        """The verdict on a pass that ran on the commit's very content."""
        check = context.defined_check(self._commit.policy, found.name)
        place = context.repository.root, check.folder
        if other := linked_checkout(*place, check.argv, context.setting(check).env):
            found.objection = other_checkout("it may have used code", other)
        if found.objection and found.objection.used_other_tree:
            found.why, found.mend = str(found.objection), self._remedy(found)
            return found
        demands = self._commit.policy["receipts"]
        unmet = unmet_demand(
            demands,
            signed=self._judge.ci,
            ci=self._judge.ci,
            platform=PLATFORM,
            age=0,
            reused=False,
            sharded=bool(run.shards),
            warm=not demands["allow_warm"] and _was_warm(context, run),
        )
        if not unmet:
            found.covered, found.why = True, _NO_RECEIPT
        elif unmet != found.unmet:
            found = self._unmended(
                found.name, f"{_NO_RECEIPT} ({run.remark or found.why}), and {unmet.words}", unmet
            )
            if unmet == SIGNED:
                found.mend = f"remove that cause, then: {self._judge.command_to_run(self._commit)}"
        return found

    def _unmended(self, name: str, why: str, unmet: Demand | None = None) -> Finding:
        found = Finding(name, why)
        found.unmet = unmet
        found.ran, found.mend = True, self._remedy(found)
        return found

    def _remedy(self, found: Finding) -> str:
        judge, commit, objection = self._judge, self._commit, found.objection
        if precondition := judge.precondition(commit, found.unmet):
            return precondition + judge.command_to_run(commit)
        is_here = judge.context and judge.context.commit == commit.id
        switch = "" if is_here else f"git switch --detach {commit.id[:12]} && "
        has_step = objection and objection.first_step and (is_here or not objection.is_local)
        step = f"{objection.first_step}, then: " if objection and has_step else ""
        return f"{step}{switch}git click verify --fresh {found.name}"


def _was_warm(context: Context, run: Attempt) -> bool:
    """As its baseline says, or else its trace."""
    kept = (it for it in context.store.history(run.check).passes if it.id == run.id)
    trace, now = run.execution.report.trace, WorkTree(context.setting(run.check))
    return any(it.details.observation.is_warm for it in kept) or bool(
        trace and classify(now, trace).is_warm
    )


def _was_disturbed(context: Context, run: Attempt, began: float) -> bool:
    """A person may save a file while the check runs, and so have it pass on something else."""
    repository, trace = context.repository, run.execution.report.trace
    return bool(
        (trace and in_work_tree(repository, trace.drifted))
        or repository.switched_since(began)
        or repository.changed_since(began)
        or tree_state(repository)["dirty"]
    )
