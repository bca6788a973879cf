"""Live progress and the closing table, for several named checks."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.progress import Progress, SpinnerColumn, TaskID, TextColumn, TimeElapsedColumn

from clickgit.base.console import duration, say
from clickgit.cli.display import console, show_table
from clickgit.model.check import Check
from clickgit.verify.context import Context
from clickgit.verify.options import Options
from clickgit.verify.workers import run_workers

if TYPE_CHECKING:
    from clickgit.verify.workers import Result


def run_with_progress(context: Context, checks: list[Check], options: Options) -> dict[str, Result]:
    """Run the checks. A failure's whole output is shown as soon as it is known."""
    out = console(stderr=True)
    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    progress = Progress(*columns, console=out, transient=True, disable=not out.is_terminal)
    tasks: dict[str, TaskID] = {}
    results = {}
    flags = {"--json": True, "--fresh": options.fresh, "--whole": options.whole}
    words = ["verify", *(flag for flag, is_given in flags.items() if is_given)]
    words += ["--part={}/{}".format(*options.share)] if options.share else []
    for running, done in run_workers(context, checks, lambda check: [*words, check.name]):
        if done is None:
            name = running[-1].check.name
            tasks[name] = progress.add_task(name)
            if progress.disable:
                say(f"started {name}")
        else:
            progress.remove_task(tasks[done.check.name])
            progress.live.stop()
            result = results[done.check.name] = done.result()
            if result["exit_status"]:
                done.copy_output()
            say(f"{done.check.name} {_outcome(result)}")
        if running:
            progress.start()
    return results


def _outcome(result: Result) -> str:
    return "failed" if result["exit_status"] else "passed" if result["ran"] else "reused"


def show_results(results: list[Result]) -> None:
    rows = []
    for result in results:
        run = result["run"]
        notes = [f"exit status {result['exit_status']}"] if result["exit_status"] else []
        notes += filter(
            None, (str(result.get("explanation", "")), run and (run["remark"] or run["no_receipt"]))
        )
        took = duration(run["seconds"]) if run else ""
        rows.append((result["name"] or "", _outcome(result), took, "; ".join(notes)))
    show_table(rows, ("check", "result", "time", "why"), stderr=True)
