"""One real run of a check, and what is learned from it."""

from __future__ import annotations

import os

from clickgit.base.console import duration, say
from clickgit.base.errors import describe
from clickgit.base.spawn import preload
from clickgit.decide.ladder import is_disproved
from clickgit.decide.verdicts import Reuse, Run
from clickgit.runners.capture import Capture
from clickgit.runners.whole import Execution, execute, find_executable
from clickgit.store import journal
from clickgit.store.activity import Activity
from clickgit.verify.outset import NotKept, Outset
from clickgit_observers.launch import OBSERVERS, Launch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from clickgit.git.private_folder import Lock
    from clickgit.inputs.work_tree import WorkTree
    from clickgit.model.passes import Pass, Sharing
    from clickgit.verify.assessment import Assessment
    from clickgit.verify.context import Context
    from clickgit.verify.dealing import Deal
    from clickgit.verify.options import Options
    from clickgit.verify.recording import Recording

    class ShardResult(TypedDict):
        shard: str
        state: str

    class TestCounts(TypedDict):
        ran: int
        reused: int
        causes: list[str]  # why those ran, the widest first


# The command starts without these, and they load while it runs.
_RECORDER = ("clickgit.verify.recording", "clickgit.store.encryption", "clickgit.store.pass_notes")


class Attempt:
    def __init__(self, context: Context, now: WorkTree, options: Options, turn: Lock) -> None:
        self._context, self._now, self._options, self._turn = context, now, options, turn
        self.check = check = now.setting.check
        self.executable = find_executable(check.argv, now.setting.env, check.folder)
        self.id = os.urandom(8).hex()
        self.execution = Execution()
        self.outset: Outset | None = None  # None if nothing is to be kept
        self._applied: list[Pass] = []
        self._failed_on: journal.FailedContent | None = None
        self.kept = False
        self.revoked = False
        self.ran = True  # a sharded attempt may find that nothing has to
        self.shards: list[ShardResult] = []
        self.sharing: Sharing | None = None  # if it ran only the tests that `--part` dealt it
        self.tests: TestCounts | None = None  # if tests were selected
        self.whole: Attempt | None = None  # of the whole suite, if a share's attempt came to that
        self.avoided = 0.0  # seconds that its reused tests or shards once took
        self.remark = ""  # what the user should know about the evidence
        self.no_receipt = ""  # why a named check's pass does not cover HEAD

    def run(self, assessment: Assessment, reason: str) -> None:
        if self._options.streams[1] == 2:
            say(f"running {self.check.label}: {reason}")
        self._prepare(assessment)
        shunned = self._shunned()
        self._run_observed()
        if shunned and not self.execution.report.observer:
            self.execution.report.refusal = next(iter(shunned.values()))
        try:
            self._confirm_failure(shunned)
            self._learn(assessment)
            self._store(reason)
        except Exception as error:  # nor may one fail it
            self.remark = f"the evidence could not be stored: {describe(error)}"

    def _run_observed(self) -> None:
        self.execute(self.observers())

    def _keep(self, recording: Recording, assessment: Assessment) -> list[str]:
        return recording.keep(self.id, assessment.baselines, self.sharing)

    def _prepare(self, assessment: Assessment) -> None:
        verdict = assessment.verdict
        self._applied = [verdict.baseline] if isinstance(verdict, Reuse) else []
        try:
            if self.check.rules["reuse"] or self.check.name:
                self.outset = Outset(self._now, self.executable, bool(self.observers()))
        except Exception as error:  # a fault of ours must never keep the check from running
            self.remark = f"nothing is kept: {describe(error)}"

    def recording(self) -> Recording | None:
        from clickgit.verify.recording import Recording

        return Recording(self._context, self.outset, self.execution) if self.outset else None

    def _shunned(self) -> dict[str, str]:
        return self._context.private.recall(f"shunned/{self.check.id}") or {}

    def observers(self) -> tuple[str, ...]:
        if self._context.mode == "off" or not self.check.rules["observe"]:
            return ()
        shunned = self._shunned()
        return tuple(it for it in OBSERVERS if it not in shunned)

    def _store(self, reason: str) -> None:
        if self.ran:
            self.add_to_journal(reason)
        self._context.store.flush()

    def execute(
        self,
        observers: tuple[str, ...],
        more_env: dict[str, str] | None = None,
        more_modules: tuple[str, ...] = (),
    ) -> None:
        now, options, check = self._now, self._options, self.check
        try:
            copy = self._context.private.create(f"output/{self.id}")
        except OSError:
            copy = None
        stdin = 0 if now.setting.gives_stdin else os.open(os.devnull, os.O_RDONLY)
        deal = self._deal()
        env = now.setting.env | (more_env or {}) | (deal.env if deal and observers else {})
        launch = Launch(self.executable, check.argv, check.folder, env, (stdin, 1, 2), observers)
        capture = Capture(copy, options.streams, keep_apart=options.as_json)
        with Activity(self._context.private, check, self.id):
            self.execution = execute(
                launch,
                capture,
                now.fingerprint,
                check.rules["timeout"],
                lambda: preload(*_RECORDER, *more_modules, *options.needed_after),
                self._turn.release,
            )
        if stdin:
            os.close(stdin)
        self.sharing = deal.conclude(self.execution) if deal else None

    def _deal(self) -> Deal | None:
        if not self.check.share or self.check.is_split:
            return None
        from clickgit.verify.dealing import Deal

        return Deal(self._context, self.check, self.id)

    def _confirm_failure(self, shunned: dict[str, str]) -> None:
        first, trace = self.execution, self.execution.report.trace
        if not (first.status and trace and trace.hazards):
            return
        if first.interrupted or first.timed_out or not (recording := self.recording()):
            return
        hazard = min(trace.hazards)
        if not recording.can_repeat():
            self.remark = f"it was observed, and {hazard}; CLICK_OBSERVER=off runs it unobserved"
            return
        say(f"it failed while observed, and {hazard}; running it again unobserved")
        self.execute(())
        self.execution.report.refusal = f"it failed only while observed, and {hazard}"
        if not self.execution.status:
            # Each observer has its own trouble with signals; the other hazards hold for both.
            names = [first.report.observer] if hazard in trace.signal_hazards else OBSERVERS
            shunned |= dict.fromkeys(names, self.execution.report.refusal)
            self._context.private.remember(f"shunned/{self.check.id}", shunned)

    def _learn(self, assessment: Assessment) -> None:
        execution, rules = self.execution, self.check.rules
        if execution.timed_out:
            self.remark = f"stopped at its timeout of {duration(rules['timeout'] or 0)}"
            self._revoke(assessment)
        elif execution.interrupted:
            self.remark = "" if execution.status else "not kept: it was interrupted"
        elif execution.status:
            self._revoke(assessment)
        elif not self._context.policy["problems"] and (recording := self.recording()):
            try:
                gaps = self._keep(recording, assessment)
            except NotKept as why:
                self.remark = f"not kept: {why}"
                self._now.contents.save()
                return
            self.kept = True
            has_other_authority = rules["safe_changes"] or (
                self._context.session and not execution.report.observer
            )
            if gaps and not has_other_authority and self._context.mode != "off":
                unobserved = "" if execution.report.observer else "it ran unobserved: "
                self.remark = f"this pass cannot be reused: {unobserved}{gaps[0]}"
                self.remark += _npm_hint(execution)

    def _revoke(self, assessment: Assessment) -> None:
        # The one that applied before the run, and all that apply now, as an edit may lie between.
        disproved = {it.id: it for it in self._applied}
        self._now.forget()
        for baseline in assessment.baselines:
            verdict = assessment.judge(baseline)
            had = None if verdict == Run("damaged", baseline) else baseline.details.tree
            if is_disproved(verdict, had is not None and had == self._now.tree()):
                disproved[baseline.id] = baseline
        for baseline in disproved.values():
            self._context.store.revoke(baseline)
            self.revoked = True
            self.remark = (
                "it passed before on the same inputs, so that pass is revoked: it is flaky"
            )
        self._now.contents.save()
        if self.check.name and (recording := self.recording()):
            self._failed_on = recording.failed_content()

    def add_to_journal(self, reason: str) -> None:
        check, execution = self.check, self.execution
        journal.add_run(
            self._context.private,
            journal.Ran(
                time=execution.started,
                id=self.id,
                check=check.id,
                name=check.name,
                argv=check.argv,
                folder=check.folder,
                root=self._context.repository.root,
                commit=self._context.commit,
                reason=reason,
                status=execution.status,
                seconds=round(execution.seconds, 3),
                observer=execution.report.observer,
                terminal=bool(execution.output and execution.output["terminal"]),
                truncated=bool(execution.output and not execution.output["whole"]),
                kept=self.kept,
                failed_on=self._failed_on,
                remark=self.remark,
                shard=check.shard,
                ran=[it["shard"] for it in self.shards if it["state"] == "passed"],
                avoided=round(self.avoided, 3),
                predicted=bool(self._applied) and self._context.mode == "shadow",
            ),
        )


def _npm_hint(execution: Execution) -> str:
    trace = execution.report.trace
    touches = trace.touches.items() if trace and trace.connections else ()
    if any(path.endswith("/_update-notifier-last-checked") and it[2] for path, it in touches):
        return "; npm looked for a newer npm, which `npm config set update-notifier false` stops"
    return ""
