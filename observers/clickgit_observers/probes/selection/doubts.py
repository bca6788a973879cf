"""Whether the steps that ran have come to need something that the run left out."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from .orders import shown
from .reach import Reach
from .record import FILE, SEES_COLLECTION, Record, Root, Steps, descendants
from .schedule import Schedule
from .writers import Writers


class Doubt(NamedTuple):
    steps: Steps  # that have to run once more
    reason: str
    needs_imports: bool = False


def about_collection(record: Record, skipped: set[str], kept: Steps) -> Iterator[Doubt]:
    """Also has the files in question imported from now on."""
    steps = record.uses.traits.get(SEES_COLLECTION, 0) if skipped else 0
    for owner, askers in record.uses.subclasses.items():
        for path, _ in descendants(record.values, owner):
            steps |= askers & ~kept if path in skipped else 0
            if path in record.files:
                record.files[path] = record.files[path]._replace(may_skip=False)
    if steps:
        yield Doubt(steps, "a test asks which tests or subclasses there are", True)


def about_state(
    record: Record, schedule: Schedule, ran: Steps, left_files: dict[Root, tuple[Steps, Steps]]
) -> Iterator[Doubt]:
    """`record` is the new one, in which the steps that `ran` may reach more than they did."""
    if not (ran and schedule.reused):
        return
    writers = Writers(record, Reach(record), left_files)
    for at, unit in enumerate(record.units):
        for cell, users in writers.unseen.items() if unit.step & schedule.rerun else ():
            steps = users & writers.later[at] & schedule.reused
            if steps and unit.step & users and cell[1] != FILE:
                yield Doubt(
                    steps, f"a test now uses {shown(cell, record.modules)}, as later ones do"
                )
        if unit.step & schedule.reused and (steps := writers.needers(at) & ran):
            cells = [cell for cell, _ in unit.writes | unit.fills if writers.of_cell(cell) & steps]
            name = shown(cells[0], record.modules) if cells else "some state"
            yield Doubt(steps, f"a test now reaches {name}, which a reused test leaves behind")
