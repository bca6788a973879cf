"""The state of the libraries that the project names, and what the project writes to it."""

from __future__ import annotations

import re
import sys
from collections import deque
from operator import is_
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from .bytecode import Names
from .identity import identity
from .origins import PROJECT, RUNNER, Origins, namespace_of
from .record import ATTRIBUTE, LIBRARY, PROCESS, Root, Writes
from .shapes import members_of, module_of, shape_of

is_setter = re.compile(
    r"_*(?:set(?!attr$|default$|_rollback$|$)|add_?[a-zA-Z]|(?:un)?register|(?:un)?install|seed$|init$|use$"
    r"|(?:dis|en)able|(?:de)?activate|configure|\w*Config$|umask$|tzset$|patch_all$|\w*textdomain$"
    r"|field_size_limit$|\w*filter(?:warnings)?$(?<!^filter))"
).match
_PLAIN = (str, bytes, int, float, bool, type(None), tuple, frozenset)
_PLAIN_KINDS = frozenset(map(identity, _PLAIN))
_FUNCTIONS = (FunctionType, BuiltinFunctionType)
_CONTAINERS = (dict, list, set, deque)
# `process` compares what these modules set, or pytest puts it back after each test.
_COMPARED_ELSEWHERE = """builtins sys logging warnings signal locale gc decimal""".split()
_NOT_WATCHED = ("environ", "environb", "modules", "path", "meta_path", "path_importer_cache")
_SETTING_METHODS = frozenset("connect disconnect register unregister subscribe listen".split())
_READ_FROM_C = ("builtins", "sys")
_DEPTH, _MOST_COPIED = 2, 5_000


class _Watched:
    """A namespace or a container of a library's, and a copy of it."""

    def __init__(self, name: str, value: Any, is_namespace: bool) -> None:
        self.name, self.value, self.is_namespace = name, value, is_namespace
        self._kind: Any = next(it for it in _CONTAINERS if issubclass(type(value), it))
        self._before = self._copy()

    def _copy(self) -> Any:
        return (
            dict.copy(self.value) if self._kind is dict else list(self._kind.__iter__(self.value))
        )

    def changed(self) -> dict[Any, Any]:
        """The names that are bound anew, with their values. A container goes by its own name."""
        before, now = self._before, self._copy()
        self._before = now
        old, new = (it.values() if self._kind is dict else it for it in (before, now))
        if len(old) == len(new) and all(map(is_, old, new)):
            return {}
        if self.is_namespace:
            names = [it for it in now if before.get(it, before) is not now[it]]
            return {it: now.get(it) for it in (*names, *(before.keys() - now.keys()))}
        return {self.name: now}


class Libraries:
    def __init__(self, origins: Origins) -> None:
        self._origins = origins
        self.named: dict[int, tuple[Any, tuple[str, str]]] = {}  # their own objects, by id
        self._wanted: set[str] = set(_READ_FROM_C)  # the names in the project's code
        self._seen: set[str] = set()
        self._waiting: dict[str, list[str]] = {}  # modules of packages that it has not named
        self._objects: dict[str, list[Any]] = {}  # that it has not named
        self._watched: dict[str, list[_Watched]] = {}
        self._by_object: dict[int, list[_Watched]] = {}
        self._setters: dict[str, list[tuple[str, str]]] = {}  # each with its modules and files
        self._imported: set[tuple[str, str]] = set()  # those that the project has as globals

    def want(self, names: set[str]) -> None:
        new = names - self._wanted
        self._wanted |= new
        for package in new & self._waiting.keys():
            for name in self._waiting.pop(package):
                self._index(name)
        for name in new & self._objects.keys():
            for value in self._objects.pop(name):
                self.watch(name, value)

    def adopt(self) -> None:
        """Take in the modules that have been loaded since the last call."""
        for name in [it for it in list(sys.modules) if it not in self._seen]:
            self._seen.add(name)
            if (package := name.partition(".")[0]) in self._wanted:
                self._index(name)
            else:
                self._waiting.setdefault(package, []).append(name)

    def _index(self, module_name: str) -> None:
        origin, module = self._origins.of_module(module_name), sys.modules.get(module_name)
        if origin.kind in (PROJECT, RUNNER) or module_name == "__main__":
            return
        last = module_name.rpartition(".")[2]
        for name, value in [(last, module), *namespace_of(module).items()]:
            kind = type(value)
            if kind in _FUNCTIONS:
                if (
                    is_setter(name)
                    and self._file_of(value) != "contextlib.py"
                    and module_name.partition(".")[0] not in _COMPARED_ELSEWHERE
                ):
                    self._setters.setdefault(name, []).append((last, self._file_of(value)))
                if kind is FunctionType:
                    self.named.setdefault(identity(value), (value, (str(value.__module__), name)))
            elif not (identity(kind) in _PLAIN_KINDS or name.startswith("__")):
                self.named.setdefault(identity(value), (value, (module_name, name)))
                if name in self._wanted:
                    self.watch(name, value)
                else:
                    self._objects.setdefault(name, []).append(value)

    def alias(self, names: dict[str, Any]) -> None:
        """A module of the project may have a library's object under another name."""
        for name, value in list(names.items()):
            if identity(value) in self._by_object and name not in self._watched:
                self.watch(name, value)
            elif name in self._setters and type(value) in _FUNCTIONS:
                self._imported.add((name, self._file_of(value)))

    def watch(self, name: str, value: Any) -> None:
        """For the steps whose code has this name."""
        if name not in _NOT_WATCHED or issubclass(type(value), ModuleType):
            if identity(value) not in self._by_object:
                self._by_object[identity(value)] = self._parts(name, value, _DEPTH)
            known = self._watched.setdefault(name, [])
            known += [it for it in self._by_object[identity(value)] if it not in known]

    def watch_names(self, name: str, namespace: dict[Any, Any]) -> None:
        """Of one of the runner's objects, on which tests may set attributes."""
        self._watched.setdefault(name, []).append(_Watched(name, namespace, name != "stash"))

    def _parts(self, name: str, value: Any, depth: int) -> list[_Watched]:
        kind = type(value)
        if issubclass(kind, ModuleType):
            is_own = self._origins.of_module(namespace_of(value).get("__name__")).kind == PROJECT
            return [] if is_own or depth < _DEPTH else [_Watched(name, namespace_of(value), True)]
        if issubclass(kind, type):
            return [_Watched(name, members_of(value), True)] if depth == _DEPTH else []
        if "cache" in name.lower() and depth < _DEPTH:
            return []
        if kind in _CONTAINERS or (
            issubclass(kind, _CONTAINERS) and module_of(kind) == "collections"
        ):
            return [_Watched(name, value, False)] if len(value) < _MOST_COPIED else []
        if not depth or issubclass(kind, (*_PLAIN, *_FUNCTIONS)) or module_of(kind) == "logging":
            return []
        if not (namespace := shape_of(kind).namespace):
            return []
        fields = namespace(value)
        inner = (self._parts(str(field), it, depth - 1) for field, it in list(fields.items()))
        return [_Watched(name, fields, True), *(it for parts in inner for it in parts)]

    def changes(self, names: Names, is_testing: bool) -> dict[Root, Any]:
        """What project code with these names may have written, and what is there now."""
        found: dict[Root, Any] = {}
        mentioned = names.globals | names.attributes
        calls_setter = is_testing and not _SETTING_METHODS.isdisjoint(names.attributes)
        for watched in {
            it for name in mentioned & self._watched.keys() for it in self._watched[name]
        }:
            for name, value in watched.changed().items():
                # A library's changes to its own names are its caches, and its submodules.
                is_submodule = issubclass(type(value), ModuleType) and identity(value) in self.named
                is_runners = module_of(type(value)) == "_pytest.capture" or value is vars(sys).get(
                    f"__{name}__", self
                )
                if (
                    watched.is_namespace
                    and name in mentioned
                    and type(value) in _CONTAINERS
                    and "cache" not in name
                ):
                    # The library has made it anew, and the project may have filled it since.
                    self.watch(name, value)
                    found["", ATTRIBUTE, name] = value.copy()
                is_stored = name in names.stored and not (is_submodule or is_runners)
                # A container is the project's to change if it names it, or calls such as `connect`.
                if is_stored if watched.is_namespace else name in mentioned or calls_setter:
                    is_global = watched.name in _READ_FROM_C or name.startswith("__")
                    found["", PROCESS if is_global else ATTRIBUTE, name] = value
        return found

    def settings(self, names: Names) -> Writes:
        """One function's calls such as `mimetypes.add_type`, whose effect cannot be compared."""
        found: Writes = {}
        mentioned = names.globals | names.attributes
        for name in mentioned & self._setters.keys():
            for module, file in self._setters[name]:
                if module in mentioned or (
                    name in names.globals and (name, file) in self._imported
                ):
                    cell = ("", LIBRARY, file) if file else ("", ATTRIBUTE, module)
                    found[cell, b""] = None
        return found

    def _file_of(self, function: Any) -> str:
        return (
            self._origins[function.__code__.co_filename].path
            if type(function) is FunctionType
            else ""
        )
