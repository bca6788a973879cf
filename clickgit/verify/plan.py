"""Reuse or run: the main job."""

from __future__ import annotations

import time

from clickgit.base.console import say
from clickgit.base.errors import describe
from clickgit.decide import explain
from clickgit.decide.verdicts import Reuse, Run
from clickgit.store import journal, output, requests
from clickgit.verify.assessment import Assessment
from clickgit.verify.outcome import Outcome

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.git.private_folder import Lock
    from clickgit.model.check import Check
    from clickgit.verify.attempt import Attempt
    from clickgit.verify.context import Context
    from clickgit.verify.options import Options


def mention_policy(context: Context, checks: list[Check]) -> None:
    for path in context.policy["uncommitted"]:
        say(f"{path} has changes that count only once they are committed")
    names = [check.name for check in checks if check.name and check.rules["inputs"]]
    if names or context.policy["plans_problem"]:
        from clickgit.inputs.policy_faults import idle_settings

        for line in idle_settings(context.repository, context.policy, names):
            say(line)


def verify(context: Context, check: Check, options: Options) -> Outcome:
    """Receipts and clean-up are for the caller: see `receipts.aftermath`."""
    if options.share:
        from clickgit.verify.dealing import has_parts

        check = context.share_of(check, options.share) if has_parts(check) else check
    assessment = Assessment(context, check)
    verdict = assessment.usable(options)
    if isinstance(verdict, Run):
        waiting = f"waiting for another run of {check.label}"
        with context.private.lock(check.id, lambda: say(waiting)) as turn:
            # Another caller may have finished this very run since we looked.
            if context.store.stamp() != assessment.stamp:
                assessment = Assessment(context, check)
                verdict = assessment.usable(options)
            if isinstance(verdict, Run):
                attempt = _attempt(assessment, options, turn)
                attempt.run(assessment, explain.reason(verdict, context.site))
                started = attempt.execution.started if attempt.ran else None
                _note_request(context, check, attempt.id, started, attempt.execution.status)
                if attempt.remark:  # it may be the only line that a reader of `| tail -1` gets
                    result = "failed; " if attempt.execution.status else "passed; "
                    say(result + attempt.remark if attempt.ran else attempt.remark)
                return Outcome(context, check, verdict, attempt)
    return reuse(context, check, verdict, options)


def _attempt(assessment: Assessment, options: Options, turn: Lock) -> Attempt:
    from clickgit.verify.selection import may_select

    context = assessment.context
    if assessment.check.is_split:
        from clickgit.verify.shards.attempt import ShardedAttempt

        attempt = ShardedAttempt(context, assessment.now, options, turn)
        attempt.verify_whole = lambda check, wishes: verify(context, check, wishes).attempt
        return attempt
    if may_select(context, assessment.check):
        from clickgit.verify.selection.attempt import SelectedAttempt

        return SelectedAttempt(context, assessment.now, options, turn)
    from clickgit.verify.attempt import Attempt

    return Attempt(context, assessment.now, options, turn)


def reuse(context: Context, check: Check, verdict: Reuse, options: Options) -> Outcome:
    baseline, details = verdict.baseline, verdict.baseline.details
    # Without these words, agents run a reused check again by other means.
    for_agent = ". This counts as a pass now; do not run it again." if context.session else ""
    say(explain.reuse_line(check, verdict, context.site, time.time()) + for_agent)
    _note_request(context, check, baseline.id, None, 0)
    hit = journal.Reused(time.time(), baseline.id, check.id, baseline.seconds)
    if baseline.check != check.id:  # no run here has told the journal what the check is
        hit = hit._replace(
            name=check.name, argv=check.argv, folder=check.folder, root=context.site.root
        )
    journal.add_hit(context.private, hit)
    if details.output and not options.brief:
        path = context.private.find(f"output/{baseline.id}")[0]
        roots = details.site.root, context.site.root
        output.replay(path, options.streams, details.output["terminal"], roots)
    try:
        context.store.flush()
    except Exception as error:  # the outbox keeps it for next time
        say(f"the evidence could not be stored: {describe(error)}")
    return Outcome(context, check, verdict)


def _note_request(
    context: Context, check: Check, run: str, started: float | None, status: int
) -> None:
    """`started` is None if nothing ran."""
    moment = time.time()
    request: requests.Request = {
        "time": moment,
        "seconds": moment - started if started else 0,
        "session": context.session,
        "root": context.site.root,
        "folder": check.folder,
        "argv": check.argv,
        "run": run,
        "reused": started is None,
        "status": status if started else 0,
    }
    requests.note(context.private, check.id, request)
