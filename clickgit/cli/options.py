"""Options that commands of several groups take."""

from typing import Annotated

import typer

from clickgit.base.console import write_all
from clickgit.base.errors import Refusal, describe

AsJson = Annotated[bool, typer.Option("--json", help="Report as JSON on standard output.")]
Selection = Annotated[
    list[str] | None,
    typer.Argument(metavar="NAME | -- CMD", help="Named checks, or a command."),
]
RunMissing = Annotated[bool, typer.Option("--run", help="First run the checks that are missing.")]
Output = Annotated[
    str,
    typer.Option("--output", "-o", metavar="FILE", help="Where to write; - is standard output."),
]


def write_output(name: str, text: str) -> None:
    if name == "-":
        write_all(1, text.encode())
        return
    try:
        with open(name, "w", encoding="utf-8", newline="\n") as file:
            file.write(text)
    except OSError as error:
        raise Refusal(f"Cannot write {describe(error)}.") from None
