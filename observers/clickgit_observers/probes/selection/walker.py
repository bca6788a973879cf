"""Digests of values, and the mutable objects in them. None of the project's code is called."""

from __future__ import annotations

import marshal
import os
import sys
from collections.abc import Callable
from functools import _lru_cache_wrapper
from hashlib import blake2b
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from .bytecode import format_fields, kept_fields
from .cells import Cells
from .holding import Holding
from .identity import identity
from .origins import GENERATED, PROJECT, RUNNER, Origins, namespace_of
from .outline import code_digest, signature_of
from .record import DOTTED, NAME, OPAQUE, Owner, Root
from .shapes import Shape, members_of, methods_of, module_of, mro_of, qualified_name, shape_of

_ATOMS = frozenset(map(identity, (str, bytes, int, float, complex, bool, type(None))))
_NAMESPACES = (type, ModuleType)
_OWN_HASHES = ("_hash", "_hash_value", "_cached_hash")
_NEVER_THE_SAME = os.urandom(8)  # so what cannot be seen has changed whenever its module may have
_MOST_NAMES = 64
_MOST_OBJECTS = 400_000
# Python and pytest keep these for themselves, or they only say where the code is.
UNCOMPARED = frozenset(
    """__builtins__ __cached__ __file__ __loader__ __spec__ __warningregistry__ @py_builtins
    @pytest_ar __firstlineno__ __static_attributes__ __slotnames__ _abc_impl __dict__
    __weakref__ __annotations_cache__ __conditional_annotations__
    _class_cleanups _inverted_ _value2member_map_""".split()
)
# Of the runner's objects, only what the project wrote into them is compared.
_RUNNERS_VALUES = ("_pytest.mark.structures", "_pytest.python_api", "_pytest.fixtures")
_RUNNERS_STATE = ("SubRequest", "TopRequest", "FixtureDef", "FixtureManager")


class TooLarge(Exception):
    """The walk has passed its budget."""


def is_counter(name: object) -> bool:
    """Frameworks number their fields as they are made, only to sort them."""
    return type(name) is str and name.endswith(("creation_counter", "creation_order"))


def digest_of(tokens: object) -> bytes:
    return blake2b(marshal.dumps(tokens, 2), digest_size=8).digest()  # type: ignore[arg-type]


class Walker:
    def __init__(
        self, origins: Origins, named: dict[int, Any], owner_of: Callable[[Any], Owner | None]
    ) -> None:
        """`named` are libraries' objects. `owner_of` knows the project's modules and classes."""
        self._origins, self._named, self._owner_of = origins, named, owner_of
        self.cells = Cells()
        self.caches: dict[int, tuple[Any, Holding]] = {}
        self.kept_fields: dict[str, set[str]] = {}  # each with the classes that it belongs to
        self.ordinals: dict[int, int] = {}  # of code among that with the same qualified name
        self._owners: dict[int, tuple[Holding, int]] = {}  # with each object's number in its walk
        self._library_fields: dict[int, Shape] = {}  # the dicts of libraries' instances
        self._shared: set[int] = set()
        self._shapes: dict[int, tuple[type, Shape | None, bool]] = {}
        self._names: dict[int, tuple[Any, object, Owner | None]] = {}
        self._budget = _MOST_OBJECTS

    def holding_of(self, value: Any) -> Holding | None:
        return self._owners[identity(value)][0] if identity(value) in self._owners else None

    def changed(self) -> list[Any]:
        """The holders of what has changed, but for libraries' objects that have filled a cache."""
        found: dict[Any, None] = {}
        for watched, holder, gained in self.cells.changed():
            shape = self._library_fields.get(identity(watched))
            added = list(watched)[-gained:] if shape and gained else None
            if not (added and all(_is_librarys_cache(it, shape) for it in added)):
                found[holder] = None
        return list(found)

    def claim(self, holding: Holding) -> None:
        """An object belongs to the root that names it, not to a registry that was met first."""
        value, kind = holding.value, type(holding.value)
        if (
            identity(kind) in _ATOMS
            or identity(value) in self._owners
            or identity(value) in self._named
        ):
            return
        if not issubclass(kind, _NAMESPACES):
            shape = self._shape(kind)[1]
            if kind is FunctionType or (shape and not shape.is_frozen):
                self._owners[identity(value)], holding.owned[identity(value)] = (holding, 0), value

    def release(self, holding: Holding, still: dict[int, Any] | None = None) -> None:
        """Stop watching its objects, but for those that it `still` has or that others share."""
        kept = {} if still is None else still
        for lender in holding.borrowed if still is None else ():
            lender.borrowers.pop(holding, None)
        for key, value in holding.owned.items():
            if key in self._shared and not holding.is_passing:
                kept[key] = value
            elif key not in kept:
                del self._owners[key]
                self.cells.forget(key)
                self.caches.pop(key, None)
                self._library_fields.pop(key, None)
        holding.owned = kept

    def walk(self, holding: Holding, most: int = _MOST_OBJECTS, watches: bool = True) -> None:
        walk = _Walk(self, holding, watches, min(most, self._budget))
        try:
            holding.digest = digest_of(walk.tokens(holding.value))
            walk.take_names_in(holding.value)
            holding.kept = {name: digest_of(walk.tokens(it)) for name, it in walk.kept}
            holding.borrowed = walk.borrowed
            holding.holds, walk.holds = tuple(walk.holds), {}
            holding.notes = digest_of(walk.tokens(walk.notes)) if walk.notes else b""
            holding.noted, holding.paths = tuple(walk.holds), walk.paths
        finally:
            self._budget -= max(0, len(walk.owned) - len(holding.owned))
            self.release(holding, walk.owned)

    def _shape(self, kind: type) -> tuple[type, Shape | None, bool]:
        """No shape for what counts by its class alone; and whether the class is a library's."""
        if identity(kind) not in self._shapes:
            module = module_of(kind)
            origin = self._origins.of_module(module).kind
            is_value = module in _RUNNERS_VALUES and qualified_name(kind) not in _RUNNERS_STATE
            is_named = origin == RUNNER and not is_value
            shape = None if is_named else shape_of(kind)
            if shape and origin != PROJECT:
                shape = shape._replace(is_memo=False)
            elif shape:
                shape = shape._replace(kept=frozenset(kept_fields(methods_of(kind))))
                for name in shape.kept:
                    self.kept_fields.setdefault(name, set()).update(
                        map(qualified_name, mro_of(kind))
                    )
            self._shapes[identity(kind)] = kind, shape, origin != PROJECT
        return self._shapes[identity(kind)]

    def _name(self, value: Any) -> tuple[Any, object, Owner | None]:
        """A module or class by its name; no name for a class that cannot be found by one."""
        if identity(value) not in self._names:
            if issubclass(type(value), ModuleType):
                name: Any = ("module", str(namespace_of(value).get("__name__")))
            else:
                name = "class", module_of(value), qualified_name(value)
            owner = self._owner_of(value)
            is_own = self._origins.of_module(name[1]).kind == PROJECT or "<locals>" in name[-1]
            if name[0] == "class" and not owner and is_own and identity(value) not in self._named:
                return value, None, None
            self._names[identity(value)] = value, name, owner
        return self._names[identity(value)]


class _Walk:
    def __init__(self, walker: Walker, holding: Holding, watches: bool, budget: int) -> None:
        self._walker, self._holding, self._watches, self._budget = walker, holding, watches, budget
        self._seen: dict[int, tuple[int, Any]] = {}
        self.holds: dict[Root | Owner, None] = {}
        self.owned: dict[int, Any] = {}
        self.notes: list[Any] = []
        self.paths: list[str] = []
        self.kept: list[tuple[bytes, Any]] = []  # fields that are worked out once
        self.borrowed: list[Holding] = []

    def tokens(self, top: Any) -> list[Any]:
        found: list[Any] = []
        pending, named = [top], self._walker._named
        while pending:
            value = pending.pop()
            kind = type(value)
            if identity(kind) in _ATOMS:
                found.append(value)
                if kind is str and "{" in value:
                    self._take_names(format_fields(value))
                elif kind is str and value.startswith("/"):
                    self.paths.append(value)
                continue
            self._budget -= 1
            if self._budget < 0:
                raise TooLarge
            if kind is tuple:
                token, parts = "tuple", value
            elif identity(value) in named and not issubclass(kind, _NAMESPACES):
                token, parts = named[identity(value)][1], ()
            else:
                token, parts = self._open(value, kind)
            if len(parts) > 8 and _ATOMS.issuperset(map(identity, map(type, parts))):
                found.append([token, parts])
            else:
                found.append((token, len(parts)))
                pending += reversed(parts)
        return found

    def take_names_in(self, value: Any) -> None:
        """A constant such as "shop.tax.RATE" or ("name", "price") may be handed to code in C."""
        texts = value if type(value) in (tuple, list) and len(value) <= _MOST_NAMES else [value]
        for words in (it.split(".") for it in texts if type(it) is str and len(it) < 200):
            if all(map(str.isidentifier, words)):
                self.holds.update(
                    dict.fromkeys(("", DOTTED if words[1:] else NAME, it) for it in words)
                )

    def _take_names(self, names: list[str]) -> None:
        self.holds.update(dict.fromkeys(("", NAME, it) for it in names))

    def _open(self, value: Any, kind: type) -> tuple[Any, Any]:
        walker = self._walker
        if issubclass(kind, _NAMESPACES):
            _, name, owner = walker._name(value)
            if owner:
                self.holds[owner] = None
            return (name, ()) if name else self._met(value) or self._class(value)
        if kind is FunctionType:
            return self._function(value)
        if kind is CodeType:
            return code_digest(value), ()
        _, shape, is_foreign = walker._shape(kind)
        if shape is None:
            return qualified_name(kind), ()
        if shape.name_field and is_foreign:
            return qualified_name(kind), [vars(value).get(shape.name_field)]
        is_watched = not shape.is_frozen
        return (is_watched and self._met(value)) or self._instance(value, shape, is_foreign)

    def _met(self, value: Any) -> tuple[Any, Any] | None:
        """A token for an object that has been met before. Else it now belongs to this holding."""
        key, walker, holding = identity(value), self._walker, self._holding
        if key in self._seen:
            return ("again", self._seen[key][0]), ()
        owner, number = walker._owners.get(key, (holding, 0))
        if owner is not holding:
            self.holds[owner.root] = None
            if not owner.is_passing:
                walker._shared.add(key)
                return ("same as", owner.root, number), ()
            self.borrowed.append(owner)
            if self._watches and holding.is_passing:
                owner.borrowers[holding] = None
        self._seen[key] = len(self._seen), value
        if owner is holding and self._watches:
            walker._owners[key], self.owned[key] = (holding, len(self._seen) - 1), value
        return None

    def _watch(self, value: Any, within: Any) -> None:
        if identity(within) in self.owned:
            self._walker.cells.watch(
                value, self._holding, value is within and issubclass(type(value), dict)
            )
            if value is not within and identity(value) not in self._walker._owners:
                self._walker._owners[identity(value)] = self._holding, -1
            if self._walker._owners[identity(value)][0] is self._holding:
                self.owned[identity(value)] = value

    def _class(self, value: type) -> tuple[Any, Any]:
        members = members_of(value)
        self._watch(members, value)
        kept = [it for pair in members.items() if _is_compared(pair[0]) for it in pair]
        return qualified_name(value), [type(value), mro_of(value)[1:], *kept]

    def _function(self, value: Any) -> tuple[Any, Any]:
        code, walker = value.__code__, self._walker
        origin = walker._origins[code.co_filename]
        is_own = origin.kind == PROJECT
        if not is_own and origin.kind != GENERATED and "<locals>" not in code.co_qualname:
            return (origin.path, code.co_qualname), ()
        if before := self._met(value):
            return before
        attributes = vars(value)
        self._watch(attributes, value)
        parts = [value.__name__, value.__defaults__, *_flat(value.__kwdefaults__ or {})]
        for name, cell in zip(code.co_freevars, value.__closure__ or (), strict=True):
            parts += [cell] if is_own or not _is_librarys_cache(name) else []
        # A test's marks are compared with the test, so that a new parameter disturbs no other.
        parts += _flat({name: it for name, it in attributes.items() if name != "pytestmark"})
        hints = value.__annotate__ if sys.version_info >= (3, 14) else None
        self.notes += value.__doc__, hints.__code__ if hints else (*_flat(value.__annotations__),)
        if origin.kind == GENERATED:
            return "generated", [code, *parts]
        return (origin.path, walker.ordinals.get(identity(code)), signature_of(code)), parts

    def _instance(self, value: Any, shape: Shape, is_foreign: bool) -> tuple[Any, Any]:
        kind = type(value)
        parts: list[Any] = [kind]
        number = len(self._seen)
        namespace = shape.namespace and shape.namespace(value)  # which may be made only now
        if shape.slots or shape.parts:
            self._watch(value, value)
        if issubclass(kind, WeakKeyDictionary):
            return "weak", self._lasting_entries(value)
        if kind is _lru_cache_wrapper:
            if identity(value) in self.owned:
                self._walker.caches[identity(value)] = value, self._holding
            parts.append((*value.cache_parameters().values(),))
        elif shape.is_opaque:
            self.holds[OPAQUE] = None
            parts.append(_NEVER_THE_SAME)
        elif shape.takes_names:
            self._take_names(
                [word for it in value.__reduce__()[1] if type(it) is str for word in it.split(".")]
            )
        if shape.peek:
            parts.append(
                shape.peek(value) if shape.parts is None or kind.__name__ != "ContextVar" else None
            )
            if identity(value) in self.owned:
                self._walker.cells.peek(value, self._holding, shape.peek)
        if shape.parts:
            inside = _contents(value) if kind is CellType else shape.parts(value)
            if kind is property:
                self.notes.append(value.__doc__)
                inside = [value.fget, value.fset, value.fdel]
            parts += self._sorted(inside) if issubclass(kind, (set, frozenset)) else inside
        fields = {}
        for name, slot in shape.slots:
            try:
                fields[name] = slot.__get__(value)
            except AttributeError:
                continue
        if namespace is not None and shape.is_memo and identity(value) in self.owned:
            self._walker.caches[identity(value)] = namespace, self._holding
        elif namespace is not None:
            self._watch(namespace, value)
            if is_foreign and identity(namespace) in self.owned:
                self._walker._library_fields[identity(namespace)] = shape
            fields |= namespace
        for name, field in fields.items():
            if name == "__doc__" or name == "__annotations__":
                self.notes.append(field)
            elif name in _OWN_HASHES and (field is None or type(field) is int):
                continue  # it differs from one process to the next
            elif name in shape.kept:
                self.kept += [(digest_of((number, name))[:4], field)] if field is not None else []
            elif _is_compared(name) and not (is_foreign and _is_librarys_cache(name, shape)):
                parts += name, field
        return "instance", parts

    def _lasting_entries(self, mapping: Any) -> list[Any]:
        """An entry under an object that a test made is of no use to a test that lacks it."""
        self._watch(mapping.data, mapping)
        pairs = [(key(), it) for key, it in list(mapping.data.items())]
        owners = [(self._walker.holding_of(pair[0]), pair) for pair in pairs]
        return [
            it
            for owner, pair in owners
            if (owner and not owner.is_passing) or issubclass(type(pair[0]), type)
            for it in pair
        ]

    def _sorted(self, members: list[Any]) -> list[Any]:
        if _ATOMS.issuperset(map(identity, map(type, members))):
            return sorted(members, key=ascii)
        digests = []
        for member in members:
            before = dict(self._seen)
            digests.append(digest_of(self.tokens(member)))
            self._seen = before
        return sorted(digests)


def _flat(mapping: dict[Any, Any]) -> list[Any]:
    return [it for pair in mapping.items() for it in pair]


def _contents(cell: CellType) -> list[Any]:
    try:
        return [cell.cell_contents]
    except ValueError:
        return []


def _is_compared(name: object) -> bool:
    return name not in UNCOMPARED and not is_counter(name)


def _is_librarys_cache(name: object, shape: Shape | None = None) -> bool:
    is_cached = shape is not None and name in shape.cached
    return is_cached or (type(name) is str and name.endswith(("_cache", "cache_token")))
