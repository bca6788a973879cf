"""pytest in shards. The first process finds the files, and each fork imports and runs its own."""

import gc
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from clickgit_observers.probes.exchange import _exchange
    from clickgit_observers.probes.parts import Part
    from clickgit_observers.probes.pool import (
        Emit,
        _as_inventory,
        _clock,
        _forking_obstacle,
        _relative,
        _run_parts,
        _run_whole,
        _stale_parts,
        _takes,
    )
    from clickgit_observers.probes.python_probe import _PATCHES, _list_for_collection, _wrap

    Function = Callable[..., Any]

# These speak of the whole run, or take it over. Each is named as pytest stores it, and as typed.
_WHOLE_RUN_OPTIONS = {
    "cov_source": "--cov",
    "xmlpath": "--junitxml",
    "htmlpath": "--html",
    "lf": "--lf",
    "failedfirst": "--ff",
    "newfirst": "--nf",
    "stepwise": "--sw",
    "stepwise_skip": "--sw-skip",
    "usepdb": "--pdb",
    "trace": "--trace",
    "collectonly": "--collect-only",
    "testmon": "--testmon",
    "numprocesses": "-n",
    "tx": "--tx",
    "json_report": "--json-report",
    "log_file": "--log-file",
    "report_log": "--report-log",
    "allure_report_dir": "--alluredir",
    "pastebin": "--pastebin",
    "setuponly": "--setup-only",
    "setupshow": "--setup-show",
    "log_cli_level": "--log-cli-level",
    "update_snapshots": "--snapshot-update",
    "keepduplicates": "--keep-duplicates",
}
_HOOKS_ON_TESTS = ("pytest_collection_modifyitems", "pytest_collection_finish")
_CLOSING_HOOKS = ("pytest_sessionfinish", "pytest_unconfigure")
_VERDICT_WORDS = {"exitstatus", "testsfailed", "exit", "_exit", "fail", "AssertionError"}
_FAILED, _NO_TESTS = 1, 5


def _is_given(config: "Any", option: str) -> bool:
    """For one where 0 is a value, and which older versions may lack."""
    name = option.replace("-", "_")
    in_file = name in config._parser._inidict and config.getini(name) not in (None, "")
    return in_file or getattr(config.option, name, None) is not None


def _whole_run_reason(config: "Any") -> str:
    options = vars(config.option)
    asked = [flag for name, flag in _WHOLE_RUN_OPTIONS.items() if options.get(name)]
    asked += [f"--{it}" for it in ("durations", "max-warnings") if _is_given(config, it)]
    if config.pluginmanager.has_plugin("logging"):
        asked += filter(config.getini, ("log_cli", "log_file"))
    asked += ["syrupy"] * config.pluginmanager.has_plugin("syrupy")  # it fails on unused snapshots
    if asked:
        return f"{asked[0]} speaks of the whole run"
    return "it names single tests" * any("::" in str(argument) for argument in config.args)


def _reach_of(hooks: "Any", *names: str) -> "dict[str, Any]":
    """The names that the project's such hooks and their helpers use, with the globals' values."""
    pending = [it.function for name in names for it in getattr(hooks, name).get_hookimpls()]
    found: dict[str, Any] = {}
    for function in pending:
        own = getattr(function, "__code__", None)
        codes = [own] if own and _exchange.is_projects(own.co_filename) else []
        for code in codes:
            codes += (it for it in code.co_consts if isinstance(it, type(code)))
            new = {it: function.__globals__.get(it) for it in code.co_names if it not in found}
            pending += (it for it in new.values() if isinstance(it, type(_reach_of)))
            found |= new
    return found


def _holds_state(value: "Any") -> bool:
    if isinstance(value, type(sys)):
        return _exchange.is_projects(str(getattr(value, "__file__", "")))
    is_fixed = value is None or isinstance(value, str | bytes | int | float | tuple | os.PathLike)
    return not (is_fixed or callable(value))


def _judging_hook(config: "Any") -> str:
    """A hook of the project's that may fail the run, or tidy up, by what all its tests left."""
    hooks = config.pluginmanager.hook
    replayed = _reach_of(hooks, "pytest_runtest_logreport", "pytest_runtest_logstart")
    for name in (*_CLOSING_HOOKS, "pytest_terminal_summary", *_HOOKS_ON_TESTS):
        used = _reach_of(hooks, name)
        judges = any(it in _VERDICT_WORDS or it.endswith(("UsageError", "Exit")) for it in used)
        if name in _CLOSING_HOOKS:
            judges |= any(it.endswith(("Error", "Exception")) for it in used)
            judges |= any(_holds_state(used[it]) for it in used.keys() - replayed.keys())
        if judges:
            return f"the project's {name} may need all its tests in one process"
    return ""


def _find_files(session: "Any") -> "tuple[list[Any], list[Any]]":
    """The file nodes, none of them imported yet, and the reports of folders that did not pass."""
    pytest, main, python = (sys.modules[it] for it in ("pytest", "_pytest.main", "_pytest.python"))
    files: list[Any] = []
    reports: list[Any] = []

    def descend(nodes: "Any") -> None:
        for node in nodes:
            if not isinstance(node, pytest.Directory):
                files.append(node)
            elif (found := session._collect_one_node(node))[0].passed:
                descend(found[0].result)
            elif not found[1]:
                reports.append(found[0])

    def list_tests(folder: "Any", *args: "Any", **keywords: "Any") -> "Any":
        return _as_inventory(
            _list_for_collection, session.config, scandir, folder, *args, **keywords
        )

    def call_hook(name: str, *args: "Any") -> "Any":
        return [] if name in _HOOKS_ON_TESTS else call(name, *args)

    plugins, patched = session.config.pluginmanager, main.scandir
    call, scandir = plugins._inner_hookexec, getattr(patched, "__wrapped__", patched)
    try:
        plugins._inner_hookexec = call_hook
        main.scandir = python.scandir = list_tests  # type: ignore[attr-defined]
        descend(session.perform_collect(genitems=False))
    finally:
        plugins._inner_hookexec = call
        main.scandir = python.scandir = patched  # type: ignore[attr-defined]
    return list(dict.fromkeys(files)), reports


class _Recorder:
    """A plugin that takes down what a shard's tests did."""

    def __init__(self, config: "Any", part: "Part", emit: "Emit") -> None:
        self._config, self._part = config, part
        self._emit: Emit = lambda *_: None
        listeners = config.pluginmanager.hook.pytest_runtest_logreport.get_hookimpls()
        self._is_overheard = any(
            not it.function.__module__.startswith("_pytest.") for it in listeners
        )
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
        self.unfinished = {item.nodeid for item in session.items}
        self.places = {item.nodeid: _relative(str(item.path)) for item in session.items}

    def pytest_collectreport(self, report: "Any") -> None:
        self.has_failed |= report.failed
        if report.failed or (report.skipped and "collects" not in self._part):
            self._send("collected", report)

    def pytest_deselected(self, items: "list[Any]") -> None:
        self._emit("deselected", len(items) * ("collects" not in self._part))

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


def _detach(config: "Any") -> None:
    """Give a fork its own clean-ups, capture files and temporary folder, and no terminal."""
    plugins, cleanups = config.pluginmanager, sys.modules["contextlib"].ExitStack()
    config._cleanup_stack, config.add_cleanup = cleanups, cleanups.callback
    if terminal := plugins.unregister(name="terminalreporter"):

        class Mute:
            def __getattr__(self, name: str) -> "Any":
                return getattr(terminal, name)

        plugins.register(Mute(), "terminalreporter")
    capture = getattr(plugins.get_plugin("capturemanager"), "_global_capturing", None)
    for stream in (capture.out, capture.err) if capture else ():
        if hasattr(stream, "targetfd_save"):
            path = f"{_exchange.folder}/{os.getpid()}.{stream.targetfd}"
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_TRUNC, 0o600)
            os.dup2(descriptor, stream.tmpfile.fileno(), inheritable=False)
            os.close(descriptor)
            os.unlink(path)
    if factory := getattr(config, "_tmp_path_factory", None):
        factory._given_basetemp = factory._basetemp / f"shard-{os.getpid()}"
        factory._basetemp = None


def _parse_each_source_once() -> None:
    """pytest parses and walks a whole file again for each frame of each failure."""
    trees: dict[str, Any] = {}
    ranges: dict[tuple[str, int], Any] = {}

    @_wrap(sys.modules["_pytest._code.code"], "getstatementrange_ast")
    def statement_range(original: "Function", line: int, source: "Any", **_: "Any") -> "Any":
        if ((text := str(source)), line) not in ranges:
            ranges[text, line] = original(line, source, astnode=trees.get(text))
            trees[text] = ranges[text, line][0]
        return ranges[text, line]

    @_wrap(sys.modules["_pytest._code.source"], "_statement_linenos")
    def statement_lines(original: "Function", tree: "Any") -> "Any":
        if not hasattr(tree, "statement_lines"):
            tree.statement_lines = original(tree)
        return tree.statement_lines


def _only(session: "Any", nodes: "list[Any]") -> None:
    session.collect = lambda: iter(nodes)


def _run_shard(main: "Function", session: "Any", part: "Part", emit: "Emit") -> "dict[str, Any]":
    config = session.config
    _detach(config)
    recorder = _Recorder(config, part, emit)
    if "collects" in part:
        config.hook.pytest_collection(session=session)
        return recorder.summary()
    try:
        main(config, session)
    except (session.Failed, session.Interrupted):
        recorder.has_failed = True
    except sys.modules["pytest"].exit.Exception as request:
        emit("exit", str(request.msg))
    finally:
        session._setupstate.teardown_exact(None)
        config._cleanup_stack.close()
    recorder.has_failed |= bool(session.testsfailed)
    if recorder.unfinished and not recorder.has_failed:
        raise KeyboardInterrupt  # with no outcome for some test, it counts as ended early
    unraisable = sys.modules.get("_pytest.unraisableexception")
    if hasattr(unraisable, "collect_unraisable") and config.pluginmanager.is_registered(unraisable):
        gc.collect()
        unraisable.collect_unraisable(config)  # type: ignore[union-attr]
    return recorder.summary()


class _Replay:
    """Tells the first process's plugins what the shards did, as if it had happened there."""

    def __init__(self, session: "Any") -> None:
        self._config, self._hooks = session.config, session.config.hook
        self._running: tuple[str, Any] | None = None
        self._exit = ""
        self.uncollected: set[str] = set()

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
        if report.nodeid not in self.uncollected:
            self.uncollected.update([report.nodeid] * report.failed)
            self._hooks.pytest_collectreport(report=report)

    def _on_deselected(self, count: int) -> None:
        if count and (terminal := self._config.pluginmanager.get_plugin("terminalreporter")):
            terminal.pytest_deselected([None] * count)

    def _on_exit(self, message: str) -> None:
        self._exit = message

    def _on_warning(self, said: "Any", when: str, nodeid: str) -> None:
        text, category, path, line = said
        kind = type(category, (Warning,), {})
        message = sys.modules["warnings"].WarningMessage(kind(text), kind, path, line)
        fields = {"warning_message": message, "when": when, "nodeid": nodeid, "location": None}
        self._hooks.pytest_warning_recorded.call_historic(kwargs=fields)


def _run_split(main: "Function", session: "Any", nodes: "list[Any]", reports: "list[Any]") -> "Any":
    config, replay = session.config, _Replay(session)
    by_file: dict[str, list[Any]] = {}
    for node in nodes:
        by_file.setdefault(_relative(str(node.path)), []).append(node)

    def work(part: "Part", emit: "Emit") -> "dict[str, Any]":
        _only(session, [node for path in part["files"] for node in by_file[path]])
        return _run_shard(main, session, part, emit)

    if factory := getattr(config, "_tmp_path_factory", None):
        factory.getbasetemp()
    if terminal := config.pluginmanager.get_plugin("terminalreporter"):
        terminal._show_progress_info = False  # the total is not known until the end
    _parse_each_source_once()
    shards = _run_parts(_stale_parts(list(by_file)), work)
    try:
        for shard in shards:
            replay.shard(*shard)
            if session.shouldfail or session.shouldstop:
                break
    finally:
        shards.close()  # type: ignore[attr-defined]
    for report in reports:
        replay.collected(report)
    ran = _exchange.result["parts"]
    tests = sum(_exchange.orders["tests"].get(name, 0) for name in _exchange.result["reused"])
    session.testscollected = sum(part["tests"] for part in ran.values())
    if replay.uncollected and not config.option.continue_on_collection_errors:
        raise session.Interrupted(f"{len(replay.uncollected)} error(s) during collection")
    if session.shouldfail:
        raise session.Failed(session.shouldfail)
    if session.testsfailed or not _exchange.result["complete"]:
        return _FAILED
    return None if tests or session.testscollected or _exchange.orders["share"] else _NO_TESTS


def _patch_pytest_main(module: "Any") -> None:
    @_wrap(module, "_main")
    def _main(main: "Function", config: "Any", session: "Any") -> "Any":
        __tracebackhide__ = True
        if _exchange.is_sharding:  # a test runs pytest in its own process
            return main(config, session)
        _exchange.is_sharding = True
        if reason := _whole_run_reason(config):
            _run_whole(reason)
            return main(config, session)
        nodes, reports = _find_files(session)
        if reason := _judging_hook(config) or _forking_obstacle():
            _only(session, nodes)
            for report in reports:
                config.hook.pytest_collectreport(report=report)
            _run_whole(reason)
            return main(config, session)
        return _run_split(main, session, nodes, reports)


_PATCHES["_pytest.main"] = _patch_pytest_main
