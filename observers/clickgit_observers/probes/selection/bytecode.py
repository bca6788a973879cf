"""Reading names out of bytecode. `dis` would take longer than the tests."""

from __future__ import annotations

import opcode
import re
from collections.abc import Iterator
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
_STORING = operations("STORE_ATTR", "DELETE_ATTR")
_words = re.compile(r"[^\W\d]\w*").findall
_is_path_of_names = re.compile(r"[\w.:]{1,200}").fullmatch
_fields = re.compile(r"\{\w*((?:\.\w+)+)").findall


class Names(NamedTuple):
    globals: set[str]
    attributes: set[str]  # with imported names, and the words of strings that may name something
    stored: set[str]  # the attributes that it may set or delete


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


def _texts(constants: tuple[object, ...] | frozenset[object]) -> Iterator[str]:
    for constant in constants:
        if type(constant) is str:
            yield constant
        elif type(constant) is tuple or type(constant) is frozenset:
            yield from _texts(constant)


def words_in(code: CodeType) -> set[str]:
    """From strings such as "total", "shop.tax.RATE" and "{cart.total}"."""
    found = set()
    for text in _texts(code.co_consts):
        if text.isidentifier():
            found.add(text)
        elif _is_path_of_names(text):
            found.update(_words(text))
        elif "{" in text:
            found.update(_words("".join(_fields(text))))
    return found


def names_in(code: CodeType) -> Names:
    data, words = code.co_code, words_in(code)
    names = Names(set(), set(words), set(words))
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
    return names


_SHIFTS = _shifts()
