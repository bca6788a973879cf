"""What is running at this moment, for those who watch."""

from __future__ import annotations

import os

from clickgit.store import presence
from clickgit.store.state import discard, load
from clickgit_observers.probes.protocol import PROGRESS
from clickgit_observers.probes.records import read_records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from clickgit.check import Check
    from clickgit.store.state import State


class Activity:
    """Shows a check as running while it is entered. Failing to costs only that."""

    def __init__(self, state: State, check: Check, run_id: str) -> None:
        self._state, self._name, self._descriptor = state, f"activity/{run_id}", -1
        self._note = {
            "check": check.id,
            "argv": check.argv,
            "folder": check.folder,
            "shard": check.shard,
        }

    def __enter__(self) -> None:
        try:
            self._descriptor = presence.hold(self._state, self._name, self._note)
        except OSError:
            return

    def __exit__(self, *_: object) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
            discard(os.path.join(self._state.writable, self._name))


def running(state: State) -> list[dict[str, Any]]:
    """Each run's note, with the `shards` that it has started or ended so far."""
    found = []
    for path in state.paths_in("activity"):
        run_id = os.path.basename(path)
        if presence.is_held(state, f"activity/{run_id}") and (note := load(path)):
            logs = state.find(f"exchanges/{run_id}/{PROGRESS}")
            found.append(note | {"shards": dict(it for log in logs for it in read_records(log))})
    return found
