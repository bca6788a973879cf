"""What a check's command and the commit's code spell out: variables, file names and Git commands.

No observer sees a variable being read, or which names of a listing were wanted.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from functools import cached_property

from clickgit.inputs.commit import Commit
from clickgit.inputs.footprint import Footprint
from clickgit.inputs.installed import CODE
from clickgit_observers import aspects

_COMMAND = "its command"
_SCRIPT = re.compile(
    r"(?i)(?:^|/)(?:(?:gnu)?makefile|justfile|package\.json|tox\.ini|noxfile\.py)$"
    r"|\.(?:sh|bash|mk)$|\.config\.[cm]?[jt]s$"
).search
_TEST = re.compile(r"(?i)(?:^|[/_.-])(?:conftest|tests?|testing|specs?|e2e|t)(?:$|[/_.-])").search
_USE = (
    rb"""["'`]NAME["'`]|\$[{(]?NAME\b|(?i:env)[.:{]NAME\b|%NAME%|\bifn?def +NAME\b"""
    rb"|\bNAME *\?=|\bprintenv +NAME\b|\bNAME\b[^\n=]*} *= *process\.env"
)
_ASKING_GIT = re.compile(
    rb"""\bgit["', ]+(?:log|show|describe|rev-parse|rev-list|tag|branch|name-rev|cat-file)\b"""
).search
_GIVING_GIT = rb"""\bgit["', ][^\n]*?(?:["' =]|\.\.)NAME(?![\w/-]|\.\w)"""
# With a value after it, it is being set, as tests do in repositories of their own.
_READING_SETTING = (
    rb"""(?i)config\b(?:[^\n;|&]|[,(\[]\n){0,160}?["' ]NAME["']?"""
    rb"""(?:[ \t]*(?:$|\d>|[\n|;&>`])|,?\s*[)\]])"""
)


class Spelling:
    def __init__(
        self, commit: Commit, argv: list[str], seen: Footprint | None, runs_code: bool
    ) -> None:
        """With nothing `seen`, any file may have been used. A linter reads code, and runs none."""
        self._commit, self._argv, self._seen, self._runs_code = commit, argv, seen, runs_code

    @cached_property
    def _texts(self) -> dict[str, bytes]:
        if seen := self._seen:
            paths = {it for it in seen.read if seen.has_seen(it, aspects.READ) or it.endswith(CODE)}
        else:
            named = (it.removeprefix("./") for word in self._argv for it in word.split())
            paths = {
                *named,
                *(it for it in self._commit.entries if _SCRIPT(it) or it.endswith(CODE)),
            }
        texts = {path: self._commit.text(path) for path in sorted(paths)}
        return {_COMMAND: os.fsencode(" ".join(self._argv))} | {
            path: text
            for path, text in texts.items()
            if _SCRIPT(path) or (self._runs_code and (path.endswith(CODE) or text[:2] == b"#!"))
        }

    def variables(self, names: Iterable[str]) -> dict[str, str]:
        """Those that the code looks at, each with a file that does."""
        return self._uses(_USE, names)

    def refs(self, names: Iterable[str]) -> dict[str, str]:
        """Those that are words of a Git command, each with a file that has it."""
        return self._uses(_GIVING_GIT, names)

    def settings(self, keys: Iterable[str]) -> dict[str, str]:
        """Those of Git's that the code reads, each with a file that does."""
        return self._uses(_READING_SETTING, keys, ignores_case=True)

    def _uses(self, use: bytes, names: Iterable[str], ignores_case: bool = False) -> dict[str, str]:
        found = {}
        for name, spelled in ((name, os.fsencode(name)) for name in names):
            for path, text in self._texts.items():
                is_there = spelled.lower() in text.lower() if ignores_case else spelled in text
                if is_there and re.search(use.replace(b"NAME", re.escape(spelled)), text):
                    found[name] = path
                    break
        return found

    def names(self, path: str, is_folder: bool) -> bool:
        """Whether code spells the file's name; or for a folder, whose names are common, a test."""
        name = os.fsencode(path.rpartition("/")[2])
        edge = rb"""["'`]""" if is_folder else rb"[^\w.-]"
        spelled = re.compile(rb"(?:%s|\./)%s(?:%s|$)" % (edge, re.escape(name), edge)).search
        return name in self._texts[_COMMAND].split() or any(
            name in text and not _SCRIPT(at) and (_TEST(at) or not is_folder) and spelled(text)
            for at, text in self._texts.items()
        )

    def asks_git(self) -> bool:
        """For a run that was not observed: by its command, a script that it names, or a test."""
        return any(
            _ASKING_GIT(text) and (path == _COMMAND or _TEST(path) or path in " ".join(self._argv))
            for path, text in self._texts.items()
        )
