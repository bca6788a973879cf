"""Shards that are commands of their own: those of a written map, and vitest's files."""

from __future__ import annotations

import os
import time
from typing import TYPE_CHECKING

from clickgit.base.console import say, some
from clickgit.decide.changes import input_changes
from clickgit.decide.verdicts import Reuse
from clickgit.git.private_folder import discard, load
from clickgit.model.passes import Damaged, Details, Observation, Pass
from clickgit.runners.whole import Execution
from clickgit.store.pass_format import KEPT_PER_SHARD
from clickgit.store.passes import NewPass
from clickgit.verify.shards import javascript
from clickgit.verify.shards.collisions import collisions
from clickgit.verify.shards.judging import shard_facts
from clickgit.verify.shards.remainder import Remainder, paths_read, unread
from clickgit.verify.shards.splitter import Round, Splitter, Unsplittable
from clickgit.verify.workers import Worker, run_workers
from clickgit_observers.probes.parts import cost_of, parts_of
from clickgit_policy.compiled import SHARDS, rules_for
from clickgit_policy.fit import matcher

if TYPE_CHECKING:
    from clickgit.git.private_folder import Lock
    from clickgit.model.check import Check
    from clickgit.model.inputs import Input
    from clickgit.model.passes import ShardFacts
    from clickgit.store.passes import Labels
    from clickgit.verify.options import Options
    from clickgit.verify.shards.judging import ShardVerdict
    from clickgit_observers.probes.parts import Part
    from clickgit_policy.compiled import Rules


class Commands(Splitter):
    def obstacle(self) -> str:
        return javascript.obstacle(self) if self.plan["runner"] else ""

    def resolve(self, options: Options, turn: Lock) -> None:
        if why := self.obstacle():
            raise Unsplittable(why)
        if self.plan["runner"]:
            self.files = javascript.test_files(self, turn)
        else:
            self.find_files()

    def find_files(self) -> None:
        repository, is_listed = self.context.repository, matcher(self.plan["paths"])
        known = repository.unignored_files()
        present = [it for it in known if os.path.lexists(repository.absolute(it))]
        self.files = sorted({path for path in present if is_listed(path)})
        if not self.files or SHARDS in self.files:
            raise Unsplittable("its inventory is empty, or holds the map itself")
        owners: dict[str, list[str]] = {path: [] for path in self.files}
        for shard in self.plan["shards"]:
            covered = list(filter(matcher(shard["covers"]), present))
            if not covered or (strays := [it for it in covered if it not in owners]):
                what = f"{strays[0]}, which is not in the inventory" if covered else "no file"
                raise Unsplittable(f"its shard {shard['id']} covers {what}")
            for path in covered:
                owners[path].append(shard["id"])
        for path, names in owners.items():
            if len(names) != 1:
                raise Unsplittable(f"{path} is covered by {some(names) or 'no shard'}, not by one")

    def parts(self) -> dict[str, Part]:
        if self.plan["runner"]:
            return parts_of(self.files, {"together": self.plan["together"], "split": {}})
        return {
            shard["id"]: {"files": list(filter(matcher(shard["covers"]), self.files)), **shard}
            for shard in self.plan["shards"]
        }

    def checks(self, name: str, part: Part) -> list[Check]:
        group = part.get("commands") or [javascript.command_for(self, part["files"])]
        return [self.child(name, repr(group), argv, self._rules(argv, group)) for argv in group]

    def _rules(self, argv: list[str], group: list[list[str]]) -> Rules:
        """The parent's settings, and whatever the other policy files say of this very command."""
        parent, own = self.parent.rules, rules_for(self.context.policy, "", argv, group)
        return {
            **parent,
            "safe_changes": own["safe_changes"],
            "dependencies": own["dependencies"] or parent["dependencies"],
            "inputs": [*parent["inputs"], *own["inputs"]],
            "digest": f"{parent['digest']} {own['digest']}",
        }

    def _shard_inputs(self) -> set[Input]:
        """Those of each shard's pass that applies, or else of its latest."""
        checks = [check for name, part in self.parts().items() for check in self.checks(name, part)]
        found: set[Input] = set()
        for check in checks:
            verdict = self.moment.verdict(check)
            own = [verdict.baseline] if isinstance(verdict, Reuse) else self.moment.baselines(check)
            found.update(own[0].states() if own else ())
        return found

    def session_pass(self) -> Pass | None:
        for baseline in self.moment.baselines(self.session):
            try:
                facts = shard_facts(baseline)
                if facts["inventory"] != self.files or input_changes(baseline, self.moment):
                    continue
                if not unread(
                    self,
                    facts["left_to_shards"],
                    paths_read(self._shard_inputs(), self.context.site),
                ):
                    return baseline
            except (Damaged, KeyError):
                continue
        return None

    def why_no_session(self) -> str:
        if untested := self.memory.get("untested"):
            return f"no shard reads {untested}, which may depend on what has changed"
        return super().why_no_session()

    def keep_session(self, whole: Pass | None) -> None:
        """Only a whole run that was kept knows what the parent does beyond its shards."""
        if whole is None:
            return
        self.look_again()
        rest = Remainder(self, whole.states(), self._shard_inputs())
        self.remember(untested=rest.untested and self.context.repository.relative(rest.untested))
        labels: Labels = {"id": os.urandom(8).hex(), "seconds": 0, "complete": True}
        labels["most"] = KEPT_PER_SHARD
        facts: ShardFacts = {"inventory": self.files, "left_to_shards": rest.left_to_shards}
        details = Details(self.context.site, "", {}, Observation(), shard=facts)
        self.context.store.add(
            self.context.commit, [NewPass(self.session, labels, details, [rest.states])]
        )

    def run(
        self, standings: dict[str, ShardVerdict], stale: list[str], options: Options, turn: Lock
    ) -> Round:
        done, private = Round(os.urandom(8).hex(), Execution()), self.context.private
        urgency, costs = self.urgency(standings), self.costs
        order = sorted(stale, key=lambda name: (urgency[name], -cost_of(name, costs)))
        names = {standings[name].checks[0].id: name for name in order}
        footprints, began = {}, time.monotonic()

        def job_for(first: Check) -> list[str]:
            checks = standings[names[first.id]].checks
            job = [(it.id, it.argv, it.folder, "", it.rules, it.shard) for it in checks]
            private.save(
                name := f"drafts/{done.id}-{first.id}", (job, options.fresh, self.context.session)
            )
            return ["run-shard", os.path.join(private.writable, name)]

        firsts = [standings[name].checks[0] for name in order]
        for _, worker in run_workers(self.context, firsts, job_for):
            if worker:
                path = os.path.join(private.writable, f"drafts/{done.id}-{worker.check.id}")
                name, found = names[worker.check.id], load(path)
                discard(path)
                self._take(done, name, worker, found if isinstance(found, dict) else {}, options)
                self.note_round(done)  # so that a failure shows at once
                if prints := done.shards[name].get("footprint"):
                    footprints[name] = prints
        done.execution.seconds = time.monotonic() - began
        done.collisions = collisions(footprints)
        if self.plan["runner"] and any(
            javascript.has_coverage(it[2]) for it in footprints.values()
        ):
            done.doubt = "its configuration turns on coverage, which speaks of the whole run"
        return done

    def _take(
        self, done: Round, name: str, worker: Worker, found: dict[str, object], options: Options
    ) -> None:
        status = worker.process.returncode or int(not found)
        seconds = time.monotonic() - worker.began
        done.shards[name] = {"passed": not status, "seconds": seconds, "kept": [], **found}
        done.execution.report.status = done.execution.status or status
        done.execution.interrupted |= bool(found.get("interrupted"))
        worker.copy_output(options.streams[0])
        if status and options.streams[1] == 2:
            say(f"{worker.check.label} failed")
