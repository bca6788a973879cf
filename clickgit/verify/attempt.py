"""One real run of a check, and what is learned from it."""

from __future__ import annotations

import os

from clickgit.base.console import duration, say
from clickgit.base.errors import describe
from clickgit.base.spawn import preload
from clickgit.decide.ladder import Reuse, is_disproved
from clickgit.runners.capture import Capture
from clickgit.runners.whole import Execution, execute, find_executable
from clickgit.store.activity import Activity
from clickgit.verify.observed import NotKept
from clickgit.verify.recording import Recording
from clickgit_observers.launch import OBSERVERS, Launch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from clickgit.git.private_folder import Lock
    from clickgit.inputs.work_tree import Snapshot
    from clickgit.model.passes import Facts, Pass
    from clickgit.store.journal import FailedContent
    from clickgit.verify.plan import Assessment, Options
    from clickgit_observers.inputs import Input

_RECORDER = (
    "clickgit.verify.git_inputs",
    "clickgit.store.pass_notes",
    "clickgit.store.upkeep",
    "clickgit_observers.trace.classify",
    "clickgit_observers.listing",
)


class Attempt:
    def __init__(self, now: Snapshot, options: Options, turn: Lock) -> None:
        self._now, self._options, self._turn = now, options, turn
        self._context, self._check = now.context, now.check
        self.executable = find_executable(now.check.argv, now.env, now.check.folder)
        self.id = os.urandom(8).hex()
        self.execution = Execution()
        self._applied: list[Pass] = []
        self.kept = False
        self.revoked = False
        self.ran = True  # a sharded attempt may find that nothing has to
        self.shards: list[dict[str, Any]] = []
        self.avoided = 0.0  # seconds that its reused shards once took
        self.remark = ""  # what the user should know about the evidence
        self.no_receipt = ""  # why a named check's pass does not cover HEAD
        self._recording: Recording | None = None
        self._failed_on: FailedContent | None = None

    def run(self, assessment: Assessment, reason: str) -> None:
        if self._options.streams[1] == 2:
            say(f"running {self._check.label}: {reason}")
        recording = self._prepare(assessment)
        shunned = self._shunned()
        self.execute(self.observers())
        if shunned and not self.execution.report.observer:
            self.execution.report.refusal = next(iter(shunned.values()))
        try:
            self._confirm_failure(recording, shunned)
            self._learn(recording, assessment.baselines)
            self._store(reason)
        except Exception as error:  # nor may one fail it
            self.remark = f"the evidence could not be stored: {describe(error)}"

    def _prepare(self, assessment: Assessment) -> Recording | None:
        verdict = assessment.verdict
        self._applied = [verdict.baseline] if isinstance(verdict, Reuse) else []
        try:
            if self._check.rules["reuse"] or self._check.name:
                self._recording = Recording(self._now, self.executable, bool(self.observers()))
        except Exception as error:  # a fault of ours must never keep the check from running
            self.remark = f"nothing is kept: {describe(error)}"
        return self._recording

    def _shunned(self) -> dict[str, str]:
        return self._context.private.recall(f"shunned/{self._check.id}") or {}

    def observers(self) -> tuple[str, ...]:
        if self._context.mode == "off" or not self._check.rules["observe"]:
            return ()
        shunned = self._shunned()
        return tuple(it for it in OBSERVERS if it not in shunned)

    def _store(self, reason: str) -> None:
        if self.ran:
            self.add_to_journal(reason)
        self._context.store.fold()
        if self.kept and self._check.name:
            from clickgit.receipts.issue import issue_for_head

            if why := issue_for_head(self._context, self._check):
                self.no_receipt = f"no receipt{' yet' if why.distance else ''}: {why}"
        from clickgit.store.upkeep import collect_if_due

        collect_if_due(self._context)

    def execute(
        self,
        observers: tuple[str, ...],
        more_env: dict[str, str] | None = None,
        more_modules: tuple[str, ...] = (),
    ) -> None:
        now, options = self._now, self._options
        try:
            copy = self._context.private.create(f"output/{self.id}")
        except OSError:
            copy = None
        stdin = 0 if self._context.gives_stdin(now.check) else os.open(os.devnull, os.O_RDONLY)
        env = now.env | (more_env or {})
        launch = Launch(
            self.executable, now.check.argv, now.check.folder, env, (stdin, 1, 2), observers
        )
        capture = Capture(copy, options.streams, keep_apart=options.as_json)
        issuer = ["clickgit.receipts.issue"] if now.check.name else []
        with Activity(self._context.private, now.check, self.id):
            self.execution = execute(
                launch,
                capture,
                now.content,
                now.check.rules["timeout"],
                lambda: preload(*_RECORDER, *more_modules, *issuer),
                self._turn.release,
            )
        if stdin:
            os.close(stdin)

    def _confirm_failure(self, recording: Recording | None, shunned: dict[str, str]) -> None:
        first, trace = self.execution, self.execution.report.trace
        if not (first.status and trace and trace.hazards):
            return
        if first.interrupted or first.timed_out or not recording:
            return
        hazard = min(trace.hazards)
        if not recording.can_repeat(first):
            self.remark = f"it was observed, and {hazard}; CLICK_OBSERVER=off runs it unobserved"
            return
        say(f"it failed while observed, and {hazard}; running it again unobserved")
        self.execute(())
        self.execution.report.refusal = f"it failed only while observed, and {hazard}"
        if not self.execution.status:
            # Each observer has its own trouble with signals; the other hazards hold for both.
            names = [first.report.observer] if "signal" in hazard else OBSERVERS
            shunned |= dict.fromkeys(names, self.execution.report.refusal)
            self._context.private.remember(f"shunned/{self._check.id}", shunned)

    def _learn(self, recording: Recording | None, baselines: list[Pass]) -> None:
        execution = self.execution
        if execution.timed_out:
            self.remark = f"stopped at its timeout of {duration(self._check.rules['timeout'] or 0)}"
            self._revoke(baselines)
        elif execution.interrupted:
            self.remark = "" if execution.status else "not kept: it was interrupted"
        elif execution.status:
            self._revoke(baselines)
        elif recording and not self._context.policy["problems"]:
            try:
                gaps = recording.keep(execution, self.id, baselines)
            except NotKept as why:
                self.remark = f"not kept: {why}"
                self._now.contents.save()
                return
            self.kept = True
            has_other_authority = self._check.rules["safe_changes"] or (
                self._context.session and not execution.report.observer
            )
            if gaps and not has_other_authority and self._context.mode != "off":
                unobserved = "" if execution.report.observer else "it ran unobserved: "
                self.remark = f"this pass cannot be reused: {unobserved}{gaps[0]}"
                self.remark += _npm_hint(execution)

    def _revoke(self, baselines: list[Pass]) -> None:
        try:
            if self._check.name:  # first, while the snapshot has the tree from before the run
                from clickgit.receipts.failures import failed_content
                from clickgit.receipts.issue import revoke_after_failure

                if self._recording and self._recording.tree:
                    seen = self._recording.seen_states(self.execution)
                    self._failed_on = failed_content(self._now, self._recording.tree, seen)
                if revoke_after_failure(self._now):
                    self.remark = "the receipt that another checkout earned on this tree is revoked"
        finally:  # trouble with the notes must not keep a disproved pass alive
            self._revoke_baselines(baselines)

    def _revoke_baselines(self, baselines: list[Pass]) -> None:
        # The one that applied before the run, and all that apply now, as an edit may lie between.
        applied = {b.id: b for b in self._applied}
        self._now.forget()
        for baseline in baselines:
            if is_disproved(baseline, baselines, self._now):
                applied[baseline.id] = baseline
        for baseline in applied.values():
            self._context.store.revoke(baseline)
            self.revoked = True
            self.remark = (
                "it passed before on the same inputs, so that pass is revoked: it is flaky"
            )
        self._now.contents.save()

    def glimpse(self) -> tuple[Facts, dict[Input, str]] | None:
        return self._recording.glimpse(self.execution) if self._recording else None

    def was_warm(self) -> bool:
        """As its baseline says, or else its trace."""
        from clickgit_observers.trace.classify import Observation

        trace, check, evidence = self.execution.report.trace, self._check, self._context.store
        baselines = evidence.baselines(evidence.entries(check.id))
        if any(it.id == self.id and it.facts["warm"] for it in baselines):
            return True
        setting = self._context.repository.root, check.folder, check.argv, self._now.env
        traces = [trace, *trace.parts.values()] if trace else []
        return any(Observation(each, *setting).is_warm for each in traces)

    def add_to_journal(self, reason: str) -> None:
        from clickgit.store import journal

        check, execution = self._check, self.execution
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
