"""Turning a pass into a baseline, if its inputs held still."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from clickgit.git.work_tree import MISSING, as_committed, core_digest, net_changes
from clickgit.inputs.asked import stdin_offer
from clickgit.inputs.footprint import Footprint
from clickgit.inputs.installed import is_environment
from clickgit.model import inputs
from clickgit.model.inputs import ABSENT, UNKNOWN, File, Input, Placed, State
from clickgit.model.passes import Damaged, Details, Observation, Pass, Surroundings
from clickgit.model.places import ABSOLUTE, HOME, TREE, Place
from clickgit.runners.whole import Execution
from clickgit.store.pass_format import KEPT_PER_SHARD
from clickgit.store.passes import NewPass
from clickgit.verify.anchoring import Anchoring
from clickgit.verify.context import Context
from clickgit.verify.observed import EXAMINED_STDIN, Observed, in_work_tree, rough_states
from clickgit.verify.outset import NotKept, Outset
from clickgit.verify.surroundings import survey, with_traced
from clickgit_observers import ambient, aspects
from clickgit_observers.files import CTIME, SECOND, signature
from clickgit_observers.trace.record import Trace
from clickgit_policy.fit import safety_test

if TYPE_CHECKING:
    from clickgit.model.passes import Sharing
    from clickgit.store.journal import FailedContent
    from clickgit.store.passes import Labels

States = dict[Input, State]
_MOST_EDITS_NOTED = 500


class Recording:
    """Made once the run has ended."""

    def __init__(self, context: Context, outset: Outset, execution: Execution) -> None:
        self._context, self._outset, self._execution = context, outset, execution
        self._now, self._check = outset.now, outset.now.setting.check
        self._repository, self._trace = context.repository, execution.report.trace
        self.defer_flush = False  # what it keeps can be worked out again
        self.traced_before = Surroundings()  # of earlier runs, whose tests this one reused
        self._now.forget()

    def keep(self, run_id: str, earlier: list[Pass], sharing: Sharing | None = None) -> list[str]:
        """Store the baseline, or raise NotKept. Returns what keeps its observation incomplete."""
        details = self.first_details()._replace(shards=sharing)
        declared, seconds = self.declared_states(self._trace), self._execution.seconds
        if not self._trace:
            return self.keep_states(
                details, self._bare_states() | declared, run_id, seconds, earlier
            )
        observed = self.observed()
        anchored = Anchoring(self._now, observed.states, self._trace)
        details = details._replace(observation=observed.observation, ties=anchored.ties)
        return self.keep_states(details, anchored.states | declared, run_id, seconds, earlier)

    def observed(self) -> Observed:
        """Raises NotKept unless its inputs held still."""
        assert self._trace is not None
        return Observed(self._now, self._trace, self._execution.report.observer)

    def keep_states(
        self, details: Details, states: States, run_id: str, seconds: float, earlier: list[Pass]
    ) -> list[str]:
        check, context, seen = self._check, self._context, details.observation
        gaps = [*seen.gaps, *(f"it connected to {name}" for name in seen.services(check.rules))]
        details = self._with_tree(details, states, is_complete=not gaps)
        if check.name:
            details = self._with_surroundings(details, states)
        if check.rules["safe_changes"]:
            details = details._replace(read_before=_read_before(earlier, states))
        labels: Labels = {"id": run_id, "seconds": round(seconds, 3), "complete": not gaps}
        if context.contract:
            labels["contract"] = context.contract
        if check.is_split or check.shard:
            labels["most"] = KEPT_PER_SHARD
        context.store.add(
            context.commit,
            [NewPass(check, labels, details, self.in_parts(states))],
            self.defer_flush,
        )
        used = {
            path for it in states if isinstance(it, Placed) for path in context.site.paths(it.place)
        }
        self._now.contents.save(used | set(self._outset.signatures))
        return gaps

    def _with_surroundings(self, details: Details, states: States) -> Details:
        outset, seen = self._outset, states if details.observation.observer else None
        around = survey(self._now.setting, seen, self._trace, outset.began, outset.ignored)
        return details._replace(surroundings=with_traced(around, self.traced_before))

    def glimpse(self) -> tuple[Details, States]:
        """What a baseline would have said, roughly, of a run that is not kept."""
        states = rough_states(self._now, self._trace) if self._trace else {}
        return self._with_surroundings(self.first_details(), states), states

    def failed_content(self) -> FailedContent | None:
        """For the journal: the work tree that a run failed on; None if it was edited meanwhile."""
        if self._outset.tree is None or len(self._outset.tree["dirty"]) > _MOST_EDITS_NOTED:
            return None
        seen = Footprint(rough_states(self._now, self._trace)) if self._trace else None
        before, after = as_committed(self._outset.tree), as_committed(self._now.tree())
        for path, pair in net_changes(self._repository, before, after).items():
            is_its_own = path in seen.outputs if seen else pair[0] == MISSING
            if not is_its_own and (seen is None or seen.reaches(path, MISSING in pair)):
                return None
        edits = before["dirty"].items()
        unused = [path for path, pair in edits if seen and not seen.reaches(path, MISSING in pair)]
        return {"tree": before, "unused": unused}

    def in_parts(self, states: States) -> tuple[States, States, States]:
        """The project's own, what is installed in its tree, and the rest.

        The last two rarely change, so passes share them, and they are stored and compared once.
        """
        parts: tuple[States, States, States] = {}, {}, {}
        env, site = self._now.setting.env, self._now.site
        scratch = site.place(os.path.realpath(env.get("TMPDIR") or "/tmp"))
        is_installed = cache(lambda folder: bool(folder) and is_environment(site.root, folder))
        for item, state in states.items():
            at = 0
            if isinstance(item, Placed) and item.place.anchor == TREE:
                at = int(is_installed(item.place.path.rpartition("/")[0]))
            elif isinstance(item, Placed) and item.place.anchor in (HOME, ABSOLUTE):
                at = 0 if state == ABSENT and item.place.parent == scratch else 2
            parts[at][item] = state
        return parts

    def can_repeat(self) -> bool:
        """Whether a second run would meet what this one met. One that fixed files would not."""
        try:
            self.observed()
        except NotKept:
            return False
        return True

    def first_details(self) -> Details:
        """What is known of a run that nobody observed."""
        now, outset, report = self._now, self._outset, self._execution.report
        executed = in_work_tree(self._repository, [outset.executable] if os.name == "posix" else [])
        return Details(
            now.site,
            self._check.rules["digest"],
            now.own_variables,
            Observation(report.observer, [report.refusal or "the observer is off"], (), executed),
            now.content(outset.executable).content,
            output=self._execution.output,
            revision=outset.revision if outset.revision == now.revision() else "",
        )

    def declared_states(self, trace: Trace | None = None) -> States:
        """Raises NotKept unless they are as they were before the run.

        What the `trace` shows it to have written is its output, and is judged as that.
        """
        repository, states = self._repository, {}
        written = {path for path, touch in trace.touches.items() if touch[2]} if trace else set()
        for item, before in self._outset.declared.items():
            if before.kind == UNKNOWN:
                raise NotKept(before.content)
            now = states[item] = self._now.state(item) or ABSENT
            differing = {repository.absolute(it) for it, _ in {*before.members} ^ {*now.members}}
            if now != before and not (differing and differing <= written):
                name = " ".join(item[0]) if isinstance(item, inputs.CommandOutput) else item[0]
                raise NotKept(f"the input {name} changed while it ran")
        for path, seen in self._outset.signatures.items():
            if signature(path) != seen and path not in written:
                raise NotKept(f"{repository.relative(path)} changed while it ran")
        return states

    def _bare_states(self) -> States:
        now, offer = self._now, self._outset.stdin
        if offer == ambient.WAITING or stdin_offer(now.setting) != offer:
            raise NotKept("it may have read from its standard input")
        items = File(now.site.place(self._outset.executable), aspects.READ), EXAMINED_STDIN
        return {item: now.state(item) or ABSENT for item in items}

    def _with_tree(self, details: Details, states: States, is_complete: bool) -> Details:
        """Keep the Git state, for policy, receipts and same-revision reuse."""
        before, began, rules = self._outset.tree, self._outset.began, self._check.rules
        if before is None or (is_complete and not self._check.name and not rules["safe_changes"]):
            return details
        repository, after, is_safe = self._repository, self._now.tree(), safety_test(rules)
        moved = list(net_changes(repository, before, after))
        if is_complete:
            # Git looks a moment after we did, and must not have seen a newer input than the run.
            looks = [
                File(Place(TREE, p), it) for p in moved for it in (aspects.READ, *aspects.STATTED)
            ]
            moved = [
                it.place.path for it in looks if it in states and self._now.state(it) != states[it]
            ]
        else:
            # An edit that was undone before the end leaves only its change time behind.
            paths = (*repository.tracked_files(), *after["dirty"])
            moved += [p for p in paths if signature(repository.absolute(p))[CTIME] >= began]
            moved = [path for path in moved if not is_safe(path)]
            moved += ["HEAD"] if repository.switched_since(began / SECOND) else []
        if moved:
            raise NotKept(f"{moved[0]} changed while it ran")
        if safe := rules["safe_changes"]:
            core = core_digest(repository, after["tree"], is_safe)
            details = details._replace(policy=safe["digest"], core=core)
        return details._replace(tree=after)


def _read_before(earlier: list[Pass], states: States) -> list[Place]:
    """The files that this run only stat-ed and an earlier one read. Policy cannot excuse them."""
    read: set[Place] = set()
    for baseline in earlier:
        with suppress(Damaged):
            read.update(baseline.details.read_before)
            files = (it for it in baseline.states() if isinstance(it, File))
            read.update(it.place for it in files if it.aspect == aspects.READ)
    return sorted(it for it in read if it.anchor == TREE and File(it, aspects.READ) not in states)
