"""The calls through which the probe speaks to the observer. See `protocol`."""

import os

from .protocol import MESSAGE, REPEAT, SEPARATOR, TYPE_ONLY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .patching import Function

# Tests may replace these in `os`.
_access, real_stat, real_fspath = os.access, os.stat, os.fspath
_statted: "dict[str, tuple[int, int]]" = {}


def tell(*fields: str) -> None:
    try:
        _access(MESSAGE + SEPARATOR.join(fields), 0)
    except (TypeError, ValueError):
        return


def with_purpose(purpose: str, call: "Function", /, *args: "Any", **keywords: "Any") -> "Any":
    __tracebackhide__ = True
    tell("purpose", purpose)
    try:
        return call(*args, **keywords)
    finally:
        tell("purpose", "")


def stat_once(path: "Any") -> os.stat_result:
    """Half of a pytest run's stops would be stats of files that the observer already knows."""
    if known := _statted.get(path):
        try:
            found = real_stat(path, dir_fd=REPEAT)
            if (found.st_ino, found.st_ctime_ns) == known:
                return found
        except OSError:
            pass
    found = real_stat(path)
    if isinstance(path, str) and path.startswith("/"):
        _statted[path] = found.st_ino, found.st_ctime_ns
    return found


def has_type(test: "Callable[[int], bool]", original: "Function", path: "Any") -> "Any":
    try:
        text = real_fspath(path)
        if text.startswith("/") and os.stat is real_stat:
            return test(stat_once(TYPE_ONLY + text[1:]).st_mode)
    except FileNotFoundError:
        return False
    except (OSError, TypeError, ValueError):
        pass
    return original(path)
