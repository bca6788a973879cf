"""The one thing that tox does which no general rule explains."""

from __future__ import annotations

import os

from clickgit_observers.events import MOVED_FOLDER
from clickgit_observers.trace.record import Trace


def reinstalled_by_tox(trace: Trace) -> tuple[str, ...]:
    """The files and folders of each package that tox built and installed in this run.

    tox does so before every run's commands, so they never meet the copy that was there before.
    Each path ends in a slash, or is the start of the names under which pip sets the old copy aside.
    """
    paths: set[str] = set()
    for path, (_, _, writes) in trace.touches.items():
        if not (writes and path.endswith(".dist-info/direct_url.json") and "/.tox/" in path):
            continue
        metadata = os.path.dirname(path)
        site = os.path.dirname(metadata)
        try:
            with open(path, "rb") as origin, open(f"{metadata}/RECORD", "rb") as record:
                if b"/.tox/.tmp/package/" not in origin.read():
                    continue
                names = [os.fsdecode(row.rsplit(b",", 2)[0]) for row in record]
        except OSError:
            continue
        paths.add(f"{site}/~")
        for name in names:
            paths.add(os.path.normpath(os.path.join(site, name)) + "/")
            # Other distributions may share a folder. pip moves it only if none does.
            while (name := os.path.dirname(name)) and not name.startswith(("..", "/")):
                touch = trace.touches.get(f"{site}/{name}")
                if touch and any(bits & MOVED_FOLDER for bits in touch[2].values()):
                    paths.add(f"{site}/{name}/")
    return tuple(paths)
