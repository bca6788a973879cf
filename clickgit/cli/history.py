"""`log`."""

from __future__ import annotations

import time
from typing import Annotated, TypedDict

import typer

from clickgit.base.console import command_line, duration, emit_json, say
from clickgit.base.errors import Refusal
from clickgit.cli.display import show_table
from clickgit.cli.options import AsJson
from clickgit.store import output
from clickgit.store.journal import Event, Ran
from clickgit.verify.context import Context, open_context
from clickgit.verify.known import KnownChecks, result_of

_SHORTEST_ID = 4


class Row(TypedDict):
    id: str
    time: float
    name: str | None
    argv: list[str]
    folder: str
    result: str
    exit_status: int
    seconds: float
    why: str


def log(
    selection: Annotated[
        list[str] | None,
        typer.Argument(metavar="RUN | NAME | -- CMD", help="A run's id, or checks."),
    ] = None,
    wants_output: Annotated[
        bool, typer.Option("--output", help="Print the kept output of the latest run.")
    ] = False,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, help="How many to list.")] = 20,
    as_json: AsJson = False,
) -> None:
    """List past runs and reuses, or print the kept output of one run."""
    context, words = open_context(), selection or []
    known = KnownChecks(context)
    could_be_id = len(words) == 1 and len(words[0]) >= _SHORTEST_ID
    events: list[Event] = [run for run in known.runs if could_be_id and run.id.startswith(words[0])]
    if events and words[0] not in context.policy["checks"]:
        wants_output = True
    else:
        chosen = {check.id for check in known.select(words)} if words else known.subjects
        events = [event for event in known.events if event.check in chosen]
    if wants_output and not as_json:
        _print_output(context, [event for event in events if isinstance(event, Ran)])
        return
    rows = [_row(context, event, known.subjects[event.check]) for event in events[::-1][:limit]]
    if as_json:
        emit_json({"runs": rows})
    elif rows:
        show_table(map(_cells, rows), ("run", "when", "result", "time", "check", "why"))
    else:
        say("No check has run here yet.")


def _print_output(context: Context, runs: list[Ran]) -> None:
    if not runs:
        raise Refusal("There is no such run.", "`git click log` lists them.")
    paths = context.private.find(f"output/{runs[-1].id}")
    if not paths:
        raise Refusal("That run's output is no longer kept.", "`verify --fresh` runs it again.")
    output.replay(paths[0], (1, 2), runs[-1].terminal)
    if runs[-1].truncated:
        say(f"only the first {output.LARGEST_KEPT >> 20} MiB of this output were kept")


def _row(context: Context, event: Event, last_run: Event) -> Row:
    ran = event if isinstance(event, Ran) else None
    return {
        "id": event.id,
        "time": event.time,
        "name": last_run.name or None,
        "argv": list(last_run.argv),
        "folder": context.repository.relative(last_run.folder),
        "result": result_of(event),
        "exit_status": ran.status if ran else 0,
        "seconds": event.seconds,
        "why": "; ".join(filter(None, (ran.reason, ran.remark))) if ran else "",
    }


def _cells(row: Row) -> tuple[str, ...]:
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(row["time"]))
    took = ("saved " if row["result"] == "reused" else "") + duration(row["seconds"])
    label = row["name"] or command_line(row["argv"])
    return row["id"][:8], when, row["result"], took, label, row["why"]
