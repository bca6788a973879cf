"""A run of pytest in which the probe selects the tests, and what is learned from it."""

from __future__ import annotations

import marshal
import os
import time
from typing import TYPE_CHECKING

from clickgit.base.console import count, duration, say, some
from clickgit.base.errors import describe
from clickgit.git.private_folder import discard
from clickgit.model.passes import Damaged
from clickgit.store import journal, output
from clickgit.verify.attempt import Attempt
from clickgit.verify.outset import NotKept
from clickgit.verify.selection import resting
from clickgit.verify.selection.outlook import Outlook, left_files
from clickgit.verify.selection.suite import Suite
from clickgit.verify.selection.words import worded
from clickgit_observers.files import read_small
from clickgit_observers.probes.protocol import EXCHANGE_VARIABLE
from clickgit_observers.probes.selection import orders
from clickgit_observers.probes.selection.orders import SELECTED, WHOLE, Orders, Result

if TYPE_CHECKING:
    from clickgit.model.passes import Pass, Sharing
    from clickgit.verify.assessment import Assessment
    from clickgit.verify.recording import Recording
    from clickgit.verify.selection.merging import Merger

_MOST_SELECTED_ROUNDS = 2
_AUDIT_AFTER = 20  # times a whole run has been saved
_NO_PROBE = "selecting takes an observer, CPython 3.12 or later, and pytest 8 or later"
_MERGING = "clickgit.verify.selection.merging"
_SUPERVISOR = ("clickgit_observers.supervisor", "clickgit_observers.backends.linux.ptrace")


class SelectedAttempt(Attempt):
    def run(self, assessment: Assessment, reason: str) -> None:
        options, context = self._options, self._context
        self._suite = Suite(context, self.check)
        self._had_ledger = bool(self._suite.ledger)
        self._result: Result | None = None
        self._merger: Merger | None = None
        self._refusal: NotKept | None = None  # why the last round showed nothing that can be kept
        self._ran_before = 0.0  # the seconds of earlier rounds
        wants_all = options.fresh or options.whole or context.mode == "shadow"
        # Its last pass is gone if a run that this record knows nothing of has failed since.
        ledger, passes = self._suite.ledger, {it.id for it in assessment.baselines}
        is_revoked = ledger and ledger.has_passed and assessment.flaky and ledger.run not in passes
        self._outlook = None if wants_all or is_revoked else self._look()
        try:
            if self._outlook and self._outlook.is_all_current and self._carry_over(assessment):
                return
        except Exception:  # doubt costs a run
            self._outlook = None
        super().run(assessment, reason)
        result, execution = self._result, self.execution
        if result and not result.obstacle:
            causes = sorted(result.causes.items(), key=lambda it: -it[1])
            self.tests = {
                "ran": result.ran,
                "reused": result.reused,
                "causes": [worded(*it) for it in causes],
            }
        if result and result.missed:
            say(f"{some(result.missed)} failed, but would have been reused; it will always run now")
        if result and result.reused and not (execution.interrupted or execution.timed_out):
            line = f"{count(result.ran, 'test')} ran and {result.reused:,} were reused"
            verdict, saved = "failed" if execution.status else "passed", duration(self.avoided)
            say(f"{verdict}: {line}, which saved about {saved}")

    def _look(self) -> Outlook | None:
        """None if every test has to run."""
        if not self._suite.ledger:
            return None
        try:
            self._now.forget()
            found = Outlook(self._context, self._now, self._suite, _SUPERVISOR)
        except Exception:  # doubt costs a whole run
            self._suite.replace(None)
            return None
        return None if found.everything else found

    def _carry_over(self, assessment: Assessment) -> bool:
        """The last pass, for the files as they are now. Returns whether that could stand in."""
        from clickgit.verify.selection.carrying import carry_over

        context, options, outlook = self._context, self._options, self._outlook
        last = next(
            (it for it in assessment.baselines if outlook and it.id == outlook.ledger.run), None
        )
        if not (last and outlook and last.details.observation.is_complete(self.check.rules)):
            return False
        kept = last.details.output
        if not options.brief and output.obstacle(context.private, last.id, kept, options.streams):
            return False
        self._prepare(assessment)
        if not (recording := self.recording()):
            return False
        tests = sum(len(it.tests) for it in outlook.record.units)
        sharing = self._sharing(last.details.shards if self.check.share else None, 0, tests)
        carry_over(context, self._now, self._suite, outlook, recording, last, self.id, sharing)
        self.ran, self.kept = False, True
        self.tests = {"ran": 0, "reused": tests, "causes": []}
        journal.add_hit(
            context.private, journal.Reused(time.time(), last.id, self.check.id, last.seconds)
        )
        self._announce(last, tests)
        context.store.flush()
        return True

    def _announce(self, last: Pass, tests: int) -> None:
        context, kept = self._context, last.details.output
        for_agent = ". This counts as a pass now; do not run it again." if context.session else ""
        why = f"no change reaches any of its {count(tests, 'test')}"
        saved = f"which saved about {duration(last.seconds)}"
        say(f"reused: {self.check.label}: {why}, {saved}{for_agent}")
        if kept and not self._options.brief:
            output.replay(
                context.private.find(f"output/{last.id}")[0],
                self._options.streams,
                kept["terminal"],
            )

    def _run_observed(self) -> None:
        suite, observers = self._suite, self.observers()
        if suite.habits.rest or not observers or not self.outset:
            suite.replace(None)
            self.execute(observers)
            seconds = None if self.execution.status else self.execution.seconds
            suite.change_habits(**resting.after_unrecorded(suite.habits, seconds)._asdict())
            return
        extent = SELECTED
        for round_number in range(1, _MOST_SELECTED_ROUNDS + 2):
            reason, extent = self._round(observers, extent)
            if not reason:
                break
            self._ran_before += self.execution.seconds
            is_whole = extent == WHOLE or round_number == _MOST_SELECTED_ROUNDS
            self._outlook = None if is_whole else self._look()
            say(f"running it again{'' if self._outlook else ', with every test'}: {reason}")
        if self._result and self._result.is_disturbed and self._is_failure():
            self._confirm_unwatched(observers)
        elif self._result and not self.execution.interrupted:
            self._note_gain(self._result)

    def _is_failure(self) -> bool:
        return bool(self.execution.status) and not (
            self.execution.interrupted or self.execution.timed_out
        )

    def _confirm_unwatched(self, observers: tuple[str, ...]) -> None:
        say("a test failed that can tell when its code is watched; running it again unwatched")
        self.execute(observers)
        if not self.execution.status:
            obstacle = "a test fails when its code is watched"
            self._suite.change_habits(obstacle=obstacle, rest=resting.LONGEST)

    def execute(
        self,
        observers: tuple[str, ...],
        more_env: dict[str, str] | None = None,
        more_modules: tuple[str, ...] = (),
    ) -> None:
        self._result = self._merger = self._refusal = None
        super().execute(observers, more_env, more_modules)

    def _orders(self, extent: int) -> Orders:
        suite, outlook, check = self._suite, self._outlook, self.check
        habits, plan = suite.habits, check.rules["plan"]
        return Orders(
            self._context.repository.root,
            suite.path(outlook.ledger.record) if outlook else "",
            outlook.bodies if outlook else set(),
            {it: suite.path(outlook.ledger.sources[it]) for it in outlook.sources}
            if outlook
            else {},
            outlook.stale if outlook else {},
            left_files(outlook.ledger.attribution, self._context.site.root) if outlook else {},
            set(habits.always),
            habits.saved_seconds > _AUDIT_AFTER * max(habits.whole_seconds, 1),
            extent != SELECTED or bool(check.share),
            bool(plan and plan["granularity"] == "file"),
        )

    def _round(self, observers: tuple[str, ...], extent: int) -> tuple[str, int]:
        """Start the runner once. Returns why it must start again, and how much it must then do."""
        private, name = self._context.private, f"exchanges/{self.id}"
        try:
            private.write(f"{name}/{orders.ORDERS}", marshal.dumps(tuple(self._orders(extent)), 4))
        except (OSError, Damaged):
            self.execute(observers)
            return "", WHOLE
        folder = os.path.realpath(os.path.join(private.writable, name))
        try:
            self.execute(observers, {EXCHANGE_VARIABLE: folder}, (_MERGING,))
            self._has_left_out = os.path.exists(os.path.join(folder, orders.BEGUN))
            self._result = result = _read_result(os.path.join(folder, orders.RESULT))
        finally:
            for entry in os.listdir(folder):
                discard(os.path.join(folder, entry))
            os.rmdir(folder)
        execution = self.execution
        if execution.interrupted or execution.timed_out:
            return "", WHOLE
        if result is None:
            if not (self._has_left_out or execution.status):
                self._suite.change_habits(obstacle=_NO_PROBE)
            self._suite.replace(None)
            return "it ended before its tests were done" * self._has_left_out, WHOLE
        self._suite.change_habits(obstacle=result.obstacle)
        doubt = self._take_in(result)
        if result.is_whole and not result.again:
            return "", WHOLE
        if result.again:
            return result.again, result.again_as
        if (
            execution.status
            and result.record
            and not result.has_failures
            and result.ran + result.reused
        ):
            return "it failed after its tests, with some of them reused", WHOLE
        return result.obstacle or doubt, SELECTED if doubt else WHOLE

    def _take_in(self, result: Result) -> str:
        """Bring the suite's ledger up to date. Returns what puts the verdict in doubt."""
        from clickgit.verify.selection.merging import Merger

        trace, recording, suite = self.execution.report.trace, self.recording(), self._suite
        if result.missed:
            suite.change_habits(always=sorted({*suite.habits.always, *result.missed}))
        if not (result.record and trace and recording):
            if result.ran or result.obstacle:
                suite.replace(None)
            return ""
        doubt = "what its tests left behind could not be compared"
        try:
            merger = Merger(self._now, suite, self._outlook, trace, result)
            doubted = merger.doubted()
            doubt = "a test now leaves a file that another one meets" if doubted else ""
            merger.take_states(recording)
            if merger.observation.gaps:
                suite.replace(None)
            else:
                merger.store(self.id, bool(self.execution.status), doubted)
        except Exception as error:  # a fault of ours must never fail the check
            self._refusal = error if isinstance(error, NotKept) else NotKept(describe(error))
            if self.execution.status or doubt or result.again:
                suite.replace(None)  # a test that it holds as passed may have failed
            if os.environ.get("CLICK_DEBUG") and not isinstance(error, NotKept):
                raise
            return doubt
        self._merger = merger
        return doubt

    def _note_gain(self, result: Result) -> None:
        habits, seconds = self._suite.habits, self.execution.seconds
        self.avoided = max(result.saved - self._ran_before, 0)
        if not result.record:
            return
        if result.is_whole:
            self._suite.change_habits(whole_seconds=seconds, saved_seconds=0)
        else:
            self._suite.change_habits(saved_seconds=habits.saved_seconds + self.avoided)
        if self._options.fresh or self._options.whole or self._context.mode == "shadow":
            return
        if self._had_ledger:
            share = self.avoided / (result.saved + result.spent or 1)
            self._suite.change_habits(**resting.after_recorded(self._suite.habits, share)._asdict())

    def _sharing(self, dealt: Sharing | None, ran: int, reused: int) -> Sharing | None:
        if dealt or not reused:
            return dealt and {**dealt, "reused": reused}
        name = self._context.key.digest("selection")
        tests = ran + reused
        return {
            "plan": name,
            "inventory": name,
            "count": tests,
            "reused": reused,
            "tests": tests,
            "share": [],
        }

    def _keep(self, recording: Recording, assessment: Assessment) -> list[str]:
        from clickgit.verify.anchoring import Anchoring

        merger, result, trace = self._merger, self._result, self.execution.report.trace
        if not (merger and result and trace):
            if result and not result.is_whole:
                raise self._refusal or NotKept("what its tests used could not be recorded")
            return super()._keep(recording, assessment)
        anchored = Anchoring(self._now, merger.states, trace)
        details = recording.first_details()._replace(
            observation=merger.observation,
            ties=anchored.ties,
            shards=self._sharing(self.sharing, result.ran, result.reused),
        )
        recording.traced_before, seconds = merger.traced, self.execution.seconds + result.saved
        states = anchored.states | merger.declared
        return recording.keep_states(details, states, self.id, seconds, assessment.baselines)


def _read_result(path: str) -> Result | None:
    try:
        return Result._make(marshal.loads(read_small(path)))
    except (EOFError, ValueError):
        return None
