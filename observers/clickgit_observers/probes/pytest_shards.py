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
        _forking_obstacle,
        _relative,
        _run_parts,
        _run_whole,
        _stale_parts,
    )
    from clickgit_observers.probes.pytest_obstacles import (
        _HOOKS_ON_TESTS,
        _judging_hook,
        _whole_run_reason,
    )
    from clickgit_observers.probes.pytest_reports import _Recorder, _Replay
    from clickgit_observers.probes.python_probe import _PATCHES, _list_for_collection, _wrap

    Function = Callable[..., Any]

_FAILED, _NO_TESTS = 1, 5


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
