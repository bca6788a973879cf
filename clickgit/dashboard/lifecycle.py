"""Starting, finding and stopping the one dashboard of a work tree."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from typing import TypedDict

from clickgit.base.errors import Refusal
from clickgit.git.private_folder import PrivateFolder, discard, load
from clickgit.git.repository import Repository
from clickgit.store import presence
from clickgit.store.tasks import digest

_SECONDS_TO_START, _SECONDS_TO_STOP = 30, 10


class Address(TypedDict):
    """Of a running dashboard."""

    pid: int
    url: str
    port: int
    token: str


def name_for(repository: Repository) -> str:
    return f"dashboards/{digest(repository.root)}"


def find(repository: Repository) -> Address | None:
    private, name = PrivateFolder(repository), name_for(repository)
    notes = map(load, private.find(name) if presence.is_held(private, name) else ())
    return next(filter(None, notes), None)


def start(repository: Repository, port: int, idle_seconds: float) -> Address:
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise Refusal("The dashboard needs its extra.", "Install clickgit[dashboard].")
    private = PrivateFolder(repository)
    with private.lock(name_for(repository)), tempfile.TemporaryFile() as said:
        if running := find(repository):
            return running
        for path in private.find(name_for(repository)):
            discard(path)
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "clickgit.dashboard.server", str(port), str(idle_seconds)],
            cwd=repository.root,
            env={name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
            stdin=subprocess.DEVNULL,
            stdout=said,
            stderr=said,
            start_new_session=True,
        )
        deadline = time.monotonic() + _SECONDS_TO_START
        while process.poll() is None and time.monotonic() < deadline:
            if running := find(repository):
                return running
            time.sleep(0.005)
        process.kill()
        said.seek(0)
        why = os.fsdecode(said.read()).strip().rpartition("\n")[2] or "it took too long"
        raise Refusal(f"The dashboard did not start: {why}.", status=1)


def stop(repository: Repository) -> bool:
    """Whether one was running."""
    if not (running := find(repository)):
        return False
    os.kill(running["pid"], signal.SIGTERM)
    deadline = time.monotonic() + _SECONDS_TO_STOP
    while find(repository):
        if time.monotonic() > deadline:
            raise Refusal(
                "The dashboard has not stopped yet.", f"Its process is {running['pid']}.", 1
            )
        time.sleep(0.01)
    return True
