"""How to look into the instances of a class without calling any of the project's code."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from gc import get_referents
from types import CodeType, FunctionType, GetSetDescriptorType, MemberDescriptorType
from typing import Any, NamedTuple
from weakref import ref
from zlib import crc32

from .identity import identity

_class_proxy, mro_of = vars(type)["__dict__"].__get__, vars(type)["__mro__"].__get__
_flags, qualified_name = vars(type)["__flags__"].__get__, vars(type)["__qualname__"].__get__
_module = vars(type)["__module__"].__get__
_size = vars(type)["__basicsize__"].__get__
_HEAP_TYPE, _IMMUTABLE_TYPE, _POINTER = 1 << 9, 1 << 8, 8

# Their instances stand for values, whatever they work out and keep inside.
_FROZEN_MODULES = frozenset(
    """typing typing_extensions pathlib pathlib._local re ipaddress uuid fractions decimal
    datetime zoneinfo _pytest.mark.structures _pytest.python_api""".split()
)
_TYPING_FIELDS = (
    "__origin__",
    "__args__",
    "__metadata__",
    "__forward_arg__",
    "_name",
    "__name__",
    "__supertype__",
)
# Types in C with no state that a test could leave, or none but what they refer to.
_SETTLED_MODULES = frozenset(("pydantic_core._pydantic_core", "_json", "_abc", "typing", "types"))
_SETTLED_TYPES = frozenset(
    """object builtin_function_or_method method method-wrapper mappingproxy property
    staticmethod classmethod getset_descriptor member_descriptor method_descriptor
    wrapper_descriptor classmethod_descriptor super traceback frame dict_keys dict_values
    dict_items _tuplegetter lock RLock Struct PyCapsule ufunc _ArrayFunctionDispatcher
    Token ProxyType CallableProxyType NotImplementedType ellipsis Scanner Encoder AST
    _IOBase _RawIOBase _BufferedIOBase _TextIOBase""".split()
)
_NAME_FIELDS = {"logging.Logger": "name", "enum.Enum": "_name_"}
_NAME_TAKERS = ("attrgetter", "methodcaller")


class Shape(NamedTuple):
    namespace: Callable[[Any], dict[Any, Any]] | None  # gives an instance's __dict__
    slots: list[tuple[str, Any]]
    parts: Callable[[Any], list[Any]] | None  # what its base in C holds
    peek: Callable[[Any], object] | None  # state in C that can change, as a plain value
    is_frozen: bool
    is_opaque: bool
    takes_names: bool
    cached: frozenset[str] = frozenset()  # the names of its cached properties
    is_memo: bool = False  # its __getattr__ keeps what it has worked out, as an attribute
    kept: frozenset[str] = frozenset()  # the fields that it works out once, when they are needed
    name_field: str = ""  # that stands for it, as with a logger


def members_of(kind: type) -> dict[str, Any]:
    """The class's own dict, and no copy of it."""
    members: dict[str, Any] = get_referents(_class_proxy(kind))[0]
    return members


def module_of(kind: type) -> str:
    try:
        name = _module(kind)
    except AttributeError:
        return ""
    return name if type(name) is str else ""


def is_native(kind: type) -> bool:
    """Whether it is written in C."""
    if not _flags(kind) & _HEAP_TYPE or _flags(kind) & _IMMUTABLE_TYPE:
        return True
    members = members_of(kind)
    is_made_in_c = type(members.get("__new__")) is type(len)
    room = _size(mro_of(kind)[1]) + _POINTER * (2 + len(members))
    return (is_made_in_c and members["__new__"].__self__ is kind) or _size(kind) > room


def native_base(kind: type) -> type:
    bases = (it for it in mro_of(kind) if is_native(it) and qualified_name(it) != "Generic")
    found: type = next(bases)
    return found


def _pairs(mapping: Any) -> list[Any]:
    return [it for pair in dict.items(mapping) for it in pair]


def _reduced(base: Any) -> Callable[[Any], list[Any]]:
    def parts(value: Any) -> list[Any]:
        found = base.__reduce__(value)
        return [found] if isinstance(found, str) else list(found[1:3])

    return parts


def _bytes_of(value: Any) -> object:
    try:
        return crc32(memoryview(value).tobytes())
    except (TypeError, ValueError, BufferError):
        return None


def _unless_closed(base: Any) -> Callable[[Any], object]:
    return lambda it: base.closed.__get__(it) or (base.getvalue(it), base.tell(it))


def _inside(base: Any) -> tuple[Any, Any] | None:
    """The `parts` and `peek` for a type in C; None if its state cannot be seen."""
    name, module = qualified_name(base), module_of(base)
    if base is object:
        return None, None
    if name == "OrderedDict":
        return (lambda it: [each for pair in base.items(it) for each in pair]), None
    if issubclass(base, dict):
        factory = getattr(base, "default_factory", None)
        return (lambda it: [*_pairs(it), factory and factory.__get__(it)]), None
    if base is deque:
        return (lambda it: [base.maxlen.__get__(it), *base.__iter__(it)]), None
    for plain in (list, tuple, set, frozenset):
        if issubclass(base, plain):
            return (lambda it, walk=plain.__iter__: list(walk(it))), None
    if base in (str, bytes, int, float, complex, bool):
        return (lambda it: list(base.__getnewargs__(it))), None
    if issubclass(base, BaseException):
        fields = [
            it
            for each in mro_of(base)
            for it in members_of(each).values()
            if type(it) is MemberDescriptorType
        ]
        return (lambda it: [vars(BaseException)["args"].__get__(it), *_filled(fields, it)]), None
    if issubclass(base, ref):
        return (lambda it: [ref.__call__(it)]), None
    if name == "Pattern":
        return (lambda it: [it.pattern, it.flags]), None
    if name == "ContextVar":
        return (lambda it: [it.name, it.get(None), *get_referents(it)]), lambda it: identity(
            it.get(None)
        )
    if name in ("BytesIO", "StringIO"):
        return None, _unless_closed(base)
    if (module, name) in (("_random", "Random"), ("itertools", "count"), ("decimal", "Context")):
        return None, getattr(base, "getstate", base.__repr__)
    if name in ("lock", "RLock"):
        return None, base.locked if name == "lock" else base._is_owned
    if name == "Struct":
        return (lambda it: [it.format]), None
    if name in ("builtin_function_or_method", "method-wrapper"):
        return (lambda it: [it.__name__, it.__self__]), None
    if name.endswith("_descriptor"):
        return (lambda it: [it.__name__]), None
    if module == "typing":
        return (lambda it: [getattr(it, "__name__", ""), *_referred(it)]), None
    if name in ("traceback", "frame"):
        return None, None
    if (
        name in _SETTLED_TYPES
        or module in _SETTLED_MODULES
        or name in ("cell", "_local", "partial")
    ):
        has_only_a_dict = name in ("_local", "SimpleNamespace", "AST") or name.endswith("IOBase")
        return None if has_only_a_dict else _referred, None
    if name in ("bytearray", "array", "ndarray", "memoryview"):
        return (lambda it: [getattr(it, "shape", None), str(getattr(it, "dtype", ""))]), _bytes_of
    is_value = base.__hash__ not in (None, object.__hash__) or module in ("operator", "zoneinfo")
    if is_value or module == "datetime":
        return (
            _reduced(base)
            if base.__reduce__ is not object.__reduce__
            else lambda it: [base.__repr__(it), *_referred(it)]
        ), None
    return None


def _filled(fields: list[Any], value: Any) -> list[Any]:
    found = []
    for field in fields:
        with suppress(AttributeError):
            found.append(field.__get__(value))
    return found


def _referred(value: Any) -> list[Any]:
    return [it for it in get_referents(value) if it is not type(value)]


def _typing_parts(value: Any) -> list[Any]:
    return [*map(vars(value).get, _TYPING_FIELDS)] if hasattr(value, "__dict__") else [repr(value)]


def methods_of(kind: type) -> list[CodeType]:
    members = (it for each in mro_of(kind) for it in members_of(each).values())
    functions = (it.fget if type(it) is property else it for it in members)
    return [it.__code__ for it in functions if type(it) is FunctionType]


def shape_of(kind: type) -> Shape:
    module, base = module_of(kind), native_base(kind)
    if module.startswith("pathlib"):
        return Shape(None, [], lambda it: [str(it)], None, True, False, False)
    if module in ("typing", "typing_extensions") and base is object:
        return Shape(None, [], _typing_parts, None, True, False, False)
    local: Any = base
    inside, name = _inside(base), qualified_name(base)
    getters = (members_of(it).get("__dict__") for it in mro_of(kind))
    getter = next((it for it in getters if type(it) in _DESCRIPTORS), None)
    namespace: Any = getter and getter.__get__
    if name == "_local":  # each thread has its own
        namespace = lambda it: local.__getattribute__(it, "__dict__")  # noqa: E731
    slots = [
        (slot, member)
        for it in mro_of(kind)
        if not is_native(it)
        for slot, member in members_of(it).items()
        if type(member) is MemberDescriptorType and slot != "__dict__"
    ]
    members = {name: it for each in reversed(mro_of(kind)) for name, it in members_of(each).items()}
    fallback = members.get("__getattr__")
    parts, peek = inside or (None, None)
    has_hidden_dict = not namespace and vars(type)["__dictoffset__"].__get__(kind) and not parts
    is_container = issubclass(base, dict | list | set | deque) or name == "cell"
    is_frozen = not (namespace or slots or peek or is_container or has_hidden_dict) and (
        base is not object and name not in ("property", "lock", "RLock", "ContextVar")
    )
    is_frozen = is_frozen or (module in _FROZEN_MODULES and not peek)
    return Shape(
        namespace,
        slots,
        _referred if has_hidden_dict else parts,
        peek,
        is_frozen and inside is not None,
        inside is None,
        name in _NAME_TAKERS,
        frozenset(
            name for name, it in members.items() if qualified_name(type(it)) == "cached_property"
        ),
        type(fallback) is FunctionType and "setattr" in fallback.__code__.co_names,
        frozenset(),
        next(
            (
                _NAME_FIELDS[key]
                for it in mro_of(kind)
                if (key := module_of(it) + "." + qualified_name(it)) in _NAME_FIELDS
            ),
            "",
        ),
    )


_DESCRIPTORS = (GetSetDescriptorType, MemberDescriptorType)
