"""What is remembered of an agent's task: a small file for each session, rewritten under a lock."""

from __future__ import annotations

import os
import time

from clickgit.base.blake import blake2b
from clickgit.git.private_folder import load
from clickgit_observers.files import MTIME, signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal, TypedDict

    from clickgit.git.private_folder import PrivateFolder

    Execution = Literal["executed", "reused", "not-requested"]

    class CheckStatus(TypedDict):
        """Where one check stands for a task."""

        check: str  # its label
        id: str
        state: str
        why: str
        execution: Execution
        run: str | None

    class Task(TypedDict):
        v: int
        id: str
        host: str
        mode: str
        root: str
        session_began: float
        began: float
        session: str
        request: str  # a digest of its prompts
        revision: int  # goes up at each edit, and at each command that might be one
        edited_at: float  # when an edit tool last changed the work tree
        unexplained_at: float  # when a command or tool last may have changed something
        in_doubt: bool  # a line is running that has such a command beside a check
        acted: bool  # it did more than look
        bare_runs: dict[str, float]  # when each check last ran; known even if it was not routed
        calls: list[str]  # the latest, as hooks that are installed twice hear everything twice
        holds: int
        last_hold: str  # some hosts send a hold's reason back as if it were a prompt
        events: list[str]  # the kinds that the host has really sent
        repeats: dict[str, int]  # at this revision
        has_shell_route: bool
        finished: float
        outcome: list[CheckStatus] | None  # its checks, if it finished with all of them current


VERSION = 1
MOST_HOLDS = 2
_MOST_REPEATS = 128


def digest(*texts: str) -> str:
    return blake2b("\0".join(texts).encode("utf-8", "surrogatepass"), digest_size=8).hexdigest()


def new_task(host: str, mode: str, root: str, session: str, earlier: Task | None) -> Task:
    now = time.time()
    return {
        "v": VERSION,
        "id": os.urandom(8).hex(),
        "host": host,
        "mode": mode,
        "root": root,
        "session_began": earlier["session_began"] if earlier else now,
        "began": now,
        "session": session,
        "request": "",
        "revision": 0,
        "edited_at": 0,
        "unexplained_at": 0,
        "in_doubt": False,
        "acted": False,
        "bare_runs": {},
        "calls": [],
        "holds": 0,
        "last_hold": "",
        "events": earlier["events"] if earlier else [],
        "repeats": {},
        "has_shell_route": bool(earlier and earlier["has_shell_route"]),
        "finished": 0,
        "outcome": None,
    }


def _read(path: str) -> Task | None:
    task: Task | None = load(path)
    return task if task and task["v"] == VERSION else None


def read_task(private: PrivateFolder, session: str) -> Task | None:
    return next(filter(None, map(_read, private.find(f"tasks/{session}"))), None)


def latest_task(private: PrivateFolder, root: str) -> Task | None:
    paths = sorted(private.paths_in("tasks"), key=lambda path: -signature(path)[MTIME])
    return next((task for task in map(_read, paths) if task and task["root"] == root), None)


def advance(task: Task) -> None:
    task["revision"] += 1
    task["repeats"] = {name: count for name, count in task["repeats"].items() if name[0] == "!"}


def count_repeat(task: Task, name: str) -> int:
    """How often this has now happened. A name that starts with ! outlasts revisions."""
    repeats = task["repeats"]
    repeats[name] = repeats.pop(name, 0) + 1
    if len(repeats) > _MOST_REPEATS:
        del repeats[next(iter(repeats))]
    return repeats[name]


def revision_mark(private: PrivateFolder, session: str) -> str:
    """Equal at two moments only within one task, with no edit or unexplained command between."""
    task = read_task(private, session) if session.isalnum() else None
    return (
        f"{task['id']}:{task['revision']}"
        if task and not (task["finished"] or task["in_doubt"])
        else ""
    )
