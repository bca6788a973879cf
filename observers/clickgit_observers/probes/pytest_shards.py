"""pytest in shards. The first process finds the files, and each fork imports and runs its own."""

import gc
import os
import sys

from .exchange import _exchange
from .forking import _forking_obstacle
from .patching import PATCHES, wrap
from .pool import _Pool, _run_whole, _stale_parts, prepare_for_shards
from .pytest_files import _Finder
from .pytest_obstacles import _judging_hook, _tidying_hook, _whole_run_reason
from .pytest_reports import _Recorder, _Replay

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .parts import Part
    from .patching import Function
    from .pool import Emit


_FAILED, _NO_TESTS = 1, 5


def _capture_streams(config: "Any") -> "list[Any]":
    capture = getattr(config.pluginmanager.get_plugin("capturemanager"), "_global_capturing", None)
    streams = (capture.out, capture.err) if capture else ()
    return [stream for stream in streams if hasattr(stream, "targetfd_save")]


def _detach(config: "Any") -> None:
    """Give a fork its own clean-ups, capture files and temporary folder, and no terminal."""
    plugins, cleanups = config.pluginmanager, sys.modules["contextlib"].ExitStack()
    # If the old ones were dropped, their contexts would end, and the warning filters with them.
    config._first_cleanups = getattr(config, "_cleanup_stack", None)
    config._cleanup_stack, config.add_cleanup = cleanups, cleanups.callback
    if terminal := plugins.unregister(name="terminalreporter"):

        class Mute:
            def __getattr__(self, name: str) -> "Any":
                return getattr(terminal, name)

        plugins.register(Mute(), "terminalreporter")
    for stream in _capture_streams(config):
        path = f"{_exchange.folder}/{os.getpid()}.{stream.targetfd}"
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_TRUNC, 0o600)
        os.dup2(descriptor, stream.tmpfile.fileno(), inheritable=False)
        os.close(descriptor)
        os.unlink(path)
    if factory := getattr(config, "_tmp_path_factory", None):
        # A short name, as the path of a Unix socket has a limit.
        factory._given_basetemp = factory._basetemp / str(_exchange.part)
        factory._basetemp = None


def _parse_each_source_once() -> None:
    """pytest parses and walks a whole file again for each frame of each failure."""
    trees: dict[str, object] = {}
    ranges: dict[tuple[str, int], Any] = {}

    @wrap(sys.modules["_pytest._code.code"], "getstatementrange_ast")
    def statement_range(original: "Function", line: int, source: "Any", **_: "Any") -> "Any":
        if ((text := str(source)), line) not in ranges:
            ranges[text, line] = original(line, source, astnode=trees.get(text))
            trees[text] = ranges[text, line][0]
        return ranges[text, line]

    @wrap(sys.modules["_pytest._code.source"], "_statement_linenos")
    def statement_lines(original: "Function", tree: "Any") -> "Any":
        if not hasattr(tree, "statement_lines"):
            tree.statement_lines = original(tree)
        return tree.statement_lines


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
    _raise_what_was_left(config)
    return recorder.summary()


def _raise_what_was_left(config: "Any") -> None:
    """As pytest does at its end, for leaked resources and the errors of threads."""
    gc.collect()
    for name, collect in (
        ("unraisableexception", "collect_unraisable"),
        ("threadexception", "collect_thread_exception"),
    ):
        if hasattr(plugin := config.pluginmanager.get_plugin(name), collect):
            getattr(plugin, collect)(config)


def _start_pool(main: "Function", session: "Any", finder: "_Finder") -> "_Pool":
    def work(part: "Part", emit: "Emit") -> "dict[str, Any]":
        files = [os.path.join(_exchange.root, path) for path in part["files"]]
        finder.narrow_to(files + part["folders"], "is_all" in part)
        outcome = _run_shard(main, session, part, emit)
        strays = finder.met.symmetric_difference(files) if outcome["passed"] else ()
        return outcome | {"strays": sorted(strays)}

    if factory := getattr(session.config, "_tmp_path_factory", None):
        factory.getbasetemp()
    _parse_each_source_once()
    return _Pool(work, [it.tmpfile.fileno() for it in _capture_streams(session.config)])


def _run_split(session: "Any", finder: "_Finder", pool: "_Pool") -> "Any":
    config, replay = session.config, _Replay(session)
    if terminal := config.pluginmanager.get_plugin("terminalreporter"):
        terminal._show_progress_info = False  # the total is not known until the end
    parts = _stale_parts(finder.inventory()).items()
    shards = pool.run({name: part | {"folders": finder.late_folders} for name, part in parts})
    try:
        for shard in shards:
            replay.shard(*shard)
            if session.shouldfail or session.shouldstop:
                break
    finally:
        shards.close()  # type: ignore[attr-defined]
    for report in finder.reports:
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
    @wrap(module, "_main")
    def _main(main: "Function", config: "Any", session: "Any") -> "Any":
        __tracebackhide__ = True
        if _exchange.is_sharding:  # a test runs pytest in its own process
            return main(config, session)
        _exchange.is_sharding = True
        if reason := _whole_run_reason(config):
            _run_whole(reason)
            return main(config, session)
        finder, pool = _Finder(session), None
        reason = _judging_hook(config) or _forking_obstacle()
        if not reason and (pool := _start_pool(main, session, finder)).obstacle:
            reason = pool.obstacle
            pool.close()
        if reason or not pool:
            finder.hand_back()
            _run_whole(reason)
            return main(config, session)
        finder.finish()
        if finder.late_folders and (
            reason := _judging_hook(config)
            or _tidying_hook(config, finder.late_folders)
            or pool.late_obstacle()
        ):
            pool.close()
            _run_whole(reason, anew=True)
            return _NO_TESTS
        return _run_split(session, finder, pool)


def install() -> None:
    prepare_for_shards()
    PATCHES["_pytest.main"] = _patch_pytest_main
