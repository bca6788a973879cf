"""From one run's traces to a baseline for each shard that passed, and one for the session."""

from __future__ import annotations

import os
from functools import partial
from typing import TYPE_CHECKING, Any

from clickgit.base.console import some
from clickgit.store.pass_format import KEPT_PER_SHARD
from clickgit.store.passes import NewPass
from clickgit.verify.observed import Observed, joined
from clickgit.verify.outset import NotKept, Outset
from clickgit.verify.recording import Recording
from clickgit.verify.shards.code import Usage
from clickgit.verify.shards.collisions import collisions, footprint, namesakes
from clickgit_observers.files import is_under, signature
from clickgit_observers.probes.protocol import COMMON, SESSION
from clickgit_observers.probes.records import read_records
from clickgit_observers.trace.record import Trace

if TYPE_CHECKING:
    from clickgit.model.check import Check
    from clickgit.model.passes import Details, ShardFacts
    from clickgit.store.passes import Labels
    from clickgit.verify.shards.forks import Forks
    from clickgit.verify.shards.judging import ShardVerdict
    from clickgit.verify.shards.splitter import Round


def take_in(
    forks: Forks,
    done: Round,
    result: dict[str, Any],
    folder: str,
    outset: Outset,
    standings: dict[str, ShardVerdict],
) -> None:
    execution, trace, parts = done.execution, done.execution.report.trace, forks.parts()
    ran = {name: it | {"kept": []} for name, it in result["parts"].items()}
    done.shards = {n: it for n, it in ran.items() if n in parts or forks.more_orders.get("whole")}
    done.python_version = result["python"][1]
    key = forks.context.key
    for shard in done.shards.values():
        found = shard.get("modules", {}).items()
        shard["modules"] = {
            key.digest("module", n)[:12]: key.digest("module", it)[:12] for n, it in found
        }
    strays = [path for it in ran.values() for path in it.get("strays", ())]
    if strays or result.get("anew"):
        shown = some([*map(forks.context.repository.relative, strays)])
        done.doubt = result["whole"] or f"whether pytest finds {shown} depends on other tests"
        done.shards = {}
        return
    if result["whole"]:
        done.remark = f"it ran whole, as {result['whole']}"
    if trace is None or execution.interrupted or execution.timed_out:
        return
    own = {name: trace.parts.get(it["number"], Trace()) for name, it in done.shards.items()}
    done.collisions = collisions({name: footprint(it, folder) for name, it in own.items()})
    done.collisions += namesakes({name: it["modules"] for name, it in done.shards.items()})
    failed = [name for name, it in done.shards.items() if not it["passed"]]
    if hazards := set().union(*(trace.hazards | own[name].hazards for name in failed)):
        done.doubt = f"it failed while observed, and {min(hazards)}"
        return
    if failed and result["held"]:
        held = forks.context.repository.relative(result["held"])
        done.doubt = f"it failed in shards, which may have met over {held}, open from the start"
        return
    if not all(it["passed"] for name, it in ran.items() if name not in done.shards):
        return  # its files do not import together
    forks.memory["collected"] = sorted(forks.files)
    for name in failed:
        for baseline in standings[name].passes if name in standings else ():
            forks.context.store.revoke(baseline)
    try:
        _Keeper(forks, done, result, folder, Recording(forks.context, outset, execution)).keep(
            trace
        )
    except NotKept as why:
        done.remark = f"not kept: {why}"


def _settle_bytecode(traces: list[Trace]) -> None:
    """Where one shard rewrote bytecode, another refused the old file too, or got the new one."""
    touches = [(it.touches, path) for it in traces for path in it.touches if path.endswith(".pyc")]
    rewritten = {path for own, path in touches if own[path][2]}
    for own, path in touches:
        if path in rewritten and not own[path][2]:
            own[path] = signature(path), own[path][1], {}


class _Keeper:
    def __init__(
        self, forks: Forks, done: Round, result: dict[str, Any], folder: str, recording: Recording
    ) -> None:
        self._forks, self._done, self._result = forks, done, result
        self._folder, self._recording = folder, recording
        self._declared = recording.declared_states()
        self._details: dict[str, Details] = {}  # equal ones are one object, and so are encoded once

    def _observe(self, trace: Trace, number: int, common: Usage | None) -> tuple[Observed, Usage]:
        for path in [it for it in trace.touches if is_under(it + "/", self._folder)]:
            del trace.touches[path]
        moment = self._forks.moment
        observed = Observed(moment, trace, self._done.execution.report.observer)
        usage = Usage(read_records(os.path.join(self._folder, f"{number}.records")), common)
        usage.narrow(
            observed.states, moment.site, trace, partial(moment.outlines.of, self._result["python"])
        )
        return observed, usage

    def keep(self, trace: Trace) -> None:
        forks, done, parts = self._forks, self._done, self._forks.parts()
        forks.look_again()
        self._common, usage = self._observe(trace, COMMON, None)
        if not forks.known.held_still():
            raise NotKept("an installed file changed while it ran")
        states = forks.known.states | self._common.states | self._declared
        self._shared = self._recording.in_parts(states)
        _settle_bytecode(list(trace.parts.values()))
        in_doubt = {name for it in done.collisions if it.was_seen for name in it.shards}
        passes = []
        for name, shard in done.shards.items():
            if not shard["passed"] or name in in_doubt or name not in parts:
                continue
            try:
                own, _ = self._observe(
                    trace.parts.get(shard["number"], Trace()), shard["number"], usage
                )
            except NotKept as why:
                done.remark = f"{name} is not kept: {why}"
                continue
            (check,) = forks.checks(name, parts[name])
            passes.append(self._pass(check, own, shard["seconds"], {}, shard["tests"]))
            passes[-1].labels["modules"] = shard["modules"]
            shard["kept"] = [passes[-1].labels["id"]]
        try:
            # Only a pass shows that what it does at its end, such as a plugin's verdict, was well.
            if not done.execution.status and not forks.more_orders.get("whole"):
                own, _ = self._observe(trace.parts.get(SESSION, Trace()), SESSION, usage)
                more: ShardFacts = {"inventory": forks.files, "whole": self._result["whole"]}
                seconds = done.execution.seconds if self._result["whole"] else 0
                passes.append(self._pass(forks.session, own, seconds, more, 0))
                done.session = passes[-1].labels["id"]
        finally:
            forks.context.store.add(forks.context.commit, passes)

    def _pass(
        self, check: Check, own: Observed, seconds: float, more: ShardFacts, tests: int
    ) -> NewPass:
        seen = joined([self._common.observation, own.observation])
        facts: ShardFacts = {"python": self._result["python"], **more}
        details = self._recording.first_details()._replace(
            observation=seen, output=None, shard=facts
        )
        labels: Labels = {
            "id": os.urandom(8).hex(),
            "seconds": round(seconds, 3),
            "complete": seen.is_complete(check.rules),
            "most": KEPT_PER_SHARD,
            "tests": tests,
        }
        shared = self._details.setdefault(repr((seen, facts)), details)
        return NewPass(check, labels, shared, [own.states, *self._shared])
