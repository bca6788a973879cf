"""Which code starts in each step, through `sys.monitoring`. Each piece stops us once in a step."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from functools import partial
from os import O_RDWR, O_WRONLY, fsdecode
from types import CodeType, FrameType
from typing import Any

from ..auditing import LISTENERS
from .code import IS_FUNCTION, Code, Fact, Log
from .effects import EVERYWHERE
from .identity import identity
from .imports import Imports
from .libraries import Libraries
from .origins import GENERATED, INSTALLED, PROBE, PROJECT, RUNNER, STANDARD, Origin, Origins
from .record import ANY_MODULE, MODULE_BODY, READS_POSITIONS, SHARES_UNSEEN, UNWATCHED
from .reflection import CALL_NAMES, CALLS, Reflection
from .roots import Roots
from .sites import SPECIAL_ATTRIBUTES

_WRITES = O_WRONLY | O_RDWR
_TOOL, _TOOL_NAME = 4, "git click"
_monitor: Any = getattr(sys, "monitoring")  # noqa: B009
_DISABLE, _EVENTS, _frame = _monitor.DISABLE, _monitor.events, sys._getframe
# Standard modules that read a file for their caller, and keep nothing of it.
_FORGETFUL = frozenset(
    """pathlib io codecs os shutil tempfile json tomllib configparser gzip zipfile tarfile
    contextlib importlib unittest functools pkgutil runpy""".split()
)
# A module's text that these keep counts for each step that asks for it again.
_SOURCE_READERS = ("linecache", "tokenize", "inspect", "traceback", "logging", "warnings")


_EVALUATORS = ("typing", "typing_extensions", "annotationlib", "inspect", "doctest", "pydantic")


class Watcher:
    def __init__(self, origins: Origins, roots: Roots, libraries: Libraries) -> None:
        self._origins, self._roots = origins, roots
        self.imports = Imports(origins, roots, libraries)
        self.reflection = Reflection(origins, roots, self._note_use, self._is_asked)
        self.log: Log = []  # of the present step
        self.is_testing = False
        self.fault = ""
        self.has_stray_errors = False  # in a finalizer or a thread, for which any test may fail
        self._stack = self.imports.stack
        self._codes: dict[int, Code] = {}
        self._noted: set[Fact] = set()
        self._has_missed_own = False  # some of the project's code would start unheard
        self._listeners: dict[str, Callable[[tuple[Any, ...], FrameType], None]] = {
            "open": self._hear_open,
            "pickle.find_class": lambda arguments, _: self._hear_names(".".join(arguments)),
            "sys.settrace": partial(self._hear_trait, READS_POSITIONS),
            "sys.setprofile": partial(self._hear_trait, READS_POSITIONS),
            "sys.unraisablehook": lambda *_: setattr(self, "has_stray_errors", True),
            **dict.fromkeys(("os.mkdir", "os.remove", "os.rename", "os.symlink"), self._hear_write),
            "tempfile.mkdtemp": lambda arguments, _: roots.folders.made.append(
                fsdecode(arguments[0])
            ),
            "tempfile.mkstemp": lambda arguments, _: roots.folders.made.append(
                fsdecode(arguments[0])
            ),
            "sqlite3.connect": self._hear_database,
            "os.fork": lambda *_: self.note("traits", UNWATCHED),
            "os.forkpty": lambda *_: self.note("traits", UNWATCHED),
        }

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
        LISTENERS.update({name: partial(self._hear, it) for name, it in self._listeners.items()})

    def stop(self) -> None:
        for name in self._listeners:
            LISTENERS.pop(name, None)
        _monitor.set_events(_TOOL, 0)
        for event in (_EVENTS.PY_RETURN, _EVENTS.CALL, _EVENTS.LINE):
            _monitor.register_callback(_TOOL, event, lambda *_: _DISABLE)

    def begin(self, log: Log) -> None:
        self.log = log
        self._noted.clear()
        # What libraries start during collection counts for no step, so they can stay unheard.
        if self.is_testing or self._has_missed_own:
            self.restart()

    def restart(self) -> None:
        """Have all code stop us once more."""
        self._noted.clear()
        self._has_missed_own = False
        self.reflection.restart()
        _monitor.restart_events()

    def note(self, table: str, key: Any) -> None:
        fact = table, key
        if self._stack:
            self._stack[-1].log.append(fact)
        elif fact not in self._noted:
            self._noted.add(fact)
            self.log.append(fact)

    def _note_use(self, table: str, key: Any) -> None:
        """Before the tests, what the runner and its plugins look at shows in what they collect."""
        if (
            self.is_testing
            or (self._stack and not self.imports.library_stack)
            or self._is_asked(_frame())
        ):
            self.note(table, key)

    def lose(self, error: Exception) -> None:
        if isinstance(error, RecursionError):  # a test's own recursion has left us no room
            self.log.append(("traits", UNWATCHED))
        else:
            self.fault = self.fault or repr(error)

    def _on_start(self, code: CodeType, _offset: int) -> Any:
        known = self._codes.get(identity(code))
        if known and known.is_plain and self.is_testing and not self._stack:
            self.log.append(known)
            return _DISABLE
        try:
            return self._start(known or self._learn(code))
        except Exception as error:
            self.lose(error)
            return None

    def _learn(self, code: CodeType) -> Code:
        known = self._codes[identity(code)] = Code(code, self._origins[code.co_filename])
        self.has_stray_errors |= code.co_name == "invoke_excepthook"
        if known.origin.kind not in (RUNNER, PROBE):
            # `ast` asks for attributes very often, and only its visitors ask the project's objects.
            is_on_nodes = known.origin.path == "ast.py" and not code.co_qualname.startswith("Node")
            formats = known.is_own and not {"format", "format_map"}.isdisjoint(code.co_names)
            if formats or not (is_on_nodes or CALL_NAMES.isdisjoint(code.co_names)):
                self._listen(known, _EVENTS.CALL)
            if (code.co_flags & IS_FUNCTION or known.is_own) and not SPECIAL_ATTRIBUTES.isdisjoint(
                code.co_names
            ):
                self._listen(known, _EVENTS.LINE)
        return known

    def _listen(self, known: Code, events: int) -> None:
        if events & ~known.events:
            known.events |= events
            _monitor.set_local_events(_TOOL, known.code, known.events)

    def _start(self, known: Code) -> Any:
        if not known.is_own and known.is_plain:
            self.log += [known] * self.is_testing
            return _DISABLE
        code, kind, frame = known.code, known.origin.kind, _frame(2)
        if code.co_name == MODULE_BODY and kind in (PROJECT, INSTALLED, STANDARD):
            return self._start_module(known, frame)
        if not known.is_own:
            return _DISABLE if code.co_name == MODULE_BODY else self._start_reader(known, frame)
        if kind == GENERATED and not self._start_generated(known, frame):
            return _DISABLE
        if not self._stack:
            self.log.append(known)
            self._has_missed_own = True
            return _DISABLE
        is_class = self._stack[-1].start(known, frame)
        if kind == PROJECT:
            self._listen(known, _EVENTS.CALL | _EVENTS.PY_RETURN * is_class)
        return self._unless_hot(known)

    def _start_generated(self, known: Code, frame: FrameType) -> bool:
        """Returns whether its names count."""
        if not (self.is_testing or self._is_asked(frame)):
            return False
        if path := self._roots.paths.get(identity(frame.f_globals)):
            self.note("live", (path, ""))
        elif known.code.co_name == MODULE_BODY:
            # Its globals may be a copy of any module's. Others only define what they have written.
            runner = next(self._origins.callers(frame.f_back), Origin(RUNNER))
            if runner.kind in (PROJECT, RUNNER) or runner.library in _EVALUATORS:
                self.note("traits", ANY_MODULE)
            return runner.kind != STANDARD or runner.library in _EVALUATORS
        return True

    def _unless_hot(self, known: Code) -> Any:
        if not self._stack[-1].is_hot(known):
            return None
        self._has_missed_own = True
        return _DISABLE

    def _start_reader(self, known: Code, frame: FrameType) -> Any:
        """Of the library code that gives out the text of a module, and keeps it."""
        file = frame.f_locals.get("filename")
        if type(file) is str and self._origins[file].kind == PROJECT and self._is_asked(frame):
            self.note("sources", self._origins[file].path)
        self.note("libraries", known.origin.library)

    def _is_asked(self, frame: FrameType) -> bool:
        """Whether it runs for the project: not for the runner's reports, or a library's import."""
        kinds = (it.kind for it in self._origins.callers(frame))
        is_loading = bool(self.imports.library_stack)
        return (
            not is_loading
            and next((it for it in kinds if it in (PROJECT, RUNNER)), RUNNER) == PROJECT
        )

    def _start_module(self, known: Code, frame: FrameType) -> None:
        self._listen(known, _EVENTS.PY_RETURN)
        if running := self.imports.begin(known, frame, self.is_testing):
            for origin in self._keepers(frame.f_back, INSTALLED):
                self.reflection.loaders.add((running.path, origin))
                break
            self._listen(known, _EVENTS.CALL)
            if self._has_missed_own or (self.is_testing and len(self._stack) == 1):
                self.restart()

    def _on_unwind(self, code: CodeType, offset: int, error: object) -> None:
        if not code.co_flags & IS_FUNCTION:
            self._on_end(code, offset, error)

    def _on_end(self, code: CodeType, _offset: int, _result: object) -> None:
        try:
            if running := self.imports.end(code):
                self.log += running.log if self.is_testing else ()
                if self._has_missed_own:
                    self.restart()
        except Exception as error:
            self.lose(error)

    def _on_call(self, code: CodeType, offset: int, callee: Any, first: Any) -> Any:
        try:
            is_telling = identity(callee) in CALLS and self.reflection.call(
                code, offset, callee, first
            )
            if self._stack and (known := self._codes[identity(code)]).origin.kind == PROJECT:
                self.imports.judge_call(callee, first)
                return self._unless_hot(known)
            return None if is_telling else _DISABLE
        except Exception as error:
            self.lose(error)
            return None

    def _on_line(self, code: CodeType, line: int) -> Any:
        try:
            return None if self.reflection.line(code, line) else _DISABLE
        except Exception as error:
            self.lose(error)
            return None

    def _keepers(self, frame: FrameType | None, *kinds: str) -> Iterator[Origin]:
        """The library code that is doing this, up to the code that called it."""
        for origin in self._origins.callers(frame):
            if origin.kind in (PROJECT, RUNNER):
                break
            if origin.kind in kinds and origin.library not in _FORGETFUL:
                yield origin

    def _hear(self, listener: Any, arguments: tuple[Any, ...], frame: FrameType) -> None:
        try:
            listener(arguments, frame)
        except Exception as error:
            self.lose(error)

    def _hear_names(self, dotted: str) -> None:
        for word in dotted.split("."):
            self.note("attributes", word)
            self.note("imported", word)

    def _hear_trait(self, trait: str, _arguments: tuple[Any, ...], frame: FrameType) -> None:
        if self._is_asked(frame):
            self.note("traits", trait)

    def _hear_database(self, arguments: tuple[Any, ...], frame: FrameType) -> None:
        is_shared = "cache=shared" in str(arguments[0]) or "vfs=memdb" in str(arguments[0])
        if is_shared and self._origins[frame.f_code.co_filename].kind == PROJECT:
            self.note("traits", SHARES_UNSEEN)

    def _hear_write(self, arguments: tuple[Any, ...], frame: FrameType) -> None:
        path = str(arguments[0])
        is_own = "__pycache__" in path or path.startswith((*self._roots.folders.made, "/dev/"))
        if self._stack and not is_own and self._is_asked(frame):
            self.imports.add_effect(EVERYWHERE)

    def _hear_open(self, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        if type(arguments[0]) is int or not frame:
            return
        callers = self._origins.callers(frame)
        if (first := next(callers)).path.startswith("importlib/_bootstrap"):
            return
        if arguments[2] & _WRITES:
            self._hear_write(arguments, frame)
        asker = next((it for it in (first, *callers) if it.kind != STANDARD), Origin(RUNNER))
        if asker.kind not in (RUNNER, PROBE) and (
            path := self._origins.in_tree(fsdecode(arguments[0]))
        ):
            self.note("files", path)
            for origin in self._keepers(frame, INSTALLED, STANDARD):
                if not (path.endswith(".py") and origin.library in _SOURCE_READERS):
                    self.reflection.kept.add((path, origin.library))

    def kept(self) -> set[tuple[Any, str]]:
        """What libraries have got hold of, each with the library code whose users that binds."""
        found, loaders = set(self.reflection.kept), self.reflection.loaders
        names: dict[Origin, set[str]] = {origin: set() for _, origin in loaders}
        for known in list(self._codes.values()) if loaders else ():
            if known.origin in names:
                names[known.origin].update(
                    key for table, key in known.facts() if table == INSTALLED
                )
        # The file that imported a module may keep whatever of it that file names.
        for path, origin in loaders:
            found.update(
                ((path, "", name), origin.folder) for name in names[origin] if name[:2] != "__"
            )
        return found
