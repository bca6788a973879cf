"""What pytest's options and plugins mean for selection."""

from __future__ import annotations

import opcode
import sys
from collections.abc import Iterator
from typing import Any

from .bytecode import instructions, with_inner_code
from .origins import INSTALLED, PROBE, PROJECT, RUNNER, Origin, Origins

# With these, every test runs. Each is named as pytest stores it, and as it is typed.
_WHOLE_RUN_OPTIONS = {
    "collectonly": "--collect-only",
    "showfixtures": "--fixtures",
    "cov_source": "--cov",
    "lf": "--lf",
    "stepwise": "--sw",
    "stepwise_skip": "--sw-skip",
    "trace": "--trace",
    "testmon": "--testmon",
    "numprocesses": "-n",
    "tx": "--tx",
    "forked": "--forked",
    "setuponly": "--setup-only",
    "setupplan": "--setup-plan",
    "setupshow": "--setup-show",
    "keepduplicates": "--keep-duplicates",
    "update_snapshots": "--snapshot-update",
    "random_order_enabled": "--random-order",
}
_SHUFFLERS = ("pytest_randomly",)
# Plugins that judge each test by itself, or only once an option of theirs is given.
_KNOWN = frozenset(
    """anyio pytest_asyncio pytest_django pytest_mock pytest_timeout pytest_cov xdist testmon
    faker pytest_subtests pytest_rerunfailures _hypothesis_pytestplugin hypothesis
    pytest_forked random_order pytest_trio typeguard time_machine requests_mock respx
    pytest_httpx syrupy pytest_benchmark pytest_dependency pytest_metadata""".split()
)
# At its end, each of these speaks of all the tests that have its fixture or mark.
_JUDGED_AT_THE_END = frozenset(("snapshot", "benchmark", "dependency"))
_IN_TESTS = """pytest_runtest_protocol pytest_runtest_setup pytest_runtest_call
    pytest_runtest_teardown pytest_runtest_makereport pytest_pyfunc_call
    pytest_fixture_setup""".split()
_AT_THE_END = ("pytest_sessionfinish", "pytest_terminal_summary")
_ON_ITEMS = """pytest_collection_modifyitems pytest_collection_finish pytest_itemcollected
    pytest_deselected pytest_collectreport pytest_report_collectionfinish""".split()
_ON_REPORTS = [
    "pytest_runtest_logreport",
    "pytest_runtest_logstart",
    "pytest_runtest_logfinish",
    "pytest_report_teststatus",
]
# A hook that uses none of these treats each test alone, as when it adds a mark.
_WEIGHS_ITEMS = frozenset(
    """len sort sorted reverse reversed shuffle insert pop index exit fail add setdefault
    Counter any all enumerate zip print write_line""".split()
)
_RAISE = opcode.opmap["RAISE_VARARGS"]


class Plugins:
    def __init__(self, config: Any, origins: Origins) -> None:
        self._config, self._origins = config, origins

    def _implementations(self, names: Any) -> Iterator[tuple[str, Any]]:
        """Those that are not pytest's own, each with its package; the project's have none."""
        hooks = self._config.pluginmanager.hook
        for it in (it for name in names for it in getattr(hooks, name).get_hookimpls()):
            code = getattr(it.function, "__code__", None)
            origin = self._origins[code.co_filename if code else ""]
            if origin.kind not in (RUNNER, PROBE):
                yield "" if origin.kind == PROJECT else origin.library or "a plugin", it

    def _unknown(self, names: Any) -> dict[str, Any]:
        return {name: it for name, it in self._implementations(names) if name not in _KNOWN}

    def obstacle(self) -> str:
        """Why every test has to run; empty if nothing says so."""
        options = vars(self._config.option)
        if asked := [flag for name, flag in _WHOLE_RUN_OPTIONS.items() if options.get(name)]:
            return f"{asked[0]} is set"
        if sys.gettrace() or sys.monitoring.get_tool(sys.monitoring.COVERAGE_ID):  # type: ignore[attr-defined]
            return "a tracer or a coverage tool is watching"
        if shufflers := self._unknown(_ON_ITEMS).keys() & _SHUFFLERS:
            return f"{min(shufflers)} shuffles the tests"
        loops = self._unknown(["pytest_runtestloop"]).items()
        if drivers := [name for name, it in loops if not (it.wrapper or it.hookwrapper)]:
            return f"{drivers[0] or 'a hook of the project'} runs the tests itself"
        judges = self._unknown(_IN_TESTS).keys() & self._unknown(_AT_THE_END).keys() - {""}
        return f"the plugin {min(judges)} may judge all tests at the end" if judges else ""

    def sees_every_item(self) -> bool:
        """Whether every test file has to be imported, for a hook to see its tests."""
        options = vars(self._config.option)
        if options.get("failedfirst") or options.get("newfirst") or options.get("usepdb"):
            return True
        if any("::" in str(it) for it in self._config.args) or self._unknown(_ON_REPORTS):
            return True
        for name, it in self._implementations(_ON_ITEMS):
            if name not in _KNOWN and (name or _weighs_items(it.function.__code__)):
                return True
        return False

    def has_report_hooks(self) -> bool:
        return any(name == "" for name, _ in self._implementations(_ON_REPORTS))

    def only_counts_passes(self) -> bool:
        """Whether nothing but the terminal wants the reports of a test that passed."""
        options = vars(self._config.option)
        is_asked = options.get("xmlpath") or options.get("durations") is not None
        idle = ("pytest_rerunfailures", "pytest_subtests", "syrupy", "xdist", "testmon")
        return not (
            is_asked or any(name not in idle for name, _ in self._implementations(_ON_REPORTS))
        )

    def own_objects(self) -> list[Any]:
        """The project's plugins that are no modules, and so may keep state that no root holds."""
        plugins = self._config.pluginmanager.get_plugins()
        modules = ((it, type(it).__module__) for it in plugins if not isinstance(it, type(sys)))
        return [it for it, module in modules if self._origins.of_module(module).kind == PROJECT]

    def own_modules(self) -> set[str]:
        plugins = self._config.pluginmanager.get_plugins()
        files = (vars(it).get("__file__") for it in plugins if isinstance(it, type(sys)))
        origins = (self._origins[it] for it in files if it)
        return {it.path for it in origins if it.kind == PROJECT}


def is_known(origin: Origin) -> bool:
    """Such a plugin's fixtures leave no state from one test to the next."""
    return origin.kind == INSTALLED and origin.library in _KNOWN


def is_judged_at_the_end(item: Any) -> bool:
    names = (*getattr(item, "fixturenames", ()), *(it.name for it in item.iter_markers()))
    return not _JUDGED_AT_THE_END.isdisjoint(names)


def _weighs_items(code: Any) -> bool:
    codes = with_inner_code(code)
    raises = any(operation == _RAISE for it in codes for _, operation, _ in instructions(it))
    return raises or any(not _WEIGHS_ITEMS.isdisjoint(it.co_names) for it in codes)
