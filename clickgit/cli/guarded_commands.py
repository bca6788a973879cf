"""The Guarded commands and their options."""

from __future__ import annotations

from typing import Annotated

import typer

app = typer.Typer(rich_markup_mode=None)

Request = Annotated[
    list[str], typer.Argument(metavar="JSON | -- CMD", help="A request, or a command.")
]


@app.command()
def arm() -> None:
    """Choose Guarded mode for this task. For an agent; a user says @Click."""
    from clickgit.cli import guarded

    guarded.switch("arm")


@app.command()
def stage(contract: Annotated[str, typer.Argument(metavar="JSON", help="The contract.")]) -> None:
    """Propose a contract, and print its id and plain explanation. For an agent."""
    from clickgit.cli import guarded

    guarded.stage(contract)


@app.command("pass")
def pass_(contract_id: Annotated[str, typer.Argument(metavar="ID", help="From stage.")]) -> None:
    """Relay the user's approval, in a later turn that they started. For an agent."""
    from clickgit.cli import guarded

    guarded.pass_(contract_id)


@app.command()
def approve(
    contract_id: Annotated[
        str | None, typer.Argument(metavar="ID", help="Without it, you are asked.")
    ] = None,
) -> None:
    """Approve the staged contract explicitly. For you, at your own terminal."""
    from clickgit.cli import guarded

    guarded.approve(contract_id)


@app.command()
def contract(
    as_json: Annotated[bool, typer.Option("--json", help="Print the original.")] = False,
) -> None:
    """Show the latest contract's plain explanation. Changes nothing."""
    from clickgit.cli import guarded

    guarded.show(as_json)


@app.command()
def bypass() -> None:
    """Set Guarded mode aside for one turn. For an agent, after `@Click bypass`."""
    from clickgit.cli import guarded

    guarded.switch("bypass")


@app.command()
def cancel() -> None:
    """Discard the contract. For you at your terminal, or an agent after `@Click cancel`."""
    from clickgit.cli import guarded

    guarded.cancel()


@app.command()
def review() -> None:
    """Make the rest of this turn read-only. For an agent."""
    from clickgit.cli import guarded

    guarded.switch("review")


@app.command()
def inspect(
    request: Request,
    fresh: Annotated[bool, typer.Option("--fresh", help="Skip the cache.")] = False,
) -> None:
    """Run programs that only read, without a shell."""
    from clickgit.cli import guarded

    raise typer.Exit(guarded.inspect(request, fresh))


@app.command()
def mutate(request: Request) -> None:
    """Run one program that may change files, without a shell. For an agent."""
    from clickgit.cli import guarded

    raise typer.Exit(guarded.mutate(request))


@app.command()
def service(
    request: Annotated[
        list[str], typer.Argument(metavar="JSON | start -- CMD | stop", help="What to do.")
    ],
) -> None:
    """Start or stop the task's one long-running program. For an agent."""
    from clickgit.cli import guarded

    guarded.service_command(request)


@app.command()
def evidence(
    source: Annotated[str, typer.Argument(metavar="JSON | ID", help="A source of the contract.")],
) -> None:
    """Finalise browser work, or attest a hosted, manual or existing source. For an agent."""
    from clickgit.cli import guarded

    guarded.evidence(source)
