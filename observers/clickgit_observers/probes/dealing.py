"""`verify --part` in the runner's process: it collects every test, and keeps those of its part."""

import os
import sys

from .parts import deal
from .patching import PATCHES, wrap
from .protocol import DEAL_ORDERS, DEAL_RESULT, DEAL_VARIABLE, REPEAT
from .records import as_record, read_records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from .parts import DealOrders, DealResult
    from .patching import Function

_open, _write, _close = os.open, os.write, os.close  # a test module may replace these in `os`


class _Dealer:
    def __init__(self) -> None:
        self.folder = os.environ[DEAL_VARIABLE]
        self.orders: DealOrders = read_records(f"{self.folder}/{DEAL_ORDERS}", REPEAT)[0]

    def claims(self, arguments: "list[str]") -> bool:
        """Whether this is the check's own run of the runner, and not one that a test starts."""
        if os.environ.pop(DEAL_VARIABLE, None) is None:
            return False
        return (arguments, os.getcwd()) == (self.orders["arguments"], self.orders["folder"])

    def own(self, tests: "list[tuple[str, str]]") -> "list[bool]":
        """For each test, given by file and name, whether it falls to this part."""
        chosen = deal(tests, self.orders)
        files = sorted({path for path, _ in tests})
        result: DealResult = {"files": files, "collected": len(tests), "own": sum(chosen)}
        # A part that could not report would be taken for the whole suite, so errors are let out.
        flags, data = os.O_WRONLY | os.O_APPEND | os.O_CREAT, as_record(result)
        descriptor = _open(f"{self.folder}/{DEAL_RESULT}", flags, 0o600, dir_fd=REPEAT)
        try:
            if _write(descriptor, data) < len(data):
                raise OSError(f"git click could not write in {self.folder}")
        finally:
            _close(descriptor)
        return chosen

    def in_project(self, path: str) -> str:
        """Empty for a file outside it, whose path may differ from one job to the next."""
        root = self.orders["root"] + "/"
        return path.removeprefix(root) if path.startswith(root) else ""


class _PytestPlugin:
    def __init__(self, dealer: _Dealer) -> None:
        self._dealer = dealer

    def pytest_collection_modifyitems(self, config: "Any", items: "list[Any]") -> "Iterator[None]":
        yield
        own = self._dealer.own([*map(self._file_and_name, items)])
        if others := [item for item, is_own in zip(items, own, strict=True) if not is_own]:
            items[:] = [item for item, is_own in zip(items, own, strict=True) if is_own]
            config.hook.pytest_deselected(items=others)

    def _file_and_name(self, item: "Any") -> "tuple[str, str]":
        """Parameters are left out, as their ids may be random."""
        label, _, name = item.nodeid.partition("::")
        path = str(getattr(item, "path", None) or item.fspath)  # the second before pytest 7
        return self._dealer.in_project(path) or label, name.partition("[")[0]

    def pytest_xdist_setupnodes(self) -> None:
        """With -n it is the workers that collect, and this process runs no test."""
        os.environ[DEAL_VARIABLE] = self._dealer.folder

    # The outermost wrapper has the last word.
    vars(pytest_collection_modifyitems).update(pytest_impl={"hookwrapper": True, "tryfirst": True})
    vars(pytest_xdist_setupnodes).update(pytest_impl={"optionalhook": True})


def _patch_pytest(module: "Any", dealer: _Dealer) -> None:
    @wrap(module.Config, "parse")
    def parse(original: "Function", config: "Any", *args: "Any", **keywords: "Any") -> None:
        __tracebackhide__ = True
        is_ours = dealer.claims([*map(str, config.invocation_params.args)])
        original(config, *args, **keywords)
        if is_ours:
            config.pluginmanager.register(_PytestPlugin(dealer), "git-click-part")


def _patch_unittest(module: "Any", dealer: _Dealer) -> None:
    def is_suite(test: "Any") -> bool:
        return isinstance(test, sys.modules["unittest.suite"].BaseTestSuite)

    def cases(suite: "Any") -> "Iterator[Any]":
        for test in suite._tests:
            yield from cases(test) if is_suite(test) else [test]

    def file_and_name(case: "Any") -> "tuple[str, str]":
        kind = type(case)
        path = dealer.in_project(getattr(sys.modules.get(kind.__module__), "__file__", None) or "")
        method = getattr(case, "_testMethodName", "")
        return path or kind.__module__, f"{kind.__qualname__}::{method}"

    def prune(suite: "Any", others: "set[int]") -> None:
        """In place, as a project's own kind of suite may set up something around its tests."""
        suite._tests = [test for test in suite._tests if id(test) not in others]
        for inner in filter(is_suite, suite._tests):
            prune(inner, others)

    @wrap(module.TestProgram, "parseArgs")
    def parse_and_load(original: "Function", program: "Any", argv: "list[str]") -> None:
        is_ours = dealer.claims(argv[1:])
        original(program, argv)
        if is_ours and is_suite(program.test):
            found = list(cases(program.test))
            own = dealer.own([*map(file_and_name, found)])
            others = {id(case) for case, is_own in zip(found, own, strict=True) if not is_own}
            prune(program.test, others)


def install() -> None:
    """Call it after whatever else fills in PATCHES."""
    dealer = _Dealer()
    name, patch = {
        "pytest": ("_pytest.config", _patch_pytest),
        "unittest": ("unittest.main", _patch_unittest),
    }[dealer.orders["runner"]]
    earlier: Callable[[Any], None] = PATCHES.get(name, lambda _module: None)

    def patch_both(module: "Any") -> None:
        earlier(module)
        patch(module, dealer)

    PATCHES[name] = patch_both
