"""What a check's command and the commit's code spell out: variables, file names and Git commands.

No observer sees a variable being read, or which names of a listing were wanted.
"""

from __future__ import annotations

import os
import re
from functools import cached_property

from clickgit.inputs.commit import Commit
from clickgit.inputs.reach import Reach
from clickgit.receipts.provenance import CODE
from clickgit.runners.vocabulary import runner_name, tool_of
from clickgit_observers import inputs

_COMMAND = "its command"
_SCRIPT = re.compile(
    r"(?i)(?:^|/)(?:(?:gnu)?makefile|justfile|package\.json|tox\.ini|noxfile\.py)$"
    r"|\.(?:sh|bash|mk)$|\.config\.[cm]?[jt]s$"
).search
_TEST = re.compile(r"(?i)(?:^|[/_.-])(?:conftest|tests?|testing|specs?|e2e|t)(?:$|[/_.-])").search
_SKIPPING = re.compile(rb"(?i)skip|xfail|deselect|collect_ignore|#\[(?:cfg\()?test").search
# These read the project's code, and run none of it.
_READERS = "ruff mypy pyright flake8 pylint black tsc eslint prettier lint typecheck type-check"
_USE = (
    rb"""["'`]NAME["'`]|\$[{(]?NAME\b|(?i:env)[.:{]NAME\b|%NAME%|\bifn?def +NAME\b"""
    rb"|\bNAME *\?=|\bprintenv +NAME\b|\bNAME\b[^\n=]*} *= *process\.env"
)
_ASKING_GIT = re.compile(
    rb"""\bgit["', ]+(?:log|show|describe|rev-parse|rev-list|tag|branch|name-rev|cat-file)\b"""
).search


class Spelling:
    def __init__(self, commit: Commit, argv: list[str], reach: Reach | None) -> None:
        """With no `reach`, any file of the commit may have been used."""
        self._commit, self._argv, self._reach = commit, argv, reach

    @cached_property
    def _texts(self) -> dict[str, bytes]:
        if reach := self._reach:
            read = (path for path, kinds in reach.seen.items() if inputs.READ in kinds)
            paths = {*read, *(path for path in reach.read if path.endswith(CODE))}
        else:
            named = (it.removeprefix("./") for word in self._argv for it in word.split())
            paths = {
                *named,
                *(it for it in self._commit.entries if _SCRIPT(it) or it.endswith(CODE)),
            }
        texts = {path: self._commit.text(path) for path in sorted(paths)}
        runs_no_code = {runner_name(self._argv), *tool_of(self._argv).split()} & {*_READERS.split()}
        return {_COMMAND: os.fsencode(" ".join(self._argv))} | {
            path: text
            for path, text in texts.items()
            if _SCRIPT(path) or (not runs_no_code and (path.endswith(CODE) or text[:2] == b"#!"))
        }

    def _steers_tests(self, path: str) -> bool:
        text = self._texts[path]
        is_named = path == _COMMAND or os.fsencode(path) in self._texts[_COMMAND]
        return bool(is_named or _SCRIPT(path) or _TEST(path) or text[:2] == b"#!")

    def variables(self, names: list[str]) -> dict[str, str]:
        """Those that tests or scripts look at, or any code that skips; each with such a file."""
        found = {}
        for name, spelled in ((name, os.fsencode(name)) for name in names):
            for path, text in self._texts.items():
                if (
                    spelled in text
                    and (self._steers_tests(path) or _SKIPPING(text))
                    and re.search(_USE.replace(b"NAME", re.escape(spelled)), text)
                ):
                    found[name] = path
                    break
        return found

    def names_file(self, path: str) -> bool:
        name = os.fsencode(path.rpartition("/")[2])
        texts = (text for at, text in self._texts.items() if name in text and not _SCRIPT(at))
        return any(re.search(rb"(?<![\w.-])%s(?![\w.-])" % re.escape(name), it) for it in texts)

    def asks_git(self) -> bool:
        """For a run that was not observed: by its command, a script that it names, or a test."""
        return any(
            _ASKING_GIT(text) and (path == _COMMAND or _TEST(path) or path in " ".join(self._argv))
            for path, text in self._texts.items()
        )
