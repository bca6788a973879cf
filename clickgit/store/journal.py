"""The local record of runs and hits. It holds commands, so it never goes into a ref."""

from __future__ import annotations

import os

from clickgit.base.records import NamedTuple
from clickgit_observers.files import read_small

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import TypedDict

    from clickgit.git.private_folder import PrivateFolder
    from clickgit.model.passes import TreeState

    class FailedContent(TypedDict):
        tree: TreeState
        unused: list[str]  # the edited paths that the run did not reach


NAME = "journal"
VERSION = 1


class Ran(NamedTuple):
    time: float  # when it started
    id: str
    check: str  # its id
    seconds: float
    name: str
    argv: list[str]
    folder: str
    root: str
    commit: str
    reason: str  # why no pass was reused
    status: int
    observer: str
    terminal: bool  # its output went to one
    truncated: bool  # its output was too long to keep whole
    kept: bool
    remark: str
    shard: str = ""
    ran: Sequence[str] = ()  # the shards that it ran, and that passed
    avoided: float = 0  # seconds that its reused shards once took
    predicted: bool = False  # shadow mode would have reused a pass
    failed_on: FailedContent | None = None


class Reused(NamedTuple):
    time: float
    id: str  # of the run that made the pass
    check: str
    seconds: float  # that it once took
    # What the check is, if its pass was made in another work tree.
    name: str = ""
    argv: Sequence[str] = ()
    folder: str = ""
    root: str = ""
    shard: str = ""


Event = Ran | Reused
_KINDS: dict[str, type[Event]] = {"run": Ran, "reuse": Reused}


def _append(private: PrivateFolder, line: str) -> None:
    try:
        with open(private.create(NAME, os.O_WRONLY | os.O_APPEND), "wb") as file:
            # The line break leads, so that a line cut short by a crash spoils only itself.
            file.write(b"\n" + line.encode())
    except OSError:
        return


def _line(event: Event) -> str:
    import json

    kind = "run" if isinstance(event, Ran) else "reuse"
    return json.dumps({"v": VERSION, "event": kind, **event._asdict()})


def add_run(private: PrivateFolder, run: Ran) -> None:
    _append(private, _line(run))


def rewrite(private: PrivateFolder, events: Iterable[Event]) -> None:
    private.write(NAME, "".join("\n" + _line(event) for event in events).encode())


def add_hit(private: PrivateFolder, hit: Reused) -> None:
    # Its numbers and ids need no quoting, and for the rest a hit must not load `json`.
    fields = (
        f'"time": {hit.time}, "check": "{hit.check}", "id": "{hit.id}", "seconds": {hit.seconds}'
    )
    if hit.root:
        from clickgit_hooks.wire import dumps

        named = {"name": hit.name, "argv": hit.argv, "folder": hit.folder, "root": hit.root}
        fields += ", " + dumps(named)[1:-1]
    _append(private, f'{{"v": {VERSION}, "event": "reuse", {fields}}}')


def read(private: PrivateFolder) -> list[Event]:
    """Every event, oldest first."""
    from clickgit.base.lines import parse_line

    events: list[Event] = []
    for line in (line for path in private.find(NAME) for line in read_small(path).splitlines()):
        fields = parse_line(line) or {}
        if fields.get("v") == VERSION and (kind := _KINDS.get(str(fields.get("event")))):
            known = kind._field_defaults | fields
            if known.keys() >= set(kind._fields):
                events.append(kind._make(known[name] for name in kind._fields))
    return sorted(events, key=lambda event: event.time)


def runs(events: Iterable[Event]) -> list[Ran]:
    return [event for event in events if isinstance(event, Ran)]


def standing_failures(events: list[Event]) -> dict[str, Ran]:
    """By check: its last run, if that failed and no earlier pass has applied since."""
    latest = {event.check: event for event in events}
    return {run.check: run for run in runs(latest.values()) if run.status}
