"""One ledger from what a run was seen to use, and what the steps that it reused once did."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from clickgit.model.inputs import ABSENT, FILE, FOLDER, File, Input, Listing, State
from clickgit.model.places import TREE, Place
from clickgit.verify.observed import joined as joined_observations
from clickgit.verify.outset import NotKept
from clickgit.verify.selection.outlook import SETTINGS, Outlook, left_files
from clickgit.verify.selection.suite import Attribution, Ledger, Suite
from clickgit.verify.surroundings import traced, with_traced
from clickgit_observers import aspects
from clickgit_observers.events import PRIVATE
from clickgit_observers.files import read_small
from clickgit_observers.probes.selection.record import CLOSING, START, Record, Steps, joined, union
from clickgit_observers.trace.bytecode import source_of

if TYPE_CHECKING:
    from clickgit.inputs.work_tree import WorkTree
    from clickgit.verify.recording import Recording
    from clickgit_observers.probes.selection.orders import Result
    from clickgit_observers.trace.record import Trace

States = dict[Input, State]
_CODE = (".py", ".pyc", ".so")


def _is_scratch(path: str, trace: Trace) -> bool:
    is_private = any(bits & PRIVATE for bits in trace.touches[path].writes.values())
    # pytest's own are its folder for temporary files, each run's in that, and a link to the last.
    is_pytests = any(it.startswith("pytest-of-") for it in path.split("/")[-2:])
    return is_private or is_pytests or "/__pycache__" in path


def _attribution(trace: Trace, result: Result) -> Attribution:
    found = Attribution.none()
    for number, part in trace.parts.items():
        steps = result.parts.get(number, START)
        # What a wide fixture leaves counts as its first user's.
        first = next((it for it in result.units if it & steps), 0) if part.left else 0
        children = {source_of(it) if "/__pycache__/" in it else it for it in part.paths_of_children}
        names = (
            part.paths,
            children if number else children | part.paths,  # no probe was watching yet
            [folder for folder, times in part.listings.items() if times],
            [it for it in part.left if first and not _is_scratch(it, trace)],
            part.connections,
            [""] * part.asked_date,
        )
        for table, keys in zip(found, names, strict=True):
            for key in keys:
                table[key] = table.get(key, 0) | (first if table is found.left else steps)
        for service in part.connections if part.kept_a_connection else ():
            start = next((at for at, it in enumerate(result.units) if it & steps), 0)
            found.services[service] |= union(result.units[start:])
    return found


def _with_due(data: bytes, due: Steps) -> bytes:
    record = Record.load(data)
    units = [it._replace(due=it.due or "doubt") if it.step & due else it for it in record.units]
    return record._replace(units=units).dump()


def _carried(outlook: Outlook, now: WorkTree, suite: Suite, own: States, trace: Trace) -> States:
    """The old inputs, as they were when this run began. Raises NotKept if it met them otherwise."""
    states = suite.baseline.states() | outlook.states_now
    for item in states.keys() & own.keys():
        if isinstance(item, File) and not states[item].is_same(own[item], False):
            touch = trace.touches.get(path := now.site.path(item.place))
            if not (touch and touch.writes) and item.aspect in (aspects.READ, *aspects.STATTED):
                raise NotKept(f"{now.setting.repository.relative(path)} changed while it ran")
    # Whatever the run itself has written there since is the suite's output now.
    for item in states:
        if isinstance(item, File) and item.aspect == aspects.OUTPUT:
            touch = trace.touches.get(now.site.path(item.place))
            states[item] = (now.state(item) or ABSENT) if touch and touch.writes else states[item]
    return states


def _with_one_listing_each(old: States, own: States) -> States:
    """Each run searches a folder for other names, and those need not pile up."""
    states = old | own
    listed = {it.place: it for it in own if isinstance(it, Listing)}
    for item in [it for it in old if isinstance(it, Listing) and it not in own]:
        if (newer := listed.get(item.place)) and old[item].kind == own[newer].kind == FOLDER:
            wide = (
                item.patterns
                and newer.patterns
                and tuple(sorted({*item.patterns, *newer.patterns}))
            )
            if (merged := Listing(item.place, wide)) == item:
                states.pop(newer, None)
            elif merged == newer:
                del states[item]
    return states


class Merger:
    def __init__(
        self, now: WorkTree, suite: Suite, outlook: Outlook | None, trace: Trace, result: Result
    ) -> None:
        self._now, self._suite, self._trace, self._result = now, suite, trace, result
        self._outlook = outlook if result.kept else None
        self._attribution = _attribution(trace, result)
        if self._outlook:
            tables = zip(self._attribution, self._outlook.ledger.attribution, strict=True)
            # An input that no step uses any more stays known, so that its changes disturb nothing.
            merged = (dict.fromkeys(old, 0) | joined(new, old, result.kept) for new, old in tables)
            self._attribution = Attribution._make(merged)

    def take_states(self, recording: Recording) -> None:
        """Raises NotKept unless the run's inputs held still."""
        now, suite, trace, outlook = self._now, self._suite, self._trace, self._outlook
        self._recording = recording
        self.declared, observed = recording.declared_states(trace), recording.observed()
        self.states, self.observation = observed.states, observed.observation
        self.traced = traced(now.setting.repository, trace)
        if outlook:
            before = suite.baseline.details
            old = _carried(outlook, now, suite, observed.states, trace)
            old = {item: it for item, it in old.items() if item not in self.declared}
            self.states = _with_one_listing_each(old, observed.states)
            self.observation = joined_observations([before.observation, self.observation])
            self.traced = with_traced(self.traced, before.surroundings)
            trace.climbed |= outlook.ledger.climbed
            trace.socket_paths |= outlook.ledger.socket_paths

    def doubted(self) -> Steps:
        """The units that have met a file in another state than the plain run would leave it in."""
        result, found = self._result, 0
        for writers, readers in left_files(self._attribution, self._now.site.root).values():
            changed = skipped = False
            for step in result.units:
                is_reused = bool(step & result.kept)
                if step & readers and (changed if is_reused else skipped):
                    found |= step
                changed |= bool(step & writers & result.rerun)
                skipped |= bool(step & writers and is_reused)
        return found & ~CLOSING

    def store(self, run_id: str, has_failed: bool, due: Steps) -> None:
        suite, trace, result = self._suite, self._trace, self._result
        has_passed = not (has_failed or due)
        # A file that one test leaves open fails a later one, or the run as a whole.
        if has_failed and (result.has_stray_errors or not (result.has_failures or result.again)):
            due |= ~result.kept
        details = self._recording.first_details()._replace(
            observation=self.observation, output=None, surroundings=self.traced
        )
        in_tree, used = (self._now.site.root + os.sep, self._now.site.common_dir), self._attribution
        for table in (used.paths, used.paths_of_children):
            # Outside the tree, a step is named only in case another leaves that very file.
            outside = (it for it in table.items() if not it[0].startswith(in_tree))
            for path in [it for it, steps in outside if not steps & ~START or it.endswith(_CODE)]:
                del table[path]
        ledger = Ledger(
            run_id,
            has_passed,
            suite.write(_with_due(result.record, due) if due else result.record),
            suite.write_parts(details, self._recording.in_parts(self.states | self.declared)),
            self._copies(),
            used,
            trace.climbed,
            trace.socket_paths,
            self._result.python,
        )
        suite.replace(ledger)

    def _copies(self) -> dict[str, str]:
        read = (
            it.place for it in self.states if isinstance(it, File) and it.aspect == aspects.READ
        )
        settings = [it.path for it in read if it.anchor == TREE and it.name in SETTINGS]
        return copies(self._now, self._suite, self.states, [*self._result.modules, *settings])


def copies(now: WorkTree, suite: Suite, states: States, paths: list[str]) -> dict[str, str]:
    """Keep their text, to compare with once it changes. Raises NotKept if it already has."""
    found, known = {}, set(suite.ledger.sources.values()) if suite.ledger else set()
    for path in paths:
        state = states.get(File(Place(TREE, path), aspects.READ))
        if state and state.kind == FILE:
            found[path] = name = state.content
            if (
                name not in known
                and suite.write(read_small(now.site.path(Place(TREE, path)))) != name
            ):
                raise NotKept(f"{path} changed while it ran")
    return found
