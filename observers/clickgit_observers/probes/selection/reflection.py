"""What `getattr`, `vars`, `__doc__` and their kin are used on, while the code runs."""

from __future__ import annotations

import builtins
import importlib
import sys
from collections.abc import Callable
from functools import partial, reduce
from inspect import getattr_static
from operator import attrgetter, methodcaller
from types import CodeType, FrameType, FunctionType, MethodType, ModuleType, TracebackType
from typing import Any

from .bytecode import format_fields
from .identity import identity
from .origins import INSTALLED, PROJECT, Origin, Origins
from .record import NOTES, OPENS_ALL, READS_NOTES, READS_POSITIONS, SEES_COLLECTION, Owner, Root
from .roots import Roots
from .shapes import qualified_name
from .sites import POSITIONS, SPECIAL_ATTRIBUTES, Operand, Read, name_argument, special_reads

_BY_NAME, _WHOLE = (getattr, hasattr, setattr, delattr), (dir, vars)
_SLOTS = [vars(it)[f"__{name}__"] for it in (object, type) for name in ("getattribute", "setattr")]
_FORMATTERS = (str.format, str.format_map)
_BY_TEXT = (attrgetter, methodcaller)
_IMPORTERS = (importlib.import_module, builtins.__import__)
_APPLIERS = (reduce, map, partial)
CALLS = frozenset(
    map(
        identity,
        (*_BY_NAME, *_WHOLE, *_SLOTS, *_FORMATTERS, *_BY_TEXT, *_IMPORTERS, *_APPLIERS, globals),
    )
)
CALL_NAMES = frozenset(
    """getattr hasattr setattr delattr __getattribute__
    dir vars globals attrgetter methodcaller import_module __import__""".split()
)
_UNKNOWN, _frame = object(), sys._getframe
_NAMESPACES = (type, ModuleType)
_TRANSPARENT = (
    FrameType,
    TracebackType,
    FunctionType,
    CodeType,
    MethodType,
)  # getattr runs no code
# What visits to one place may cost in one step, and the cost of one that has to look at variables.
_HOT, _LOOK = 200_000, 8


_WITHOUT_A_MODULE = 50  # calls after which a place in a library is let be until the tests


class Reflection:
    def __init__(
        self,
        origins: Origins,
        roots: Roots,
        note: Callable[[str, Any], None],
        is_asked: Callable[[FrameType], bool],
    ) -> None:
        """`note` takes the name of a table of `Uses`, and a key for it. `is_asked` tells whether
        a frame runs for the project, and not for the runner."""
        self._origins, self._roots, self._note, self._is_asked = origins, roots, note, is_asked
        self.kept: set[tuple[str | Owner | Root, str]] = set()
        self.loaders: set[tuple[str, Origin]] = set()  # modules, and library code that imported one
        self._passing: list[int] = []  # answers that may change, or would keep a test's class alive
        self._visits: dict[tuple[int, int], int] = {}
        self._names: dict[tuple[int, int], Operand | None] = {}
        self._reads: dict[int, dict[int, list[Read]]] = {}
        self._owners: dict[int, tuple[Any, list[Owner]]] = {}

    def restart(self) -> None:
        for key in self._passing:
            del self._owners[key]
        self._passing.clear()
        self._visits.clear()

    def _is_hot(self, site: tuple[int, int], cost: int) -> bool:
        """Following such a place would cost more than it saves, so it counts for everything."""
        visits = self._visits[site] = self._visits.get(site, 0) + cost
        if visits > _HOT:
            self._note("traits", OPENS_ALL)
        return visits > _HOT

    def _owners_of(self, value: Any) -> list[Owner]:
        key = value if issubclass(type(value), _NAMESPACES) else type(value)
        if (known := self._owners.get(identity(key))) is None:
            known = self._owners[identity(key)] = key, self._roots.owners_of(key)
            is_named = issubclass(type(key), type) and "<locals>" not in qualified_name(key)
            if not (is_named and self._roots.is_collected):
                self._passing.append(identity(key))
        return known[1]

    def call(self, code: CodeType, offset: int, callee: Any, first: Any) -> bool:
        """Returns whether later calls from the same place can tell anything more."""
        site, cost = (identity(code), offset), 1
        if callee in _BY_NAME:
            if (
                not self._roots.is_collected
                and type(first) is not ModuleType
                and self._origins[code.co_filename].kind != PROJECT
            ):
                # An import reaches every member of its classes anyway.
                self._visits[site] = self._visits.get(site, 0) + 1
                return self._visits[site] < _WITHOUT_A_MODULE
            if site not in self._names:
                self._names[site] = name_argument(code, offset)
            operand = self._names[site]
            if operand and not operand.variable and operand.constant not in SPECIAL_ATTRIBUTES:
                return False  # the string is among the names that the code mentions
            if operand and operand.constant in POSITIONS:
                self._read_position(first)
            elif self._owners_of(first) or (
                callable(first) and self._roots.walker.holding_of(_unbound(first))
            ):
                self._read(code, first, _value_of(operand, _frame(2)))
                cost = _LOOK
        elif callee is dir or callee is vars:
            if callee is dir or issubclass(type(first), _NAMESPACES):
                self._open(code, first)
        elif callee in _SLOTS:
            self._open(code, first, is_listed=False)
        elif callee in _FORMATTERS:
            for word in format_fields(first) if type(first) is str and "." in first else ():
                self._note("attributes", word)
        elif callee is globals:
            if path := self._roots.paths.get(identity(_frame(2).f_globals)):
                self._note("opened", (path, ""))
        elif callee in _IMPORTERS:
            origin, module = (
                self._origins[code.co_filename],
                type(first) is str and sys.modules.get(first),
            )
            for owner in self._owners_of(module):
                self._note("imported", first.partition(".")[0])  # which `__import__` returns
                self._note("live", owner)
                self.loaders.update([(owner[0], origin)] if origin.kind == INSTALLED else ())
            for word in first.split(".") if type(first) is str and not module else ():
                self._note("imported", word)
        elif callee in _BY_TEXT:
            for word in first.split(".") if type(first) is str else ():
                self._note("attributes", word)
        elif first is getattr or first is hasattr:
            self._note("traits", OPENS_ALL)
        else:
            return False
        return not self._is_hot(site, cost)

    def line(self, code: CodeType, line: int) -> bool:
        if identity(code) not in self._reads:
            self._reads[identity(code)] = special_reads(code)
        reads = self._reads[identity(code)].get(line, ())
        frame: Any = reads and _frame(2)
        for attribute, operand, key in reads:
            if attribute in POSITIONS:
                if self._is_asked(frame):
                    self._read_position(_value_of(operand, frame))
            elif (receiver := _value_of(operand, frame)) is not _UNKNOWN:
                self._read(code, receiver, _value_of(key, frame) if key else attribute)
            elif self._is_asked(frame):
                self._note("traits", _UNAIMED[attribute])
        is_bounded = all(it.attribute == "__dict__" for it in reads)
        return bool(reads) and not (is_bounded and self._is_hot((identity(code), -line), _LOOK))

    def _read_position(self, receiver: Any) -> None:
        table = "lines" if type(receiver) in (TracebackType, FrameType) else "sources"
        receiver = receiver.tb_frame if type(receiver) is TracebackType else receiver
        receiver = receiver.f_code if type(receiver) is FrameType else receiver
        if type(receiver) is not CodeType:
            self._note("traits", READS_POSITIONS)
        elif (origin := self._origins[receiver.co_filename]).kind == PROJECT:
            self._note(table, origin.path)

    def _read(self, code: CodeType, receiver: Any, name: Any) -> None:
        if type(name) is not str:
            self._open(code, receiver, is_listed=False)
            self._read_notes(receiver)
        elif name == "__dict__":
            if issubclass(type(receiver), _NAMESPACES):
                self._open(code, receiver)
        elif name == "__subclasses__":
            if issubclass(type(receiver), type) and (asked := self._roots.owner_of(receiver)):
                self._note("subclasses", asked)
                for subclass in type.__subclasses__(receiver):
                    for owner in self._owners_of(subclass):
                        self._note("live", owner)
            elif (
                issubclass(type(receiver), type)
                and self._origins[code.co_filename].kind == PROJECT
                and "<locals>" not in qualified_name(receiver)
            ):
                self._note("traits", SEES_COLLECTION)
        else:
            for owner in self._owners_of(receiver):
                self._note("roots", (*owner, name))
                self._note("live", owner)
                self._keep(code, (*owner, name))
            if name in NOTES:
                self._read_notes(receiver)

    def _read_notes(self, receiver: Any) -> None:
        if holding := self._roots.walker.holding_of(_unbound(receiver)):
            self._note("notes", holding.root)
            for it in holding.noted:
                self._note("live" if len(it) == 2 else "roots", it)

    def _open(self, code: CodeType, receiver: Any, is_listed: bool = True) -> None:
        for owner in self._owners_of(receiver):
            self._note("opened", owner)
            self._note("live", owner)
            self._keep(code, owner, is_listed)

    def _keep(self, code: CodeType, subject: Owner | Root, is_everywhere: bool = True) -> None:
        """A library that takes something out of a module, as a setting, may keep it."""
        origin = self._origins[code.co_filename]
        if origin.kind == INSTALLED and not subject[1]:
            library = origin.library if is_everywhere else origin.folder
            self.kept.add((subject, library))
            # What it reads of a class before the tests, no test is seen to ask for.
            for kind in () if self._roots.is_collected else self._roots.classes_in(subject):
                self.kept.update((it, library) for it in self._owners_of(kind))


_UNAIMED = {"__dict__": OPENS_ALL, "__subclasses__": SEES_COLLECTION} | dict.fromkeys(
    NOTES, READS_NOTES
)


def _unbound(value: Any) -> Any:
    return value.__func__ if type(value) is MethodType else value


def _value_of(operand: Operand | None, frame: FrameType) -> Any:
    if operand is None or not operand.variable:
        return operand.constant if operand else _UNKNOWN
    value = frame.f_locals.get(operand.variable, _UNKNOWN)
    value = frame.f_globals.get(operand.variable, _UNKNOWN) if value is _UNKNOWN else value
    for name in operand.attributes if value is not _UNKNOWN else ():
        if name == "__class__":
            value = type(value)
        elif type(value) in _TRANSPARENT:
            value = getattr(value, name, _UNKNOWN)
        else:
            value = getattr_static(value, name, _UNKNOWN)
            is_computed = hasattr(type(value), "__get__") and not callable(value)
            if value is _UNKNOWN or is_computed:
                return _UNKNOWN
    return value
