"""Binding the Git folder by what it means, as its files change for no reason that a check sees."""

from __future__ import annotations

import os
import re

from clickgit.repository import Repository
from clickgit_observers.files import ABSENT, is_under
from clickgit_observers.trace import READ, Trace

# Objects never change, and the rest is ours or Git's own housekeeping.
_MEANINGLESS = re.compile(
    r"(?:modules/.+/)?objects/(?!info/alternates)|.*\.lock$|sharedindex\.|fsmonitor"
    r"|click(?:/|$)|(?:logs/)?refs/(?:notes/)?click(?:/|$)|(?:logs/)?refs/notes$|lfs/"
).match
_REFS = re.compile(r"refs/|packed-refs$|reftable/").match


def strip_housekeeping(trace: Trace, repository: Repository) -> set[str]:
    """Drop the meaningless paths from a trace. Returns those that stand for the refs."""
    ref_paths = set()
    for path, (before, looks, _) in list(trace.touches.items()):
        # Only a read counts: a tool that walks the whole work tree stats this file too.
        was_read = before != ABSENT and any(bits & READ for bits in looks.values())
        if was_read and path.endswith("/index/catalog"):
            # Its hit would rest on remembered fingerprints, not on files that we saw it read.
            trace.gaps.add("it ran git click itself")
        if name := _inside_git(path, repository):
            if _MEANINGLESS(name):
                del trace.touches[path]
            elif _REFS(name):
                ref_paths.add(path)
    for path in list(trace.views):
        name = _inside_git(path, repository)
        if name and (_MEANINGLESS(name + "/") or _MEANINGLESS(name) or _REFS(name + "/")):
            del trace.views[path]
            ref_paths.update([path] if _REFS(name + "/") else [])
    return ref_paths


def _inside_git(path: str, repository: Repository) -> str:
    for folder in (repository.git_dir, repository.common_dir):
        if path.startswith(folder) and is_under(path, folder):
            return os.path.relpath(path, folder)
    return ""
