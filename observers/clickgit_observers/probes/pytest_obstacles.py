"""Why a run of pytest must stay whole."""

import os
import sys

from .exchange import _exchange

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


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
_NEEDS_ONE_PROCESS = "the project's {} may need all its tests in one process"
_VERDICT_WORDS = {"exitstatus", "testsfailed", "exit", "_exit", "fail", "AssertionError"}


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
    if config.pluginmanager.has_plugin("syrupy"):
        asked.append("syrupy")  # it fails on unused snapshots
    if asked:
        return f"{asked[0]} speaks of the whole run"
    return "it names single tests" if any("::" in str(argument) for argument in config.args) else ""


def _reach_of(hooks: "Any", *names: str) -> "dict[str, object]":
    """The names that the project's such hooks and their helpers use, with the globals' values."""
    pending = [it.function for name in names for it in getattr(hooks, name).get_hookimpls()]
    found: dict[str, object] = {}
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
            return _NEEDS_ONE_PROCESS.format(name)
    return ""


def _tidying_hook(config: "Any", late_folders: "list[str]") -> str:
    """Each shard loads these folders' conftests, and none runs the closing hooks."""
    for folder in late_folders:
        conftest = config.pluginmanager.get_plugin(os.path.join(folder, "conftest.py"))
        for name in _CLOSING_HOOKS:
            if hasattr(conftest, name):
                return _NEEDS_ONE_PROCESS.format(name)
    return ""
