"""What a step depends on once it has started a piece of code."""

from __future__ import annotations

from types import CodeType
from typing import Any

from .bytecode import Names, names_in, words_in
from .effects import LOGGING
from .origins import GENERATED, INSTALLED, PROJECT, STANDARD, Origin
from .record import (
    ANY_MODULE,
    MODULE_BODY,
    OPENS_ALL,
    READS_POSITIONS,
    SEES_CACHES,
    SEES_COLLECTION,
    SHARES_UNSEEN,
)

# It is handed the one file whose text it is asked for.
SOURCE_READER = "linecache.py", "getlines"
_GLOBALS = frozenset(("__globals__", "f_globals"))
_MODULES = _GLOBALS | {"modules", "getmodule", "module"}
_LOGS = ("Logger.isEnabledFor", "Logger.getEffectiveLevel", "Logger.callHandlers")
IS_FUNCTION = 0x1

Fact = tuple[str, Any]
"""The name of a table of `Uses`, and a key for it."""


class Code:
    __slots__ = ("_names", "code", "events", "is_plain", "origin")

    def __init__(self, code: CodeType, origin: Origin) -> None:
        self.code, self.origin = code, origin
        self.events = 0  # that are asked for in it alone
        self._names: Names | None = None
        is_special = (origin.path, code.co_qualname) == SOURCE_READER
        # That it has started is all that there is to know.
        self.is_plain = not is_special and code.co_name != MODULE_BODY

    @property
    def is_own(self) -> bool:
        return self.origin.kind in (PROJECT, GENERATED)

    @property
    def names(self) -> Names:
        if self._names is None:
            self._names = names_in(self.code)
        return self._names

    def facts(self) -> list[Fact]:
        code, origin = self.code, self.origin
        if origin.kind in (INSTALLED, STANDARD):
            places = [("libraries", it) for it in (origin.path, origin.folder, origin.library)]
            places += [("libraries", LOGGING)] if code.co_qualname in _LOGS else []
            return [*places, *((origin.kind, it) for it in (*code.co_names, *words_in(code)))]
        if origin.kind == GENERATED:
            names = self.names.globals | self.names.attributes
            return [("attributes", it) for it in names]
        if origin.kind != PROJECT:
            return []
        path, name = origin.path, code.co_qualname
        class_name, _, function = name.partition(".<locals>")[0].rpartition(".")
        found: list[Fact] = [("bodies", (path, name))]
        found += [("live", (path, class_name))] if class_name else []
        found.append(("roots", (path, class_name, function)))
        found += (("imported", it) for it in self.names.modules)
        folder = path
        while "" in self.names.modules and folder:  # as in `from . import x`
            folder = folder.rpartition("/")[0]
            found.append(("live", (f"{folder}/__init__.py".lstrip("/"), "")))
        found += (("roots", (path, "", it)) for it in self.names.globals)
        found += (("attributes", it) for it in self.names.attributes)
        return found + [("traits", it) for it in self._traits()]

    def _traits(self) -> list[str]:
        code, (_, attributes, stored, _) = self.code, self.names
        is_star = (
            type(it) is tuple and it[:1] and type(it[0]) is str and it == ("*",)
            for it in code.co_consts
        )
        asks_for_tests = {"session", "items"} <= attributes and "request" in code.co_varnames
        traits = {
            READS_POSITIONS: "lineno" in attributes - stored,  # as of a warning
            SEES_COLLECTION: asks_for_tests or "testscollected" in attributes,
            OPENS_ALL: any(is_star) or not _GLOBALS.isdisjoint(attributes),
            ANY_MODULE: not _MODULES.isdisjoint(attributes),
            SHARES_UNSEEN: "getbasetemp" in attributes,
            SEES_CACHES: "cache_info" in attributes,
        }
        return [trait for trait, has_it in traits.items() if has_it]


Log = list[Code | Fact]
