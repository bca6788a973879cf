"""The state of the less common inputs, which a program or the kernel has to be asked for."""

from __future__ import annotations

import os
import sys

from clickgit.base.console import command_line
from clickgit.git.refs import OUR_REFS
from clickgit.model.inputs import (
    ABSENT,
    FILE,
    INDEX,
    CommandOutput,
    Date,
    Declared,
    GitState,
    Port,
    State,
    Stdin,
    unknown,
    value,
)
from clickgit_observers import ambient
from clickgit_observers.files import read_small

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.git.repository import Repository
    from clickgit.inputs.contents import Contents
    from clickgit.inputs.setting import Setting
    from clickgit.model.inputs import Input

CLOSED = value("closed")
_COMMAND_SECONDS = 60
_CHUNK = 1 << 20
# How a file on standard input stood before any check could move in it: its offset and change time.
_stdin_at_first: tuple[int, int] | None = None


def asked_state(item: Input, setting: Setting, contents: Contents, moment: float) -> State | None:
    if isinstance(item, Date):
        # The moment predates the run, so one that spans midnight counts for the day that is over.
        return value(ambient.calendar_day(moment, item.zone))
    if isinstance(item, Port):
        hosts = (item.host,) if item.host else ambient.LOCALHOST
        is_open = bool(ambient.sockets_on(item.number, item.protocol))
        is_open = is_open or ambient.is_redirected(item.number, item.protocol, hosts)
        return value("open") if is_open else CLOSED
    if isinstance(item, GitState):
        return value(setting.key.digest_bytes("git", _git_answer(setting.repository, item)))
    if isinstance(item, Declared):
        from clickgit.inputs.declared import declared_state

        return declared_state(setting.repository, contents, item)
    if not setting.knows_environment:
        return None  # the rest is the caller's, and a hook runs none of the project's commands
    if isinstance(item, Stdin):
        return _stdin_state(setting, item)
    assert isinstance(item, CommandOutput)
    return _command_state(setting, list(item.argv))


def stdin_offer(setting: Setting) -> str:
    global _stdin_at_first
    if not setting.gives_stdin:
        return ambient.EMPTY
    if sys.platform == "win32":
        return ambient.TERMINAL if os.isatty(0) else ambient.WAITING
    offer = ambient.stream_state(0)
    if offer == ambient.WAITING and not _stdin_at_first and os.path.isfile(0):
        _stdin_at_first = os.lseek(0, 0, os.SEEK_CUR), os.fstat(0).st_ctime_ns
    return offer


def _stdin_state(setting: Setting, item: Stdin) -> State:
    offer = stdin_offer(setting)
    if item.use != ambient.AS_FILE:
        return value(ambient.EMPTY if item.use != "read" and offer == ambient.TERMINAL else offer)
    if offer != ambient.WAITING or not _stdin_at_first:
        return ABSENT
    (offset, changed), digest = _stdin_at_first, ""
    try:
        for at in range(0, os.fstat(0).st_size, _CHUNK):
            digest = setting.key.digest_bytes("stdin", digest.encode() + os.pread(0, _CHUNK, at))
    except OSError:
        return unknown("it is a file that cannot be read")
    if os.fstat(0).st_ctime_ns != changed:
        return unknown("its file changed during the run")
    return State(FILE, content=setting.key.digest("stdin", digest, str(offset)))


def _git_answer(repository: Repository, item: GitState) -> bytes:
    if item == INDEX:
        # Git rewrites the file merely to refresh its stat data, so bind the entries.
        return repository.quick_git("ls-files", "--stage", "-v", "-z")
    fields = "--format=%(objectname) %(refname) %(symref)"
    rows = repository.quick_git("for-each-ref", fields).splitlines()
    ours = tuple(prefix.encode() for prefix in OUR_REFS)
    refs = b"\n".join(row for row in rows if not row.partition(b" ")[2].startswith(ours))
    # HEAD names a branch, or else a commit. A reftable keeps that to itself.
    head = read_small(f"{repository.git_dir}/HEAD")
    if not head or head.endswith(b"/.invalid\n"):
        head = repository.quick_git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
    return refs + head


def _command_state(setting: Setting, argv: list[str]) -> State:
    import subprocess

    try:
        done = subprocess.run(
            argv,
            cwd=setting.check.folder,
            env=setting.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_COMMAND_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return unknown(f"its input command `{command_line(argv)}` failed")
    said, key = os.fsdecode(done.stdout + b"\0" + done.stderr), setting.key
    return value(key.digest("command", said), key.digest("command", setting.site.unspelled(said)))
