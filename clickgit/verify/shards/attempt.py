"""Verifying a suite that has a shard map: the stale shards run, and the rest are reused."""

from __future__ import annotations

import os
import time

from clickgit.base.console import count, say, some
from clickgit.base.errors import Refusal, describe
from clickgit.decide import explain
from clickgit.decide.verdicts import Reuse, Run
from clickgit.store import journal
from clickgit.verify.assessment import Assessment
from clickgit.verify.attempt import Attempt
from clickgit.verify.options import Options
from clickgit.verify.outset import NotKept
from clickgit.verify.shards.admission import ADMITTED, UNTRIED, WITHDRAWN, Admission
from clickgit.verify.shards.commands import Round, run_round
from clickgit.verify.shards.splitter import Splitter
from clickgit.verify.shards.suite import Unsplittable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from clickgit.model.check import Check
    from clickgit.model.passes import Pass, Sharing
    from clickgit.verify.recording import Recording
    from clickgit.verify.shards.judging import ShardVerdict

_MOST_ROUNDS = 3


class ShardedAttempt(Attempt):
    _is_in_doubt = False
    verify_whole: Callable[[Check, Options], Attempt | None]  # None if a pass was reused

    def run(self, assessment: Assessment, reason: str) -> None:
        options, check = self._options, self.check
        try:
            self._splitter = Splitter(self._context, self._now)
            self._splitter.resolve(self._turn)
            self._admission = admission = Admission(self._splitter)
            wants_whole = options.whole or self._context.mode == "shadow"
            if admission.is_unfit and not wants_whole:
                raise Unsplittable(f"{admission.status}; `git click sharding refresh` tries again")
            is_admitted = admission.holds()
        except Exception as error:  # a fault of ours must never keep the check from running
            why = error if isinstance(error, Unsplittable) else describe(error)
            say(f"{check.label} is not split: {why}")
            self._run_whole(assessment, reason)
            return
        if wants_whole or not is_admitted:
            if not wants_whole and check.share[:1] in ((), [], [1]):
                why = "one such pass admits its shard map"
                if admission.status == ADMITTED:
                    why = self._splitter.why_no_session()
                say(f"{check.label} runs whole this time: {why}")
            self._admit(assessment, reason)
            if self.execution.status or wants_whole or not check.share:
                return
        self._run_split(assessment, reason)

    def _run_whole(self, assessment: Assessment, reason: str) -> None:
        check, context = self.check, self._context
        if not check.share:
            super().run(assessment, reason)
        elif check.share[0] == 1 or self._is_in_doubt:
            options = self._options._replace(whole=self._is_in_doubt, share=(), judges_shards=False)
            self.whole = self.verify_whole(
                context.check(check.argv, check.folder, None, check.name), options
            )
            self.execution.report.status = self.whole.execution.status if self.whole else 0
            self.ran = bool(self.whole)
        else:
            self.ran, self.remark = False, "the whole run falls to part 1"

    def _decide_whole(self, assessment: Assessment, reason: str) -> None:
        self.id, self.remark, self._is_in_doubt = os.urandom(8).hex(), "", True
        self._admit(assessment, reason)

    def _admit(self, assessment: Assessment, reason: str) -> None:
        """Run it whole. The first time that passes, the shards take their baselines too."""
        admission, splitter = self._admission, self._splitter
        self._run_whole(assessment, reason)
        if self.check.share or self.execution.interrupted:
            self.remark = "" if self.check.share else self.remark
            return
        try:
            if self.execution.status:
                if admission.hear_of_whole_failure():
                    self.remark = f"its shard map is set aside: {admission.status}"
                return
            splitter.look_again()
            if self.ran:
                splitter.remember(whole_seconds=self.execution.seconds)
            if admission.status == UNTRIED and not (self._options.whole or self._is_in_doubt):
                admission.set(self._take_baselines() or ADMITTED)
            elif admission.status == WITHDRAWN:
                admission.set(ADMITTED)
            if admission.is_unfit:
                self.remark = f"its shard map is not admitted: {admission.status}"
            elif admission.status == ADMITTED:
                own = splitter.moment.baselines(self.check)
                splitter.keep_session(next((it for it in own if it.id == self.id), None))
                self._note_map()
            self._context.store.flush()
        except Exception as error:  # nor may one fail it
            self.remark = f"its shards could not be recorded: {describe(error)}"

    def _take_baselines(self) -> str:
        """Run the stale shards without a word. Returns what shows the map to be unfit."""
        splitter = self._splitter
        standings = splitter.standings()
        stale = [name for name, it in standings.items() if it.miss]
        say("passed; the shards now run apart once, to take their baselines")
        with open(os.devnull, "wb") as nowhere:
            options = Options(sink=nowhere.fileno())
            done = run_round(splitter, standings, stale, options)
        if done.execution.interrupted:
            raise Refusal("It was interrupted.")
        splitter.note_round(done.shards)
        failed = [name for name, it in done.shards.items() if not it["passed"]]
        if clash := _clash(done, self._context.repository.relative):
            return clash
        if done.execution.status:
            return f"the whole passes, but not {some(failed) or 'its shards'} alone"
        return ""

    def _run_split(self, assessment: Assessment, reason: str) -> None:
        splitter, label = self._splitter, self.check.label
        rounds: list[Round] = []
        self._prepare(assessment)
        ran: dict[str, dict[str, Any]] = {}
        standings = splitter.standings()
        # A shard that runs may change what a reused one depends on, so all are judged again after.
        while len(rounds) < _MOST_ROUNDS:
            fresh = self._options.fresh
            stale = [n for n, it in standings.items() if (it.miss or fresh) and n not in ran]
            if not stale and (rounds or not fresh):
                break
            say(f"running {label}: {self._why(standings, stale) or reason}")
            rounds.append(done := run_round(splitter, standings, stale, self._options))
            self.id, self.execution, self.remark = done.id, done.execution, ""
            ran |= done.shards
            if doubt := done.doubt or _clash(done, self._context.repository.relative):
                remedy = "" if done.doubt else "; `git click sharding refresh` may mend that"
                say(f"{doubt}, so it runs again, whole{remedy}")
                splitter.remember(clashed=not done.doubt)
                self._decide_whole(assessment, reason)
                return
            if done.execution.interrupted:
                break
            splitter.note_round(done.shards)
            if done.execution.status:
                break
            splitter.look_again()
            standings = splitter.standings()
        else:
            self._decide_whole(assessment, "its shards keep changing each other's inputs")
            return
        has_passed = rounds and not (self.execution.status or self.execution.interrupted)
        if has_passed and not (self.check.share or splitter.session_pass()):
            say("its shards no longer answer for all that it reads, so it runs again, whole")
            self._decide_whole(assessment, reason)
            return
        self.ran = bool(rounds)
        # Flushing would take longer than all the rest. A named check's receipt needs it now.
        defer_flush = not (self.ran or self.check.name)
        try:
            self._conclude(assessment, standings, rounds, defer_flush)
            self._context.store.flush() if defer_flush else self._store(reason)
        except Exception as error:  # nor may one fail it
            self.remark = f"the evidence could not be stored: {describe(error)}"

    def _why(self, standings: dict[str, ShardVerdict], stale: list[str]) -> str:
        misses = [miss for name in stale if (miss := standings[name].miss)]
        if not stale:
            return ""
        # A shard may be nearest to some older pass, so tell of the change that most of them have.
        reach: dict[object, int] = {}
        for path in (
            path for miss in misses for path in {it.place or it.input for it in miss.changes}
        ):
            reach[path] = reach.get(path, 0) + 1

        def rank(miss: Run) -> tuple[int, int]:
            return -max((reach[it.place or it.input] for it in miss.changes), default=0), len(
                miss.changes
            )

        telling = min(misses, key=rank, default=None)
        why = explain.reason(telling, self._context.site) if telling else "it was asked for"
        return f"{len(stale)} of {count(len(standings), 'shard')}; {why}"

    def _conclude(
        self,
        assessment: Assessment,
        standings: dict[str, ShardVerdict],
        rounds: list[Round],
        defer_flush: bool,
    ) -> None:
        ran = {name: shard for done in rounds for name, shard in done.shards.items()}
        for name in {**standings, **ran}:
            is_current = name in standings and not standings[name].miss
            state = "reused" if is_current else "not run"
            state = state if name not in ran else "passed" if ran[name]["passed"] else "failed"
            self.shards.append({"shard": name, "state": state})
        reused = sum(shard["state"] == "reused" for shard in self.shards)
        spared = (it for name, it in standings.items() if name not in ran and not it.miss)
        self.avoided = self._splitter.wall_seconds([each for it in spared for each in it.passes])
        if self.execution.status or self.execution.interrupted:
            self._learn(assessment)
        elif recording := self.recording():
            recording.defer_flush = defer_flush
            self._compose(recording, standings, rounds, reused)
        if not self.ran:
            hit = journal.Reused(time.time(), self.id, self.check.id, round(self.avoided, 3))
            journal.add_hit(self._context.private, hit)
            say(f"reused: {self.check.label}: no change reaches any of its {reused} shards")
        elif reused and not (self.execution.status or self.execution.interrupted):
            # After a failure the runner's summary stays the last line, for `| tail -1`.
            these = (
                f"{count(len(ran), 'shard')} ran; the other" if ran else "no shard had to run; all"
            )
            say(f"passed: {these} {reused} passed before and still apply")

    def _compose(
        self,
        recording: Recording,
        standings: dict[str, ShardVerdict],
        rounds: list[Round],
        reused: int,
    ) -> None:
        from clickgit.verify.shards.composition import compose

        splitter, moment = self._splitter, self._splitter.moment
        fresh = {it for done in rounds for shard in done.shards.values() for it in shard["kept"]}
        passes: list[Pass] = []
        for standing in standings.values():
            for check, verdict in zip(standing.checks, standing.verdicts, strict=True):
                own = (it for it in moment.baselines(check) if it.id in fresh)
                if not (
                    found := verdict.baseline if isinstance(verdict, Reuse) else next(own, None)
                ):
                    self.remark = self.remark or f"not kept: {standing.name} earned no baseline"
                    return
                passes.append(found)
        if session := splitter.session_pass():
            passes.append(session)
        if reused or len(rounds) != 1:
            self.execution.output = None
        sharing: Sharing = {
            "plan": splitter.plan["digest"],
            "inventory": splitter.inventory,
            "count": len(standings),
            "reused": reused,
            "share": list(self.check.share),
            "tests": None,
        }
        try:
            compose(recording, self.id, passes, splitter, sharing)
        except NotKept as why:
            self.remark = f"not kept: {why}"
            return
        self.kept = True
        if self._admission.status == ADMITTED or self._admission.holds():
            self._note_map()

    def _note_map(self) -> None:
        splitter, context = self._splitter, self._context
        noted = [context.commit, splitter.plan["digest"], splitter.inventory]
        if splitter.memory.get("noted") != noted and context.repository.is_writable():
            from clickgit.store.map_notes import MapNotes, MappedShard, ShardMap

            parts, costs, name = splitter.parts().items(), splitter.costs, splitter.parent.name
            shards = [MappedShard(it, part["files"], costs.get(it, 0)) for it, part in parts]
            found = ShardMap(splitter.plan["digest"], name or None, splitter.inventory, shards)
            MapNotes(context.repository).add(context.commit, found)
            splitter.remember(noted=noted)


def _clash(done: Round, relative: Callable[[str], str]) -> str:
    """A collision that may have decided the result."""
    for collision in done.collisions:
        if collision.was_seen or not all(done.shards[it]["passed"] for it in collision.shards):
            return f"the shards {some(collision.shards)} collide over {relative(collision.subject)}"
    return ""
