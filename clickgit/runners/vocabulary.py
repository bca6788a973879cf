"""Which commands are checks, and which are ours."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_CHECKERS = (
    "pytest py.test unittest mypy pyright flake8 pylint tox nox jest mocha eslint rspec phpunit"
)
_SUBCOMMANDS = {
    "ruff": "check",
    "vitest": "run",
    "cargo": "test check clippy nextest",
    "go": "test vet",
}
_FLAGS = {
    **dict.fromkeys(("ruff", "black", "prettier", "cargo"), "--check"),
    "tsc": "--noEmit",
    "node": "--test",
    "vitest": "--run",
}
_TARGETS = ("test", "tests", "check", "lint", "typecheck", "type-check")
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
# What may stand before a check, and those of its options that take a value.
_WRAPPERS = {
    "uv run": "--with --extra --group --python -p --package --project --directory --env-file",
    "uvx": "--with --from --python",
    "poetry run": "",
    "pdm run": "",
    "bundle exec": "",
    "pnpm exec": "",
    "npx": "-p --package",
    "env": "-u",
    "timeout": "-k -s",
}
_TAKE_VALUES = "-C -f -W -X --filter --prefix --workspace"
# These make it an editor, a conversation or a question; or ask for a real run in so many words.
_NOT_A_CHECK = (
    *("--watch", "--fix", "--write", "--update", "--snapshot-update", "--add-noqa", "--init"),
    *("--pdb", "--trace", "--looponfail", "--inspect", "-count", "-bench", "-fuzz"),
    *("--help", "--version", "--collect-only", "--markers", "--list"),
)
_NOT_A_CHECK_SHORT = ("-h", "-u", "-w", "--co")
_NOT_A_SESSION = ("release", "publish", "deploy", "format", "fix", "watch", "update")
# With these, the output is what was asked for.
_REPORTING = (
    "--cov",
    "--durations",
    "--capture",
    "--json",
    "--output-format",
    "--format",
    "--stat",
)
_MANNERS = ("-q", "-qq", "-v", "-vv", "-x", "-s", "--quiet", "--verbose", "--no-header")


def _after_options(words: list[str], with_values: str) -> list[str]:
    at = 0
    while at < len(words) and (words[at].startswith("-") or "=" in words[at]):
        at += 1 + (words[at] in with_values.split())
    return words[at:]


def after_run(words: list[str]) -> list[str]:
    """A package manager's script and its arguments, which may or may not follow `run`."""
    return words[1:] if words[:1] == ["run"] else words


def unwrapped(words: list[str]) -> list[str]:
    """The command itself, less `uv run`, `python -m`, `timeout 60` and their kin."""
    if not words:
        return []
    program, rest = os.path.basename(words[0]), words[1:]
    for wrapper, after in ((" ".join([program, *rest[:1]]), rest[1:]), (program, rest)):
        if wrapper in _WRAPPERS:
            inner = _after_options(after, _WRAPPERS[wrapper])
            return unwrapped(inner[1:] if wrapper == "timeout" else inner)
    if program.rstrip("0123456789.") == "python" and "-m" in rest:
        at = rest.index("-m")
        if "-c" not in rest[:at] and not _after_options(rest[:at], _TAKE_VALUES):
            return unwrapped(rest[at + 1 :])
    if program in _PACKAGE_MANAGERS:
        script = _after_options(rest, _TAKE_VALUES)
        if program != "npm" and "".join(script[:1]) in (*_CHECKERS.split(), *_FLAGS):
            return script
    return [program, *rest]


def runner_name(words: list[str]) -> str:
    return "".join(unwrapped(words)[:1]).replace("py.test", "pytest")


def tool_of(words: list[str]) -> str:
    """Which check a command is, whatever its wrappers and options; empty if it is none."""
    program, *rest = unwrapped(words) or [""]
    if any(word.startswith(_NOT_A_CHECK) or word in _NOT_A_CHECK_SHORT for word in rest):
        return ""
    if program in ("tox", "nox") and any(name in " ".join(rest) for name in _NOT_A_SESSION):
        return ""
    if program == "make":
        targets = []
        while rest := _after_options(rest, _TAKE_VALUES):
            if not rest[0].isdigit():
                targets.append(rest[0])
            rest = rest[1:]
        return " ".join(["make", *targets]) if targets and set(targets) <= set(_TARGETS) else ""
    if program in _PACKAGE_MANAGERS:
        rest = _after_options(rest, _TAKE_VALUES)
        script = "".join(_after_options(after_run(rest), _TAKE_VALUES)[:1])
        fits = script.partition(":")[0] in _TARGETS and not any(n in script for n in _NOT_A_SESSION)
        return f"npm {script}" if fits else ""
    if "".join(rest[:1]) in _SUBCOMMANDS.get(program, "").split():
        return f"{program} {rest[0]}"
    return program if program in _CHECKERS.split() or _FLAGS.get(program) in rest else ""


def is_check(words: list[str]) -> bool:
    return bool(tool_of(words))


def covers(wider: list[str], narrower: list[str]) -> bool:
    """Whether one check runs at least what another does: the same tool, with no more selection."""
    first, second = (
        {word for word in unwrapped(words) if word not in _MANNERS and not word.startswith("--tb")}
        for words in (wider, narrower)
    )
    return tool_of(wider) == tool_of(narrower) and first <= second


def asks_for_a_report(words: list[str]) -> bool:
    return any(word == "-s" or word.startswith(_REPORTING) for word in unwrapped(words))


def our_words(words: list[str]) -> list[str] | None:
    """What follows the program's name, if the command is `git click`."""
    if words[0] == "timeout" and words[2:] and words[1].rstrip("sm").isdigit():
        words = words[2:]
    if words[:2] == ["git", "click"]:
        return words[2:]
    if words[1:4] == ["-P", "-m", "clickgit"]:
        return words[4:]
    return words[1:] if os.path.basename(words[0]) in ("git-click", "click-gate") else None


def asks_for_help(own: list[str]) -> bool:
    options = own[: own.index("--")] if "--" in own else own
    return not {"-h", "--help", "--version"}.isdisjoint(options)


def json_request(own: list[str]) -> str:
    options = own[: own.index("--")] if "--" in own else own
    return next((word for word in options if word.lstrip().startswith("{")), "")


def _glance(own: list[str]) -> dict[str, Any]:
    """A request, unvalidated. The command itself says what is wrong with one."""
    from clickgit_hooks import wire

    try:
        request: dict[str, Any] = wire.loads(json_request(own).encode())
    except ValueError:
        return {}
    return request


def commands_inside(own: list[str]) -> list[list[str]]:
    """The commands that one of ours would run."""
    if "--" in own:
        found: list[Any] = [own[own.index("--") + 1 :]]
    else:
        request = _glance(own)
        lists = (
            it if isinstance(it, list) else [] for it in map(request.get, ("commands", "checks"))
        )
        inner = (item for each in lists for item in each)
        found = [it.get("argv") if isinstance(it, dict) else it for it in (request, *inner)]
    return [list(map(str, argv)) for argv in found if argv and isinstance(argv, list)]


def is_fresh(own: list[str]) -> bool:
    return "--fresh" in own or _glance(own).get("fresh") is True


def changes_files(own: list[str]) -> bool:
    return own[:1] == ["mutate"] or (own[:1] == ["service"] and bool(commands_inside(own)))


def spellings(words: list[str]) -> list[str]:
    """How a host might write it for its rules. Hosts look through wrappers such as `timeout 60`."""
    short = " ".join([os.path.basename(words[0]), *words[1:]])
    return [short, *(" ".join(words[at:]) for at in range(min(len(words), 4)))]


def only_reads_code(words: list[str]) -> bool:
    readers = "ruff mypy pyright flake8 pylint black tsc eslint prettier lint typecheck type-check"
    return not {runner_name(words), *tool_of(words).split()}.isdisjoint(readers.split())
