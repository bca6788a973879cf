"""Which of a suite's tests are stale, and why. Nothing of the project's is run for this."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypedDict

from clickgit.base.console import count
from clickgit.verify.selection.outlook import Outlook, left_files
from clickgit.verify.selection.suite import Suite
from clickgit.verify.selection.words import worded
from clickgit_observers.probes.selection.orders import Cause, shown
from clickgit_observers.probes.selection.record import Steps, union
from clickgit_observers.probes.selection.statements import definitions
from clickgit_observers.probes.selection.writers import Writers

if TYPE_CHECKING:
    from clickgit.inputs.work_tree import WorkTree
    from clickgit.verify.context import Context

_MOST_EXAMPLES = 3


class CauseReport(TypedDict):
    tests: int
    explanation: str
    examples: list[str]


class SelectionReport(TypedDict):
    explanation: str
    tests: int | None  # None if every one will run
    stale: int | None
    causes: list[CauseReport]
    needs_import: list[str]  # the files whose effect only a real import can tell


def _all_run(why: str) -> SelectionReport:
    explanation = f"every test will run, because {why}"
    return {
        "explanation": explanation,
        "tests": None,
        "stale": None,
        "causes": [],
        "needs_import": [],
    }


def selection_report(context: Context, now: WorkTree) -> SelectionReport | None:
    """None for a suite that has not run here."""
    suite = Suite(context, now.setting.check)
    habits = suite.habits
    if habits.rest:
        why = habits.obstacle or "selecting saved next to nothing in its last runs"
        return _all_run(f"{why}; it is tried again after {count(habits.rest, 'more run')}")
    if not suite.ledger:
        return _all_run(habits.obstacle) if habits.obstacle else None
    try:
        outlook = Outlook(context, now, suite)
        return (
            _all_run(outlook.everything)
            if outlook.everything
            else _of_outlook(context, suite, outlook)
        )
    except Exception:  # as `verify` would find
        return _all_run("the record of its tests cannot be read")


def _redefined(suite: Suite, outlook: Outlook) -> dict[Cause, Steps]:
    """The names whose text has changed. Their values may yet turn out to be the same."""
    found: dict[Cause, Steps] = {}
    for path, source in outlook.sources.items():
        try:
            before, now = definitions(suite.read(outlook.ledger.sources[path])), definitions(source)
        except (SyntaxError, ValueError):  # it may be for a newer Python than ours
            continue
        for key in sorted(before.keys() | now.keys()):
            if before.get(key) != now.get(key):
                root = path, *key
                found["root", shown(root, outlook.record.modules)] = outlook.reach.of(root)
    return found


def _of_outlook(context: Context, suite: Suite, outlook: Outlook) -> SelectionReport:
    record, causes = outlook.record, outlook.stale | _redefined(suite, outlook)
    files = left_files(outlook.ledger.attribution, context.site.root)
    writers = Writers(record, outlook.reach, files)
    for cell, steps in writers.spoiled(union(causes.values())).items():
        causes["state", shown(cell, record.modules)] = steps
    causes["writer", ""] = writers.needed(union(causes.values()))

    def tests_of(steps: Steps) -> list[str]:
        return [test[0] for unit in record.units if unit.step & steps for test in unit.tests]

    reports: list[CauseReport] = []
    for cause, steps in causes.items():
        if tests := tests_of(steps):
            said = worded(cause, len(tests))
            reports.append(
                {"tests": len(tests), "explanation": said, "examples": tests[:_MOST_EXAMPLES]}
            )
    imports = {
        path: it.step for table in (record.modules, record.files) for path, it in table.items()
    }
    unsure = sorted(path for path, step in imports.items() if step & union(outlook.stale.values()))
    total, stale = len(tests_of(-1)), len(tests_of(union(causes.values())))
    explanation = f"{stale:,} of its {count(total, 'test')} will run"
    if unsure or outlook.has_new_files:
        explanation += ", as far as can be told before the code is imported"
    reports.sort(key=lambda it: -it["tests"])
    return {
        "explanation": explanation,
        "tests": total,
        "stale": stale,
        "causes": reports,
        "needs_import": unsure,
    }
