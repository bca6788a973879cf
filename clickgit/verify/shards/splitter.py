"""A suite's shards, and where each stands: those of a written map, or vitest's files."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from clickgit.base.console import some
from clickgit.decide.changes import input_changes
from clickgit.decide.verdicts import Reuse
from clickgit.model.passes import Damaged, Details, Observation, Pass
from clickgit.store.pass_format import KEPT_PER_SHARD
from clickgit.store.passes import NewPass
from clickgit.verify.shards import javascript
from clickgit.verify.shards.judging import Moment, ShardVerdict, shard_facts
from clickgit.verify.shards.remainder import Remainder, paths_read, unread
from clickgit.verify.shards.suite import Suite, Unsplittable
from clickgit_observers.probes.parts import parts_of, share_of
from clickgit_policy.compiled import SHARDS, rules_for
from clickgit_policy.fit import matcher

if TYPE_CHECKING:
    from clickgit.git.private_folder import Lock
    from clickgit.inputs.work_tree import WorkTree
    from clickgit.model.check import Check
    from clickgit.model.inputs import Input
    from clickgit.model.passes import ShardFacts
    from clickgit.store.passes import Labels
    from clickgit.verify.context import Context
    from clickgit_observers.probes.parts import Part
    from clickgit_policy.compiled import Rules


class Splitter(Suite):
    def __init__(self, context: Context, now: WorkTree) -> None:
        super().__init__(context, now.setting.check)
        self.moment = Moment(context, now)

    def look_again(self) -> None:
        self.moment = Moment(self.context, self.moment)

    def standings(self) -> dict[str, ShardVerdict]:
        parts = self.parts()
        own = share_of(list(parts), self.plan["seconds"], list(self.parent.share))
        return {
            name: ShardVerdict(name, self.checks(name, parts[name]), self.moment) for name in own
        }

    def urgency(self, standings: dict[str, ShardVerdict]) -> dict[str, int]:
        """Those that failed last time come first, then those whose own files were edited."""
        parts, found = self.parts(), {}
        for name, standing in standings.items():
            changed = (
                {it.place.path for it in standing.miss.changes if it.place}
                if standing.miss
                else set()
            )
            is_edited = not changed.isdisjoint(parts[name]["files"])
            found[name] = 0 if name in self.memory.get("failed", ()) else 1 if is_edited else 2
        return found

    def obstacle(self) -> str:
        """Why it has to run whole, as far as its command and its map tell."""
        return javascript.obstacle(self) if self.plan["runner"] else ""

    def resolve(self, turn: Lock) -> None:
        """Find the test files. Raises Unsplittable."""
        if why := self.obstacle():
            raise Unsplittable(why)
        if self.plan["runner"]:
            self.files = javascript.test_files(self, turn)
        else:
            self.find_files()

    def find_files(self) -> None:
        """Those of a written map, which takes no command."""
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
        """The baseline, if one applies, of all that the suite does outside its shards."""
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
        return "something that it lists or reads outside its shards has changed"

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
