"""Reuse or run: the main job."""

from __future__ import annotations

from clickgit.base.console import emit_json, say, shell_status
from clickgit.base.errors import describe
from clickgit.decide import explain
from clickgit.decide.ladder import Reuse, Run, judge, judge_one
from clickgit.git.repository import NoRepository
from clickgit.inputs.work_tree import Snapshot
from clickgit.store import journal, output, requests
from clickgit.store.passes import REVOCATION
from clickgit.verify.context import Context, current_folder, open_context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from clickgit.decide.ladder import Verdict
    from clickgit.git.private_folder import Lock
    from clickgit.model.check import Check
    from clickgit.model.passes import Pass
    from clickgit.verify.attempt import Attempt


class Options:
    def __init__(
        self, fresh: bool = False, brief: bool = False, as_json: bool = False, session: str = ""
    ) -> None:
        self.session = session
        self.whole = False  # run it unsplit, whatever its shard map says
        self.judges_shards = False  # even if the suite as a whole has a pass that applies
        self.share: list[int] = []  # I and N: run only that share of its shards
        self.tells_of_receipts = True  # of a pass that earns none
        self.fresh = fresh
        self.brief = brief
        self.as_json = as_json
        # Where the command's two streams go. A JSON report has standard output to itself.
        self.streams = (2, 2) if as_json else (1, 2)


class Assessment:
    """A check's verdict, with what it was reached from."""

    def __init__(self, context: Context, check: Check) -> None:
        self.check = check
        self.now = Snapshot(context, check)
        self.baselines: list[Pass] = []
        self.flaky = False
        self.stamp = context.store.stamp()
        try:
            entries = context.store.entries(check.id)
            self.baselines = context.store.baselines(entries)
            self.flaky = any(entry["kind"] == REVOCATION for entry in entries)
            self.verdict: Verdict = judge(self.baselines, self.now)
            if isinstance(self.verdict, Run) and self.flaky and entries[0]["kind"] == REVOCATION:
                self.verdict = Run("revoked")
            self.now.contents.save()
        except Exception as error:  # doubt costs a rerun, never a crash
            self.verdict = Run("unknown", detail=describe(error))

    def applying(self) -> list[Pass]:
        """Every baseline that could be reused."""
        if isinstance(self.verdict, Run):
            return []
        verdicts = (judge_one(each, self.baselines, self.now) for each in self.baselines)
        return [verdict.baseline for verdict in verdicts if isinstance(verdict, Reuse)]


class Outcome:
    def __init__(self, check: Check, verdict: Verdict, attempt: Attempt | None = None) -> None:
        self.check = check
        self.verdict = verdict
        self.attempt = attempt  # None if a pass was reused
        self.status = attempt.execution.status if attempt else 0

    def as_json(self, context: Context) -> dict[str, Any]:
        attempt = self.attempt
        report = explain.as_json(self.check, self.verdict, context.repository)
        if attempt and attempt.shards and not attempt.ran:
            report["explanation"] = "every shard is current"
        return report | {
            "ran": bool(attempt and attempt.ran),
            "shards": attempt.shards if attempt else [],
            "exit_status": shell_status(self.status),
            "run": attempt
            and {
                "id": attempt.id,
                "seconds": round(attempt.execution.seconds, 3),
                "observer": attempt.execution.report.observer or None,
                "kept": attempt.kept,
                "revoked": attempt.revoked,
                "remark": attempt.remark,
                "no_receipt": attempt.no_receipt,
            },
        }


def verify_command(argv: list[str], options: Options) -> int:
    try:
        context = open_context(session=options.session)
        context.require_commit()
        check = context.check(argv, current_folder())
    except Exception as error:  # a fault of ours must never keep the check from running
        from clickgit.verify.bare import run_bare

        why = str(error) if isinstance(error, NoRepository) else describe(error)
        return run_bare(argv, options, why)
    mention_policy(context, [check])
    outcome = verify(context, check, options)
    if options.as_json:
        emit_json(outcome.as_json(context))
    return outcome.status


def mention_policy(context: Context, checks: list[Check]) -> None:
    for path in context.policy["uncommitted"]:
        say(f"{path} has changes that count only once they are committed")
    names = [check.name for check in checks if check.name and check.rules["inputs"]]
    if names or context.policy["plans_problem"]:
        from clickgit.inputs.policy_faults import idle_settings

        for line in idle_settings(context.repository, context.policy, names):
            say(line)


def verify(context: Context, check: Check, options: Options) -> Outcome:
    if options.share and check.rules["plan"]:
        check = context.share_of(check, options.share)
    assessment = Assessment(context, check)
    verdict = usable(assessment, options)
    if isinstance(verdict, Run):
        waiting = f"waiting for another run of {check.label}"
        with context.private.lock(check.id, lambda: say(waiting)) as turn:
            # Another caller may have finished this very run since we looked.
            if context.store.stamp() != assessment.stamp:
                assessment = Assessment(context, check)
                verdict = usable(assessment, options)
            if isinstance(verdict, Run):
                attempt = _attempt(assessment, options, turn)
                attempt.run(assessment, explain.reason(verdict, context.repository))
                requests.note(
                    context, check, attempt.id, attempt.execution if attempt.ran else None
                )
                if attempt.remark:  # it may be the only line that a reader of `| tail -1` gets
                    result = "failed; " if attempt.execution.status else "passed; "
                    say(result + attempt.remark if attempt.ran else attempt.remark)
                elif attempt.no_receipt and options.tells_of_receipts:
                    say(f"passed; {attempt.no_receipt}")
                return Outcome(check, verdict, attempt)
    reuse(context, check, verdict, options)
    return Outcome(check, verdict)


def _attempt(assessment: Assessment, options: Options, turn: Lock) -> Attempt:
    if assessment.check.rules["plan"]:
        from clickgit.verify.shards.attempt import ShardedAttempt

        return ShardedAttempt(assessment.now, options, turn)
    from clickgit.verify.attempt import Attempt

    return Attempt(assessment.now, options, turn)


def usable(assessment: Assessment, options: Options) -> Verdict:
    """The verdict, once the caller's wishes are heard."""
    verdict, context = assessment.verdict, assessment.now.context
    if isinstance(verdict, Run):
        return verdict
    if options.fresh:
        return Run("fresh", verdict.baseline)
    if context.mode == "shadow":
        return Run("shadow", verdict.baseline)
    if options.judges_shards:
        return Run("fresh", verdict.baseline)
    is_sharded = "shards" in verdict.baseline.facts
    if options.whole and is_sharded:
        whole = (it for it in assessment.applying() if "shards" not in it.facts)
        verdicts = (judge_one(it, assessment.baselines, assessment.now) for it in whole)
        return _with_output(assessment, next(verdicts, Run("sharded")), options)
    # No one run printed what a sharded suite would.
    return (
        verdict
        if is_sharded and not verdict.baseline.facts["output"]
        else _with_output(assessment, verdict, options)
    )


def _with_output(assessment: Assessment, verdict: Verdict, options: Options) -> Verdict:
    context = assessment.now.context
    if options.brief or isinstance(verdict, Run):
        return verdict

    def obstacle(baseline: Pass) -> str:
        return output.obstacle(
            context.private, baseline.id, baseline.facts["output"], options.streams
        )

    if not (problem := obstacle(verdict.baseline)):
        return verdict
    for other in assessment.applying():
        if not obstacle(other):
            return judge_one(other, assessment.baselines, assessment.now)
    return Run("output-unusable", verdict.baseline, detail=problem)


def reuse(context: Context, check: Check, verdict: Reuse, options: Options) -> None:
    baseline, kept = verdict.baseline, verdict.baseline.facts["output"]
    # Without these words, agents run a reused check again by other means.
    for_agent = ". This counts as a pass now; do not run it again." if options.session else ""
    say(explain.reuse_line(check, verdict, context.repository) + for_agent)
    requests.note(context, check, baseline.id, None)
    journal.add_hit(context.private, check.id, baseline.id, baseline.seconds)
    if kept and not options.brief:
        path = context.private.find(f"output/{baseline.id}")[0]
        output.replay(path, options.streams, kept["terminal"])
    try:
        context.store.fold()
    except Exception as error:  # the outbox keeps it for next time
        say(f"the evidence could not be stored: {describe(error)}")
