"""Measuring a suite, and finding a way to split it in which every part passes alone."""

from __future__ import annotations

import os
import tempfile
from collections import Counter
from typing import TYPE_CHECKING, Any

from clickgit.base.console import count, duration, say, some, write_all
from clickgit.base.errors import Refusal
from clickgit.model.check import Check
from clickgit.runners.vocabulary import runner_name
from clickgit.runners.whole import exit_as
from clickgit.verify.assessment import Assessment
from clickgit.verify.attempt import Attempt
from clickgit.verify.options import Options
from clickgit.verify.shards import javascript
from clickgit.verify.shards.admission import ADMITTED, Admission
from clickgit.verify.shards.choice import splitter_for
from clickgit.verify.shards.forks import Forks
from clickgit.verify.shards.proposal import compiled
from clickgit.verify.shards.splitter import Round, Splitter, Unsplittable
from clickgit_observers.probes.parts import test_files

if TYPE_CHECKING:
    from clickgit.verify.context import Context

Entry = dict[str, Any]

# Below this much to save, starting shards costs more than it gains.
LEAST_SECONDS = 0.25
_LEAST_PIECE_SECONDS = 0.15
_MOST_PIECES, _MOST_TRIES = 12, 8
_SHOWN_BYTES = 8_000


class NotWorthIt(Exception):
    """Why the suite is better kept whole."""


def runner_of(check: Check) -> str:
    argv = javascript.direct_command(check.argv, check.folder) or check.argv
    name = runner_name(argv)
    if name not in ("pytest", "unittest", *javascript.RUNNERS):
        hint = "For any other command, list its shards by hand in .click/evidence-shards.json."
        raise Refusal("Only pytest, unittest and vitest are split automatically.", hint)
    return name


class Survey:
    def __init__(self, context: Context, check: Check, force: bool) -> None:
        self._context, self._check, self._force = context, check, force
        subject: Entry = {"check": check.name} if check.name else {"checks": [check.argv]}
        self._entry: Entry = subject | {"runner": runner_of(check), "together": [], "split": {}}
        self._is_python = self._entry["runner"] not in javascript.RUNNERS
        if self._is_python:
            self._entry["granularity"] = "function"
        self.whole_seconds = 0.0
        self._output = b""

    def _splitter(self, **changes: Any) -> Splitter:
        check, plan = self._check, compiled(self._context, self._entry | changes)
        trial = Check(check.id, check.argv, check.folder, check.name, {**check.rules, "plan": plan})
        return splitter_for(self._context, Assessment(self._context, trial).now)

    def _run(self, splitter: Splitter, only: str = "", whole: bool = False) -> Round:
        """Every shard, or `only` one, or all as one."""
        with tempfile.TemporaryFile() as said, self._context.private.lock(self._check.id) as turn:
            options = Options(fresh=True, sink=said.fileno())
            try:
                splitter.resolve(options, turn)
            except Unsplittable as why:
                raise Refusal(f"It cannot be split: {why}.") from None
            if whole:
                say(f"running {self._check.label} whole, to measure it")
            if only:
                splitter.files = self._files
            standings = splitter.standings()
            if isinstance(splitter, Forks):
                splitter.more_orders = {
                    "survey": True,
                    "whole": whole,
                    "collected": [sorted(self._files)],
                }
            if whole and not self._is_python:
                attempt = Attempt(self._context, splitter.moment.live(), options, turn)
                attempt.execute(attempt.observers())
                done = Round(attempt.id, attempt.execution)
            else:
                done = splitter.run(standings, [only] if only else list(standings), options, turn)
            if whole:
                noted = Attempt(self._context, splitter.moment.live(), options, turn)
                noted.id, noted.execution = done.id, done.execution
                noted.add_to_journal("it was measured, in order to split it")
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
        if not self._is_python:
            start = min(shard["seconds"] for shard in done.shards.values())
            self._require_gain(sum(shard["seconds"] - start for shard in done.shards.values()))
        pieces, groups = self._pieces(done) if self._is_python else {}, self._small_groups(done)
        if pieces or groups:
            self._entry["split"] = pieces
            for group in groups:
                self._join(group)
            splitter, done = self._settle()
        if len(done.shards) < 2:
            raise NotWorthIt("it has only one part that can run alone")
        splitter.memory["collected"] = sorted(self._files)
        splitter.note_round(done)
        splitter.remember(clashed=False, whole_seconds=self.whole_seconds)
        if self._is_python:
            Admission(splitter).set(ADMITTED)
        self._context.store.flush()
        seconds = {name: round(it["seconds"], 2) for name, it in sorted(done.shards.items())}
        return {name: value for name, value in self._entry.items() if value} | {"seconds": seconds}

    def _measure_whole(self) -> None:
        splitter = self._splitter()
        if self._entry["runner"] == "jest":
            raise NotWorthIt(splitter.obstacle())
        done = self._run(splitter, whole=True)
        if done.doubt and not done.shards:
            raise Refusal(f"It cannot be split: {done.doubt}.")
        if done.execution.status:
            before = Assessment(self._context, self._check)
            for verdict in before.applying():
                self._context.store.revoke(verdict.baseline)
            if self._check.rules["plan"]:
                Admission(splitter_for(self._context, before.now)).hear_of_whole_failure()
            self._context.store.flush()
            write_all(2, self._output)
            raise Refusal("The suite must pass before it can be split.", status=1)
        if self._is_python and not done.shards:
            why = done.remark or "that needs CPython 3.10 or later, and an observer"
            raise Refusal(f"It cannot be split: {why}.")
        self._files, self.whole_seconds = splitter.files, done.execution.seconds
        self._tests = _outcomes(done)
        if self._is_python:
            if done.python_version < 0x030C0000:
                self._entry["granularity"] = "file"
            self._require_gain(sum(it["seconds"] for it in done.shards.values()))

    def _require_gain(self, seconds: float) -> None:
        if seconds < LEAST_SECONDS and not self._force:
            raise NotWorthIt(f"its tests take only {duration(seconds)}; --force splits it anyway")

    def _faulty(self, splitter: Splitter, done: Round) -> list[str]:
        """The shards that fail, or whose tests or outcomes are not those of the whole run."""
        parts = splitter.parts()
        apart = _outcomes(done)
        differing = {path for path, _, _ in (apart - self._tests) + (self._tests - apart)}
        return [
            name
            for name, shard in done.shards.items()
            if not shard["passed"] or not differing.isdisjoint(parts[name]["files"])
        ]

    def _settle(self) -> tuple[Splitter, Round]:
        for _ in range(_MOST_TRIES):
            splitter = self._splitter()
            say("running its parts alone")
            done = self._run(splitter)
            if done.doubt and not self._is_python:
                raise Refusal(f"It cannot be split: {done.doubt}.")
            parts, faulty = splitter.parts(), self._faulty(splitter, done)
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
                if self._entry["split"].pop(files[0], None) or any(
                    it.startswith(f"{files[0]}#") for it in parts
                ):
                    say(f"the tests of {files[0]} depend on each other, so it stays in one piece")
                else:
                    others = [it for it in test_files(self._files) if it not in files]
                    partners = self._partners(files, others)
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
        for path in files:
            self._entry["split"].pop(path, None)

    def _partners(self, files: list[str], others: list[str]) -> list[str]:
        """As few of the others as it needs, by halves."""
        for half in (others[: len(others) // 2], others[len(others) // 2 :]) if others[1:] else ():
            splitter = self._splitter(together=self._merged([*files, *half]), split={})
            splitter.files = self._files
            name = next(name for name, it in splitter.parts().items() if files[0] in it["files"])
            if not self._faulty(splitter, self._run(splitter, only=name)):
                return self._partners(files, half)
        return others

    def _pieces(self, done: Round) -> dict[str, list[list[str]]]:
        """Slow files in pieces, each worth several times what it costs to import the file again."""
        found = {}
        for path, shard in done.shards.items():
            costs: dict[str, float] = {}
            for _, test, _, seconds in shard["outcomes"].values():
                costs[test] = costs.get(test, 0) + seconds
            total = sum(costs.values())
            least = max(_LEAST_PIECE_SECONDS, 3 * shard["loading"], total / _MOST_PIECES)
            pieces: list[list[str]] = [[]]
            load = 0.0
            for test in sorted(costs, key=lambda it: -costs[it]):
                pieces[-1].append(test)
                load, total = load + costs[test], total - costs[test]
                if load >= least and total >= min(least, _LEAST_PIECE_SECONDS / 3):
                    pieces, load = [*pieces, []], 0
            if path in self._files and "" not in costs and pieces[:-1]:
                found[path] = [sorted(piece) for piece in pieces[:-1]]
        return found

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


def _outcomes(done: Round) -> Counter[tuple[str, str, str]]:
    """By file, name and outcome. Parameters are left out, as their ids may be random."""
    tests = (it for shard in done.shards.values() for it in shard.get("outcomes", {}).values())
    return Counter((path, name, outcome) for path, name, outcome, _ in tests)
