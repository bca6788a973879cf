"""What this work tree remembers of one suite. It is part of the index: losing it costs one run."""

from __future__ import annotations

import marshal
import os
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from clickgit import __version__
from clickgit.git.private_folder import discard
from clickgit.model.passes import Damaged, Details, Pass
from clickgit.store import rows
from clickgit_observers.files import read_small
from clickgit_observers.probes.selection.record import Record, Steps

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from clickgit.model.check import Check
    from clickgit.model.inputs import Input, State
    from clickgit.verify.context import Context

_LAYOUT = f"{__version__} 2"


class Habits(NamedTuple):
    """How selecting has gone for the suite."""

    obstacle: str = ""  # why the last run could not select
    unpaid: int = 0  # runs in a row that saved next to nothing
    rest: int = 0  # runs that are still to go unrecorded for that reason
    whole_seconds: float = 0  # that its tests took when all of them last ran
    saved_seconds: float = 0  # since then
    always: Sequence[str] = ()  # tests that once failed where they would have been reused


class Attribution(NamedTuple):
    """For each input that the observer saw, the steps that used it."""

    paths: dict[str, Steps]
    paths_of_children: dict[str, Steps]
    listings: dict[str, Steps]
    left: dict[str, Steps]  # written, and not put back
    services: dict[str, Steps]
    dates: dict[str, Steps]  # under the empty name

    @classmethod
    def none(cls) -> Attribution:
        return cls._make({} for _ in cls._fields)


class Ledger(NamedTuple):
    """The inputs of the record's steps, as they were at the end of the last run."""

    run: str  # its id
    has_passed: bool
    record: str  # the name of its file, which is a digest of it
    parts: Sequence[str]  # as a pass has them: its details, then its inputs
    sources: dict[str, str]  # for each module and settings file, the name of a copy
    attribution: Attribution
    climbed: set[str]
    socket_paths: set[str]
    python: tuple[str, int]


class Suite:
    def __init__(self, context: Context, check: Check) -> None:
        self._context, self._private, self._check = context, context.private, check
        self._name = f"suites/{check.id}"
        self.habits = Habits._make(self._recall("habits") or Habits())
        found = self._recall("ledger")
        self.ledger = found and Ledger._make((*found[:5], Attribution._make(found[5]), *found[6:]))
        self._loaded: dict[str, Any] = {}

    def _recall(self, name: str) -> Any:
        layout, value = self._private.recall(f"{self._name}/{name}") or ("", None)
        return value if layout == _LAYOUT else None

    def _remember(self, name: str, value: object) -> None:
        self._private.remember(f"{self._name}/{name}", (_LAYOUT, value))

    def change_habits(self, **changes: Any) -> None:
        if (habits := self.habits._replace(**changes)) != self.habits:
            self.habits = habits
            self._remember("habits", tuple(habits))

    def path(self, name: str) -> str:
        """Of a file that is named by its digest."""
        paths = self._private.find(f"index/{self._name}/{name}")
        if not paths:
            raise Damaged
        return os.path.realpath(paths[0])

    def read(self, name: str) -> bytes:
        data = read_small(self.path(name))
        if self._context.key.digest_bytes("content", data) != name:
            raise Damaged
        return data

    def write(self, data: bytes) -> str:
        name = self._context.key.digest_bytes("content", data)
        if not any(
            read_small(it) == data for it in self._private.find(f"index/{self._name}/{name}")
        ):
            self._private.write(f"index/{self._name}/{name}", data)
        return name

    @cached_property
    def record(self) -> Record:
        return Record.load(self.read(self.ledger.record))

    @property
    def baseline(self) -> Pass:
        """The ledger's inputs, in the form that the ladder compares."""
        return Pass(self.ledger.run, 0, "", 0, self._check.id, "", self.ledger.parts, self)

    def details(self, name: str) -> Details:
        if name not in self._loaded:
            self._loaded[name] = rows.read_details(marshal.loads(self.read(name)))
        details: Details = self._loaded[name]
        return details

    def states(self, name: str) -> dict[Input, State]:
        if name not in self._loaded:
            self._loaded[name] = rows.read_states(marshal.loads(self.read(name)))
        states: dict[Input, State] = self._loaded[name]
        return states

    def write_parts(self, details: Details, inputs: Sequence[Mapping[Input, State]]) -> list[str]:
        names = [self.write(marshal.dumps(rows.details_row(details), 2))]
        self._loaded[names[0]] = details
        for part in inputs:
            same = (name for name, it in self._loaded.items() if it == part)
            names.append(next(same, "") or self.write(marshal.dumps(rows.state_rows(part), 2)))
            self._loaded[names[-1]] = part
        return names

    def replace(self, ledger: Ledger | None) -> None:
        """And drop the files that only the old one needed."""
        self.ledger = ledger
        vars(self).pop("record", None)
        self._remember("ledger", ledger and (*ledger[:5], tuple(ledger.attribution), *ledger[6:]))
        needed = {"ledger", "habits"}
        needed.update((ledger.record, *ledger.parts, *ledger.sources.values()) if ledger else ())
        for path in self._private.paths_in(f"index/{self._name}"):
            if os.path.basename(path) not in needed:
                discard(path)
