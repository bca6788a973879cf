"""The local record of runs and hits. It holds commands, so it never goes into a ref."""

from __future__ import annotations

import os
import time

from clickgit.repository import read_small

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from clickgit.store.state import State

NAME = "journal"


def _append(state: State, line: str) -> None:
    try:
        with open(state.create(NAME, os.O_WRONLY | os.O_APPEND), "wb") as file:
            # The line break leads, so that a line cut short by a crash spoils only itself.
            file.write(b"\n" + line.encode())
    except OSError:
        return


def add_run(state: State, fields: dict[str, Any]) -> None:
    import json

    _append(state, json.dumps({"v": 1, "event": "run", **fields}))


def add_hit(state: State, check_id: str, run_id: str, saved: float) -> None:
    # Every field is hexadecimal or a number, so a hit need not load `json`.
    fields = f'"time": {time.time()}, "check": "{check_id}", "id": "{run_id}", "seconds": {saved}'
    _append(state, f'{{"v": 1, "event": "reuse", {fields}}}')


def read(state: State) -> list[dict[str, Any]]:
    """Every event, oldest first."""
    from clickgit.store.manifest import parse_line

    lines = (line for path in state.find(NAME) for line in read_small(path).splitlines())
    events = (event for line in lines if (event := parse_line(line)) and event["v"] == 1)
    return sorted(events, key=lambda event: event["time"])


def standing_failures(events: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """By check: its last run, if that failed and no earlier pass has applied since."""
    latest = {event["check"]: event for event in events}
    return {check: event for check, event in latest.items() if event.get("status")}
