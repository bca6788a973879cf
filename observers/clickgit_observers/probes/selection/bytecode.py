"""Reading names out of bytecode. `dis` would take longer than the tests."""

from __future__ import annotations

import opcode
import re
from collections.abc import Iterator
from itertools import pairwise
from types import CodeType
from typing import NamedTuple

Instruction = tuple[int, int, int]
"""An offset, an operation and its argument."""


def operations(*names: str) -> frozenset[int]:
    """Those of them that this version has."""
    return frozenset(opcode.opmap[name] for name in names if name in opcode.opmap)


_EXTENDED = opcode.EXTENDED_ARG
_NAMED = frozenset(opcode.hasname)
GLOBAL_LOADS = operations("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
_GLOBAL = GLOBAL_LOADS | operations("STORE_GLOBAL", "DELETE_GLOBAL")
_BINDING = operations("STORE_NAME", "DELETE_NAME")
_LOAD_ATTRIBUTE, _COPY = operations("LOAD_ATTR"), operations("COPY")
_NONE_TESTS = operations("POP_JUMP_IF_NONE", "POP_JUMP_IF_NOT_NONE")
_RETURN, _FILLERS = operations("RETURN_VALUE"), operations("NOP", "NOT_TAKEN")
_STORING = operations("STORE_ATTR", "DELETE_ATTR")
_STORERS = frozenset("setattr delattr patch setitem delitem __dict__ vars __setattr__".split())
_IMPORTING = operations("IMPORT_NAME", "IMPORT_FROM")
_IMPORTERS = frozenset("import_module __import__ importorskip find_spec run_module modules".split())
_words = re.compile(r"[^\W\d]\w*").findall
_is_path_of_names = re.compile(r"[\w.:]{1,200}").fullmatch
_fields = re.compile(r"\{\w*((?:\.\w+)+)").findall


class Names(NamedTuple):
    globals: set[str]
    attributes: set[str]  # with the names that it imports, and the words of its strings
    stored: set[str]  # the attributes that it may set or delete
    modules: set[str]  # the words in the names of those that it may import

    @classmethod
    def none(cls) -> Names:
        return cls(set(), set(), set(), set())


def instructions(code: CodeType) -> list[Instruction]:
    found, extra, data = [], 0, code.co_code
    for at, operation in enumerate(data[::2]):
        if operation == _EXTENDED:
            extra = (extra | data[2 * at + 1]) << 8
        elif operation:
            found.append((2 * at, operation, extra | data[2 * at + 1]))
            extra = 0
    return found


def _shifts() -> dict[int, int]:
    """Some operations keep flags below the index of their name, and versions differ in which."""
    text = "class C:\n def f(self):\n  super().y, self.y, y\n  import y as z"
    sample = with_inner_code(compile(text, "", "exec"))[-1]
    last = {operation: it for _, operation, it in instructions(sample) if operation in _NAMED}
    index = sample.co_names.index("y")
    return {op: next(n for n in range(4) if it >> n == index) for op, it in last.items()}


def name_of(code: CodeType, operation: int, argument: int) -> str:
    return code.co_names[argument >> _SHIFTS.get(operation, 0)]


def with_inner_code(outer: CodeType) -> list[CodeType]:
    found = [outer]
    for code in found:
        found += [it for it in code.co_consts if type(it) is CodeType]
    return found


def kept_fields(methods: list[CodeType]) -> set[str]:
    """The private attributes that are None until a method works them out, and then stay.

    No other method may tell the two apart, though it may have `self._x or self.work_out()`.
    """
    kept, told_apart = set[str](), set[str]()
    for code in methods:
        steps = [it for it in instructions(code) if it[1] not in _FILLERS]
        tested, loaded, stored, returned = set(), set(), set(), set()
        for (_, operation, argument), (_, following, _) in pairwise(steps):
            if operation in _STORING:
                stored.add(name_of(code, operation, argument))
            elif operation in _LOAD_ATTRIBUTE and following not in _COPY:
                loaded.add(name := name_of(code, operation, argument))
                tested.update([name] * (following in _NONE_TESTS))
                returned.update([name] * (following in _RETURN))
        kept |= tested & stored & returned
        told_apart |= loaded - stored
    return {name for name in kept - told_apart if name.startswith("_")}


def _texts(constants: tuple[object, ...] | frozenset[object]) -> Iterator[str]:
    for constant in constants:
        if type(constant) is str:
            yield constant
        elif type(constant) is tuple or type(constant) is frozenset:
            yield from _texts(constant)


def format_fields(text: str) -> list[str]:
    """The attributes that `text.format` would ask for."""
    return _words("".join(_fields(text)))


def words_in(code: CodeType) -> set[str]:
    """From strings such as "total", "shop.tax.RATE" and "{cart.total}"."""
    found = set()
    for text in _texts(code.co_consts):
        if text.isidentifier():
            found.add(text)
        elif _is_path_of_names(text):
            found.update(_words(text))
        elif "{" in text:
            found.update(format_fields(text))
    return found


def names_in(code: CodeType) -> Names:
    data, words = code.co_code, words_in(code)
    stores_by_name = not _STORERS.isdisjoint(code.co_names)
    imports_by_name = stores_by_name or not _IMPORTERS.isdisjoint(code.co_names)
    names = Names(
        set(),
        set(words),
        set(words if stores_by_name else ()),
        set(words if imports_by_name else ()),
    )
    if _EXTENDED in data[::2]:
        pairs = {(operation, argument) for _, operation, argument in instructions(code)}
    else:
        pairs = set(zip(data[::2], data[1::2], strict=True))
    for operation, argument in pairs:
        if operation in _NAMED and operation not in _BINDING:
            name = name_of(code, operation, argument)
            if operation in _GLOBAL:
                names.globals.add(name)
            else:
                names.attributes.update(name.split("."))
            if operation in _STORING:
                names.stored.add(name)
            elif operation in _IMPORTING:
                names.modules.update(name.split("."))
    return names


_SHIFTS = _shifts()
