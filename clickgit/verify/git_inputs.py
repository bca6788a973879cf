"""Binding the Git folder by what it means, as its files change for no reason that a check sees."""

from __future__ import annotations

import os
import re

from clickgit.git.repository import Repository
from clickgit_observers.events import MODE, READ
from clickgit_observers.files import ABSENT, is_under
from clickgit_observers.trace.record import Trace

# Objects never change, and the rest is ours or Git's own housekeeping.
_MEANINGLESS = re.compile(
    r"(?:modules/.+/)?objects/(?!info/alternates)|.*\.lock$|sharedindex\.|fsmonitor"
    r"|click(?:/|$)|(?:logs/)?refs/(?:notes/)?click(?:/|$)|(?:logs/)?refs/notes$|lfs/"
    r"|commondir$|gitdir$"
).match
_REFS = re.compile(r"refs/|packed-refs$|reftable/").match
_TRACE2_VARIABLES = ("GIT_TRACE2", "GIT_TRACE2_EVENT", "GIT_TRACE2_PERF")
_TRACE2_SETTINGS = re.compile(r"(?:^|\0)trace2\.(?:normal|event|perf)target\n([^\0]*)").findall
_SOCKET_PREFIX = re.compile(r"^af_unix:(?:stream:|dgram:)?")


def strip_housekeeping(trace: Trace, repository: Repository) -> set[str]:
    """Drop the meaningless paths from a trace. Returns those that stand for the refs."""
    _strip_telemetry(trace, repository)
    ref_paths = set()
    for path, (before, looks, _) in list(trace.touches.items()):
        # Only a read counts: a tool that walks the whole work tree stats this file too.
        was_read = before != ABSENT and any(bits & READ for bits in looks.values())
        if was_read and path.endswith("/index/lines"):
            # Its hit would rest on remembered fingerprints, not on files that we saw it read.
            trace.gaps.add("it ran git click itself")
        if was_read and path == os.path.join(repository.root, ".git"):
            looks.update(dict.fromkeys(looks, MODE))  # it only says where the Git folder is
        if name := inside_git(path, repository):
            if _MEANINGLESS(name):
                del trace.touches[path]
            elif _REFS(name):
                ref_paths.add(path)
    for path in list(trace.views):
        name = inside_git(path, repository)
        if name and (_MEANINGLESS(name + "/") or _MEANINGLESS(name) or _REFS(name + "/")):
            del trace.views[path]
            ref_paths.update([path] if _REFS(name + "/") else [])
    return ref_paths


def _is_git(program: str) -> bool:
    return program == "git" or program.startswith("git-")


def _strip_telemetry(trace: Trace, repository: Repository) -> None:
    """Git's trace2 writes to a file, to new files in a folder, or to a socket."""
    if not (trace.grown_files or any(_is_git(os.path.basename(path)) for path in trace.executed)):
        return
    targets = _TRACE2_SETTINGS(os.fsdecode(repository.quick_git("config", "--list", "-z")))
    targets += [os.environ.get(name, "") for name in _TRACE2_VARIABLES]
    named = (_SOCKET_PREFIX.sub("", target) for target in targets)
    for target in (os.path.realpath(path) for path in named if path.startswith("/")):
        trace.connections.discard(target)
        # Git leaves its log open for a subcommand such as ours.
        for path in [
            path for path in trace.grown_files if is_under(path, target) or path == target
        ]:
            del trace.grown_files[path]
        if all(map(_is_git, trace.views.get(target, ()))):
            trace.views.pop(target, None)
        for path, (_, looks, writes) in list(trace.touches.items()):
            is_log = path == target or (writes and os.path.dirname(path) == target)
            if is_log and all(map(_is_git, (*looks, *writes))):
                del trace.touches[path]


def inside_git(path: str, repository: Repository) -> str:
    for folder in (repository.git_dir, repository.common_dir):
        if path.startswith(folder) and is_under(path, folder):
            return os.path.relpath(path, folder)
    return ""
