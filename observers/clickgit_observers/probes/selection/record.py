"""What one suite's runs have shown, as it stood after the last of them.

A *step* is the start-up, one module's import, one unit of neighbouring tests, or the closing hooks.
Each has one bit, so a set of steps is a number, and one pass over a table serves them all.
"""

from __future__ import annotations

import marshal
from collections.abc import Iterable
from typing import Any, NamedTuple

Steps = int
START, CLOSING, EVERY_STEP = 1, 2, -1

Owner = tuple[str, str]
"""A file of the project, and a class in it. The module itself has an empty name."""
Root = tuple[str, str, str]
"""An owner, and a global or member of it. One that is not there is a root too."""
Body = tuple[str, str]
"""A file, and the qualified name of some code in it."""
Holds = tuple[Root | Owner, ...]
Value = tuple[bytes, bytes, Holds]
"""A root's digest, that of its functions' docstrings and annotations, and what it refers to."""
Values = dict[Owner, dict[str, Value]]
Key = tuple[Root, bytes]
"""A root, and perhaps a part of it: a cache's entry, a field that is worked out once, or both."""
ENTRY_SIZE = 8
Writes = dict[Key, bytes | None]
"""For each, a digest of what was left there; None if that cannot be told."""

# State that no module of the project holds is named like a root: no file, one of these, and a name.
FIXTURE, PROCESS, ATTRIBUTE, LIBRARY = "fixture", "process", "attribute", "library"
IMPORT, FILE, SEEDED = "import", "file", "seeded"
SUBMODULE, TRAIT = "submodule", "trait"
# Among what a value holds: state that cannot be seen, and a name that it has C code look up.
OPAQUE, NAME, DOTTED = ("", "mark", "opaque"), "name", "dotted name"
# A class with a base in C has this member, as C code may ask it for anything.
NATIVE = "(native)"
# These stand for the order of an owner's names, and for the classes that have it as a base.
ORDER, SUBCLASSES = "(order)", "__subclasses__()"
MODULE_BODY = "<module>"
NOTES = ("__doc__", "__annotations__")

# The traits of a step.
OPENS_ALL = "opens all"  # it may have used any root of what is live
ANY_MODULE = "any module"  # it may have had any module, as from sys.modules
SHARES_UNSEEN = "shares unseen"  # it uses a place that tests share, where no write can be seen
SEES_CACHES = "sees caches"  # it can tell a filled cache from an empty one
READS_NOTES = "reads notes"  # or the docstring and annotations of anything that it reaches
READS_POSITIONS = "reads positions"  # line numbers or bytecode
UNWATCHED = "unwatched"  # some of its code ran where it could not be seen, as in a fork
SEES_COLLECTION = (
    "sees collection"  # it asked which tests there are, or all subclasses of a library's class
)
IMPORTS = "imports"  # library code is not followed in it, so it reaches all of each live class


class Uses(NamedTuple):
    """For each thing, the steps that used it."""

    bodies: dict[Body, Steps]
    roots: dict[Root, Steps]  # named outright, as a global is
    # Attribute names and words in strings, by whose code has them.
    attributes: dict[str, Steps]
    installed: dict[str, Steps]
    standard: dict[str, Steps]
    imported: dict[str, Steps]  # the words in the names of modules
    entries: dict[Key, Steps]  # of caches that show their hits; with no entry, all its users
    peeked: dict[Root, Steps]  # large caches, where it patches what they are worked out from
    live: dict[Owner, Steps]
    opened: dict[Owner, Steps]  # any of its roots may have been used
    notes: dict[Root, Steps]
    subclasses: dict[Owner, Steps]  # it asked which that class has
    sources: dict[str, Steps]  # modules that count whole
    lines: dict[str, Steps]  # modules whose running code was asked for its line numbers
    files: dict[str, Steps]  # opened by Python code other than the runner's
    libraries: dict[str, Steps]  # whose code started, by package, folder and file
    traits: dict[str, Steps]

    @classmethod
    def none(cls) -> Uses:
        return cls._make({} for _ in cls._fields)

    def joined(self, other: Uses, kept: Steps) -> Uses:
        """These, and those of the `kept` steps in the other."""
        return Uses._make(joined(self[at], other[at], kept) for at in range(len(self)))


def joined(new: Any, old: Any, kept: Steps) -> dict[Any, Steps]:
    """Equal sets come out as one object, which is then stored once."""
    left = {steps: steps & kept for steps in set(old.values())}
    table: dict[Any, Steps] = {key: left[steps] for key, steps in old.items() if left[steps]}
    shared: dict[Steps, Steps] = {}
    for key, steps in new.items():
        steps |= table.get(key, 0)
        table[key] = shared.setdefault(steps, steps)
    return table


def union(sets: Iterable[Steps]) -> Steps:
    found = 0
    for steps in sets:
        found |= steps
    return found


def descendants(values: Values, owner: Owner) -> dict[Owner, bytes]:
    """The classes that have it as a base, each with a digest of all its bases."""
    bases = ((it, members["__bases__"]) for it, members in values.items() if "__bases__" in members)
    return {it: digest for it, (digest, _, holds) in bases if owner in holds}


class Left(NamedTuple):
    """What some steps left behind."""

    writes: Writes
    fills: Writes  # entries of caches, which a later test would make for itself

    def add(self, writes: Writes, fills: Writes) -> None:
        self.writes.update(writes)
        self.fills.update(fills)


class Effect(NamedTuple):
    """A statement that ran at import, and may have changed something outside the project."""

    line: int
    scope: str  # the library files in which that stays, by the start of their names; or empty


class Module(NamedTuple):
    name: str
    step: Steps
    is_early: bool  # it was loaded before the tests ran
    is_late: bool  # a test ran its code, so its roots cannot be compared before tests run
    effects: list[Effect]


class TestFile(NamedTuple):
    step: Steps
    loads: list[str]  # the modules that its import was the first to load
    may_skip: bool
    deselected: int
    unwanted: dict[str, int]  # functions with very many tests, all deselected; and how many


Test = tuple[str, bytes, tuple[str, int | None, str], tuple[float, ...], bytes]
"""Its id, a digest of its parameters, marks and fixtures, its location, the durations of its
phases, and its packed reports and warnings, unless it simply passed."""


class Unit(NamedTuple):
    step: Steps
    file: str
    tests: list[Test]
    seconds: float
    writes: Writes
    fills: Writes
    due: str = ""  # a kind of `orders.Cause`, if it has to run whatever changes


class Record(NamedTuple):
    uses: Uses
    values: Values  # as they stood at the end of collection
    modules: dict[str, Module]
    files: dict[str, TestFile]
    units: list[Unit]  # in the order of the plain run
    import_writes: dict[Steps, tuple[Writes, Writes]]
    loaded: set[str]  # the names in sys.modules at the end of collection
    loaded_later: set[str]
    left: dict[Root, Holds]  # what tests have put into roots
    kept: set[tuple[str | Owner | Root, str]]  # what a library got hold of, and that library
    fickle: set[Key]  # whose writes have been seen to differ between runs
    forgetful: set[Root]  # caches that are emptied so often that no test can rely on an entry
    is_reordered: bool  # the tests do not run file by file

    @classmethod
    def none(cls) -> Record:
        return cls(Uses.none(), {}, {}, {}, [], {}, set(), set(), {}, set(), set(), set(), False)

    def dump(self) -> bytes:
        modules = {path: (*it[:-1], [*map(tuple, it.effects)]) for path, it in self.modules.items()}
        files = {path: tuple(it) for path, it in self.files.items()}
        units = [*map(tuple, self.units)]
        return marshal.dumps((tuple(self.uses), self.values, modules, files, units, *self[5:]), 4)

    @classmethod
    def load(cls, data: bytes) -> Record:
        uses, values, modules, files, units, *rest = marshal.loads(data)
        return cls._make(
            (
                Uses._make(uses),
                values,
                {
                    p: Module._make((*it[:-1], [*map(Effect._make, it[-1])]))
                    for p, it in modules.items()
                },
                {path: TestFile._make(it) for path, it in files.items()},
                [*map(Unit._make, units)],
                *rest,
            )
        )
