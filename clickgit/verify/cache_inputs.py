"""What a warm pass binds of the caches that it used.

With a cache, a tool may never look at a file that decided an entry, and nothing tells which file
that was. So the pass lasts only as long as the entry does.
"""

from __future__ import annotations

import os
from stat import S_ISREG

from clickgit_observers import inputs
from clickgit_observers.files import ABSENT, MODE, SIZE, signature
from clickgit_observers.inputs import Input
from clickgit_observers.trace.caches import NUMBA, PROGRESS_FILES, cache_of
from clickgit_observers.trace.record import READ, Trace

# The detail of an OUTPUT input that is an entry which the run found in a cache.
CACHED = "cached"


def cache_inputs(trace: Trace, root: str) -> set[Input]:
    found: set[Input] = set()
    for path, (before, looks, writes) in trace.touches.items():
        if not (S_ISREG(before[MODE]) and any(bits & READ for bits in looks.values())):
            continue
        cache = cache_of(path.removeprefix(root))
        if cache is None:
            if writes and PROGRESS_FILES(path):
                found.add((inputs.OUTPUT, path, CACHED))
        elif cache.is_entry(path):
            marker = cache.marker_beside(path) if cache.is_rewritten else ""
            is_marked = marker and signature(marker) != ABSENT
            found.add((inputs.MTIME, marker, "") if is_marked else (inputs.OUTPUT, path, CACHED))
            if cache is NUMBA and (source := _numba_source(path)) in trace.touches:
                found.add((inputs.MTIME, source, ""))
    return found


def _numba_source(entry: str) -> str:
    """Older versions of numba drop an entry when this file's modification time changes."""
    folder, name = os.path.split(entry)
    return os.path.join(os.path.dirname(folder), name.partition(".")[0] + ".py")


def lost_entry(trace: Trace, items: set[Input]) -> str:
    """An entry that was removed, or replaced by somebody else, after the run had read it."""
    for _, path, detail in items:
        if detail == CACHED:
            (before, _, writes), now = trace.touches[path], signature(path)
            if now == ABSENT or (not writes and now[SIZE] != before[SIZE]):
                return path
    return ""
