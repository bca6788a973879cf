"""The latest request for each check, kept for hooks so that none has to read the journal."""

from __future__ import annotations

import os

from clickgit.git.private_folder import load
from clickgit_observers.files import MTIME, SECOND, signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from clickgit.git.private_folder import PrivateFolder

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


def note(private: PrivateFolder, check_id: str, request: Request) -> None:
    try:
        if os.path.isdir(os.path.join(private.home, "tasks")):
            private.overwrite(f"requests/{check_id}", request)
    except OSError:
        return


def _newest_first(paths: list[str]) -> list[Request]:
    found = (load(path) or load(path) for path in paths)  # it may just have been written
    return sorted(filter(None, found), key=lambda request: -request["time"])


def latest(private: PrivateFolder, check_id: str) -> Request | None:
    return next(iter(_newest_first(private.find(f"requests/{check_id}"))), None)


def since(private: PrivateFolder, moment: float, most: int = 50) -> list[Request]:
    dated = sorted(((signature(p)[MTIME], p) for p in private.paths_in("requests")), reverse=True)
    recent = [path for written, path in dated[:most] if written / SECOND > moment - 2]
    return [request for request in _newest_first(recent) if request["time"] >= moment]
