"""The state of the less common inputs, which a program or the kernel has to be asked for."""

from __future__ import annotations

import os
import sys

from clickgit.git.refs import OUR_REFS
from clickgit.git.repository import Repository, read_small
from clickgit.inputs.work_tree import COMMAND, DECLARED, GIT, Snapshot
from clickgit_observers import ambient, inputs
from clickgit_observers.inputs import Input

UNKNOWN = "unknown"
_COMMAND_SECONDS = 60
_CHUNK = 1 << 20
# How a file on standard input stood before any check could move in it: its offset and change time.
_stdin_at_first: tuple[int, int] | None = None


def unknown(why: str) -> str:
    """A state that equals no other, itself taken again included."""
    return f"{UNKNOWN} {os.urandom(4).hex()} {why}"


def derived_state(snapshot: Snapshot, item: Input) -> str:
    kind, subject, detail = item
    if kind == inputs.DATE:
        # The snapshot predates the run, so one that spans midnight counts for the day that is over.
        return ambient.calendar_day(snapshot.time, detail)
    if kind == inputs.STDIN and detail == inputs.AS_FILE:
        return _stdin_file_state(snapshot)
    if kind == inputs.STDIN:
        state = stdin_state(snapshot)
        return ambient.EMPTY if detail != "read" and state == ambient.TERMINAL else state
    if kind == inputs.PORT:
        return _port_state(subject, detail)
    if kind == GIT:
        return _git_state(snapshot, subject)
    if kind == COMMAND and not snapshot.context.knows_environment:
        return unknown("a hook runs none of the project's commands")
    if kind == COMMAND:
        return _command_state(snapshot, subject.split("\0"))
    if kind == DECLARED:
        from clickgit.inputs.declared import pattern_state

        return pattern_state(snapshot, subject, detail)
    return unknown(f"this version knows no input of the kind {kind!r}")


def stdin_state(snapshot: Snapshot) -> str:
    if not snapshot.context.gives_stdin(snapshot.check):
        return ambient.EMPTY
    if sys.platform == "win32":
        return ambient.TERMINAL if os.isatty(0) else ambient.WAITING
    global _stdin_at_first
    state = ambient.stream_state(0)
    if state == ambient.WAITING and not _stdin_at_first and os.path.isfile(0):
        _stdin_at_first = os.lseek(0, 0, os.SEEK_CUR), os.fstat(0).st_ctime_ns
    return state


def _stdin_file_state(snapshot: Snapshot) -> str:
    if stdin_state(snapshot) != ambient.WAITING or not _stdin_at_first:
        return "absent"
    (offset, changed), digest = _stdin_at_first, ""
    try:
        for at in range(0, os.fstat(0).st_size, _CHUNK):
            chunk = digest.encode() + os.pread(0, _CHUNK, at)
            digest = snapshot.context.key.digest_bytes("stdin", chunk)
    except OSError:
        return unknown("it is a file that cannot be read")
    if os.fstat(0).st_ctime_ns != changed:
        return unknown("its file changed during the run")
    return f"file {offset} {digest}"


def _port_state(address: str, protocol: str) -> str:
    host, _, number = address.rpartition(":")
    port, hosts = int(number), (host,) if host else ambient.LOCALHOST
    is_open = ambient.sockets_on(port, protocol) or ambient.is_redirected(port, protocol, hosts)
    return "open" if is_open else "closed"


def _git_state(snapshot: Snapshot, subject: str) -> str:
    context = snapshot.context
    if subject == "index":
        # Git rewrites the file merely to refresh its stat data, so bind the entries.
        data = context.repository.quick_git("ls-files", "--stage", "-v", "-z")
    else:
        fields = "--format=%(objectname) %(refname) %(symref)"
        rows = context.repository.quick_git("for-each-ref", fields).splitlines()
        ours = tuple(prefix.encode() for prefix in OUR_REFS)
        data = b"\n".join(row for row in rows if not row.partition(b" ")[2].startswith(ours))
        data += _head(context.repository)
    return context.key.digest_bytes("git", data)


def _head(repository: Repository) -> bytes:
    """The branch that it names, or else its commit. A reftable keeps that to itself."""
    text = read_small(f"{repository.git_dir}/HEAD")
    if text and not text.endswith(b"/.invalid\n"):
        return text
    return repository.quick_git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD")


def _command_state(snapshot: Snapshot, argv: list[str]) -> str:
    import subprocess

    from clickgit.base.console import command_line

    try:
        done = subprocess.run(
            argv,
            cwd=snapshot.check.folder,
            env=snapshot.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_COMMAND_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return unknown(f"its input command `{command_line(argv)}` failed")
    return snapshot.context.key.digest_bytes("command", done.stdout + b"\0" + done.stderr)
