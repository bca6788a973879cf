"""The project's roots in this process: their digests, and the writes that steps make to them."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any

from .caches import Cache
from .folders import Folders
from .holding import Holding
from .identity import identity
from .origins import Origins, namespace_of
from .record import NATIVE, ORDER, SUBCLASSES, Holds, Key, Left, Owner, Root, Value, Values
from .shapes import members_of, module_of, mro_of, native_base, qualified_name
from .walker import UNCOMPARED, Walker, digest_of, is_counter

# unittest and Django set these on a test class anew, before they use them.
_SET_BY_TEST_CASES = frozenset(
    """client async_client databases tearDown_exceptions cls_atomics atomics
    _classSetupFailed""".split()
)
_GONE = b"gone"


class _Namespace:
    def __init__(self, owner: Owner, names: dict[str, Any]) -> None:
        self.owner, self.names = owner, names
        self.holdings: dict[str, Holding] = {}
        self.is_test_case = False


class Roots:
    def __init__(self, origins: Origins, named: dict[int, Any]) -> None:
        self.walker = Walker(origins, named, self.owner_of)
        self.paths: dict[int, str] = {}  # of the project's modules, by the id of their globals
        self.globals: dict[str, dict[str, Any]] = {}  # the other way round
        self.classes: list[tuple[Owner, type]] = []  # those adopted since this was last emptied
        self.folders = Folders(origins)
        self.values: Values = {}
        self.left: dict[Root, Holds] = {}
        self.is_collected = False  # from then on, `values` keeps what it has
        self.used_entries: list[Key] = []  # of caches, up to the last call of `changes`
        self._namespaces: dict[Owner, _Namespace] = {}
        self._kinds: list[tuple[Owner, type]] = []
        self._subclasses: list[int] = []  # how many each of those had
        self._unwalked: list[Holding] = []
        self._caches: dict[int, Cache] = {}

    def owner_of(self, value: Any) -> Owner | None:
        """For a module of the project, or a class that can be found in one by its name."""
        if issubclass(type(value), ModuleType):
            path = self.paths.get(identity(namespace_of(value)))
            return (path, "") if path else None
        found: Any
        names, name = namespace_of(sys.modules.get(module_of(value))), qualified_name(value)
        path, found = self.paths.get(identity(names)), None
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

    def classes_in(self, subject: Owner | Root) -> list[Any]:
        """Those among a module's globals, or the one that is this global."""
        names = self.globals.get(subject[0], {})
        values = map(names.get, subject[2:]) if subject[2:] else names.values()
        return [it for it in values if issubclass(type(it), type)]

    def _add_class(self, owner: Owner, kind: type) -> None:
        namespace = self._add(owner, members_of(kind))
        namespace.is_test_case = any(module_of(it) == "unittest.case" for it in mro_of(kind))
        self.classes.append((owner, kind))
        self._kinds.append((owner, kind))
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
        self.values[owner][ORDER] = digest_of(list(namespace.holdings)), b"", ()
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
                self.folders.watch(holding.root, holding.paths)
                self.values[holding.root[:2]][holding.root[2]] = _value(holding)

    def watch(self, holding: Holding) -> None:
        """A value that no module has: a fixture's, or a test's parameters."""
        self.walker.walk(holding)
        self.folders.watch(holding.root, holding.paths)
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
        left, self.used_entries = Left(self.folders.changes(), {}), []
        for holder in self.walker.changed():
            if isinstance(holder, _Namespace):
                self._rebind(holder, left)
            elif holder.owned:
                for holding in (holder, *holder.borrowers):
                    self._rewalk(holding, left)
        for key, (cache, holding) in list(self.walker.caches.items()):
            if key not in self._caches:
                self._caches[key] = Cache(self.walker, holding.root, self._rewalk)
            self.used_entries += (
                (holding.root, it) for it in self._caches[key].update(cache, left)
            )
        self._walk_new()
        before = self._subclasses
        self._subclasses = (
            [len(type.__subclasses__(kind)) for _, kind in self._kinds] if self.is_collected else []
        )
        for (owner, _), was, now in zip(self._kinds, before, self._subclasses, strict=False):
            if now > was:
                left.writes[(*owner, SUBCLASSES), b""] = None
        return left

    def patched_caches(self, stored: set[str]) -> list[Root]:
        """Those just used, whose function or its neighbours may meet one of these names."""
        used = {root for root, _ in self.used_entries}
        caches = [
            (it, holding.root)
            for it, holding in self.walker.caches.values()
            if holding.root in used
        ]
        found = []
        for cache, root in caches:
            code = getattr(vars(cache).get("__wrapped__"), "__code__", None)
            names = {*(code.co_names if code else ()), *self.globals.get(root[0], ())}
            found += [] if stored.isdisjoint(names) else [root]
        return found

    def forgetful(self) -> set[Root]:
        return {it.root for it in self._caches.values() if it.is_forgetful}

    def _rebind(self, namespace: _Namespace, left: Left) -> None:
        names, holdings, members = namespace.names, namespace.holdings, self.values[namespace.owner]
        for name in holdings.keys() - names.keys() - {"__bases__", NATIVE}:
            self.walker.release(holdings.pop(name))
            left.writes[(*namespace.owner, name), b""] = _GONE
            if not self.is_collected:
                del members[name]
        for name, value in list(names.items()):
            if (name in holdings and holdings[name].value is value) or not _is_root(name):
                continue
            if self.is_collected and namespace.is_test_case and name in _SET_BY_TEST_CASES:
                continue
            # Python makes a class's empty annotations when they are first asked for.
            is_idle = name not in holdings and (
                _is_submodule(names, name, value) or (name == "__annotations__" and not value)
            )
            holding = holdings.setdefault(name, Holding((*namespace.owner, name), value))
            holding.value = value
            self._rewalk(holding, Left({}, {}) if is_idle else left)

    def _rewalk(self, holding: Holding, left: Left) -> None:
        before, kept = (holding.digest, holding.notes), holding.kept
        self.walker.walk(holding)
        self.folders.watch(holding.root, holding.paths)
        if (holding.digest, holding.notes) != before:
            left.writes[holding.root, holding.entry] = holding.digest + holding.notes
        for name in kept | holding.kept if kept != holding.kept else ():
            if (now := holding.kept.get(name, _GONE)) != kept.get(name):
                (left.writes if name in kept else left.fills)[
                    holding.root, holding.entry + name
                ] = now
        if self.is_collected or holding.is_passing or holding.root[:2] not in self.values:
            self.leave(holding)
        else:
            self.values[holding.root[:2]][holding.root[2]] = _value(holding)


def _value(holding: Holding) -> Value:
    return b"".join((holding.digest, *holding.kept.values())), holding.notes, holding.holds


def _is_root(name: object) -> bool:
    return type(name) is str and name not in UNCOMPARED and not is_counter(name)


def _is_submodule(package: dict[str, Any], name: str, value: Any) -> bool:
    return sys.modules.get(f"{package.get('__name__')}.{name}") is value
