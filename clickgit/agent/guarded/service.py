"""`service`: one long-running program, whose whole process group ends with the task.

A supervisor watches the ledger and the agent's host. A keeper leads the group, and kills it as
soon as the supervisor is gone, however that ended. Each covers the other's death.
"""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from typing import NoReturn

from clickgit.agent.guarded import claims
from clickgit.agent.guarded.claims import Taken
from clickgit.agent.guarded.progress import service_is_up
from clickgit.base.errors import Refusal
from clickgit.git.private_folder import PrivateFolder
from clickgit.runners.whole import find_executable
from clickgit.store import presence
from clickgit.verify.context import Context, current_folder
from clickgit_hooks.ancestry import ancestors, identity
from clickgit_observers.files import read_small

LIFETIME = 2 * 3_600
_POLL_SECONDS = 0.1
_SECONDS_TO_START, _SECONDS_TO_END = 0.5, 3
_SHOWN_BYTES = 2_000


def start(context: Context, taken: Taken, argv: list[str]) -> str:
    """Returns the path of its log."""
    if sys.platform == "win32":
        raise Refusal("Services are not supported on Windows.", "Ask the user to start it.")
    private = context.private
    if service_is_up(private, taken.ledger):
        raise Refusal("A service is running already.", "Run: git click service stop")
    executable = find_executable(argv, context.env, current_folder())
    log = private.create(name := f"services/{taken.token}.log")
    # The nearest process that is above both the hook and this command is the agent's host.
    host = next((it for it in ancestors() if identity(it) in taken.claim["hosts"]), 0)
    ready, announce = os.pipe()
    if not os.fork():
        try:
            os.setsid()
            for stream, source in enumerate((os.open(os.devnull, os.O_RDONLY), log, log)):
                os.dup2(source, stream)
            _supervise(context, taken, [executable, *argv], host, announce)
        except Exception as error:
            os.write(2, f"{error}\n".encode())
        finally:
            os._exit(0)
    os.close(announce)
    path = os.path.join(private.writable, name)
    if not os.read(ready, 1):
        said = os.fsdecode(read_small(path)[-_SHOWN_BYTES:]).strip()
        raise Refusal("The service ended at once.", said and f"It said: {said}", status=1)
    return path


def _keep_group(lifeline: int) -> NoReturn:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.closerange(3, lifeline)
    os.closerange(lifeline + 1, 1 << 12)
    os.read(lifeline, 1)
    os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(0)


def _supervise(
    context: Context, taken: Taken, command: list[str], host: int, announce: int
) -> None:
    lifeline, _ = os.pipe()
    if not (group := os.fork()):
        _keep_group(lifeline)
    os.setpgid(group, group)
    presence.hold(context.private, f"services/{taken.token}")
    process = subprocess.Popen(
        command[1:], executable=command[0], env=context.env, process_group=group
    )
    try:
        with suppress(subprocess.TimeoutExpired):
            process.wait(_SECONDS_TO_START)
            return
        os.write(announce, b"!")
        deadline = time.monotonic() + LIFETIME
        while process.poll() is None and time.monotonic() < deadline:
            host_is_gone = host and identity(host) not in taken.claim["hosts"]
            if host_is_gone or not _is_wanted(context.private, taken):
                break
            time.sleep(_POLL_SECONDS)
    finally:
        os.killpg(group, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_SECONDS_TO_END)
        os.killpg(group, signal.SIGKILL)


def _is_wanted(private: PrivateFolder, taken: Taken) -> bool:
    ledger = claims.view(private, taken.ledger["session"])
    return bool(ledger and (ledger["service"] == taken.token or taken.token in ledger["claims"]))


def wait_for_end(private: PrivateFolder, token: str) -> bool:
    deadline = time.monotonic() + _SECONDS_TO_END + 5
    while presence.is_held(private, f"services/{token}") and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS / 4)
    return not presence.is_held(private, f"services/{token}")
