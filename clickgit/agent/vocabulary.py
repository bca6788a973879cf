"""Which commands are checks, and which only look."""

from __future__ import annotations

import os

_CHECKERS = (
    "pytest py.test unittest mypy pyright flake8 pylint tox nox jest mocha eslint rspec phpunit"
)
_SUBCOMMANDS = {
    "ruff": ("check",),
    "vitest": ("run",),
    "cargo": ("test", "check", "clippy", "nextest"),
    "go": ("test", "vet"),
}
_FLAGS = {
    "ruff": "--check",
    "black": "--check",
    "prettier": "--check",
    "tsc": "--noEmit",
    "node": "--test",
    "vitest": "--run",
}
_TARGETS = ("test", "tests", "check", "lint", "typecheck", "type-check")
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_RUNNERS = (
    *((tool, "run") for tool in ("uv", "poetry", "pdm")),
    ("pnpm", "exec"),
    ("bundle", "exec"),
)
# These make it an editor, a conversation or a question; or ask for a real run in so many words.
_NOT_A_CHECK = (
    *("--watch", "--fix", "--write", "--update", "--snapshot-update", "--pdb", "--trace"),
    *("--looponfail", "--inspect", "--help", "--version", "--collect-only", "-count"),
)
_NOT_A_CHECK_SHORT = ("-h", "-u", "-w", "--co")

_READERS = "cat head tail wc grep egrep rg nl stat file diff cut"
_LISTERS = "ls tree find"
_INERT = "cd pwd echo true which sleep"
_GIT_READS = "status diff log show blame grep rev-parse ls-files"
_SIDE_EFFECTS = ("-exec", "-delete", "-ok", "-fprint", "-fls", "--pre", "--output", "-o")
# These pass on a line that says a pass was reused. Any other would want the check's own output.
PAGERS = ("tail", "head", "cat")


def is_check(words: list[str]) -> bool:
    if not words or any(w.startswith(_NOT_A_CHECK) or w in _NOT_A_CHECK_SHORT for w in words):
        return False
    program, rest = os.path.basename(words[0]), words[1:]
    if (program, *rest[:1]) in _RUNNERS or program == "timeout":
        return is_check(_after_options(rest[1:]))
    if program == "npx":
        return is_check(_after_options(rest))
    if program.rstrip("0123456789.") == "python":
        return rest[:1] == ["-m"] and is_check(rest[1:])
    if program == "make":
        targets = [word for word in rest if word[:1].isalpha() and "=" not in word]
        return bool(targets) and set(targets) <= set(_TARGETS)
    if program in _PACKAGE_MANAGERS:
        script = "".join(_after_options(rest[rest[:1] == ["run"] :])[:1])
        return script.partition(":")[0] in _TARGETS and not any(
            word in script for word in ("watch", "fix", "update")
        )
    return (
        program in _CHECKERS.split()
        or any(word in _SUBCOMMANDS.get(program, ()) for word in rest[:1])
        or _FLAGS.get(program) in rest
    )


def _after_options(words: list[str]) -> list[str]:
    return next((words[at:] for at, word in enumerate(words) if not word.startswith("-")), [])


def tool_of(words: list[str]) -> str:
    """The same for `pytest -k a` and `python -m pytest`: the later run stands for both."""
    names = [os.path.basename(word) for word in words]
    known = (*_CHECKERS.split(), *_SUBCOMMANDS, *_FLAGS)
    if found := next((name for name in names if name in known), None):
        return found + "".join(word for word in names if word in _SUBCOMMANDS.get(found, ()))
    return " ".join(word for word in names[:3] if not word.startswith("-"))


def is_ours(words: list[str]) -> bool:
    return words[:2] == ["git", "click"] or os.path.basename(words[0]) in (
        "git-click",
        "click-gate",
    )


def is_read(words: list[str]) -> bool:
    printing = words[:2] == ["sed", "-n"] and "".join(words[2:3]).strip("0123456789,$") == "p"
    reading = words[0] in _READERS.split() or (printing and "-i" not in words)
    return reading and not any(word.startswith("--pre") for word in words)


def lists_everything(words: list[str]) -> bool:
    """Whether it lists the whole repository, rather than some part or some kind of file."""
    whole = [word for word in words if word not in (".", "./")]
    return " ".join(whole) in (
        *("find", "find -type f", "tree", "tree -a", "ls -R", "ls -laR", "ls -lR"),
        *("git ls-files", "rg --files"),
    )


def only_looks(words: list[str]) -> bool:
    if is_read(words) or words[0] in _INERT.split():
        return True
    looks = words[0] in _LISTERS.split() or (
        words[0] == "git" and "".join(words[1:2]) in _GIT_READS.split()
    )
    return looks and not any(word.startswith(_SIDE_EFFECTS) for word in words)
