"""unittest in shards. The first process finds the files, and each fork loads and runs its own."""

import os
import sys

from .calls import real_stat
from .exchange import _exchange
from .forking import _forking_obstacle
from .parts import test_files
from .patching import PATCHES, wrap
from .pool import (
    _as_inventory,
    _clock,
    _Pool,
    _relative,
    _run_whole,
    _stale_parts,
    _takes,
    prepare_for_shards,
)
from .protocol import REPEAT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from .parts import Part
    from .patching import Function
    from .pool import Emit

    # By file or package: the top folder, and the arguments with which discovery loads it.
    Steps = dict[str, tuple[Any, ...]]

_VERDICTS = {
    "addSuccess": "passed",
    "addExpectedFailure": "passed",
    "addSkip": "skipped",
    "addError": "failed",
    "addFailure": "failed",
    "addUnexpectedSuccess": "failed",
}
_SKIPS_ARE_NO_TESTS = (3, 12) <= sys.version_info < (3, 12, 2)


def _cases(suite: "Any") -> "Iterator[Any]":
    for each in suite:
        yield from _cases(each) if isinstance(each, sys.modules["unittest"].TestSuite) else [each]


def _case_name(case: "Any") -> str:
    return f"{type(case).__qualname__}::{getattr(case, '_testMethodName', '')}"


def _is_projects_package(module: "Any") -> bool:
    path = str(getattr(module, "__file__", ""))
    return path.endswith("/__init__.py") and _exchange.is_projects(path)


def _has_code(package: str) -> bool:
    try:
        return (
            real_stat(f"{package}/__init__.py", dir_fd=REPEAT).st_size > 0
        )  # the import is an input
    except OSError:
        return False


def _discover(create: "Callable[[], Any]", loader: "Any", may_put_off: bool) -> "Steps":
    """The test files, none of them imported, and the packages that have code.

    A package after a test file can be put off, for each shard to import at the right moment.
    """
    found: Steps = {}
    find, module = loader._find_test_path, sys.modules["unittest.loader"]

    def note(path: str, pattern: str, *more: "Any") -> "Any":
        name, step = os.path.basename(path), (loader._top_level_dir, path, pattern, *more)
        if module.os.path.isdir(path):
            if _has_code(path):
                found[_relative(path) + "/"] = step
                if may_put_off and test_files(list(found)):
                    return None, False
            return find(path, pattern, *more)
        if module.VALID_MODULE_NAME.match(name) and loader._match_path(name, path, pattern):
            found[_relative(path)] = step
        return None, False

    listdir = module.os.listdir
    loader._find_test_path = note
    module.os.listdir = lambda folder: _as_inventory(listdir, folder)
    try:
        create()
    finally:
        del loader._find_test_path
        module.os.listdir = listdir
    return found


def _recording(program: "Any", emit: "Emit", places: "dict[int, str]") -> "Any":
    unittest: Any = sys.modules["unittest"]

    class Recording(unittest.TestResult):  # type: ignore[misc]
        outcomes: "dict[str, list[Any]]" = {}  # noqa: RUF012
        _began = _clock()  # Python 3.12.1 stops a skipped test that it never started

        def startTest(self, test: "Any") -> None:
            super().startTest(test)
            emit("startTest", _portrait(test))
            self._began = _clock()

        def stopTest(self, test: "Any") -> None:
            super().stopTest(test)
            self._known(test)[3] += _clock() - self._began
            emit("stopTest", _portrait(test))

        def _known(self, test: "Any") -> "list[Any]":
            return self.outcomes.setdefault(
                test.id(), [places.get(id(test), ""), _case_name(test), "", 0]
            )

        def addSubTest(self, test: "Any", subtest: "Any", error: "Any") -> None:
            if error:
                is_failure = issubclass(error[0], test.failureException)
                (self.addFailure if is_failure else self.addError)(subtest, error)

    def relay(name: str) -> None:
        def method(self: "Any", test: "Any", *details: "Any") -> None:
            getattr(unittest.TestResult, name)(self, test, *details)
            self._known(test)[2] = _VERDICTS[name]
            texts = (
                it if isinstance(it, str) else self._exc_info_to_string(it, test) for it in details
            )
            emit(name, _portrait(test), *texts)

        setattr(Recording, name, method)

    for name in _VERDICTS:
        relay(name)
    result = Recording()
    result.failfast, result.buffer = program.failfast, program.buffer
    result.tb_locals = program.tb_locals
    return result


def _portrait(test: "Any") -> "tuple[str, str, str | None]":
    return test.id(), str(test), test.shortDescription()


class _Portrayed:
    """Stands for a test of another process."""

    def __init__(self, name: str, text: str, description: "str | None") -> None:
        self.id, self._text, self.shortDescription = lambda: name, text, lambda: description

    def __str__(self) -> str:
        return self._text


def _load(loader: "Any", name: str, step: "tuple[Any, ...]") -> "Any":
    if not step:
        return loader.loadTestsFromName(name)
    loader._top_level_dir = step[0]
    return loader._find_test_path(*step[1:])[0] or ()


def _load_part(loader: "Any", part: "Part") -> "tuple[Any, dict[int, str]]":
    own = (it for it in part["steps"].items() if it[0].endswith("/") or it[0] in part["files"])
    loaded = {name: _load(loader, name, step) for name, step in own}
    places = {id(case): path for path, suite in loaded.items() for case in _cases(suite)}
    suites = list(loaded.values())
    if part["only"] or part["leaves"]:
        suites = [case for it in suites for case in _cases(it) if _takes(part, _case_name(case))]
    return sys.modules["unittest"].TestSuite(it for it in suites if it != ()), places


def _run_shard(program: "Any", part: "Part", emit: "Emit") -> "dict[str, Any]":
    began, warnings = _clock(), sys.modules["warnings"]
    suite, places = _load_part(program.testLoader, part)
    loading = _clock() - began
    if "collects" in part:
        failed = sys.modules["unittest.loader"]._FailedTest
        suite = type(suite)(case for case in _cases(suite) if isinstance(case, failed))
    result = _recording(program, emit, places)
    with warnings.catch_warnings():
        if program.warnings:  # as the runner does, after the imports and so over their filters
            warnings.simplefilter(program.warnings)
        suite(result)
    if result.shouldStop and result.wasSuccessful():
        raise KeyboardInterrupt  # some tests have no outcome, so it counts as ended early
    return {
        "passed": result.wasSuccessful(),
        "tests": result.testsRun + (0 if _SKIPS_ARE_NO_TESTS else len(result.skipped)),
        "outcomes": result.outcomes if _exchange.orders["survey"] else {},
        "loading": loading,
    }


class _Shards:
    """A suite, as far as a runner knows."""

    def __init__(self, pool: "_Pool", steps: "Steps") -> None:
        self._pool, self._steps = pool, steps

    def __call__(self, result: "Any") -> None:
        parts = _stale_parts(list(self._steps)).items()
        shards = self._pool.run({name: part | {"steps": self._steps} for name, part in parts})
        try:
            for name, events, death in shards:
                result._exc_info_to_string = lambda text, _test: text
                for method, portrait, *details in events:
                    getattr(result, method)(_Portrayed(*portrait), *details)
                if death:
                    result.addError(
                        _Portrayed(name, name, None), f"The shard did not finish: {death}"
                    )
                if result.shouldStop:
                    break
        finally:
            shards.close()  # type: ignore[attr-defined]
        if result.wasSuccessful() and not _exchange.result["complete"]:
            result.addError(_Portrayed("shards", "shards", None), "Some shards did not run.")


def _loading_package(program: "Any") -> str:
    packages = (it for it in list(sys.modules.values()) if _is_projects_package(it))
    loads = any(_cases(program.test)) or any(hasattr(it, "load_tests") for it in packages)
    return "a package holds or loads tests itself" if loads else ""


def _split(program: "Any", create: "Callable[[], Any]", discovers: bool) -> None:
    """Give the program its suite: shards, if it can be split."""
    loader, pool = program.testLoader, None
    has_durations = getattr(program, "durations", None) is not None
    reason = "--durations speaks of the whole run" if has_durations else ""
    steps: Steps = dict.fromkeys(program.testNames or [], ()) if not discovers else {}
    if discovers and not reason:
        steps = _discover(create, loader, may_put_off=True)
        reason = _loading_package(program)
    if not (reason := reason or _forking_obstacle()):
        pool = _Pool(lambda part, emit: _run_shard(program, part, emit), [])
        if reason := pool.obstacle:
            pool.close()
    if reason or not pool:
        _run_whole(reason)
        create()
        return
    files = test_files(names := list(steps))
    if files and names[names.index(files[0]) :] != files:  # some package was put off
        steps = _discover(create, loader, may_put_off=False)
        if reason := _loading_package(program) or pool.late_obstacle():
            pool.close()
            _run_whole(reason, anew=True)
            raise SystemExit(1)
    program.test = _Shards(pool, steps)


def _patch_unittest_main(module: "Any") -> None:
    @wrap(module.TestProgram, "createTests")
    def create_tests(
        original: "Function", program: "Any", /, *args: "Any", **keywords: "Any"
    ) -> None:
        if _exchange.is_sharding:
            original(program, *args, **keywords)
            return
        _exchange.is_sharding = True
        if program.testNamePatterns:
            program.testLoader.testNamePatterns = program.testNamePatterns
        discovers = bool(keywords.get("from_discovery"))
        _split(program, lambda: original(program, *args, **keywords), discovers)

    @wrap(module.TestProgram, "runTests")
    def run_tests(original: "Function", program: "Any") -> None:
        try:
            original(program)
        except SystemExit as end:
            # Since Python 3.12 a run of no tests is a failure, but other shards may have had some.
            reused = (
                _exchange.orders["tests"].get(it) for it in _exchange.result.get("reused", ())
            )
            is_ours = isinstance(program.test, _Shards) and end.code == 5
            if is_ours and not program.result.wasSuccessful():
                raise SystemExit(1) from None
            if not (is_ours and (any(reused) or _exchange.orders["share"])):
                raise
            raise SystemExit(0) from None


def install() -> None:
    prepare_for_shards()
    PATCHES["unittest.main"] = _patch_unittest_main
