"""The project's imports as they run: what each statement starts, and which ones reach outside."""

from __future__ import annotations

from collections import Counter
from importlib.machinery import SourceFileLoader
from types import CodeType, FrameType, MethodType
from typing import Any

from .bytecode import with_inner_code, words_in
from .code import IS_FUNCTION, Code, Log
from .effects import scope_of_call, scopes_of_class
from .identity import identity
from .libraries import Libraries
from .origins import PROJECT, Origins
from .record import Effect
from .roots import Roots

_HOT = 300  # starts and calls of one function in one import, after which it is let be


class Import:
    """One run of a project module's own code."""

    def __init__(self, path: str, frame: FrameType, is_late: bool) -> None:
        self.path, self.names, self.is_late = path, frame.f_globals, is_late
        self.is_early = not is_late
        self.frames = [(frame, frame.f_code)]  # with those of the classes that it is defining
        loader = type(self.names.get("__loader__"))
        # An import hook may have made other code than its text says.
        self.is_rewritten = (
            loader is not SourceFileLoader and loader.__name__ != "AssertionRewritingHook"
        )
        self.log: Log = []
        self.effects: set[Effect] = set()
        self.class_lines: dict[str, int] = {}
        self._started: dict[tuple[int, int], tuple[CodeType, set[Code]]] = {}  # under each place
        self._counts: Counter[Code] = Counter()

    def start(self, known: Code, frame: FrameType) -> bool:
        """Returns whether that code is a class's body, whose end has to be heard of."""
        top, code = self.frames[-1]
        self._started.setdefault((identity(code), top.f_lasti), (code, set()))[1].add(known)
        if known not in self._counts:
            self.log.append(known)
        if (
            known.code.co_flags & IS_FUNCTION
            or frame.f_back is not top
            or known.origin.kind != PROJECT
        ):
            return False
        self.class_lines[known.code.co_qualname] = top.f_lineno
        self.frames.append((frame, known.code))
        return True

    def is_hot(self, known: Code) -> bool:
        """Counts one more event in that code."""
        self._counts[known] += 1
        return self._counts[known] >= _HOT and bool(known.code.co_flags & IS_FUNCTION)

    def codes_under(self, lines: range) -> set[Code]:
        found = {
            it
            for it, times in self._counts.items()
            if times >= _HOT and it.code.co_flags & IS_FUNCTION
        }
        for (_, offset), (code, codes) in self._started.items():
            if next(line for _, end, line in code.co_lines() if offset < end) in lines:
                found |= codes
        return found


class Imports:
    def __init__(self, origins: Origins, roots: Roots, libraries: Libraries) -> None:
        self._origins, self._roots, self._libraries = origins, roots, libraries
        self.by_path: dict[str, Import] = {}
        self.stack: list[Import] = []
        self.library_stack: list[CodeType] = []
        self.ended: list[Import] = []  # since this was last emptied
        self.test_file = ""  # that is being collected
        self.direct_loads: list[str] = []  # by that file itself
        self._unadopted: list[Import] = []
        self._scopes: dict[tuple[int, bool], tuple[Any, str | None]] = {}

    def _is_at_top(self) -> bool:
        return all(it.path == self.test_file for it in self.stack)

    def begin(self, known: Code, frame: FrameType, is_late: bool) -> Import | None:
        """None for a library's."""
        name, path = frame.f_globals.get("__name__"), known.origin.path
        if not self.library_stack and self._is_at_top() and path != self.test_file:
            self.direct_loads.append(str(name))
        if known.origin.kind != PROJECT:
            self.library_stack.append(known.code)
            return None
        running = Import(path, frame, is_late)
        if earlier := self.by_path.get(path):  # a second copy, whose roots are not compared
            earlier.is_late = earlier.is_rewritten = True
            running.log, running.effects = earlier.log, earlier.effects
        else:
            self.by_path[path] = running
            self._know(known.code)
        self._roots.paths.setdefault(identity(frame.f_globals), path)
        self._roots.globals.setdefault(path, frame.f_globals)
        self.stack.append(running)
        running.log.append(known)
        return running

    def _know(self, module: CodeType) -> None:
        names, seen = set[str](), Counter[str]()
        for code in sorted(with_inner_code(module), key=lambda it: it.co_firstlineno):
            self._roots.walker.ordinals[identity(code)] = seen[code.co_qualname]
            seen[code.co_qualname] += 1
            names.update(code.co_names)
            if "patch" in code.co_names or "setattr" in code.co_names:
                names |= words_in(code)
        names.update([word for name in names if "." in name for word in name.split(".")])
        self._libraries.adopt()
        self._libraries.want(names)

    def end(self, code: CodeType) -> Import | None:
        """Of a module's or a class's code. Returns the project's import that is over with it."""
        if self.library_stack and self.library_stack[-1] is code:
            self.library_stack.pop()
            if not self.library_stack and self.stack:
                self._libraries.adopt()
        elif self.stack and self.stack[-1].frames[-1][1] is code:
            self.stack[-1].frames.pop()
            if not self.stack[-1].frames:
                return self._finish(self.stack.pop())
        return None

    def _finish(self, running: Import) -> Import:
        self._unadopted.append(running)
        self.ended.append(running)
        # What a test file does to the modules that it has imported must show as its own write.
        if self._is_at_top():
            done, self._unadopted = self._unadopted, []
            self._libraries.adopt()
            self._roots.adopt([(it.path, it.names) for it in done])
            for it in done:
                self._libraries.alias(it.names)
            classes, self._roots.classes = self._roots.classes, []
            for (path, name), kind in classes:
                if home := self.by_path.get(path):
                    line, scopes = (
                        home.class_lines.get(name, 0),
                        scopes_of_class(kind, self._origins),
                    )
                    home.effects.update(Effect(line, it) for it in scopes)
        return running

    def judge_call(self, callee: Any, first: Any) -> None:
        if type(callee) is MethodType:
            callee, first = callee.__func__, callee.__self__
        is_on_own = identity(first) not in self._libraries.named and not issubclass(
            type(first), type
        )
        if (key := (identity(callee), is_on_own)) not in self._scopes:
            self._scopes[key] = callee, scope_of_call(callee, self._origins, is_on_own)
        if (scope := self._scopes[key][1]) is not None:
            self.add_effect(scope)

    def add_effect(self, scope: str) -> None:
        running = self.stack[-1]
        running.effects.add(Effect(running.frames[-1][0].f_lineno, scope))
