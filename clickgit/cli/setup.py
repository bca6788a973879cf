"""`init`."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Annotated

import typer

from clickgit.base.console import command_line, emit_json, printable
from clickgit.base.errors import Refusal
from clickgit.cli.options import AsJson
from clickgit.runners.recognise import Project
from clickgit.verify.context import open_context
from clickgit_policy.compiled import CONFIG, REUSE

_TOP_DOCUMENTS = ("README", "CHANGELOG", "CHANGES", "CONTRIBUTING", "LICENSE", "AUTHORS")
_NOT_PYTHON = ("npm", "npx", "pnpm", "yarn", "bun", "cargo", "go")


def _config(checks: dict[str, list[str]], generated: list[str]) -> str:
    tables = []
    for name, argv in checks.items():
        tables.append(f"\n[checks.{name}]\nrun = {json.dumps(argv)}\n")
        if generated and argv[0] not in _NOT_PYTHON:
            listed = json.dumps(generated, ensure_ascii=False)
            tables.append(f"inputs = {listed} # made by an install, and not committed\n")
    heading = "# `git click verify` runs whichever of these are stale.\nversion = 1\n"
    return heading + "".join(tables)


def _safe_changes(checks: dict[str, list[str]], documents: list[str]) -> str:
    entries = [json.dumps({"check": name, "reuse_if_only_changed": documents}) for name in checks]
    return '{\n  "version": 1,\n  "entries": [\n    ' + ",\n    ".join(entries) + "\n  ]\n}\n"


def init(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the files only.")] = False,
    as_json: AsJson = False,
) -> None:
    """Propose .click/ files for this project's test, lint and type commands.

    Never overwrites a file, and commits nothing.
    """
    context = open_context()
    repository = context.repository
    files = repository.unignored_files()
    project = Project(repository.root, files, context.env)
    checks = project.checks()
    exists = {path: os.path.lexists(repository.absolute(path)) for path in (CONFIG, REUSE)}
    if not checks and not exists[CONFIG]:
        hint = f'Write {CONFIG} with a table such as: [checks.test] run = ["./test.sh"]'
        raise Refusal("No test, lint or type command was recognised here.", hint, status=1)
    proposals = {CONFIG: _config(checks, project.generated_inputs(repository.ignored_paths()))}
    documents = [f for f in files if f.removesuffix(".md").removesuffix(".rst") in _TOP_DOCUMENTS]
    if documents and not exists[CONFIG]:
        proposals[REUSE] = _safe_changes(checks, documents)
    written = [path for path in proposals if not exists[path] and not dry_run]
    for path in written:
        target = Path(repository.absolute(path))
        target.parent.mkdir(exist_ok=True)
        with target.open("x", encoding="utf-8") as file:
            file.write(proposals[path])
    if as_json:
        emit_json({"checks": checks, "proposals": proposals, "written": written})
        return
    for name, argv in checks.items():
        print(printable(f"Found {name}: {command_line(argv)}"))
    for path, text in proposals.items():
        if dry_run:
            print(f"\n{path}:\n{text}", end="")
        else:
            print(f"Wrote {path}." if path in written else f"Left {path} as it is.")
    if REUSE in written:
        print(f"It says that these cannot affect a check: {', '.join(documents)}.")
        print("Delete it if that is not so; where checks are observed, you may not need it.")
    if written:
        print("Review and commit .click/, then run: git click verify")
