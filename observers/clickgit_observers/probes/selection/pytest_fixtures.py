"""Fixtures wider than a function. What one runs, reads and holds counts for all its users."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ..patching import wrap
from .code import Log
from .holding import Holding
from .identity import identity
from .pytest_plugins import is_known
from .record import FIXTURE, Root, Steps
from .recorder import Recorder


class _Fixture:
    def __init__(self, root: Root, is_for_a_class: bool) -> None:
        self.root, self.is_for_a_class = root, is_for_a_class
        self.users: Steps = 0
        self.steps: Steps = 0  # those, and the one that ended it
        self.log: Log = []
        self.parts: list[int] = []
        self.holding: Holding | None = None


class Fixtures:
    def __init__(self, recorder: Recorder, is_ours: Callable[[Any], bool]) -> None:
        """`is_ours` takes a request, as a test may run pytest in this very process."""
        self._recorder, self._is_ours = recorder, is_ours
        self._active: dict[int, _Fixture] = {}
        self._all: list[_Fixture] = []
        self.failed_users: Steps = 0

    def install(self, definition: Any) -> None:
        @wrap(definition, "execute")
        def execute(original: Any, fixture: Any, request: Any) -> Any:
            __tracebackhide__ = True
            if fixture.scope == "function" or not self._is_ours(request):
                return original(fixture, request)
            before = fixture.cached_result
            if before is not None and not hasattr(request, "param"):
                self._use(self._active.get(identity(fixture)))
                return original(fixture, request)
            name = f"{fixture.baseid}::{fixture.argname}"
            made = _Fixture(("", FIXTURE, name), fixture.scope == "class")
            try:
                with self._running(made):
                    return original(fixture, request)
            finally:
                if fixture.cached_result is not before:
                    self._begin(fixture, made)
                self._use(self._active.get(identity(fixture)))

        @wrap(definition, "finish")
        def finish(original: Any, fixture: Any, request: Any) -> Any:
            __tracebackhide__ = True
            if not (ending := self._active.pop(identity(fixture), None)):
                return original(fixture, request)
            if ending.holding:
                self._recorder.roots.walker.release(ending.holding)
                self._recorder.roots.folders.forget(ending.root)
                ending.holding = None
            try:
                with self._running(ending):
                    return original(fixture, request)
            except BaseException:
                # pytest blames whichever test came last, and that may not be one of them.
                self.failed_users |= ending.users
                raise

    @contextmanager
    def _running(self, fixture: _Fixture) -> Iterator[None]:
        """Classes are too many to tell apart, so one's fixture gets all that its unit has used."""
        recorder, watcher = self._recorder, self._recorder.watcher
        log, part, start = watcher.log, recorder.part, 0
        if not fixture.is_for_a_class:
            start = len(log)
            recorder.new_part(recorder.parts[part])
            watcher.restart()
        fixture.parts.append(recorder.part)
        fixture.steps |= fixture.users | recorder.step
        try:
            yield
        finally:
            fixture.log += log[start:]
            if recorder.part != part:
                recorder.resume_part(part)

    def _begin(self, definition: Any, fixture: _Fixture) -> None:
        self._active[identity(definition)] = fixture
        self._all.append(fixture)
        value = definition.cached_result and definition.cached_result[0]
        code = getattr(definition.func, "__code__", None)
        if value is not None and not (code and is_known(self._recorder.origins[code.co_filename])):
            fixture.holding = holding = Holding(fixture.root, value, is_passing=True)
            try:
                self._recorder.roots.watch(holding)
            except Exception as error:
                self._recorder.watcher.lose(error)

    def _use(self, fixture: _Fixture | None) -> None:
        if fixture and not fixture.users & self._recorder.step:
            fixture.users |= self._recorder.step
            self._recorder.watcher.log.append(("roots", fixture.root))

    def share_out(self) -> None:
        recorder = self._recorder
        for fixture in self._all:
            if fixture.steps.bit_count() > 1 or not fixture.is_for_a_class:
                recorder.shared_logs.append((fixture.users, fixture.log))
                for part in fixture.parts:
                    recorder.parts[part] |= fixture.users
