"""What a named check's run does to the receipts."""

from __future__ import annotations

from clickgit.base.console import say
from clickgit.git.work_tree import has_edits, tree_state
from clickgit.inputs.commit import Commit, definition_digest
from clickgit.receipts.coverage import Judge
from clickgit.receipts.issue import Issuer, environment_digest
from clickgit.store import journal
from clickgit.store.policy import policy_at
from clickgit.verify.attempt import Attempt
from clickgit.verify.context import Context


def settle_receipts(context: Context, attempt: Attempt) -> None:
    if not context.repository.is_writable():
        return
    judge = Judge(context.repository)  # which also carries revocations over to the receipts
    if attempt.kept:
        _issue_for_head(context, attempt, judge)
    elif attempt.execution.status and not attempt.execution.interrupted:
        _revoke_others(context, attempt, judge)


def _issue_for_head(context: Context, attempt: Attempt, judge: Judge) -> None:
    """Signing may prompt, so it waits for `check`."""
    repository, check = context.repository, attempt.check
    policy = policy_at(repository, context.private, context.commit)
    if check.name not in policy["checks"]:
        return
    tree = repository.git_text("rev-parse", context.commit + "^{tree}")
    issuer = Issuer(
        context, Commit(repository, context.commit, tree, policy), check.name, check.share
    )
    if receipt := next(issuer.receipts(most=1), None):
        # No later `check` in this clone would come to sign a share's.
        signed = judge.signed(receipt) if check.share else receipt
        judge.notes.add({context.commit: {signed.line}})
    elif why := issuer.objection:
        attempt.no_receipt = f"no receipt{' yet' if why.distance else ''}: {why}"


def _revoke_others(context: Context, attempt: Attempt, judge: Judge) -> None:
    """Revoke the receipts that this clone's other checkouts earned on the tree that just failed.

    Not all of their inputs can be compared from here, and a temporary checkout is gone for good.
    """
    check, outset = attempt.check, attempt.outset
    if not (outset and outset.tree) or outset.tree["dirty"]:
        return
    variables = environment_digest(context.key, outset.now.own_variables)
    alike = outset.tree["tree"], definition_digest(check.rules), variables
    passes = {
        receipt.lineage.baseline
        for receipt in judge.receipts_on(judge.notes.commits_with(alike[0]), check.name)
        if (receipt.tree, receipt.definition, receipt.environment) == alike
    }
    # Under CLICK_KEY, other clones come to the same digests.
    runs = journal.runs(journal.read(context.private)) if passes else []
    passes &= {run.id for run in runs if run.check != check.id}
    if passes and not has_edits(tree_state(context.repository)):  # an edit may be what failed
        judge.notes.revoke(sorted(passes))
        attempt.remark = "the receipt that another checkout earned on this tree is revoked"
        say(f"failed; {attempt.remark}")
