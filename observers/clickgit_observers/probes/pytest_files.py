"""Finding pytest's test files without importing any.

pytest loads a folder's conftest.py only once it has imported the test files before that folder.
Each shard has to do the same, so such a folder is *put off* until the forks are provided for.
"""

import os
import sys

from .pool import _as_inventory, _relative
from .pytest_obstacles import _HOOKS_ON_TESTS
from .pytest_patches import list_for_collection

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class _Finder:
    def __init__(self, session: "Any") -> None:
        self._session, self._config = session, session.config
        self._listers: list[Any] = [sys.modules["_pytest.main"], sys.modules["_pytest.python"]]
        self._scandir = self._listers[0].scandir
        self.nodes: list[Any] = []  # in pytest's order: the files, and the folders put off
        self.reports: list[Any] = []  # of folders that did not pass
        self.late_folders: list[str] = []
        self.met: set[str] = set()  # in a shard: the files that pytest came to
        self._set_up: list[str] = []  # the folders that have a conftest.py
        self._collecting(lambda: self._descend(session.perform_collect(genitems=False), True))

    def finish(self) -> None:
        """Go into the folders that were put off."""
        nodes, self.nodes = self.nodes, []
        # Its warnings are left to the shards.
        self._collecting(lambda: self._descend(nodes, False), "pytest_warning_recorded")

    def inventory(self) -> "list[str]":
        files = (_relative(str(node.path)) for node in self.nodes)
        folders = (_relative(folder + "/") or "./" for folder in self._set_up)
        return list(dict.fromkeys([*files, *folders]))

    def _descend(self, nodes: "Any", may_put_off: bool) -> None:
        for node in nodes:
            is_folder = isinstance(node, sys.modules["pytest"].Directory)
            conftest = os.path.join(node.path, "conftest.py")
            is_set_up = is_folder and os.path.isfile(conftest)
            is_late = (
                is_set_up and self.nodes and not self._config.pluginmanager.has_plugin(conftest)
            )
            if not is_folder or (is_late and may_put_off):
                self.nodes.append(node)
                continue
            self._set_up += [str(node.path)] if is_set_up else []
            self.late_folders += [str(node.path)] if is_late else []
            report, is_duplicate = self._session._collect_one_node(node)
            if report.passed:
                self._descend(report.result, may_put_off)
            elif not is_duplicate:
                self.reports.append(report)

    def _list_tests(self, folder: "Any", *args: "Any", **keywords: "Any") -> "Any":
        plain = getattr(self._scandir, "__wrapped__", self._scandir)
        return _as_inventory(list_for_collection, self._config, plain, folder, *args, **keywords)

    def _list_with(self, scandir: "Callable[..., Any]") -> None:
        for module in self._listers:
            module.scandir = scandir

    def _collecting(self, walk: "Callable[[], None]", *muted: str) -> None:
        config, plugins = self._config, self._config.pluginmanager
        call = plugins._inner_hookexec
        with sys.modules["contextlib"].ExitStack() as stack:
            stack.callback(setattr, plugins, "_inner_hookexec", call)
            stack.callback(self._list_with, self._scandir)
            plugins._inner_hookexec = lambda name, *args: (
                [] if name in (*_HOOKS_ON_TESTS, *muted) else call(name, *args)
            )
            self._list_with(self._list_tests)
            if warnings := plugins.get_plugin("warnings"):
                stack.enter_context(
                    warnings.catch_warnings_for_item(config, config.hook, "collect", None)
                )
            walk()
        self.nodes = list(dict.fromkeys(self.nodes))

    def hand_back(self) -> None:
        """Let pytest go on collecting from here, as it would have by itself."""
        self._session.collect = lambda: iter(self.nodes)
        for report in self.reports:
            self._config.hook.pytest_collectreport(report=report)

    def narrow_to(self, paths: "list[str]", is_all: bool) -> None:
        """In a shard: let pytest meet only these files and folders, and those on the way.

        One that has all the files looks everywhere, as importing them may reveal more.
        """
        pytest, session, collect = sys.modules["pytest"], self._session, self._session.genitems
        wanted: set[str] = set()
        for path in paths:
            while path not in wanted:
                wanted.add(path)
                path = os.path.dirname(path)

        def scandir(folder: "Any", *args: "Any", **keywords: "Any") -> "Any":
            if session.testscollected:  # a test runs pytest itself
                return self._scandir(folder, *args, **keywords)
            entries = self._list_tests(folder, *args, **keywords)
            return [entry for entry in entries if is_all or entry.path in wanted]

        def genitems(node: "Any") -> "Any":
            if isinstance(node.parent, pytest.Directory | pytest.Session):
                if not (is_all or str(node.path) in wanted):
                    return ()
                if not isinstance(node, pytest.Directory):
                    self.met.add(str(node.path))
            return collect(node)

        self._list_with(scandir)
        session.genitems = genitems
        session.collect = lambda: iter(self.nodes)
