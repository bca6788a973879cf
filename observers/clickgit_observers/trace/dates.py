"""The time zones in which a run depends on the calendar day."""

from __future__ import annotations

import os
import re
from stat import S_ISREG

from clickgit_observers.ambient import UTC
from clickgit_observers.events import READ
from clickgit_observers.files import MODE, is_under
from clickgit_observers.trace.record import Trace

# Where no probe could see what ran, the text of the code has to do.
_NAMES_A_CLOCK = re.compile(
    rb"\.(?:now|utcnow|today|localdate|localtime|gmtime|time_ns)\b"
    rb"|\btime\.(?:time|strftime|ctime|asctime)\b|\bimport time as\b"
    rb"|\bimport\b[\w, (]*\b(?:now|utcnow|today|localdate|localtime|gmtime|time_ns)\b"
    rb"|\bfrom time import[\w,\s(]*?(?:\*|\b(?:time|strftime|ctime|asctime)\b)"
).search


def date_zones(trace: Trace, read: list[str], root: str, env: dict[str, str]) -> list[str]:
    """Details for DATE inputs: none, unless the run asked. `read` are the files that it read."""
    zones = set(trace.date_zones)
    if trace.unwatched_pythons > 0 and not zones and _may_have_asked(trace, read, root):
        zones.add(env["TZ"] or UTC if "TZ" in env else "")
    return sorted({*zones, UTC, *_zone_files(trace)}) if zones else []


def _may_have_asked(trace: Trace, read: list[str], root: str) -> bool:
    own = (path for path in read if is_under(path, root) and "/site-packages/" not in path)
    sources = (path for path in own if path.endswith(".py") or path in trace.executed)
    return any(map(_NAMES_A_CLOCK, trace.python_lines)) or any(map(_names_a_clock, sources))


def _names_a_clock(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            return 0 not in file.peek() and bool(_NAMES_A_CLOCK(file.read()))
    except OSError:
        return True


def _zone_files(trace: Trace) -> list[str]:
    """Those that the run loaded, as in `datetime.now(ZoneInfo("Asia/Tokyo"))`."""
    return [
        path
        for path, (before, looks, _) in trace.touches.items()
        if "/zoneinfo/" in path and "." not in os.path.basename(path)
        if S_ISREG(before[MODE]) and any(bits & READ for bits in looks.values())
    ]
