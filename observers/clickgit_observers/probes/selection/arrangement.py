"""The tests of this run in their plain order, matched with the units of the last one."""

from __future__ import annotations

from typing import Any, NamedTuple

from .record import Unit


class Found(NamedTuple):
    """A test that has really been collected."""

    id: str
    identity: bytes
    file: str
    group: str  # its class, or else its function
    item: Any


class Slot(NamedTuple):
    at: int  # the index of its old unit; for a test without one, of the old unit that it is near
    unit: Unit | None  # if that still has the same tests, in the same order
    tests: list[Found]  # none if its file was not imported


def _matched(units: list[Unit], tests: list[Found], compares: bool) -> list[Slot]:
    files = {it.file for it in tests}
    homes = {it[0]: at for at, unit in enumerate(units) if unit.file in files for it in unit.tests}
    slots, taken, last = [], 0, -1
    while taken < len(tests):
        at = homes.get(tests[taken].id, -1)
        old = units[at].tests if at > last else []
        new = tests[taken : taken + len(old)]
        pairs = zip(old, new, strict=False)
        is_same = all(a[0] == b.id and (a[1] == b.identity or not compares) for a, b in pairs)
        if old and len(old) == len(new) and is_same:
            slots.append(Slot(at, units[at], new))
            last = at
        else:
            slots.append(Slot(at if at >= last else -1, None, [tests[taken]]))
        taken += len(slots[-1].tests)
    return slots


def _anchored(slots: list[Slot]) -> list[Slot]:
    """A new test goes with the nearest old one of its group, or else of its file."""
    for key in (lambda it: (it.file, it.group), lambda it: it.file):
        for order in (range(1, len(slots)), range(len(slots) - 2, -1, -1)):
            for n in order:
                neighbour = slots[n - order.step]
                facing = neighbour.tests[-1 if order.step > 0 else 0]
                if slots[n].at < 0 and key(facing) == key(slots[n].tests[0]):
                    slots[n] = slots[n]._replace(at=neighbour.at)
    return slots


def arrange(
    units: list[Unit], tests: list[Found], skipped: set[str], files: list[str], compares: bool
) -> list[Slot]:
    """`files` are all, in the order of collection. `compares` says whether identities count."""
    rank = {path: n for n, path in enumerate(files)}
    waiting = [
        Slot(at, it, []) for at, it in reversed(list(enumerate(units))) if it.file in skipped
    ]
    slots: list[Slot] = []
    for slot in _anchored(_matched(units, tests, compares)):
        own = rank.get(slot.tests[0].file, 0)
        while waiting and (
            waiting[-1].at < slot.at if slot.at >= 0 else rank[units[waiting[-1].at].file] < own
        ):
            slots.append(waiting.pop())
        slots.append(slot if slot.at >= 0 else slot._replace(at=slots[-1].at if slots else 0))
    return slots + waiting[::-1]
