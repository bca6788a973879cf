"""Turning a pass into a baseline, if its inputs held still."""

from __future__ import annotations

import os
import sys
import time

from clickgit.decide.ladder import unignored
from clickgit.inputs.contents import type_of
from clickgit.inputs.derived import UNKNOWN, stdin_state
from clickgit.inputs.work_tree import COMMAND, DECLARED, Snapshot
from clickgit.model.passes import Damaged, Pass
from clickgit.store.passes import KEPT_PER_SHARD
from clickgit.verify.observed import (
    EXAMINED_STDIN,
    NotKept,
    Observed,
    describe_observation,
    in_work_tree,
)
from clickgit_observers import ambient, inputs
from clickgit_observers.files import CTIME, SECOND, signature
from clickgit_policy.compiled import is_literal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.model.passes import Facts
    from clickgit.runners.whole import Execution
    from clickgit_observers.files import Signature
    from clickgit_observers.inputs import Input
    from clickgit_observers.trace.record import Trace


class Recording:
    """Made just before a run, to note what must be the same after it."""

    def __init__(self, now: Snapshot, executable: str, is_observed: bool = True) -> None:
        self._now = now
        self._repository = now.context.repository
        self._trace: Trace | None = None
        self._began = time.time_ns()
        rules = now.check.rules
        now.forget()
        now.contents.borrow()
        # An observation stands in for wildcards, unless a service may read files for the check.
        narrowed = not rules["ignore_services"]
        patterns = [p for p in rules["dependencies"] if is_literal(p[0]) or not narrowed]
        patterns += rules["inputs"]
        declared: list[Input] = [
            (DECLARED, pattern, expression) for pattern, expression in patterns
        ]
        declared += [(COMMAND, "\0".join(argv), "") for argv in rules["input_commands"]]
        declared.append((inputs.PROGRAM, now.check.argv[0], "1"))
        self._declared = {item: now.state(item) for item in declared}
        self._executable = os.path.realpath(executable)
        self._signatures = self._declared_signatures()
        is_blind = now.check.name and not (is_observed and sys.platform == "linux")
        self._ignored = self._repository.ignored_paths() if is_blind else []
        self._stdin = stdin_state(now)
        self._revision = now.context.revision()
        needs_tree = now.check.name or rules["safe_changes"] or self._revision
        self.tree = now.tree() if needs_tree else None

    def _declared_signatures(self) -> dict[str, Signature]:
        states = (state for item, state in self._declared.items() if item[0] == DECLARED)
        paths = [path for state in states for path in state.split("\0")[::2] if path]
        return {path: signature(path) for path in (self._executable, *paths)}

    def keep(self, execution: Execution, run_id: str, earlier: list[Pass]) -> list[str]:
        """Store the baseline, or raise NotKept. Returns what keeps its observation incomplete."""
        facts, trace = self.first_facts(execution), execution.report.trace
        declared = self.declared_states(trace)
        if trace:
            observed = Observed(self._now, trace)
            describe_observation(facts, [observed.facts])
        states = observed.states if trace else self._bare_states()
        self._trace = trace
        return self.keep_states(facts, states | declared, run_id, execution.seconds, earlier)

    def keep_states(
        self,
        facts: Facts,
        states: dict[Input, str],
        run_id: str,
        seconds: float,
        earlier: list[Pass],
    ) -> list[str]:
        now, rules = self._now, self._now.check.rules
        outside = unignored(facts["connections"], rules["ignore_services"])
        gaps = [*facts["gaps"], *(f"it connected to {name}" for name in outside)]
        self._add_tree(facts, states, complete=not gaps)
        if now.check.name:
            self._add_surroundings(facts, states)
        if rules["safe_changes"]:
            facts["read_before"] = _read_before(earlier, states)
        fields = {"id": run_id, "seconds": round(seconds, 3), "inputs": len(states)}
        fields |= {"name": now.check.name, "complete": not gaps}
        if now.context.contract:
            fields["contract"] = now.context.contract
        if now.check.rules["plan"] or now.check.shard:
            fields["most"] = KEPT_PER_SHARD
        parts = [facts, *self.near_and_far(states)]
        now.context.store.add_pass(now.check.id, now.context.commit, fields, parts)
        now.contents.save({item[1] for item in states} | set(self._signatures))
        return gaps

    def _add_surroundings(self, facts: Facts, states: dict[Input, str]) -> None:
        from clickgit.inputs.selectors import selectors
        from clickgit.verify.surroundings import survey

        used = [path for _, path, _ in states] if facts["observer"] else None
        facts["selectors"] = selectors(self._now.env, self._now.check.rules["env"])
        facts["surroundings"] = survey(self._now, used, self._trace, self._began, self._ignored)

    def seen_states(self, execution: Execution) -> dict[Input, str] | None:
        """Roughly, for a run that earns no baseline: what each of its inputs was, if observed."""
        from clickgit_observers.trace.classify import Observation

        if (whole := execution.report.trace) is None:
            return None
        now, states = self._now, {}
        for trace in (whole, *whole.parts.values()):
            setting = self._repository.root, now.check.folder, now.check.argv, now.env
            for item in Observation(trace, *setting).inputs:
                if item[0] == inputs.NAMES:
                    states[item] = now.state(item)
                elif touch := trace.touches.get(item[1]):
                    states[item] = type_of(item[1], touch[0])
        return states

    def glimpse(self, execution: Execution) -> tuple[Facts, dict[Input, str]]:
        """What a baseline would have said of a pass that is not kept."""
        facts, states = self.first_facts(execution), self.seen_states(execution) or {}
        self._trace = execution.report.trace
        self._add_surroundings(facts, states)
        return facts, states

    def near_and_far(self, states: dict[Input, str]) -> tuple[dict[Input, str], dict[Input, str]]:
        near: dict[Input, str] = {}
        far: dict[Input, str] = {}
        scratch = os.path.realpath(self._now.env.get("TMPDIR") or "/tmp")
        for item, state in states.items():
            settled = item[1].startswith("/") and not item[1].startswith(self._repository.root)
            transient = state == "absent" and os.path.dirname(item[1]) == scratch
            (far if settled and not transient else near)[item] = state
        return near, far

    def can_repeat(self, execution: Execution) -> bool:
        """Whether a second run would meet what this one met. One that fixed files would not."""
        assert execution.report.trace is not None
        try:
            self._now.forget()
            Observed(self._now, execution.report.trace)
        except NotKept:
            return False
        return True

    def first_facts(self, execution: Execution) -> Facts:
        """What is known of a run that nobody observed."""
        return {
            "variables": self._now.variables,
            "selectors": [],
            "executable": self._now.content(self._executable),
            "executed": in_work_tree(
                self._repository, [self._executable] if os.name == "posix" else []
            ),
            "linked_checkout": "",
            "binds_path": True,
            "networked": True,
            "definition": self._now.check.rules["digest"],
            "observer": execution.report.observer,
            "gaps": [execution.report.refusal or "the observer is off"],
            "connections": [],
            "warm": False,
            "read_before": [],
            "tree": None,
            "revision": self._revision if self._revision == self._now.context.revision() else "",
            "policy": "",
            "core": "",
            "output": execution.output,
        }

    def declared_states(self, trace: Trace | None = None) -> dict[Input, str]:
        """Call once the run has ended. Raises NotKept unless they are as they were before it.

        What the `trace` shows it to have written is its output, and is judged as that.
        """
        self._now.forget()
        written = {path for path, touch in trace.touches.items() if touch[2]} if trace else set()
        states = {item: self._now.state(item) for item in self._declared}
        for item, before in self._declared.items():
            if before.startswith(UNKNOWN):
                raise NotKept(before.split(" ", 2)[2])
            if states[item] != before and not _is_own_work(item, before, states[item], written):
                raise NotKept(f"the input {item[1].replace(chr(0), ' ')} changed while it ran")
        for path, seen in self._signatures.items():
            if signature(path) != seen and path not in written:
                raise NotKept(f"{self._repository.relative(path)} changed while it ran")
        return states

    def _bare_states(self) -> dict[Input, str]:
        if self._stdin == ambient.WAITING or stdin_state(self._now) != self._stdin:
            raise NotKept("it may have read from its standard input")
        items = (inputs.READ, self._executable, ""), EXAMINED_STDIN
        return {item: self._now.state(item) for item in items}

    def _add_tree(self, facts: Facts, states: dict[Input, str], complete: bool) -> None:
        """Keep the Git state, for policy, receipts and same-revision reuse."""
        if self.tree is None or (
            complete and not self._now.check.name and not self._now.check.rules["safe_changes"]
        ):
            return
        from clickgit.git.work_tree import core_digest, net_changes
        from clickgit_policy.fit import safety_test

        rules, repository, after = self._now.check.rules, self._repository, self._now.tree()
        is_safe = safety_test(rules)
        moved = list(net_changes(repository, self.tree, after))
        if complete:
            # Git looks a moment after we did, and must not have seen a newer input than the run.
            read = (item for item in states if item[0] in (inputs.READ, inputs.STAT))
            newer = {item[1] for item in read if moved and self._now.state(item) != states[item]}
            moved = [path for path in moved if repository.absolute(path) in newer]
        else:
            # An edit that was undone before the end leaves only its change time behind.
            paths = (*repository.tracked_files(), *after["dirty"])
            moved += [p for p in paths if signature(repository.absolute(p))[CTIME] >= self._began]
            moved = [path for path in moved if not is_safe(path)]
            moved += ["HEAD"] if repository.switched_since(self._began / SECOND) else []
        if moved:
            raise NotKept(f"{moved[0]} changed while it ran")
        facts["tree"] = after
        if not facts["observer"] and (check := self._now.check).name:
            from clickgit.inputs.checkouts import linked_checkout

            place = repository.root, check.folder
            facts["linked_checkout"] = linked_checkout(*place, check.argv, self._now.env)
        if safe := rules["safe_changes"]:
            facts["policy"] = safe["digest"]
            facts["core"] = core_digest(repository, after["tree"], is_safe)


def _is_own_work(item: Input, before: str, after: str, written: set[str]) -> bool:
    from clickgit.inputs.declared import file_changes

    return item[0] == DECLARED and all(path in written for path, _ in file_changes(before, after))


def _read_before(earlier: list[Pass], states: dict[Input, str]) -> list[str]:
    """The files that this run only stat-ed and an earlier one read. Policy cannot excuse them."""
    read: set[str] = set()
    for baseline in earlier:
        try:
            read.update(baseline.facts["read_before"])
            read.update(path for kind, path, _ in baseline.all_inputs() if kind == inputs.READ)
        except Damaged:
            continue
    return sorted(path for path in read if (inputs.READ, path, "") not in states)
