"""Options that commands of several groups take."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from clickgit.base.console import write_all
from clickgit.base.errors import Refusal, describe

COMPLETING = "_GIT_CLICK_COMPLETE"  # the variable by which a shell asks for completions

AsJson = Annotated[bool, typer.Option("--json", help="Report as JSON on standard output.")]
JsonAnyway = Annotated[bool, typer.Option("--json", hidden=True)]
Base = Annotated[
    str | None,
    typer.Option("--base", metavar="REV", help="Take signers, checks and policy from this commit."),
]
Selection = Annotated[
    list[str] | None,
    typer.Argument(metavar="NAME | -- CMD", help="Named checks, or a command."),
]
Request = Annotated[
    list[str], typer.Argument(metavar="JSON | -- CMD", help="A request, or a command.")
]
App = Annotated[str, typer.Argument(metavar="APP", help="The application's name.")]
RunMissing = Annotated[bool, typer.Option("--run", help="First run the checks that are missing.")]
Output = Annotated[
    str,
    typer.Option("--output", "-o", metavar="FILE", help="Where to write; - is standard output."),
]


class Target(StrEnum):
    pre_push = "pre-push"
    codex = "codex"
    claude = "claude"
    gemini = "gemini"
    antigravity = "antigravity"
    cursor = "cursor"


TargetArgument = Annotated[Target, typer.Argument(help="Git's hook, or an agent's host.")]


def write_file(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
    except OSError as error:
        raise Refusal(f"Cannot write {describe(error)}.") from None


def write_output(name: str, text: str) -> None:
    if name == "-":
        write_all(1, text.encode())
        return
    try:
        with open(name, "w", encoding="utf-8", newline="\n") as file:
            file.write(text)
    except OSError as error:
        raise Refusal(f"Cannot write {describe(error)}.") from None
