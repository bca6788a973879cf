"""What `getattr`, `vars`, `__doc__` and their kin are used on, while the code runs."""

from __future__ import annotations

import builtins
import importlib
import sys
from collections.abc import Callable
from functools import partial, reduce
from inspect import getattr_static
from operator import attrgetter, methodcaller
from types import CodeType, FrameType, MethodType, ModuleType
from typing import Any

from .origins import INSTALLED, PROJECT, Origins
from .record import NOTES, OPENS_ALL, READS_NOTES, SEES_COLLECTION, Owner, Root
from .roots import Roots
from .sites import SPECIAL_ATTRIBUTES, Operand, Read, name_argument, special_reads

_BY_NAME, _WHOLE = (getattr, hasattr), (dir, vars)
_BY_TEXT = (attrgetter, methodcaller)
_IMPORTERS = (importlib.import_module, builtins.__import__)
_APPLIERS = (reduce, map, partial)
CALLS = frozenset(map(id, (*_BY_NAME, *_WHOLE, *_BY_TEXT, *_IMPORTERS, *_APPLIERS, globals)))
CALL_NAMES = frozenset(
    (
        "getattr",
        "hasattr",
        "dir",
        "vars",
        "globals",
        "attrgetter",
        "methodcaller",
        "import_module",
        "__import__",
    )
)
_UNKNOWN = object()


class Reflection:
    def __init__(self, origins: Origins, roots: Roots, note: Callable[[str, Any], None]) -> None:
        """`note` takes the name of a table of `Uses`, and a key for it."""
        self._origins, self._roots, self._note = origins, roots, note
        self.kept: set[tuple[str | Owner | Root, str]] = set()
        self._names: dict[tuple[int, int], Operand | None] = {}
        self._reads: dict[int, dict[int, list[Read]]] = {}
        self._owners: dict[int, tuple[Any, list[Owner]]] = {}

    def forget_owners(self) -> None:
        self._owners.clear()

    def _owners_of(self, value: Any) -> list[Owner]:
        key = value if issubclass(type(value), type | ModuleType) else type(value)
        if id(key) not in self._owners:
            self._owners[id(key)] = key, self._roots.owners_of(key)
        return self._owners[id(key)][1]

    def call(self, frame: FrameType, offset: int, callee: Any, first: Any) -> bool:
        """Returns whether later calls from the same place can tell anything more."""
        code = frame.f_code
        if callee is getattr or callee is hasattr:
            if (site := (id(code), offset)) not in self._names:
                self._names[site] = name_argument(code, offset)
            operand = self._names[site]
            if operand and not operand.variable and operand.constant not in SPECIAL_ATTRIBUTES:
                return False  # the string is among the names that the code mentions
            if self._owners_of(first) or self._roots.walker.holding_of(_unbound(first)):
                self._read(frame, first, _value_of(operand, frame))
        elif callee is dir or callee is vars:
            if callee is dir or issubclass(type(first), type | ModuleType):
                self._open(frame, first)
        elif callee is globals:
            if path := self._roots.paths.get(id(frame.f_globals)):
                self._note("opened", (path, ""))
        elif callee in _IMPORTERS:
            if type(first) is str and self._origins[code.co_filename].kind == INSTALLED:
                self._open(frame, sys.modules.get(first))
            for word in first.split(".") if type(first) is str else ():
                self._note("attributes", word)
        elif callee in _BY_TEXT:
            for word in first.split(".") if type(first) is str else ():
                self._note("attributes", word)
        elif first is getattr or first is hasattr:
            self._note("traits", OPENS_ALL)
        else:
            return False
        return True

    def line(self, frame: FrameType, code: CodeType, line: int) -> bool:
        if id(code) not in self._reads:
            self._reads[id(code)] = special_reads(code)
        reads = self._reads[id(code)].get(line, ())
        for attribute, operand in reads:
            if (receiver := _value_of(operand, frame)) is not _UNKNOWN:
                self._read(frame, receiver, attribute)
            elif any(it.kind == PROJECT for it in self._origins.callers(frame)):
                self._note("traits", _UNAIMED[attribute])
        return bool(reads)

    def _read(self, frame: FrameType, receiver: Any, name: Any) -> None:
        if type(name) is not str:
            self._open(frame, receiver)
        elif name == "__dict__":
            if issubclass(type(receiver), type | ModuleType):
                self._open(frame, receiver)
        elif name == "__subclasses__":
            if self._owners_of(receiver) or self._origins[frame.f_code.co_filename].kind == PROJECT:
                self._note("traits", SEES_COLLECTION)
        else:
            for owner in self._owners_of(receiver):
                self._note("roots", (*owner, name))
                self._note("live", owner)
                self._keep(frame, (*owner, name))
            if name in NOTES and (holding := self._roots.walker.holding_of(_unbound(receiver))):
                self._note("notes", holding.root)
                for it in holding.noted:
                    self._note("live" if len(it) == 2 else "roots", it)

    def _open(self, frame: FrameType, receiver: Any) -> None:
        for owner in self._owners_of(receiver):
            self._note("opened", owner)
            self._note("live", owner)
            self._keep(frame, owner)

    def _keep(self, frame: FrameType, subject: Owner | Root) -> None:
        """A library that takes something out of a module, as a setting, may not come back for it."""
        origin = self._origins[frame.f_code.co_filename]
        if origin.kind == INSTALLED and not subject[1]:
            self.kept.add((subject, origin.library))


_UNAIMED = {"__dict__": OPENS_ALL, "__subclasses__": SEES_COLLECTION} | dict.fromkeys(
    NOTES, READS_NOTES
)


def _unbound(value: Any) -> Any:
    return value.__func__ if type(value) is MethodType else value


def _value_of(operand: Operand | None, frame: FrameType) -> Any:
    if operand is None or not operand.variable:
        return operand.constant if operand else _UNKNOWN
    scopes = frame.f_locals, frame.f_globals, frame.f_builtins
    value = next((it[operand.variable] for it in scopes if operand.variable in it), _UNKNOWN)
    for name in operand.attributes if value is not _UNKNOWN else ():
        if name == "__class__":
            value = type(value)
        elif name == "__func__" and type(value) is MethodType:
            value = value.__func__
        else:
            value = getattr_static(value, name, _UNKNOWN)
            is_computed = hasattr(type(value), "__get__") and not callable(value)
            if value is _UNKNOWN or is_computed:
                return _UNKNOWN
    return value
