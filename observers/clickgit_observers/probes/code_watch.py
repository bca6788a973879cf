"""Which of the project's functions start, and what is asked of its modules' namespaces.

A body that never started cannot have mattered, nor can a function whose name nothing asked for,
unless some code looked at code or at a namespace as data. So all that starts is searched once for
the names by which that is done. Records:

    module PATH       it was imported with all of this in place
    unwatched PATH    or it was not after all
    ran PATH LINE     the code that begins on that line started
    names PATH NAMES  the module had these names, or was asked for them in vain
    listed PATH       its namespace was handed out
    whole             any module's code may have been examined, or have run unseen
"""

import os
import sys

from .exchange import _exchange
from .patching import calling_frame, replace, wrap
from .protocol import FOR_IMPORT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

    from .patching import Function


_TOOL, _TOOL_NAME = 4, "git click"
_FUNCTION = 1
_LONGEST_TEXT = 200  # longer ones are documentation, which quotes many a traceback
_OWN_NAMESPACE = {"globals", "eval", "exec"}
_OWN_NAMESPACE_AT_TOP = {"locals", "vars", "dir"}
_NAMESPACE_ATTRIBUTES = {"__globals__", "f_globals", "f_locals"}
_ANY_NAMESPACE = {"get_objects", "get_referrers", "get_referents"}
# Code as data; and callbacks, inside which the interpreter raises no events.
_ANY_CODE = {
    *("co_code", "co_consts", "co_names", "co_nlocals", "co_stacksize", "co_exceptiontable"),
    *("getclosurevars", "__static_attributes__", "__firstlineno__"),
    *("settrace", "setprofile", "settrace_all_threads", "setprofile_all_threads"),
    *("addaudithook", "register_callback"),
}
# These count in the project's own code. Libraries use them for messages.
_PLACES_IN_CODE = {
    *("lineno", "f_lineno", "tb_lineno", "co_firstlineno", "co_lines", "co_positions"),
    "co_varnames",
}
_DISASSEMBLY = ("_unpack_opargs", "_get_instructions_bytes", "findlinestarts")
_LIBRARY = os.path.dirname(os.__file__) + "/"
_Module, _frame = type(sys), sys._getframe
_namespace_of = vars(_Module)["__dict__"].__get__
_set_class = vars(object)["__class__"].__set__

_monitoring: "Any" = getattr(sys, "monitoring", None)
_paths_watched: "set[str]" = set()
_modules: "dict[int, tuple[Any, str]]" = {}  # those whose lookups are watched, by id
_unreported: "list[tuple[Any, str]]" = []
_importing: "set[str]" = set()
_trust: "dict[str, bool]" = {}
_sites: "dict[CodeType, dict[int, tuple[str, str]]]" = {}  # a variable and its attribute, by offset
_released_all: "list[bool]" = []
_missed: "list[bool]" = []


def _release(module: "Any") -> None:
    """Once its namespace is out, there is nothing more to learn, and it is a plain module again."""
    if known := _modules.pop(id(module), None):
        _exchange.note("listed", known[1])
        _set_class(module, _Module)


class _Watched(_Module):  # type: ignore[misc, valid-type]
    __slots__ = ()

    def __getattr__(self, name: str) -> "Any":
        __tracebackhide__ = True
        if "__getattr__" in _namespace_of(
            self
        ):  # it has declined, and is asked again for its error
            _release(self)
        _note_name(self, name)
        return _Module.__getattribute__(self, name)

    def __delattr__(self, name: str) -> None:
        _note_name(self, name)
        _Module.__delattr__(self, name)

    @property
    def __dict__(self) -> "Any":  # type: ignore[override]
        if _frame(1).f_code.co_filename != "<frozen importlib._bootstrap_external>":
            _release(self)
        return _namespace_of(self)

    @property
    def __class__(self) -> "Any":
        return _Module

    @__class__.setter
    def __class__(self, other: "Any") -> None:
        _release(self)
        _set_class(self, other)


_Watched.__name__ = _Watched.__qualname__ = "module"


def _note_name(module: "Any", name: str) -> None:
    if "__" not in name and (known := _modules.get(id(module))):
        _exchange.note("names", known[1], [name])


def _release_all() -> None:
    _released_all[:] = [True]
    for module, _ in list(_modules.values()):
        _release(module)


def _count_whole() -> None:
    _exchange.note("whole")
    _release_all()


def _is_trusted(path: str) -> bool:
    """The standard library and pytest look at frames and namespaces only in known ways."""
    if path not in _trust:
        _, found, inner = path.rpartition("-packages/")
        _trust[path] = (
            inner.startswith(("_pytest/", "pluggy/"))
            if found
            else path.startswith((_LIBRARY, "<frozen ", "<git click"))
        )
    return _trust[path]


def _release_owner(namespace: "Any") -> None:
    for module, _ in list(_modules.values()):
        if _namespace_of(module) is namespace:
            _release(module)


def _follow_namespaces(code: "CodeType") -> bool:
    """Whether each namespace that it takes will be seen, or is only asked for its __name__."""
    if not (dis := sys.modules.get("dis")):
        return False
    steps, sites = list(dis.get_instructions(code)), {}
    for at, step in enumerate(steps):
        if type(step.argval) is not str or step.argval not in _NAMESPACE_ATTRIBUTES:
            continue
        if step.opname != "LOAD_ATTR":
            return False
        before, first, second, *_ = steps[at - 1], *steps[at + 1 : at + 3], step, step
        is_get = (first.opname, first.argval) == ("LOAD_ATTR", "get")
        key = second if is_get else first if _is_subscript(second) else step
        if key.opname == "LOAD_CONST" and key.argval in ("__name__", "__file__", "__package__"):
            continue
        if step.is_jump_target or not (
            "LOAD_FAST" in before.opname or before.opname == "LOAD_DEREF"
        ):
            return False
        name = before.argval[-1] if type(before.argval) is tuple else before.argval
        sites[step.offset] = name, step.argval
    if sites:
        _sites[code] = sites
        _monitoring.set_local_events(_TOOL, code, _monitoring.events.INSTRUCTION)
    return True


def _is_subscript(step: "Any") -> bool:
    return bool(step.opname == "BINARY_SUBSCR" or step.argrepr == "[]")


def _on_instruction(code: "CodeType", offset: int) -> "Any":
    if not (site := _sites.get(code, {}).get(offset)):
        return _monitoring.DISABLE
    try:
        holder = _frame(1).f_locals.get(site[0])
        if type(holder) in (type(_release), type(_frame())):
            _release_owner(getattr(holder, site[1], None))
        else:
            _release_all()
    except RecursionError:
        _missed[:] = [True]
    return None


def _speaks_of_lines(text: str) -> bool:
    numbered = (
        rest[:1].isdigit() for mark in (".py:", '", line ') for rest in text.split(mark)[1:]
    )
    return "%(lineno)" in text or "{lineno" in text or any(numbered)


def _search(code: "CodeType") -> None:
    path, names = code.co_filename, set(code.co_names)
    if "__qualname__" in names and not code.co_flags & _FUNCTION:  # each class sets these two
        names -= {"__static_attributes__", "__firstlineno__"}
    texts = [it for it in code.co_consts if type(it) is str and len(it) < _LONGEST_TEXT]
    words, is_own = names.union(texts), _exchange.is_projects(path)
    keywords = (word for it in code.co_consts if type(it) is tuple for word in it)
    copies_code = ("replace" in names and "co_filename" in keywords) or (
        "__code__" in names and not names.isdisjoint(("marshal", "CodeType", "hash"))
    )
    knows_places = is_own and (
        not words.isdisjoint(_PLACES_IN_CODE)
        or any(map(_speaks_of_lines, texts))
        or ("caplog" in code.co_varnames and "text" in names)
    )
    if copies_code or knows_places or not words.isdisjoint(_ANY_CODE):
        _count_whole()
    elif not _released_all and (
        not words.isdisjoint(_ANY_NAMESPACE)
        or {"type", "ModuleType"} <= names
        or not (words.isdisjoint(_NAMESPACE_ATTRIBUTES) or _follow_namespaces(code))
    ):
        _release_all()
    elif not names.isdisjoint(_OWN_NAMESPACE) or (
        code.co_name == "<module>" and not names.isdisjoint(_OWN_NAMESPACE_AT_TOP)
    ):
        _release_owner(_frame(2).f_globals)
        if path in _paths_watched:  # for a file that is imported twice, as it starts only once
            _exchange.note("listed", path)


def _on_start(code: "CodeType", _offset: int) -> "Any":
    path = code.co_filename
    try:
        if path in _paths_watched and code.co_name != "<module>":
            _exchange.note("ran", path, code.co_firstlineno)
        if not _is_trusted(path):
            _search(code)
        elif code.co_name == "getattr_static":  # it goes round the property above
            _release(_frame(1).f_locals.get("obj"))
            return None
        elif code.co_name in ("filterwarnings", "simplefilter"):
            if not _frame(1).f_locals.get("lineno"):
                return None
            _count_whole()
        elif code.co_name in _DISASSEMBLY:
            _count_whole()
    except RecursionError:
        _missed[:] = [True]  # a test is at the limit, where even a call to say so would fail
        return None
    return _monitoring.DISABLE


def _begin_monitoring() -> bool:
    if _monitoring.get_tool(_TOOL) is None and not _paths_watched:
        _monitoring.use_tool_id(_TOOL, _TOOL_NAME)
        _monitoring.register_callback(_TOOL, _monitoring.events.PY_START, _on_start)
        _monitoring.register_callback(_TOOL, _monitoring.events.INSTRUCTION, _on_instruction)
        _monitoring.set_events(_TOOL, _monitoring.events.PY_START)
    return bool(_monitoring.get_tool(_TOOL) == _TOOL_NAME)


def _report() -> None:
    while _unreported:
        module, path = _unreported.pop()
        _exchange.note("names", path, [it for it in _namespace_of(module) if type(it) is str])
    for module, _ in list(_modules.values()):
        if "__getattr__" in _namespace_of(module):  # it may have answered for any name
            _release(module)
    is_intact = _monitoring.get_tool(_TOOL) == _TOOL_NAME and _monitoring.get_events(_TOOL)
    if _missed or (
        _paths_watched and not (is_intact and sys.gettrace() is sys.getprofile() is None)
    ):
        _count_whole()


def watch_code() -> None:
    if not (_monitoring and _exchange.orders["functions"]):
        return
    machinery: Any = sys.modules["_frozen_importlib_external"]
    loaders = machinery.SourceFileLoader

    def marked(path: "Any") -> "Any":
        return FOR_IMPORT + path[1:] if path in _importing else path

    stat = machinery._path_stat
    replace(machinery, "_path_stat", lambda path: stat(marked(path)))

    @wrap(loaders, "get_data")
    def get_data(original: "Function", loader: "Any", path: "Any") -> "Any":
        return original(loader, marked(path))

    @wrap(loaders, "get_code")
    def get_code(original: "Function", loader: "Any", name: str) -> "Any":
        __tracebackhide__ = True
        path, caller = loader.path, calling_frame()
        is_plain = type(loader) is loaders and caller.f_code.co_name == "exec_module"
        is_own = is_plain and _exchange.is_projects(path) and _exchange.is_own_process()
        module = caller.f_locals.get("module") if is_own else None
        if not (isinstance(module, _Module) and _begin_monitoring()):
            return original(loader, name)
        _importing.add(path)
        code = None
        try:
            code = original(loader, name)
        finally:
            _importing.discard(path)
            _exchange.note("module" if code and code.co_filename == path else "unwatched", path)
        _paths_watched.add(path)
        _unreported.append((module, path))
        if type(module) is _Module and not _released_all:
            _modules[id(module)] = module, path
            _set_class(module, _Watched)
        else:
            _exchange.note("listed", path)
        return code

    _exchange.before_flush.append(_report)
