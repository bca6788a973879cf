"""The latest request for each check, kept for hooks so that none has to read the journal."""

from __future__ import annotations

import os
import time

from clickgit.git.private_folder import load
from clickgit_observers.files import MTIME, SECOND, signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from clickgit.git.private_folder import PrivateFolder
    from clickgit.model.check import Check
    from clickgit.runners.whole import Execution
    from clickgit.verify.context import Context

    class Request(TypedDict):
        time: float  # when it was answered
        seconds: float
        session: str  # of the agent, if the command was routed
        root: str
        folder: str
        argv: list[str]
        run: str
        reused: bool
        status: int


def note(context: Context, check: Check, run: str, execution: Execution | None) -> None:
    """`execution` is None if the pass was reused."""
    private = context.private
    if not os.path.isdir(os.path.join(private.home, "tasks")):
        return
    request: Request = {
        "time": time.time(),
        "seconds": time.time() - execution.started if execution else 0,
        "session": context.session,
        "root": context.repository.root,
        "folder": check.folder,
        "argv": check.argv,
        "run": run,
        "reused": execution is None,
        "status": execution.status if execution else 0,
    }
    try:
        private.save(f"requests/{check.id}", request)
    except OSError:
        return


def _newest_first(paths: list[str]) -> list[Request]:
    return sorted(filter(None, map(load, paths)), key=lambda request: -request["time"])


def latest(private: PrivateFolder, check_id: str) -> Request | None:
    return next(iter(_newest_first(private.find(f"requests/{check_id}"))), None)


def since(private: PrivateFolder, moment: float, most: int = 50) -> list[Request]:
    dated = sorted(((signature(p)[MTIME], p) for p in private.paths_in("requests")), reverse=True)
    recent = [path for written, path in dated[:most] if written / SECOND > moment - 2]
    return [request for request in _newest_first(recent) if request["time"] >= moment]
