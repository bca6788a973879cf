"""Tells the observer when the project's own code asks for the date or the time of day.

A replaced clock would show: to `type`, to pickle, and to the libraries that fake it. So clocks are
left alone, and code counts if it names one. From Python 3.12 a function counts once it starts;
before that, once its module does.
"""

import os
import sys

from . import auditing
from .calls import tell

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any


# On any object, so that wrappers such as django.utils.timezone count as well.
_CLOCKS = frozenset(("now", "utcnow", "today", "localdate", "localtime", "gmtime", "time_ns"))
# Other objects have these too, so they count only in a module that imports `time`.
_CLOCKS_OF_TIME = _CLOCKS | {"time", "strftime", "ctime", "asctime", "CLOCK_REALTIME"}
_TEXT_TAKERS = frozenset(("getattr", "Timestamp", "to_datetime", "datetime64"))  # of "now"
_LOOKUPS, _IMPORTS = ("z.{}", "z.{}()", "from z import {}"), ("import {} as z",)
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + "/"
# The lower numbers are for debuggers, coverage, profilers and selection.
_CLOCK_TOOL, _CLOCK_TOOL_NAME = 5, "git click date"

_process_id, _variables = os.getpid, os.environ
_monitor: "Any" = getattr(sys, "monitoring", None)
_encodings: "dict[str, tuple[int, int, int]]" = {}
told_dates: "set[int]" = set()  # by process; selection empties it for each part of the run


def _encoding(form: str) -> "tuple[int, int, int]":
    """The opcode that takes the name in `form`, its argument for the first name, and the step to
    the next. Each Python has its own, so two samples are compared."""
    if form not in _encodings:
        first, second = (compile("x;y;" + form.format(n), "", "exec").co_code for n in "xy")
        at = next(at for at in range(len(first)) if first[at] != second[at])
        _encodings[form] = first[at - 1], first[at], second[at] - first[at]
    return _encodings[form]


def _uses(code: "CodeType", forms: "tuple[str, ...]", names: "frozenset[str]") -> bool:
    wanted = {
        (opcode, (first + step * code.co_names.index(name)) % 256)
        for name in names.intersection(code.co_names)
        for opcode, first, step in map(_encoding, forms)
    }
    steps = code.co_code if wanted else b""
    return not wanted.isdisjoint(zip(steps[::2], steps[1::2], strict=True))


def _with_inner_code(outer: "CodeType") -> "list[CodeType]":
    found = [outer]
    for code in found:
        found += [constant for constant in code.co_consts if type(constant) is type(outer)]
    return found


def _texts_in(constants: "tuple[Any, ...]") -> "set[str]":
    """Picked by type, as `python -b` warns of comparing a text with bytes."""
    return {constant for constant in constants if type(constant) is str}


def _imports_time(code: "CodeType") -> bool:
    is_dynamic = "__import__" in code.co_names or "import_module" in code.co_names
    if is_dynamic and "time" in _texts_in(code.co_consts):
        return True
    return _uses(code, _IMPORTS, frozenset(("time",)))


def _is_projects(file: str, runner: "Any") -> bool:
    """Code with no file belongs to whoever runs it, and that of `python -c` to the project."""
    if file.startswith("<doctest "):
        return True
    if file.startswith("<"):
        is_text = file in ("<string>", "<stdin>")
        return is_text and (not runner or _is_projects(runner.f_code.co_filename, runner.f_back))
    return not (
        file.startswith(_STANDARD_LIBRARY) or "/site-packages/" in file or "/dist-packages/" in file
    )


def _tell_date(*_event: "Any") -> None:
    if _process_id() not in told_dates:
        told_dates.add(_process_id())
        tell("date", _variables.get("TZ", "") or ("UTC0" if "TZ" in _variables else ""))


def _tell_date_on_start(code: "CodeType") -> None:
    if _monitor and _monitor.get_tool(_CLOCK_TOOL) is None:
        _monitor.use_tool_id(_CLOCK_TOOL, _CLOCK_TOOL_NAME)
        _monitor.register_callback(_CLOCK_TOOL, _monitor.events.PY_START, _tell_date)
    if _monitor and _monitor.get_tool(_CLOCK_TOOL) == _CLOCK_TOOL_NAME:
        _monitor.set_local_events(_CLOCK_TOOL, code, _monitor.events.PY_START)
    else:
        _tell_date()


def _watch_clocks(module: "CodeType") -> None:
    codes = _with_inner_code(module)
    # A doctest imports in one example what it uses in the next.
    has_time = module.co_filename.startswith("<doctest ") or any(map(_imports_time, codes))
    clocks = _CLOCKS_OF_TIME if has_time else _CLOCKS
    takes_all = has_time and any(
        "*" in _texts_in(it) for it in module.co_consts if type(it) is tuple
    )
    for code in codes:
        is_named = _uses(code, _LOOKUPS, clocks) or (takes_all and clocks & set(code.co_names))
        takes_text = not _TEXT_TAKERS.isdisjoint(code.co_names)
        if is_named or (takes_text and _CLOCKS & _texts_in(code.co_consts)):
            _tell_date_on_start(code)


def _hear_exec(arguments: "tuple[Any, ...]", frame: "Any") -> None:
    try:
        if _is_projects(arguments[0].co_filename, frame):
            _watch_clocks(arguments[0])
    except Exception:  # a surprise must not fail the check, nor hide a clock
        _tell_date()


def install() -> None:
    auditing.LISTENERS["exec"] = _hear_exec
    auditing.install()
