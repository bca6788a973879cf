"""The latest request for each check, kept for hooks so that none has to read the journal."""

from __future__ import annotations

import os
import time

from clickgit.store.state import load
from clickgit_observers.files import MTIME, SECOND, signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from clickgit.check import Check
    from clickgit.store.state import State

    class Request(TypedDict):
        time: float  # when it was answered
        root: str
        folder: str
        argv: list[str]
        run: str
        reused: bool
        status: int


def note(state: State, root: str, check: Check, run: str, reused: bool, status: int) -> None:
    if not os.path.isdir(os.path.join(state.home, "tasks")):
        return
    request: Request = {
        "time": time.time(),
        "root": root,
        "folder": check.folder,
        "argv": check.argv,
        "run": run,
        "reused": reused,
        "status": status,
    }
    try:
        state.save(f"requests/{check.id}", request)
    except OSError:
        return


def _newest_first(paths: list[str]) -> list[Request]:
    return sorted(filter(None, map(load, paths)), key=lambda request: -request["time"])


def latest(state: State, check_id: str) -> Request | None:
    return next(iter(_newest_first(state.find(f"requests/{check_id}"))), None)


def since(state: State, moment: float, most: int = 50) -> list[Request]:
    dated = sorted(((signature(p)[MTIME], p) for p in state.paths_in("requests")), reverse=True)
    recent = [path for written, path in dated[:most] if written / SECOND > moment - 2]
    return [request for request in _newest_first(recent) if request["time"] >= moment]
