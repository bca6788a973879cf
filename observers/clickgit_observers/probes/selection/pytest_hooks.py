"""The plugin through which pytest's first session selects its tests."""

from __future__ import annotations

import atexit
import gc
import os
import sys
from collections.abc import Callable, Generator
from typing import Any

from .pytest_collection import Collection
from .pytest_loop import Loop
from .pytest_plugins import Plugins
from .record import START
from .session import Session

_RUN_AGAIN = 3  # any status but success will do, as the result tells why


def _hook(**options: bool) -> Callable[[Any], Any]:
    return sys.modules["pluggy"].HookimplMarker("pytest")(**options)  # type: ignore[no-any-return]


class _Plugin:
    def __init__(self, session: Session, config: Any) -> None:
        pytest = sys.modules["pytest"]
        self._session, self._config, self._pytest = session, config, pytest
        self._plugins = Plugins(config, session.recorder.origins)
        self._collection = Collection(session, self._plugins, pytest)
        self._loop: Loop | None = None
        self._left_out = 0
        self._guarded, self._stop = session.guarded, session.stop

    @_hook(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        if obstacle := self._guarded(self._plugins.obstacle):
            self._stop(obstacle)

    @_hook(wrapper=True, specname="pytest_make_collect_report")  # type: ignore[arg-type]
    def pytest_around_collector(self, collector: Any) -> Generator[None, Any, Any]:
        self._guarded(lambda: self._collection.begin(collector))
        report = yield
        self._guarded(lambda: self._collection.end(report))
        return report

    @_hook(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        return self._guarded(lambda: self._collection.skip(collector))

    @_hook(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: Any, name: str) -> list[Any] | None:
        return (
            [] if self._session.abridged and self._collection.is_unwanted(collector, name) else None
        )

    @_hook(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: Any, items: list[Any]
    ) -> Generator[None, Any, Any]:
        self._guarded(lambda: self._collection.complete(session, items))
        return (yield)

    def pytest_deselected(self, items: list[Any]) -> None:
        self._guarded(lambda: self._collection.deselect(items))

    @_hook(tryfirst=True)
    def pytest_collection_finish(self, session: Any) -> None:
        self._left_out = self._guarded(lambda: self._collection.count_in_skipped(session)) or 0

    def pytest_warning_recorded(self, warning_message: Any) -> None:
        if self._loop and self._loop.reports is not None:
            self._loop.warned.append(warning_message)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if self._loop and self._loop.reports is not None:
            self._loop.reports.append(report)

    @_hook(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool | None:
        session.testscollected += self._left_out
        if session.testsfailed and not self._config.option.continue_on_collection_errors:
            return None
        schedule = None if self._session.again else self._guarded(lambda: self._plan(session))
        if self._loop and schedule and not self._session.again:
            gc.freeze()
            self._loop.run(schedule)
            self._thaw()
        if self._session.again:
            self._end_quietly()
        if not (self._loop and schedule):
            return None
        if session.shouldfail:
            raise session.Failed(session.shouldfail)
        if session.shouldstop:
            raise session.Interrupted(session.shouldstop)
        return True

    def _plan(self, runner: Any) -> Any:
        session, collection = self._session, self._collection
        if obstacle := self._plugins.obstacle() or session.recorder.watcher.fault:
            return self._stop(obstacle)
        tests = collection.tests(runner.items)
        if len({it.id for it in tests}) < len(tests):
            return self._stop("two tests have the same id")
        session.end_import()
        assert collection.comparison is not None
        schedule = session.plan(collection.comparison, tests, self._config.option.usepdb)
        self._loop = Loop(session, collection, self._plugins, runner, self._pytest)
        return schedule

    def _thaw(self) -> None:
        """A file that was left open can fail the run, but only once the collector has found it."""
        filters = (
            *self._config.getini("filterwarnings"),
            *(self._config.option.pythonwarnings or ()),
        )
        if any(it.startswith("error") for it in (*filters, *sys.warnoptions)):
            gc.unfreeze()
            gc.collect()
            gc.freeze()

    def _end_quietly(self) -> None:
        """The next run gives the summary, and this one must leave no failure behind for it."""
        plugins = self._config.pluginmanager
        if terminal := plugins.get_plugin("terminalreporter"):
            terminal.ensure_newline()
            terminal._tw.write("\n" if terminal._tw.width_of_current_line else "", flush=True)
            terminal._tw.write = lambda *_, **__: None
        if cache := getattr(self._config, "cache", None):
            cache.set = lambda *_: None
        self._pytest.exit("", _RUN_AGAIN)


def install(config: Any, folder: str) -> None:
    pytest, process = sys.modules["pytest"], os.getpid()
    session = Session(folder, (pytest.Session.Failed, pytest.exit.Exception))
    gc.freeze()  # or each full collection would go through the record
    plugin = _Plugin(session, config)
    session.recorder.watcher.start()
    session.recorder.enter(START)
    config.pluginmanager.register(plugin, "git-click")

    @atexit.register
    def finish() -> None:
        if os.getpid() == process:
            session.finish()
