"""Keeping a test's reports, and giving them to pytest again when the test is reused."""

from __future__ import annotations

import marshal
import warnings
from typing import Any

from .record import Test

_PHASES = ("setup", "call", "teardown")
_USUAL_FIELDS = frozenset(
    """nodeid location keywords outcome longrepr when user_properties sections duration start
    stop extra""".split()
)


def pack(config: Any, reports: list[Any], warned: list[Any]) -> bytes | None:
    """Empty for a plain pass; None if they hold what cannot be kept."""
    shows_output = {"P", "A"} & set(config.option.reportchars) or (
        getattr(config.option, "xmlpath", None) and config.getini("junit_logging") != "no"
    )
    is_plain = len(reports) == len(_PHASES) and not warned
    for it in reports:
        is_plain = (
            is_plain and it.passed and not it.user_properties and vars(it).keys() <= _USUAL_FIELDS
        )
        is_plain = is_plain and not (shows_output and it.sections)
    if is_plain:
        return b""
    try:
        rows = [
            config.hook.pytest_report_to_serializable(config=config, report=it) for it in reports
        ]
        rows = rows if shows_output else [row | {"sections": []} for row in rows]
        said = [(str(it.message), it.category.__name__, it.filename, it.lineno) for it in warned]
        return marshal.dumps((rows, said), 4)
    except Exception:
        return None


class Replay:
    def __init__(self, config: Any, pytest: Any, only_counts_passes: bool) -> None:
        self._config, self._report_type = config, pytest.TestReport
        self._terminal = terminal = config.pluginmanager.get_plugin("terminalreporter")
        # Three reports through every hook would take a tenth as long as a quick test does.
        self._is_brief = (
            only_counts_passes
            and type(terminal).__module__ == "_pytest.terminal"
            and config.get_verbosity("test_cases") <= 0
            and terminal._show_progress_info in (False, "progress", "count")
            and isinstance(getattr(terminal, "_progress_nodeids_reported", None), set)
        )
        self._failed = getattr(config.pluginmanager.get_plugin("lfplugin"), "lastfailed", {})

    def _report(self, test: Test, phase: int, keywords: dict[str, int]) -> Any:
        report = object.__new__(self._report_type)
        report.__dict__ = {
            "nodeid": test[0],
            "location": test[2],
            "keywords": keywords,
            "outcome": "passed",
            "longrepr": None,
            "when": _PHASES[phase],
            "user_properties": [],
            "sections": [],
            "duration": test[3][phase],
            "start": 0,
            "stop": test[3][phase],
        }
        return report

    def unit(self, tests: list[Test], items: list[Any], hooks: Any) -> None:
        """`items` are empty if the file was not imported."""
        plain: list[Test] = []
        for at, test in enumerate(tests):
            if self._is_brief and not test[4] and test[0] not in self._failed:
                plain.append(test)
            else:
                self._count(plain)
                self._in_full(test, items[at] if items else None, hooks)
                plain = []
        self._count(plain)

    def _count(self, tests: list[Test]) -> None:
        terminal, taken = self._terminal, 0
        while taken < len(tests):
            # The terminal itself takes the test that may end a line, and so shows the progress.
            first = tests[taken]
            terminal.pytest_runtest_logstart(first[0], first[2])
            terminal.pytest_runtest_logreport(self._report(first, 1, {}))
            room = (
                terminal._screen_width - terminal._width_of_current_line - len(" [00000/00000]") - 2
            )
            rest = tests[taken + 1 : min(taken + 1 + max(room, 0), len(tests) - 1)]
            terminal.stats["passed"] += [self._report(it, 1, {}) for it in rest]
            terminal._progress_nodeids_reported.update(it[0] for it in rest)
            terminal._tw.write("." * len(rest), green=True)
            taken += 1 + len(rest)

    def _in_full(self, test: Test, item: Any, hooks: Any) -> None:
        config, (nodeid, _, location, _, packed) = self._config, test
        rows, said = marshal.loads(packed) if packed else (None, ())
        if rows:
            rows = [row | {"location": location} for row in rows]
            reports = [
                config.hook.pytest_report_from_serializable(config=config, data=it) for it in rows
            ]
        else:
            keywords = dict.fromkeys(item.keywords, 1) if item else {}
            reports = [self._report(test, phase, keywords) for phase in range(len(_PHASES))]
        hooks.pytest_runtest_logstart(nodeid=nodeid, location=location)
        for report in reports:
            hooks.pytest_runtest_logreport(report=report)
        hooks.pytest_runtest_logfinish(nodeid=nodeid, location=location)
        for text, category, file, line in said:
            kind = type(category, (Warning,), {})
            message = warnings.WarningMessage(kind(text), kind, file, line)
            arguments = {
                "warning_message": message,
                "nodeid": nodeid,
                "when": "runtest",
                "location": None,
            }
            hooks.pytest_warning_recorded.call_historic(kwargs=arguments)
