"""Which steps of a suite are stale, as far as that can be told without importing anything."""

from __future__ import annotations

import os
import sys
from functools import cached_property
from typing import TYPE_CHECKING

from clickgit.decide import explain
from clickgit.decide.changes import Change, input_changes, variable_changes
from clickgit.model.inputs import ABSENT, FILE, FOLDER, LINK, Date, File, GitState, Listing
from clickgit.model.places import TREE
from clickgit.verify.selection.outlines import outlines
from clickgit_observers import aspects
from clickgit_observers.files import is_under, read_small
from clickgit_observers.probes.selection.orders import Cause, shown
from clickgit_observers.probes.selection.reach import Reach
from clickgit_observers.probes.selection.record import (
    CLOSING,
    EVERY_STEP,
    READS_POSITIONS,
    START,
    UNWATCHED,
    Body,
    Record,
    Root,
    Steps,
    union,
)
from clickgit_observers.probes.selection.record import FILE as LEFT_FILE

if TYPE_CHECKING:
    from clickgit.inputs.work_tree import WorkTree
    from clickgit.verify.context import Context
    from clickgit.verify.selection.suite import Attribution, Ledger, Suite

SETTINGS = ("pyproject.toml", "tox.ini", "setup.cfg")  # of which pytest reads only its own part
_LIBRARY_ENDINGS = (".so", ".pyd", ".pyc", ".pth", ".dist-info", ".egg-info", ".egg")
_LOADED_UNASKED = ("conftest", "__init__", "sitecustomize", "usercustomize")


def left_files(attribution: Attribution, root: str) -> dict[Root, tuple[Steps, Steps]]:
    """The files that one step leaves and another meets, with their writers and their readers."""
    found = {}
    for path, writers in attribution.left.items():
        readers = attribution.paths.get(path, 0) | attribution.paths_of_children.get(path, 0)
        readers |= attribution.listings.get(os.path.dirname(path), 0) * is_under(path, root)
        if readers & ~writers or writers.bit_count() > 1:
            found["", LEFT_FILE, path] = writers, readers
    return found


class Outlook:
    """Raises Damaged if a part of the suite's ledger is lost."""

    def __init__(
        self, context: Context, now: WorkTree, suite: Suite, meanwhile: tuple[str, ...] = ()
    ) -> None:
        self._context, self._now, self._suite = context, now, suite
        self.ledger: Ledger = suite.ledger
        self._used, rules, baseline = (
            self.ledger.attribution,
            now.setting.check.rules,
            suite.baseline,
        )
        self.stale: dict[Cause, Steps] = {}
        self.bodies: set[Body] = set()
        self.sources: dict[str, bytes] = {}  # the new text of each module that has changed
        self.everything = ""  # why every test is stale
        self.has_new_files = False  # or has lost some, among those that pytest may collect
        self.changes = variable_changes(baseline, now, rules) + input_changes(baseline, now)
        # Also those that have changed in a way which the check cannot have noticed.
        suspects = (it for part in baseline.input_parts for it, _ in now.suspects(baseline, part))
        self.states_now = {it: now.state(it) or ABSENT for it in suspects}
        self.states_now |= {it.input: it.now for it in self.changes if isinstance(it.input, File)}
        now.save()
        if baseline.details.definition != rules["digest"]:
            self.everything = explain.REASONS["definition-changed"]
        for change in self.changes:
            if not self.everything:
                self._take(change)
        if self.everything:
            return
        for service in baseline.details.observation.services(rules):
            self._add(("service", service), self._used.services.get(service, EVERY_STEP))
        for unit in self.record.units:
            self._add((unit.due, ""), unit.step if unit.due else 0)
        self._compare_modules(meanwhile)

    @property
    def record(self) -> Record:
        return self._suite.record

    @cached_property
    def reach(self) -> Reach:
        return Reach(self.record)

    def _add(self, cause: Cause, steps: Steps) -> None:
        if steps & START:
            kind, subject = cause
            spoken = {"body": f"`{subject}` changed", "source": f"{subject} changed"}
            spoken |= {"service": f"its start-up talks to {subject}"}
            self.everything = self.everything or spoken.get(kind, subject.replace(", which", ""))
        elif steps:
            self.stale[cause] = self.stale.get(cause, 0) | steps

    def _take(self, change: Change) -> None:
        site, place = self._context.site, change.place
        cause = "input", f"{explain.subject(change, site)}, which {explain.manner(change)}"
        if isinstance(change.input, Date):
            self._add(cause, self._used.dates.get("", EVERY_STEP))
        elif isinstance(change.input, GitState):
            self._add(cause, self._users_under(site.common_dir) or EVERY_STEP)
        elif isinstance(change.input, Listing) and self._is_data_outside(change.input):
            self._add(cause, self._used.listings.get(site.path(change.input.place), EVERY_STEP))
        elif not (place and place.anchor == TREE) or _is_librarys(place.path):
            self._add(cause, EVERY_STEP)
        elif change.is_entry:
            self.has_new_files = True
            self._add(cause, self._used.listings.get(site.path(place.parent), 0))
            self._take_new_name(place.path, cause)
        elif not isinstance(change.input, File) or LINK in (change.before.kind, change.now.kind):
            self._add(cause, EVERY_STEP)
        elif (
            place.path in self.record.modules
            and change.aspect == aspects.READ
            and place.path in self.ledger.sources
        ):
            self._take_module(place.path, change, cause)
        elif FOLDER in (change.before.kind, change.now.kind):
            self._add(cause, self._users_under(site.path(place)))
        else:
            self._add(cause, self._users_of(place.path))

    def _is_data_outside(self, listing: Listing) -> bool:
        """Such as the temporary folder. No module is looked for there."""
        path = self._context.site.path(listing.place)
        return listing.place.anchor != TREE and path in (
            self._now.setting.env.get("TMPDIR"),
            "/tmp",
        )

    def _users_under(self, folder: str) -> Steps:
        tables = self._used.paths, self._used.paths_of_children
        return union(
            it for t in tables for path, it in t.items() if is_under(path + os.sep, folder)
        )

    def _take_new_name(self, path: str, cause: Cause) -> None:
        """A file or folder has come or gone where modules were searched for."""
        record, (folder, _, name) = self.record, path.rpartition("/")
        stem = name.partition(".")[0]
        is_package = os.path.exists(
            self._context.repository.absolute(f"{folder or '.'}/__init__.py")
        )
        hides = not is_package and (stem in record.loaded or stem in record.loaded_later)
        if name in (stem, f"{stem}.py") and (stem in _LOADED_UNASKED or hides):
            self._add(cause, EVERY_STEP)
        elif name in (stem, f"{stem}.py"):
            naming = record.uses.imported.get(stem, 0)
            naming |= 0 if is_package else record.uses.installed.get(stem, 0)
            self._add(("import", stem), naming & ~START)

    def _take_module(self, path: str, change: Change, cause: Cause) -> None:
        absolute = self._context.repository.absolute(path)
        self.sources[path] = read_small(absolute) if change.now.kind == FILE else b"\0"
        digest = self._context.key.digest_bytes("content", self.sources[path])
        if change.now.kind == FILE and digest != change.now.content:
            self._add(cause, EVERY_STEP)  # it is being edited this very moment
        self._add(("source", path), self._used.paths_of_children.get(absolute, 0))
        self._add(("source", path), self.record.uses.files.get(path, 0))

    def _users_of(self, path: str) -> Steps:
        record, absolute = self.record, self._context.repository.absolute(path)
        by_children = self._used.paths_of_children.get(absolute, 0)
        if path in record.modules or not (by_children or absolute in self._used.paths):
            return EVERY_STEP
        steps, opened = self._used.paths.get(absolute, 0), record.uses.files.get(path, 0)
        if path.rpartition("/")[2] in SETTINGS and self._has_same_pytest_settings(path):
            steps = opened
        elif opened and steps & START and not opened & START:
            steps = opened | steps & ~START & ~union(it.step for it in record.modules.values())
        libraries = record.uses.libraries
        keepers = {library for subject, library in record.kept if subject == path}
        if not opened:  # whichever library looked for it may remember the answer
            keepers = {
                it for it in record.loaded if libraries.get(it, 0) & steps
            } - sys.stdlib_module_names
        return steps | by_children | union(libraries.get(it, 0) for it in keepers) & ~START

    def _has_same_pytest_settings(self, path: str) -> bool:
        import tomllib
        from configparser import ConfigParser, Error

        if path not in self.ledger.sources:
            return False
        texts = (
            self._suite.read(self.ledger.sources[path]),
            read_small(self._context.repository.absolute(path)),
        )
        try:
            if path.endswith(".toml"):
                before, now = (
                    tomllib.loads(it.decode()).get("tool", {}).get("pytest") for it in texts
                )
                return bool(before == now and texts[1])
            ConfigParser(interpolation=None).read_string(texts[1].decode())  # pytest needs it whole
        except (ValueError, AttributeError, Error):
            return False
        return not any(b"pytest]" in it for it in texts)

    def _compare_modules(self, meanwhile: tuple[str, ...]) -> None:
        record, paths = self.record, list(self.sources)
        texts = [
            it for p in paths for it in (self._suite.read(self.ledger.sources[p]), self.sources[p])
        ]
        found = outlines(self._context, self.ledger.python, texts, meanwhile)
        for path, before, now in zip(paths, found[::2], found[1::2], strict=True):
            if before is None or now is None:
                self.bodies.update(body for body in record.uses.bodies if body[0] == path)
            else:
                changed = [it for it in before if before[it] != now.get(it)]
                self.bodies.update(
                    (path, it) for it in changed if it not in now or before[it][0] != now[it][0]
                )
                moved = union(record.uses.bodies.get((path, it), 0) for it in changed)
                self._add(("source", path), moved & record.uses.lines.get(path, 0))
            self._add(("source", path), self._whole_users(path))
        for path, name in sorted(self.bodies):
            cause = "body", shown((path, "", name), record.modules)
            self._add(cause, steps := record.uses.bodies.get((path, name), 0))
            # A finalizer runs whenever the collector comes to it, for an object of any step's.
            class_name, _, function = name.rpartition(".")
            if function == "__del__" or steps & CLOSING:
                self._add(cause, self.reach.of((path, class_name, function)) & ~START)

    def _whole_users(self, path: str) -> Steps:
        """Those for which any edit of the module counts."""
        uses = self.record.uses
        steps = uses.sources.get(path, 0) | uses.traits.get(UNWATCHED, 0)
        positional = uses.traits.get(READS_POSITIONS, 0)
        return steps | (positional and positional & self.reach.of_module(path))

    @property
    def is_all_current(self) -> bool:
        """Whether the runner need not even start."""
        return self.ledger.has_passed and not (self.everything or self.stale or self.has_new_files)


def _is_librarys(path: str) -> bool:
    names = path.split("/")
    return "site-packages" in names or any(it.endswith(_LIBRARY_ENDINGS) for it in names)
