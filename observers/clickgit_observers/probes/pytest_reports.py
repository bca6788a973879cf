"""pytest's reports, on their way from a shard to the first process."""

import sys

from .exchange import _exchange
from .pool import _clock, _relative, _takes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .parts import Part
    from .pool import Emit


class _Recorder:
    """A plugin that takes down what a shard's tests did."""

    def __init__(self, config: "Any", part: "Part", emit: "Emit") -> None:
        self._config, self._part = config, part
        self._emit: Emit = lambda *_: None
        self._is_overheard = False
        self.outcomes: dict[str, list[Any]] = {}
        self.unfinished: set[str] = set()
        self.places: dict[str, str] = {}
        self.has_failed = False
        self._loading = _clock()
        config.pluginmanager.register(self)  # this replays the warnings from before the fork
        self._emit = emit

    def _send(self, kind: str, report: "Any") -> None:
        data = self._config.hook.pytest_report_to_serializable(config=self._config, report=report)
        try:
            self._emit(kind, data)
        except ValueError:  # a test or plugin has attached an object
            self._emit(kind, _as_plain_data(data))

    def pytest_collection_modifyitems(self, items: "list[Any]") -> None:
        items[:] = [item for item in items if _takes(self._part, _test_name(item.nodeid))]

    pytest_collection_modifyitems.pytest_impl = {"tryfirst": True}  # type: ignore[attr-defined]  # noqa: RUF012

    def pytest_collection_finish(self, session: "Any") -> None:
        self._loading = _clock() - self._loading
        listeners = self._config.pluginmanager.hook.pytest_runtest_logreport.get_hookimpls()
        self._is_overheard = any(
            not it.function.__module__.startswith("_pytest.") for it in listeners
        )
        self.unfinished = {item.nodeid for item in session.items}
        self.places = {item.nodeid: _relative(str(item.path)) for item in session.items}

    def pytest_collectreport(self, report: "Any") -> None:
        self.has_failed |= report.failed
        if report.failed or (report.skipped and "collects" not in self._part):
            self._send("collected", report)

    def pytest_deselected(self, items: "list[Any]") -> None:
        self._emit("deselected", len(items) if "collects" not in self._part else 0)

    def pytest_runtest_logstart(self, nodeid: str, location: "Any") -> None:
        self._emit("start", nodeid, tuple(location))

    def pytest_runtest_logreport(self, report: "Any") -> None:
        name = report.nodeid
        self.has_failed |= report.failed and not hasattr(report, "wasxfail")
        known = self.outcomes.setdefault(name, [self.places.get(name, ""), _test_name(name), "", 0])
        known[3] += report.duration
        if report.when == "call" or not report.passed:
            known[2] = report.outcome
        if report.when == "teardown":
            self.unfinished.discard(name)
        if self._is_overheard or report.when == "call" or not report.passed or report.sections:
            self._send("report", report)

    def pytest_warning_recorded(self, warning_message: "Any", when: str, nodeid: str) -> None:
        it = warning_message
        if "collects" not in self._part:
            said = str(it.message), it.category.__name__, str(it.filename), it.lineno
            self._emit("warning", said, when, nodeid)

    def summary(self) -> "dict[str, Any]":
        outcomes = self.outcomes if _exchange.orders["survey"] else {}
        found = {"passed": not self.has_failed, "tests": len(self.outcomes)}
        return found | {"outcomes": outcomes, "loading": self._loading}


def _test_name(nodeid: str) -> str:
    return nodeid.partition("::")[2].partition("[")[0]


def _as_plain_data(value: "Any") -> "Any":
    if isinstance(value, dict):
        return {str(key): _as_plain_data(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return (tuple if isinstance(value, tuple) else list)(map(_as_plain_data, value))
    return value if type(value) in (str, bytes, int, float, bool, type(None)) else str(value)


class _Replay:
    """Tells the first process's plugins what the shards did, as if it had happened there."""

    def __init__(self, session: "Any") -> None:
        self._config, self._hooks = session.config, session.config.hook
        self._running: tuple[str, Any] | None = None
        self._exit = ""
        self.uncollected: set[str] = set()
        self._heard: set[Any] = set()  # several shards may meet one thing while they collect

    def shard(self, name: str, events: "list[Any]", death: str) -> None:
        self._running, self._exit = None, ""
        for kind, *fields in events:
            getattr(self, f"_on_{kind}")(*fields)
        if death:
            nodeid, location = self._running or (name, (name, None, name))
            why = f"pytest.exit: {self._exit}" if self._exit else death
            report = sys.modules["pytest"].TestReport(
                nodeid, location, {}, "failed", f"The shard {name} did not finish: {why}", "call"
            )
            self._hooks.pytest_runtest_logreport(report=report)
        self._finish_test()

    def _restored(self, data: "Any") -> "Any":
        return self._hooks.pytest_report_from_serializable(config=self._config, data=data)

    def _finish_test(self) -> None:
        if self._running:
            self._hooks.pytest_runtest_logfinish(nodeid=self._running[0], location=self._running[1])

    def _on_start(self, nodeid: str, location: "Any") -> None:
        self._finish_test()
        self._running = nodeid, location
        self._hooks.pytest_runtest_logstart(nodeid=nodeid, location=location)

    def _on_report(self, data: "Any") -> None:
        self._hooks.pytest_runtest_logreport(report=self._restored(data))

    def _on_collected(self, data: "Any") -> None:
        self.collected(self._restored(data))

    def collected(self, report: "Any") -> None:
        if (report.nodeid, report.outcome) not in self._heard:
            self._heard.add((report.nodeid, report.outcome))
            if report.failed:
                self.uncollected.add(report.nodeid)
            self._hooks.pytest_collectreport(report=report)

    def _on_deselected(self, count: int) -> None:
        if count and (terminal := self._config.pluginmanager.get_plugin("terminalreporter")):
            terminal.pytest_deselected([None] * count)

    def _on_exit(self, message: str) -> None:
        self._exit = message

    def _on_warning(self, said: "Any", when: str, nodeid: str) -> None:
        if when == "collect" and said in self._heard:
            return
        self._heard.add(said)
        text, category, path, line = said
        kind = type(category, (Warning,), {})
        message = sys.modules["warnings"].WarningMessage(kind(text), kind, path, line)
        fields = {"warning_message": message, "when": when, "nodeid": nodeid, "location": None}
        self._hooks.pytest_warning_recorded.call_historic(kwargs=fields)
