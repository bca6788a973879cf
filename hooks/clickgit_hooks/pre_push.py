"""Git's pre-push hook: what it is told."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import BinaryIO, NamedTuple

from clickgit_hooks.ancestry import ancestors, command_of

_DRY_RUN = re.compile(rb"--(?P<negated>no-)?dr[-a-z]*|-[a-np-z46]*n.*")  # -o takes the rest
_NOT_CODE = ("refs/notes/", "refs/click/")
# The hook's file speaks through variables, as a teammate's older program would refuse an option.
STEP, JUDGE, SEND = "CLICK_PUSH_STEP", "judge", "send"
FILE = "CLICK_PUSH_FILE"  # the one whose other lines have agreed
TRIAL = "CLICK_PUSH_TRIAL"  # set by `doctor`


class Push(NamedTuple):
    remote: str
    url: str
    objects: list[str]  # the new tips
    refs: tuple[str, ...] = ()  # on the remote
    replaced: tuple[str, ...] = ()  # the old tips


def read_push(arguments: list[str], env: Mapping[str, str], stdin: BinaryIO) -> Push:
    if not arguments and "PRE_COMMIT_REMOTE_NAME" in env:  # that framework has read Git's input
        tip = env.get("PRE_COMMIT_TO_REF") or env.get("PRE_COMMIT_LOCAL_BRANCH") or "HEAD"
        return Push(env["PRE_COMMIT_REMOTE_NAME"], env.get("PRE_COMMIT_REMOTE_URL", ""), [tip])
    remote, url, *_ = *arguments, "", ""
    # The local name comes first and is as the user typed it, so it may hold spaces.
    rows = [os.fsdecode(line).rsplit(" ", 3) for line in stdin.read().splitlines()]
    updates = [row for row in rows if len(row) == 4 and not row[2].startswith(_NOT_CODE)]
    return Push(
        remote,
        url,
        [oid for _, oid, _, _ in updates if oid.strip("0")],
        tuple(row[2] for row in rows if len(row) == 4),
        tuple(oid for _, _, _, oid in updates if oid.strip("0")),
    )


def pushing_process() -> int | None:
    """The `git push` above this process. Only Linux shows it."""
    for process in ancestors():
        words = command_of(process)
        if words[0].endswith(b"git") and b"push" in words:
            return process
    return None


def is_dry_run() -> bool:
    """Git does not tell its hook."""
    words = command_of(process) if (process := pushing_process()) else []
    said = [found for word in words if (found := _DRY_RUN.fullmatch(word))]
    return bool(said) and not said[-1]["negated"]
