"""Measuring a vitest suite, and finding a way to split it in which every part passes alone."""

from __future__ import annotations

import os
import tempfile
from typing import TYPE_CHECKING, Any

from clickgit.base.console import count, duration, say, some, write_all
from clickgit.base.errors import Refusal
from clickgit.model.check import PYTHON_RUNNERS, Check
from clickgit.runners.vocabulary import runner_name
from clickgit.runners.whole import exit_as
from clickgit.verify.assessment import Assessment
from clickgit.verify.attempt import Attempt
from clickgit.verify.options import Options
from clickgit.verify.shards import javascript
from clickgit.verify.shards.admission import Admission
from clickgit.verify.shards.commands import Round, run_round
from clickgit.verify.shards.proposal import compiled
from clickgit.verify.shards.splitter import Splitter
from clickgit.verify.shards.suite import Unsplittable

if TYPE_CHECKING:
    from clickgit.verify.context import Context

Entry = dict[str, Any]

# Below this much to save, starting shards costs more than it gains.
LEAST_SECONDS = 0.25
_MOST_TRIES = 8
_SHOWN_BYTES = 8_000


class NotWorthIt(Exception):
    """Why the suite is better kept whole."""


def runner_of(check: Check) -> str:
    argv = javascript.direct_command(check.argv, check.folder) or check.argv
    name = runner_name(argv)
    if name not in (*PYTHON_RUNNERS, *javascript.RUNNERS):
        hint = "For any other command, list its shards by hand in .click/evidence-shards.json."
        raise Refusal("Only vitest is split automatically, and pytest needs no map.", hint)
    return name


class Survey:
    def __init__(self, context: Context, check: Check, force: bool) -> None:
        self._context, self._check, self._force = context, check, force
        subject: Entry = {"check": check.name} if check.name else {"checks": [check.argv]}
        self._entry: Entry = subject | {"runner": runner_of(check), "together": []}
        self.whole_seconds = 0.0
        self._output = b""

    def _splitter(self, **changes: Any) -> Splitter:
        check, plan = self._check, compiled(self._context, self._entry | changes)
        trial = Check(check.id, check.argv, check.folder, check.name, {**check.rules, "plan": plan})
        return Splitter(self._context, Assessment(self._context, trial).now)

    def _run(self, splitter: Splitter, only: str = "", whole: bool = False) -> Round:
        """Every shard, or `only` one, or all as one."""
        with tempfile.TemporaryFile() as said, self._context.private.lock(self._check.id) as turn:
            options = Options(fresh=True, sink=said.fileno())
            try:
                splitter.resolve(turn)
            except Unsplittable as why:
                raise Refusal(f"It cannot be split: {why}.") from None
            if whole:
                say(f"running {self._check.label} whole, to measure it")
            if only:
                splitter.files = self._files
            standings = splitter.standings()
            if whole:
                attempt = Attempt(self._context, splitter.moment.live(), options, turn)
                attempt.execute(attempt.observers())
                attempt.add_to_journal("it was measured, in order to split it")
                done = Round(attempt.id, attempt.execution)
            else:
                done = run_round(splitter, standings, [only] if only else list(standings), options)
            said.seek(max(0, said.seek(0, os.SEEK_END) - _SHOWN_BYTES))
            self._output = said.read()
        if done.execution.interrupted:
            exit_as(done.execution.status or 130)
        return done

    def entry(self) -> Entry:
        """Raises NotWorthIt, or a Refusal."""
        self._files: list[str] = []
        self._measure_whole()
        splitter, done = self._settle()
        start = min(shard["seconds"] for shard in done.shards.values())
        self._require_gain(sum(shard["seconds"] - start for shard in done.shards.values()))
        if groups := self._small_groups(done):
            for group in groups:
                self._join(group)
            splitter, done = self._settle()
        if len(done.shards) < 2:
            raise NotWorthIt("it has only one part that can run alone")
        splitter.note_round(done.shards)
        splitter.remember(clashed=False, whole_seconds=self.whole_seconds)
        self._context.store.flush()
        seconds = {name: round(it["seconds"], 2) for name, it in sorted(done.shards.items())}
        return {name: value for name, value in self._entry.items() if value} | {"seconds": seconds}

    def _measure_whole(self) -> None:
        splitter = self._splitter()
        if self._entry["runner"] == "jest":
            raise NotWorthIt(splitter.obstacle())
        done = self._run(splitter, whole=True)
        if done.execution.status:
            before = Assessment(self._context, self._check)
            for verdict in before.applying():
                self._context.store.revoke(verdict.baseline)
            if self._check.is_split:
                Admission(Splitter(self._context, before.now)).hear_of_whole_failure()
            self._context.store.flush()
            write_all(2, self._output)
            raise Refusal("The suite must pass before it can be split.", status=1)
        self._files, self.whole_seconds = splitter.files, done.execution.seconds

    def _require_gain(self, seconds: float) -> None:
        if seconds < LEAST_SECONDS and not self._force:
            raise NotWorthIt(f"its tests take only {duration(seconds)}; --force splits it anyway")

    def _settle(self) -> tuple[Splitter, Round]:
        for _ in range(_MOST_TRIES):
            splitter = self._splitter()
            say("running its parts alone")
            done = self._run(splitter)
            if done.doubt:
                raise Refusal(f"It cannot be split: {done.doubt}.")
            parts = splitter.parts()
            faulty = [name for name, shard in done.shards.items() if not shard["passed"]]
            if not (faulty or done.collisions) or len(parts) == 1:
                if done.execution.status or faulty:
                    break
                return splitter, done
            for collision in done.collisions:
                subject = self._context.repository.relative(collision.subject)
                say(f"{some(collision.shards)} collide over {subject}, so they stay together")
                self._join([path for name in collision.shards for path in parts[name]["files"]])
            for name in () if done.collisions else faulty:
                files = parts[name]["files"]
                partners = self._partners(files, [it for it in self._files if it not in files])
                say(f"{name} needs {some(partners)}, so they stay together")
                self._join([*files, *partners])
        write_all(2, self._output)
        raise Refusal("No way was found to make its parts pass alone.", status=1)

    def _merged(self, files: list[str]) -> list[list[str]]:
        groups: list[list[str]] = self._entry["together"]
        apart = [group for group in groups if set(group).isdisjoint(files)]
        joined = {*files, *(path for group in groups if group not in apart for path in group)}
        return [*apart, sorted(joined)] if len(joined) > 1 else apart

    def _join(self, files: list[str]) -> None:
        self._entry["together"] = self._merged(files)

    def _partners(self, files: list[str], others: list[str]) -> list[str]:
        """As few of the others as it needs, by halves."""
        for half in (others[: len(others) // 2], others[len(others) // 2 :]) if others[1:] else ():
            splitter = self._splitter(together=self._merged([*files, *half]))
            splitter.files = self._files
            name = next(name for name, it in splitter.parts().items() if files[0] in it["files"])
            if not self._run(splitter, only=name).execution.status:
                return self._partners(files, half)
        return others

    def _small_groups(self, done: Round) -> list[list[str]]:
        """Each shard has a fixed cost. Keep the sum of those to twice the whole run."""
        seconds = {name: shard["seconds"] for name, shard in done.shards.items()}
        start = min(seconds.values())
        most = max(4, int(2 * self.whole_seconds / start))
        small = sorted((it for it in seconds if it in self._files), key=lambda it: seconds[it])
        if len(seconds) <= most:
            return []
        small = sorted(small[: len(seconds) - most // 2])
        size = max(1, -(-len(small) // (most - most // 2)))
        say(f"{count(len(small), 'quick file')} are grouped, to save starting each")
        return [
            group for at in range(0, len(small), size) if len(group := small[at : at + size]) > 1
        ]
