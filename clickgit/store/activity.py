"""What is running at this moment, for those who watch."""

from __future__ import annotations

import os

from clickgit.git.private_folder import discard, load
from clickgit.store import presence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from clickgit.git.private_folder import PrivateFolder
    from clickgit.model.check import Check

    class Running(TypedDict):
        check: str
        argv: list[str]
        folder: str
        shard: str


class Activity:
    """Shows a check as running while it is entered. Failing to costs only that."""

    def __init__(self, private: PrivateFolder, check: Check, run_id: str) -> None:
        self._private, self._name, self._descriptor = private, f"activity/{run_id}", -1
        self._note = {
            "check": check.id,
            "argv": check.argv,
            "folder": check.folder,
            "shard": check.shard,
        }

    def __enter__(self) -> None:
        try:
            self._descriptor = presence.hold(self._private, self._name, self._note)
        except OSError:
            return

    def __exit__(self, *_: object) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
            discard(os.path.join(self._private.writable, self._name))


def running(private: PrivateFolder) -> list[Running]:
    found = []
    for path in private.paths_in("activity"):
        run_id = os.path.basename(path)
        if presence.is_held(private, f"activity/{run_id}") and (note := load(path)):
            found.append(note)
    return found
