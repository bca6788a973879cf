"""What `git click` tells the runner's process, and what that answers."""

from __future__ import annotations

from typing import NamedTuple

from .record import FIXTURE, MODULE_BODY, Body, Module, Root, Steps

ORDERS, RESULT, BEGUN = "orders", "result", "begun"
# How much a run does: only what is needed; that, with every file imported; or every test.
SELECTED, ALL_FILES, WHOLE = range(3)

Cause = tuple[str, str]
"""A kind of reason for which tests are stale, and what it is about."""


def shown(root: Root, modules: dict[str, Module]) -> str:
    """A root as its users would write it."""
    path, class_name, name = root
    if not path:
        return f"the fixture {name.rpartition(':')[2]}" if class_name == FIXTURE else name
    module = modules[path].name if path in modules else path
    return ".".join(filter(None, (module, class_name, name.replace(MODULE_BODY, ""))))


class Orders(NamedTuple):
    root: str
    record: str  # the path of the last one; empty if every test is to run
    bodies: set[Body]  # that changed
    sources: dict[str, str]  # each module whose text changed, and the path of its old text
    stale: dict[Cause, Steps]  # as far as that is known without an import
    left_files: dict[Root, tuple[Steps, Steps]]  # with the steps that wrote and that read each
    always: set[str]  # tests that are never reused
    is_audit: bool  # run every test, and tell of failures that would have been missed
    imports_all: bool
    counts_files_whole: bool


class Result(NamedTuple):
    record: bytes  # empty if the run showed nothing that can be kept
    units: list[Steps]  # of that record, in their order
    modules: list[str]  # and its modules
    parts: dict[int, Steps]  # the steps that each of the observer's parts counts for
    kept: Steps  # those of the last record that still stand
    rerun: Steps  # the units that ran because they were stale or new
    ran: int  # tests
    reused: int
    saved: float  # seconds
    spent: float  # on the tests that ran
    has_failures: bool  # in a test, or in collection
    has_stray_errors: bool  # so a test that failed may not be the one at fault
    is_whole: bool  # nothing was left out, so the verdict is the plain run's
    again: str  # why only another run can give the verdict
    again_as: int  # how much that run has to do
    is_disturbed: bool  # a test that failed can tell that it was watched
    obstacle: str  # why tests cannot be selected in this suite
    missed: list[str]
    causes: dict[Cause, int]  # how many tests each made stale
    python: tuple[str, int]  # the interpreter, and its version
