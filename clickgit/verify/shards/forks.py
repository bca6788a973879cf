"""pytest and unittest: one start-up, and a fork for each stale shard. See `probes/pool`."""

from __future__ import annotations

import os

from clickgit.decide.verdicts import Reuse
from clickgit.inputs.sweep import Sweep
from clickgit.model.inputs import ABSENT, FOLDER, File, State
from clickgit.model.passes import Damaged
from clickgit.runners.vocabulary import runner_name
from clickgit.runners.whole import processors
from clickgit.verify.attempt import Attempt
from clickgit.verify.outset import Outset
from clickgit.verify.shards.judging import shard_facts
from clickgit.verify.shards.splitter import Round, Splitter, Unsplittable
from clickgit_observers import aspects
from clickgit_observers.probes import protocol
from clickgit_observers.probes.parts import parts_of
from clickgit_observers.probes.records import as_record, read_records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from clickgit.git.private_folder import Lock
    from clickgit.inputs.setting import Setting
    from clickgit.model.check import Check
    from clickgit.model.inputs import Input
    from clickgit.model.passes import Pass
    from clickgit.verify.options import Options
    from clickgit.verify.shards.judging import ShardVerdict
    from clickgit_observers.probes.parts import Part

_LATER = (
    "clickgit.verify.shards.fork_recording",
    "clickgit.verify.shards.composition",
    "clickgit.store.map_notes",
)


class Known:
    """Inputs outside the work tree that a run takes over, so as not to observe them again."""

    def __init__(self, setting: Setting, part: str, states: dict[Input, State]) -> None:
        self._private, self._sweep = setting.private, Sweep(setting, part)
        self._voucher = self._private.recall(self._sweep.name)
        self.states = states if self._voucher else {}
        # An import also stats folders, and each name that a package's __init__ might have.
        self.modules = [
            setting.site.path(item.place)
            for item, state in self.states.items()
            if isinstance(item, File)
            if (item.aspect == aspects.READ and item.place.path.endswith((".py", ".so")))
            or state == ABSENT
            or (state.kind == FOLDER and state.mode)
        ]

    def held_still(self) -> bool:
        is_same = self._private.recall(self._sweep.name) == self._voucher
        return not self.states or (is_same and self._sweep.remaining() is not None)


class Forks(Splitter):
    has_own_session = True
    take_in: Callable[..., None]  # keeps what a round has shown
    more_orders: dict[str, Any] = {}  # noqa: RUF012

    def find_files(self) -> None:
        if runner_name(self.parent.argv) != self.plan["runner"]:
            raise Unsplittable(f"its map is for {self.plan['runner']}, and the command is not")
        if self.context.mode == "off":
            raise Unsplittable("a fork for each shard needs the observer")
        if session := self.session_pass():
            self.files = shard_facts(session)["inventory"]

    def parts(self) -> dict[str, Part]:
        return parts_of(self.files, dict(self.plan))

    def checks(self, name: str, part: Part) -> list[Check]:
        return [self.child(name, repr((self.plan["granularity"], part)), self.parent.argv)]

    def session_pass(self) -> Pass | None:
        verdict = self.moment.verdict(self.session)
        return verdict.baseline if isinstance(verdict, Reuse) else None

    def needs_session(self, standings: dict[str, ShardVerdict]) -> bool:
        tests = sum(each.tests or 0 for it in standings.values() for each in it.passes)
        session = self.session_pass()
        return not (session and (tests or self.parent.share or shard_facts(session)["whole"]))

    def _collected(self) -> list[list[str]]:
        """The sets of files that are known to import together."""
        found = [self.memory.get("collected", [])]
        for baseline in self.moment.baselines(self.session):
            try:
                found.append(sorted(shard_facts(baseline)["inventory"]))
            except Damaged:
                continue
        return found

    def _known_outside(self, standings: dict[str, ShardVerdict]) -> Known:
        """The outside inputs of the latest run, if their files' signatures still vouch for them."""
        passes = (
            found for it in standings.values() for found in self.moment.baselines(it.checks[0])
        )
        latest = max(passes, key=lambda baseline: baseline.time, default=None)
        try:
            if latest and not self.moment.suspects(latest, part := latest.input_parts[-1]):
                return Known(self.moment.setting, part, latest.parts.states(part))
        except Damaged:
            pass
        return Known(self.moment.setting, "", {})

    def _orders(self, standings: dict[str, ShardVerdict], stale: list[str]) -> dict[str, Any]:
        parts, current = self.parts(), {n: it for n, it in standings.items() if n not in stale}
        return {
            "root": self.context.repository.root,
            "plan": dict(self.plan),
            "share": list(self.parent.share),
            "functions": self.plan["granularity"] == "function",
            "workers": processors(),
            "current": {name: parts[name] for name in current},
            "tests": {n: sum(b.tests or 0 for b in it.passes) for n, it in current.items()},
            "urgency": self.urgency(standings),
            "seconds": self.costs,
            "collected": self._collected(),
            "known": self.known.modules,
            "whole": False,
            "survey": False,
        } | self.more_orders

    def run(
        self, standings: dict[str, ShardVerdict], stale: list[str], options: Options, turn: Lock
    ) -> Round:
        private, now = self.context.private, self.moment.live()
        attempt = Attempt(self.context, now, options, turn)
        self.known = self._known_outside({} if options.fresh else standings)
        name = f"exchanges/{attempt.id}"
        private.write(f"{name}/{protocol.ORDERS}", as_record(self._orders(standings, stale)))
        folder = os.path.realpath(os.path.join(private.writable, name))
        try:
            outset = Outset(now, attempt.executable)
            attempt.execute(attempt.observers(), {protocol.EXCHANGE_VARIABLE: folder}, _LATER)
            done = Round(attempt.id, attempt.execution)
            done.was_split = os.listdir(folder) != [protocol.ORDERS]
            results = read_records(os.path.join(folder, protocol.RESULT))
            if len(results) == 1 and "files" in results[0]:
                self.files = results[0]["files"]
                self.take_in(self, done, results[0], folder, outset, standings)
            elif done.was_split:
                done.remark = "not kept: the runner ended without running its session"
                done.execution.report.status = done.execution.status or int(not results)
            return done
        finally:
            for entry in os.listdir(folder):
                os.unlink(os.path.join(folder, entry))
            os.rmdir(folder)
