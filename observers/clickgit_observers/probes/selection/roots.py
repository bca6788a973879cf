"""The project's roots in this process: their digests, and the writes that steps make to them."""

from __future__ import annotations

import sys
from gc import get_referents
from types import ModuleType
from typing import Any

from .origins import Origins, namespace_of
from .record import NATIVE, Holds, Left, Owner, Root, Value, Values, Writes
from .shapes import members_of, module_of, mro_of, native_base, qualified_name
from .walker import UNCOMPARED, Holding, TooLarge, Walker, is_counter

_MOST_IN_AN_ENTRY = 500
_GONE, _CLEARED = b"gone", b"cleared"


class _Namespace:
    def __init__(self, owner: Owner, names: dict[str, Any]) -> None:
        self.owner, self.names = owner, names
        self.holdings: dict[str, Holding] = {}


class _Cache:
    def __init__(self) -> None:
        self.counts = 0, 0
        self.entries: dict[int, tuple[Any, Holding | None]] = {}


class Roots:
    def __init__(self, origins: Origins, named: dict[int, Any]) -> None:
        self.walker = Walker(origins, named, self.owner_of)
        self.paths: dict[int, str] = {}  # of the project's modules, by the id of their globals
        self.classes: list[tuple[Owner, type]] = []  # those adopted since this was last emptied
        self.values: Values = {}
        self.left: dict[Root, Holds] = {}
        self.is_collected = False  # from then on, `values` keeps what it has
        self._namespaces: dict[Owner, _Namespace] = {}
        self._unwalked: list[Holding] = []
        self._caches: dict[int, _Cache] = {}

    def owner_of(self, value: Any) -> Owner | None:
        """For a module of the project, or a class that can be found in one by its name."""
        if issubclass(type(value), ModuleType):
            path = self.paths.get(id(namespace_of(value)))
            return (path, "") if path else None
        found: Any
        names, name = namespace_of(sys.modules.get(module_of(value))), qualified_name(value)
        path, found = self.paths.get(id(names)), None
        for word in name.split(".") if path else ():
            found = names.get(word)
            names = members_of(found) if issubclass(type(found), type) else {}
        if not path or found is not value:
            return None
        if (owner := (path, name)) not in self._namespaces:
            self._add_class(owner, value)
        return owner if self._namespaces[owner].names is members_of(value) else None

    def owners_of(self, value: Any) -> list[Owner]:
        """Where an attribute of it may come from."""
        if issubclass(type(value), ModuleType):
            candidates = [value]
        else:
            kinds = [value, type(value)] if issubclass(type(value), type) else [type(value)]
            candidates = [base for kind in kinds for base in mro_of(kind)]
        return [owner for it in candidates if (owner := self.owner_of(it))]

    def _add_class(self, owner: Owner, kind: type) -> None:
        namespace = self._add(owner, members_of(kind))
        self.classes.append((owner, kind))
        self._hold(namespace, "__bases__", (type(kind), *mro_of(kind)[1:]))
        if native_base(kind) is not object:
            self._hold(namespace, NATIVE, None)

    def _add(self, owner: Owner, names: dict[str, Any]) -> _Namespace:
        namespace = self._namespaces[owner] = _Namespace(owner, names)
        self.values[owner] = {}
        self.walker.cells.watch(names, namespace)
        for name, value in list(names.items()):
            if _is_root(name):
                self._hold(namespace, name, value)
        return namespace

    def _hold(self, namespace: _Namespace, name: str, value: Any) -> Holding:
        holding = namespace.holdings[name] = Holding((*namespace.owner, name), value)
        self._unwalked.append(holding)
        self.walker.claim(holding)
        if issubclass(type(value), type):
            self.owner_of(value)
        return holding

    def adopt(self, modules: list[tuple[str, dict[str, Any]]]) -> None:
        """Digest modules whose import has ended, in that order, and watch them from now on."""
        for path, names in modules:
            if (path, "") not in self._namespaces:
                self._add((path, ""), names)
        self._walk_new()

    def _walk_new(self) -> None:
        while self._unwalked:
            holdings, self._unwalked = self._unwalked, []
            for holding in holdings:
                self.walker.walk(holding)
                self.values[holding.root[:2]][holding.root[2]] = _value(holding)

    def watch(self, holding: Holding) -> None:
        """A value that no module has: a fixture's, or a test's parameters."""
        self.walker.walk(holding)
        self._walk_new()
        if holding.owned or holding.is_passing:
            self.leave(holding)

    def leave(self, holding: Holding) -> None:
        """Whoever reaches its root may now reach what it holds."""
        if holding.holds:
            before = self.left.get(holding.root, ())
            self.left[holding.root] = tuple(dict.fromkeys(before + holding.holds))

    def changes(self) -> Left:
        """Since the last call."""
        left = Left({}, {})
        for holder in self.walker.cells.changed():
            if isinstance(holder, _Namespace):
                self._rebind(holder, left.writes)
            elif holder.owned:
                self._rewalk(holder, left.writes)
        for key, (cache, holding) in list(self.walker.caches.items()):
            self._refill(cache, self._caches.setdefault(key, _Cache()), holding.root, left)
        self._walk_new()
        return left

    def _rebind(self, namespace: _Namespace, writes: Writes) -> None:
        names, holdings, members = namespace.names, namespace.holdings, self.values[namespace.owner]
        for name in holdings.keys() - names.keys() - {"__bases__", NATIVE}:
            self.walker.release(holdings.pop(name))
            writes[(*namespace.owner, name), b""] = _GONE
            if not self.is_collected:
                del members[name]
        for name, value in list(names.items()):
            if not _is_root(name) or (name in holdings and holdings[name].value is value):
                continue
            is_submodule = name not in holdings and _is_submodule(names, name, value)
            holding = holdings.setdefault(name, Holding((*namespace.owner, name), value))
            holding.value = value
            self._rewalk(holding, {} if is_submodule else writes)

    def _rewalk(self, holding: Holding, writes: Writes) -> None:
        before = holding.digest, holding.notes
        self.walker.walk(holding)
        if (holding.digest, holding.notes) != before:
            writes[holding.root, holding.entry] = holding.digest + holding.notes
        if self.is_collected or holding.is_passing or holding.root[:2] not in self.values:
            self.leave(holding)
        else:
            self.values[holding.root[:2]][holding.root[2]] = _value(holding)

    def _refill(self, cache: Any, known: _Cache, root: Root, left: Left) -> None:
        _, misses, most, size = cache.cache_info()
        if (misses, size) == known.counts:
            return
        known.counts, entries = (misses, size), _entries(cache, most, size)
        for key in known.entries.keys() - entries.keys():
            if holding := known.entries.pop(key)[1]:
                self.walker.release(holding)
            if most is None or size < most:
                left.writes[root, _CLEARED] = _CLEARED
        for key in entries.keys() - known.entries.keys():
            arguments, result = entries[key]
            asked, holding = Holding(root, arguments), Holding(root, result, is_passing=True)
            known.entries[key] = arguments, holding
            try:
                self.walker.walk(asked, _MOST_IN_AN_ENTRY, watches=False)
                holding.entry = asked.digest
                self.walker.walk(holding)
                left.fills[root, asked.digest] = holding.digest
            except TooLarge:
                left.fills[root, b""] = None
            self.leave(holding)


def _value(holding: Holding) -> Value:
    return holding.digest, holding.notes, holding.holds


def _is_root(name: object) -> bool:
    return type(name) is str and name not in UNCOMPARED and not is_counter(name)


def _is_submodule(package: dict[str, Any], name: str, value: Any) -> bool:
    return sys.modules.get(f"{package.get('__name__')}.{name}") is value


def _entries(cache: Any, most: int | None, size: int) -> dict[int, tuple[Any, Any]]:
    """Only the garbage collector is told what an `lru_cache` holds."""
    parts = get_referents(cache)
    at = max(
        n
        for n, it in enumerate(parts[-8:], len(parts[:-8]))
        if type(it) is dict and it is not vars(cache)
    )
    if most is None or not size:
        pairs = list(parts[at].items())
    else:
        step = (at - 1) // size
        pairs = list(zip(parts[1:at:step], parts[2:at:step], strict=True))
    return {id(pair[0]): pair for pair in pairs}
