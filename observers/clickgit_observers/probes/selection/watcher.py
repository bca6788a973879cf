"""Which code starts in each step, through `sys.monitoring`. Each piece stops us once in a step."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable
from importlib.machinery import SourceFileLoader
from types import CodeType, FrameType, MethodType
from typing import Any

from .bytecode import Names, names_in, with_inner_code, words_in
from .effects import scope_of_call, scopes_of_class
from .libraries import Libraries
from .origins import GENERATED, INSTALLED, PROBE, PROJECT, RUNNER, STANDARD, Origin, Origins
from .record import MODULE_BODY, OPENS_ALL, READS_POSITIONS, SEES_COLLECTION, UNWATCHED, Effect
from .reflection import CALL_NAMES, CALLS, Reflection
from .roots import Roots
from .sites import SPECIAL_ATTRIBUTES

_TOOL, _TOOL_NAME = 4, "git click"
_monitor: Any = getattr(sys, "monitoring")  # noqa: B009
_DISABLE, _EVENTS, _frame = _monitor.DISABLE, _monitor.events, sys._getframe
_IS_FUNCTION = 0x1
_HOT = 300  # starts and calls of one piece of code in one import, after which it is let be
_POSITIONS = frozenset(
    [
        "f_lineno",
        "tb_lineno",
        "co_firstlineno",
        "co_code",
        "co_lines",
        "co_positions",
        "co_lnotab",
        "co_linetable",
        "co_consts",
        "co_names",
    ]
)
# These two are handed the one file whose lines they are about.
_FILE_TAKERS = {
    ("linecache.py", "getlines"): "filename",
    ("logging/__init__.py", "LogRecord.__init__"): "pathname",
}
# Standard modules that read a file for their caller, and keep nothing of it.
_FORGETFUL = frozenset(
    [
        "pathlib",
        "io",
        "codecs",
        "os",
        "shutil",
        "tempfile",
        "json",
        "tomllib",
        "configparser",
        "gzip",
        "zipfile",
        "tarfile",
        "contextlib",
        "importlib",
        "unittest",
        "functools",
        "pkgutil",
        "runpy",
    ]
)

Fact = tuple[str, Any]
"""The name of a table of `Uses`, and a key for it."""


class Code:
    """What is known of one code object."""

    __slots__ = ("_names", "code", "events", "is_plain", "origin")

    def __init__(self, code: CodeType, origin: Origin) -> None:
        self.code, self.origin, self.events = code, origin, 0
        self._names: Names | None = None
        self.is_plain = code.co_name != MODULE_BODY and (
            origin.kind == PROJECT
            or (
                _POSITIONS.isdisjoint(code.co_names)
                and (origin.path, code.co_qualname) not in _FILE_TAKERS
            )
        )

    @property
    def is_own(self) -> bool:
        return self.origin.kind in (PROJECT, GENERATED)

    def facts(self) -> list[Fact]:
        code, (kind, path) = self.code, self.origin
        if kind in (INSTALLED, STANDARD):
            words = (*code.co_names, *words_in(code))
            return [
                ("libraries", path),
                ("libraries", self.origin.library),
                *((kind, it) for it in words),
            ]
        if kind == GENERATED:
            return [("attributes", it) for it in self.names.globals | self.names.attributes]
        if kind != PROJECT:
            return []
        own, name = self.names, code.co_qualname
        class_name, _, function = name.partition(".<locals>")[0].rpartition(".")
        found: list[Fact] = [("bodies", (path, name)), ("live", (path, ""))]
        found += ("live", (path, class_name)), ("roots", (path, class_name, function))
        found += (("roots", (path, "", it)) for it in own.globals)
        found += (("attributes", it) for it in own.attributes)
        if not _POSITIONS.isdisjoint(own.attributes) or "lineno" in own.attributes:
            found.append(("traits", READS_POSITIONS))
        if "testscollected" in own.attributes or {"request", "session", "items"} <= {
            *code.co_varnames,
            *own.attributes,
        }:
            found.append(("traits", SEES_COLLECTION))
        if ("*",) in (
            it for it in code.co_consts if type(it) is tuple and len(it) == 1 and type(it[0]) is str
        ):
            found.append(("traits", OPENS_ALL))
        return found

    @property
    def names(self) -> Names:
        if self._names is None:
            self._names = names_in(self.code)
        return self._names


Log = list[Code | Fact]


class Import:
    """One run of a project module's own code."""

    def __init__(self, path: str, frame: FrameType, is_late: bool) -> None:
        self.path, self.names, self.is_late = path, frame.f_globals, is_late
        self.frames = [frame]  # with those of the classes that it is defining
        self.is_rewritten = False  # by an import hook, so its code may not be what its text says
        self.log: Log = []
        self.started: dict[tuple[CodeType, int], set[Code]] = {}  # under each place in it
        self.hot: set[Code] = set()
        self.effects: set[Effect] = set()
        self.class_lines: dict[str, int] = {}
        self.counts: Counter[Code] = Counter()

    def codes_under(self, lines: range) -> set[Code]:
        found = set(self.hot)
        for (code, offset), codes in self.started.items():
            if next(line for _, end, line in code.co_lines() if offset < end) in lines:
                found |= codes
        return found


class Watcher:
    def __init__(self, origins: Origins, roots: Roots, libraries: Libraries) -> None:
        self._origins, self._roots, self._libraries = origins, roots, libraries
        self.reflection = Reflection(origins, roots, self.note)
        self.log: Log = []  # of the present step
        self.imports: dict[str, Import] = {}
        self.ended: list[Import] = []  # since this was last emptied
        self.direct_loads: list[str] = []  # by the test file itself
        self.test_file = ""
        self.is_testing = False
        self.fault = ""
        self._codes: dict[int, Code] = {}
        self._stack: list[Import] = []
        self._unadopted: list[Import] = []
        self._library_depth: list[CodeType] = []
        self._noted: set[Fact] = set()
        self._scopes: dict[int, tuple[Any, str | None]] = {}
        self._needs_restart = False
        self._is_on = False

    def start(self) -> None:
        _monitor.use_tool_id(_TOOL, _TOOL_NAME)
        for event, callback in (
            (_EVENTS.PY_START, self._on_start),
            (_EVENTS.PY_RETURN, self._on_end),
            (_EVENTS.PY_UNWIND, self._on_unwind),
            (_EVENTS.CALL, self._on_call),
            (_EVENTS.LINE, self._on_line),
        ):
            _monitor.register_callback(_TOOL, event, callback)
        _monitor.set_events(_TOOL, _EVENTS.PY_START | _EVENTS.PY_UNWIND)
        sys.addaudithook(self._on_audit)
        self._is_on = True

    def stop(self) -> None:
        self._is_on = False
        _monitor.set_events(_TOOL, 0)
        for event in (_EVENTS.PY_RETURN, _EVENTS.CALL, _EVENTS.LINE):
            _monitor.register_callback(_TOOL, event, None)

    def begin(self, log: Log) -> None:
        self.log = log
        self.restart()

    def restart(self) -> None:
        """Have all code stop us once more."""
        self._noted.clear()
        self.reflection.forget_owners()
        _monitor.restart_events()

    def note(self, table: str, key: Any) -> None:
        fact = table, key
        if self._stack:
            self._stack[-1].log.append(fact)
        elif fact not in self._noted:
            self._noted.add(fact)
            self.log.append(fact)

    def lose(self, error: Exception) -> None:
        if isinstance(error, RecursionError):  # a test's own recursion has left us no room
            self.log.append(("traits", UNWATCHED))
        else:
            self.fault = self.fault or repr(error)

    def _on_start(self, code: CodeType, _offset: int) -> Any:
        known = self._codes.get(id(code))
        if known and known.is_plain and self.is_testing and not self._stack:
            self.log.append(known)
            return _DISABLE
        try:
            return self._start(known or self._learn(code), _frame(1))
        except Exception as error:
            self.lose(error)
            return None

    def _learn(self, code: CodeType) -> Code:
        known = self._codes[id(code)] = Code(code, self._origins[code.co_filename])
        if known.origin.kind in (RUNNER, PROBE):
            known.is_plain = True
            return known
        if not CALL_NAMES.isdisjoint(code.co_names):
            self._listen(known, _EVENTS.CALL)
        if (
            not SPECIAL_ATTRIBUTES.isdisjoint(code.co_names) and code.co_flags & _IS_FUNCTION
        ) or known.origin.kind == GENERATED:
            self._listen(known, _EVENTS.LINE)
        return known

    def _listen(self, known: Code, events: int) -> None:
        if events & ~known.events:
            known.events |= events
            _monitor.set_local_events(_TOOL, known.code, known.events)

    def _start(self, known: Code, frame: FrameType) -> Any:
        code, kind = known.code, known.origin.kind
        if code.co_name == MODULE_BODY and kind in (PROJECT, INSTALLED, STANDARD):
            return self._start_module(known, frame)
        if kind == GENERATED and (path := self._roots.paths.get(id(frame.f_globals))):
            self.note("live", (path, ""))
        if self._stack and known.is_own:
            return self._start_in_import(known, frame)
        if not (known.is_plain or known.is_own):
            if parameter := _FILE_TAKERS.get((known.origin.path, code.co_qualname)):
                file = frame.f_locals[parameter]
                if (
                    type(file) is str
                    and self._origins[file].kind == PROJECT
                    and self._is_asked(frame)
                ):
                    self.note("sources", self._origins[file].path)
                self.note("libraries", known.origin.library)
                return None
            if code.co_qualname != "Logger.findCaller":
                if not self._is_asked(frame):
                    return None
                self.note("traits", READS_POSITIONS)
        if known.is_own or self.is_testing:
            self.log.append(known)
        return _DISABLE

    def _is_asked(self, frame: FrameType) -> bool:
        """Whether it runs for the project, and not for the runner's reports."""
        kinds = (it.kind for it in self._origins.callers(frame))
        return next((it for it in kinds if it in (PROJECT, RUNNER)), RUNNER) == PROJECT

    def _start_module(self, known: Code, frame: FrameType) -> None:
        self._listen(known, _EVENTS.PY_RETURN)
        name, path = frame.f_globals.get("__name__"), known.origin.path
        is_direct = not self._library_depth and all(it.path == self.test_file for it in self._stack)
        if is_direct and path != self.test_file and type(name) is str:
            self.direct_loads.append(name)
        if known.origin.kind != PROJECT:
            self._library_depth.append(known.code)
            return
        running = Import(path, frame, self.is_testing)
        if earlier := self.imports.get(path):  # a second copy, whose roots are not compared
            earlier.is_late, running.log, running.effects = True, earlier.log, earlier.effects
            self.note("sources", path)
        else:
            self.imports[path] = running
            self._know_module(known.code)
        self._roots.paths.setdefault(id(frame.f_globals), path)
        for library in self._keepers(frame.f_back, INSTALLED):
            self.reflection.kept.add(((path, ""), library))
        loader = type(frame.f_globals.get("__loader__"))
        if loader is not SourceFileLoader and loader.__name__ != "AssertionRewritingHook":
            self.imports[path].is_rewritten = True
        self._stack.append(running)
        running.log.append(known)
        self._listen(known, _EVENTS.CALL)
        self._restart_if(len(self._stack) == 1)

    def _restart_if(self, is_due: bool) -> None:
        if is_due or self._needs_restart:
            self._needs_restart = False
            self.restart()

    def _know_module(self, module: CodeType) -> None:
        codes, names, seen = with_inner_code(module), set[str](), Counter[str]()
        for code in sorted(codes, key=lambda it: it.co_firstlineno):
            self._roots.walker.ordinals[id(code)] = seen[code.co_qualname]
            seen[code.co_qualname] += 1
            names.update(code.co_names)
            if "patch" in code.co_names or "setattr" in code.co_names:
                names |= words_in(code)
        names.update([word for name in names if "." in name for word in name.split(".")])
        self._libraries.adopt()
        self._libraries.want(names)

    def _start_in_import(self, known: Code, frame: FrameType) -> Any:
        running, code = self._stack[-1], known.code
        top = running.frames[-1]
        running.started.setdefault((top.f_code, top.f_lasti), set()).add(known)
        if known not in running.counts:
            running.log.append(known)
            self._listen(known, _EVENTS.CALL if known.origin.kind == PROJECT else 0)
        if (
            not code.co_flags & _IS_FUNCTION
            and frame.f_back is top
            and known.origin.kind == PROJECT
        ):
            running.class_lines[code.co_qualname] = top.f_lineno
            running.frames.append(frame)
            self._listen(known, _EVENTS.PY_RETURN)
        return self._unless_hot(known)

    def _unless_hot(self, known: Code) -> Any:
        running = self._stack[-1]
        running.counts[known] += 1
        if running.counts[known] < _HOT or not known.code.co_flags & _IS_FUNCTION:
            return None
        running.hot.add(known)
        self._needs_restart = True
        return _DISABLE

    def _on_unwind(self, code: CodeType, offset: int, error: object) -> None:
        if not code.co_flags & _IS_FUNCTION:
            self._on_end(code, offset, error)

    def _on_end(self, code: CodeType, _offset: int, _result: object) -> None:
        try:
            if self._library_depth and self._library_depth[-1] is code:
                self._library_depth.pop()
                if not self._library_depth:
                    self._libraries.adopt()
            elif self._stack and self._stack[-1].frames[-1].f_code is code:
                self._stack[-1].frames.pop()
                if not self._stack[-1].frames:
                    self._end_module(self._stack.pop())
        except Exception as error:
            self.lose(error)

    def _end_module(self, running: Import) -> None:
        self._unadopted.append(running)
        self.ended.append(running)
        if self.is_testing:
            self.log += running.log
        # What a test file does to the modules that it has imported must show as its own write.
        if all(it.path == self.test_file for it in self._stack):
            done, self._unadopted = self._unadopted, []
            self._libraries.adopt()
            self._roots.adopt([(it.path, it.names) for it in done])
            for it in done:
                self._libraries.alias(it.names)
            self._judge_classes()
        self._restart_if(False)

    def _judge_classes(self) -> None:
        classes, self._roots.classes = self._roots.classes, []
        for (path, name), kind in classes:
            if running := self.imports.get(path):
                line = running.class_lines.get(name, 0)
                running.effects.update(
                    Effect(line, it) for it in scopes_of_class(kind, self._origins)
                )

    def _on_call(self, code: CodeType, offset: int, callee: Any, first: Any) -> Any:
        try:
            is_telling = id(callee) in CALLS and self.reflection.call(
                _frame(1), offset, callee, first
            )
            if self._stack and (known := self._codes[id(code)]).origin.kind == PROJECT:
                self._judge_call(callee)
                return self._unless_hot(known)
            return None if is_telling else _DISABLE
        except Exception as error:
            self.lose(error)
            return None

    def _judge_call(self, callee: Any) -> None:
        key = callee.__func__ if type(callee) is MethodType else callee
        if id(key) not in self._scopes:
            self._scopes[id(key)] = key, scope_of_call(key, self._origins)
        if (scope := self._scopes[id(key)][1]) is not None:
            running = self._stack[-1]
            running.effects.add(Effect(running.frames[-1].f_lineno, scope))

    def _on_line(self, code: CodeType, line: int) -> Any:
        try:
            return None if self.reflection.line(_frame(1), code, line) else _DISABLE
        except Exception as error:
            self.lose(error)
            return None

    def _keepers(self, frame: FrameType | None, *kinds: str) -> Iterable[str]:
        """The libraries that are doing this, up to the code that called them."""
        for origin in self._origins.callers(frame):
            if origin.kind in (PROJECT, RUNNER):
                break
            if origin.kind in kinds and origin.library not in _FORGETFUL:
                yield origin.library

    def _on_audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _AUDITED or not self._is_on:
            return
        try:
            if event == "open":
                self._hear_open(arguments[0], _frame(1))
            elif event == "pickle.find_class":
                for word in f"{arguments[0]}.{arguments[1]}".split("."):
                    self.note("attributes", word)
            elif event != "sys.settrace" or self._is_asked(_frame(1)):
                self.note("traits", _AUDITED[event])
        except Exception as error:
            self.lose(error)

    def _hear_open(self, file: Any, frame: FrameType) -> None:
        if type(file) is int or frame.f_code.co_filename.startswith("<frozen importlib"):
            return
        callers = (it for it in self._origins.callers(frame) if it.kind != STANDARD)
        if next(callers, Origin(RUNNER)).kind in (RUNNER, PROBE):
            return
        if path := self._origins.in_tree(sys.modules["os"].fsdecode(file)):
            self.note("files", path)
            for library in self._keepers(frame, INSTALLED, STANDARD):
                if not (path.endswith(".py") and library in _SOURCE_READERS):
                    self.reflection.kept.add((path, library))


_SOURCE_READERS = ("linecache", "tokenize", "inspect", "traceback", "logging", "warnings")
_AUDITED = {
    "open": "",
    "pickle.find_class": "",
    "sys.settrace": READS_POSITIONS,
    "sys.setprofile": READS_POSITIONS,
    "os.fork": UNWATCHED,
    "os.forkpty": UNWATCHED,
}
