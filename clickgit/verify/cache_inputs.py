"""What a warm pass binds of the caches that it used.

With a cache, a tool may never look at a file that decided an entry, and nothing tells which file
that was. So the pass lasts only as long as the entry does.
"""

from __future__ import annotations

import os
from stat import S_ISREG

from clickgit_observers import aspects
from clickgit_observers.events import READ
from clickgit_observers.files import ABSENT, MODE, SIZE, signature
from clickgit_observers.trace.caches import NUMBA, PROGRESS_FILES, cache_of
from clickgit_observers.trace.classify import FileUse
from clickgit_observers.trace.record import Trace


def cache_uses(trace: Trace, root: str) -> set[FileUse]:
    found: set[FileUse] = set()
    for path, (before, looks, writes) in trace.touches.items():
        if not (S_ISREG(before[MODE]) and any(bits & READ for bits in looks.values())):
            continue
        cache = cache_of(path.removeprefix(root))
        if cache is None:
            if writes and PROGRESS_FILES(path):
                found.add(FileUse(path, aspects.CACHED))
        elif cache.is_entry(path):
            marker = cache.marker_beside(path) if cache.is_rewritten else ""
            is_marked = marker and signature(marker) != ABSENT
            found.add(
                FileUse(marker, aspects.MTIME) if is_marked else FileUse(path, aspects.CACHED)
            )
            if cache is NUMBA and (source := _numba_source(path)) in trace.touches:
                found.add(FileUse(source, aspects.MTIME))
    return found


def _numba_source(entry: str) -> str:
    """Older versions of numba drop an entry when this file's modification time changes."""
    folder, name = os.path.split(entry)
    return os.path.join(os.path.dirname(folder), name.partition(".")[0] + ".py")


def lost_entry(trace: Trace, items: set[FileUse]) -> str:
    """An entry that was removed, or replaced by somebody else, after the run had read it."""
    for path, aspect in items:
        if aspect == aspects.CACHED:
            (before, _, writes), now = trace.touches[path], signature(path)
            if now == ABSENT or (not writes and now[SIZE] != before[SIZE]):
                return path
    return ""
