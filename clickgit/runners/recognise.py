"""A project's test, lint and type commands, recognised from its files."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from clickgit.base.console import say
from clickgit.base.environment import programs

Proposal = tuple[str, list[str]]

_SCRIPTS = {
    "test": ("test",),
    "lint": ("lint",),
    "types": ("typecheck", "type-check", "check-types", "check:types", "types", "tsc"),
}
_NODE_RUNNERS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
}
_PYTHON_RUNNERS = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm"}


class Project:
    def __init__(self, root: str, files: list[str], env: dict[str, str]) -> None:
        self._root, self._files, self._env = Path(root), files, env

    def checks(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for language, proposals in (
            ("python", self._python()),
            ("node", self._node()),
            ("rust", self._rust()),
            ("go", self._go()),
        ):
            for name, argv in proposals:
                found[f"{language}-{name}" if name in found else name] = argv
        # A makefile mostly wraps the commands above, so it fills only the gaps.
        return found | {name: argv for name, argv in self._make() if name not in found}

    def generated_inputs(self, ignored: list[str]) -> list[str]:
        """What an install writes among the Python sources: version stamps and extensions."""
        tools = "pyproject.toml", "tool"
        named = (
            *map(self._table(*tools, "setuptools_scm").get, ("version_file", "write_to")),
            self._table(*tools, "hatch", "build", "hooks", "vcs").get("version-file"),
            self._table(*tools, "versioningit", "write").get("file"),
        )
        packages = {path.rpartition("/")[0] for path in self._files if path.endswith(".py")}
        found = {path for path in named if isinstance(path, str) and path not in self._files}
        for folder, _, name in (path.rpartition("/") for path in ignored):
            if folder in packages and re.fullmatch(r"_*version_*\.py|.+\.(so|pyd)", name):
                # An extension's name goes on to say which Python it is for.
                name = re.sub(r"\..+\.(so|pyd)$", r".*.\1", name)
                found.add(f"{folder}/{name}".removeprefix("/"))
        return sorted(found)

    def _has(self, *names: str) -> bool:
        return any((self._root / name).is_file() for name in names)

    def _text(self, *names: str) -> str:
        paths = (self._root / name for name in names if self._has(name))
        return "\n".join(path.read_text("utf-8-sig", "replace") for path in paths)

    def _table(self, name: str, *keys: str) -> dict[str, Any]:
        try:
            parse = tomllib.loads if name.endswith(".toml") else json.loads
            found = parse(self._text(name)) if self._has(name) else {}
        except ValueError as error:
            say(f"{name} was passed over, as it cannot be read: {error}")
            return {}
        for key in keys:
            found = found.get(key) if isinstance(found, dict) else None
        return found if isinstance(found, dict) else {}

    def _python(self) -> Iterator[Proposal]:
        tests = [f for f in self._files if re.search(r"(^|/)(test_[^/]*|[^/]*_test)\.py$", f)]
        tools = self._table("pyproject.toml", "tool")
        settings = self._text("setup.cfg", "tox.ini")
        runner = [[tool, "run"] for lock, tool in _PYTHON_RUNNERS.items() if self._has(lock)]
        prefix = runner[0] if runner else []
        bare = "python" if runner or programs("python", self._env, str(self._root)) else "python3"
        python = [*prefix, bare, "-m"]
        mentions = (
            self._text("pyproject.toml", "requirements.txt", "requirements-dev.txt") + settings
        )
        if tests:
            wants_pytest = "pytest" in mentions or self._has("pytest.ini", "conftest.py")
            if wants_pytest or not all("unittest" in self._text(test) for test in tests[:50]):
                yield "test", [*python, "pytest", "-q"]
            else:
                top = tests[0].split("/")[0]
                start = [] if top == tests[0] or self._has(f"{top}/__init__.py") else ["-s", top]
                yield "test", [*python, "unittest", "discover", *start]
        elif self._has("tox.ini", "noxfile.py"):
            yield "test", [*prefix, "tox" if self._has("tox.ini") else "nox"]
        if "ruff" in tools or self._has("ruff.toml", ".ruff.toml"):
            yield "lint", [*prefix, "ruff", "check"]
        elif self._has(".flake8") or "[flake8]" in settings:
            yield "lint", [*prefix, "flake8"]
        mypy = self._text("mypy.ini", ".mypy.ini") + settings
        if "mypy" in tools or "[mypy]" in mypy:
            named = {"files", "packages", "modules"} & self._table(
                "pyproject.toml", "tool", "mypy"
            ).keys()
            has_targets = named or re.search(r"(?m)^(files|packages|modules)\s*=", mypy)
            yield "types", [*prefix, "mypy", *([] if has_targets else ["."])]
        elif "pyright" in tools or self._has("pyrightconfig.json"):
            yield "types", [*prefix, "pyright"]

    def _node(self) -> Iterator[Proposal]:
        scripts = self._table("package.json", "scripts")
        runner = next((tool for lock, tool in _NODE_RUNNERS.items() if self._has(lock)), "npm")
        for name, candidates in _SCRIPTS.items():
            script = next((each for each in candidates if each in scripts), None)
            if script and "no test specified" not in str(scripts[script]):
                argv = (
                    [runner, "test"]
                    if script == "test" and runner != "bun"
                    else [runner, "run", script]
                )
                # Bare vitest would sit watching for changes at a terminal.
                if scripts[script] == "vitest":
                    argv += ["--", "--run"] if runner == "npm" else ["--run"]
                yield name, argv
            elif name == "types" and self._has("tsconfig.json"):
                # Without TypeScript, npx would fetch an unrelated package of that name.
                has_it = "typescript" in self._table("package.json", "devDependencies")
                npx = ["npx"] if has_it else ["npx", "--no-install"]
                yield name, [*npx, "tsc", "--noEmit"]

    def _rust(self) -> Iterator[Proposal]:
        if self._has("Cargo.toml"):
            yield "test", ["cargo", "test"]
            if self._has("clippy.toml", ".clippy.toml") or "lints.clippy" in self._text(
                "Cargo.toml"
            ):
                yield "lint", ["cargo", "clippy", "--", "-D", "warnings"]

    def _go(self) -> Iterator[Proposal]:
        if self._has("go.mod"):
            yield "test", ["go", "test", "./..."]
            yield "lint", ["go", "vet", "./..."]

    def _make(self) -> Iterator[Proposal]:
        targets = re.findall(r"(?m)^([\w:-]+?)\s*:(?![:=])", self._text("Makefile", "GNUmakefile"))
        for name, candidates in (_SCRIPTS | {"test": ("test", "check")}).items():
            if target := next((each for each in candidates if each in targets), None):
                yield name, ["make", target]
