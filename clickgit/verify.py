"""Reuse or run: the main job."""

from __future__ import annotations

from clickgit import explain, output
from clickgit.console import emit_json, say, shell_status
from clickgit.decision import Rerun, Reuse, judge, judge_one
from clickgit.errors import describe
from clickgit.repository import NoRepository
from clickgit.snapshot import Snapshot
from clickgit.store import journal, requests
from clickgit.store.evidence import REVOCATION
from clickgit.workspace import Workspace, current_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from clickgit.baseline import Baseline
    from clickgit.check import Check
    from clickgit.decision import Verdict
    from clickgit.run.attempt import Attempt
    from clickgit.store.state import Lock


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

    def __init__(self, workspace: Workspace, check: Check) -> None:
        self.check = check
        self.now = Snapshot(workspace, check)
        self.baselines: list[Baseline] = []
        self.flaky = False
        self.stamp = workspace.evidence.stamp()
        try:
            entries = workspace.evidence.entries(check.id)
            self.baselines = workspace.evidence.baselines(entries)
            self.flaky = any(entry["kind"] == REVOCATION for entry in entries)
            self.verdict: Verdict = judge(self.baselines, self.now)
            if isinstance(self.verdict, Rerun) and self.flaky and entries[0]["kind"] == REVOCATION:
                self.verdict = Rerun("revoked")
            self.now.contents.save()
        except Exception as error:  # doubt costs a rerun, never a crash
            self.verdict = Rerun("unknown", detail=describe(error))

    def applying(self) -> list[Baseline]:
        """Every baseline that could be reused."""
        if isinstance(self.verdict, Rerun):
            return []
        verdicts = (judge_one(each, self.baselines, self.now) for each in self.baselines)
        return [verdict.baseline for verdict in verdicts if isinstance(verdict, Reuse)]


class Outcome:
    def __init__(self, check: Check, verdict: Verdict, attempt: Attempt | None = None) -> None:
        self.check = check
        self.verdict = verdict
        self.attempt = attempt  # None if a pass was reused
        self.status = attempt.execution.status if attempt else 0

    def as_json(self, workspace: Workspace) -> dict[str, Any]:
        attempt = self.attempt
        report = explain.as_json(self.check, self.verdict, workspace.repository)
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
        workspace = Workspace()
        workspace.require_commit()
        workspace.session = options.session
        check = workspace.check(argv, current_folder())
    except Exception as error:  # a fault of ours must never keep the check from running
        from clickgit.run.bare import run_bare

        why = str(error) if isinstance(error, NoRepository) else describe(error)
        return run_bare(argv, options, why)
    mention_policy(workspace, [check])
    outcome = verify(workspace, check, options)
    if options.as_json:
        emit_json(outcome.as_json(workspace))
    return outcome.status


def mention_policy(workspace: Workspace, checks: list[Check]) -> None:
    for path in workspace.policy["uncommitted"]:
        say(f"{path} has changes that count only once they are committed")
    names = [check.name for check in checks if check.name and check.rules["inputs"]]
    if names or workspace.policy["plans_problem"]:
        from clickgit.policy_faults import idle_settings

        for line in idle_settings(workspace.repository, workspace.policy, names):
            say(line)


def verify(workspace: Workspace, check: Check, options: Options) -> Outcome:
    if options.share and check.rules["plan"]:
        check = workspace.share_of(check, options.share)
    assessment = Assessment(workspace, check)
    verdict = usable(assessment, options)
    if isinstance(verdict, Rerun):
        waiting = f"waiting for another run of {check.label}"
        with workspace.state.lock(check.id, lambda: say(waiting)) as turn:
            # Another caller may have finished this very run since we looked.
            if workspace.evidence.stamp() != assessment.stamp:
                assessment = Assessment(workspace, check)
                verdict = usable(assessment, options)
            if isinstance(verdict, Rerun):
                attempt = _attempt(assessment, options, turn)
                attempt.run(assessment, explain.reason(verdict, workspace.repository))
                requests.note(
                    workspace, check, attempt.id, attempt.execution if attempt.ran else None
                )
                if attempt.remark:  # it may be the only line that a reader of `| tail -1` gets
                    result = "failed; " if attempt.execution.status else "passed; "
                    say(result + attempt.remark if attempt.ran else attempt.remark)
                elif attempt.no_receipt and options.tells_of_receipts:
                    say(f"passed; {attempt.no_receipt}")
                return Outcome(check, verdict, attempt)
    reuse(workspace, check, verdict, options)
    return Outcome(check, verdict)


def _attempt(assessment: Assessment, options: Options, turn: Lock) -> Attempt:
    if assessment.check.rules["plan"]:
        from clickgit.shards.attempt import ShardedAttempt

        return ShardedAttempt(assessment.now, options, turn)
    from clickgit.run.attempt import Attempt

    return Attempt(assessment.now, options, turn)


def usable(assessment: Assessment, options: Options) -> Verdict:
    """The verdict, once the caller's wishes are heard."""
    verdict, workspace = assessment.verdict, assessment.now.workspace
    if isinstance(verdict, Rerun):
        return verdict
    if options.fresh:
        return Rerun("fresh", verdict.baseline)
    if workspace.mode == "shadow":
        return Rerun("shadow", verdict.baseline)
    if options.judges_shards:
        return Rerun("fresh", verdict.baseline)
    is_sharded = "shards" in verdict.baseline.facts
    if options.whole and is_sharded:
        whole = (it for it in assessment.applying() if "shards" not in it.facts)
        verdicts = (judge_one(it, assessment.baselines, assessment.now) for it in whole)
        return _with_output(assessment, next(verdicts, Rerun("sharded")), options)
    # No one run printed what a sharded suite would.
    return (
        verdict
        if is_sharded and not verdict.baseline.facts["output"]
        else _with_output(assessment, verdict, options)
    )


def _with_output(assessment: Assessment, verdict: Verdict, options: Options) -> Verdict:
    workspace = assessment.now.workspace
    if options.brief or isinstance(verdict, Rerun):
        return verdict

    def obstacle(baseline: Baseline) -> str:
        return output.obstacle(
            workspace.state, baseline.id, baseline.facts["output"], options.streams
        )

    if not (problem := obstacle(verdict.baseline)):
        return verdict
    for other in assessment.applying():
        if not obstacle(other):
            return judge_one(other, assessment.baselines, assessment.now)
    return Rerun("output-unusable", verdict.baseline, detail=problem)


def reuse(workspace: Workspace, check: Check, verdict: Reuse, options: Options) -> None:
    baseline, kept = verdict.baseline, verdict.baseline.facts["output"]
    # Without these words, agents run a reused check again by other means.
    for_agent = ". This counts as a pass now; do not run it again." if options.session else ""
    say(explain.reuse_line(check, verdict, workspace.repository) + for_agent)
    requests.note(workspace, check, baseline.id, None)
    journal.add_hit(workspace.state, check.id, baseline.id, baseline.seconds)
    if kept and not options.brief:
        path = workspace.state.find(f"output/{baseline.id}")[0]
        output.replay(path, options.streams, kept["terminal"])
    try:
        workspace.evidence.fold()
    except Exception as error:  # the outbox keeps it for next time
        say(f"the evidence could not be stored: {describe(error)}")
