"""`doctor`."""

from __future__ import annotations

import typer

from clickgit.base.console import emit_json
from clickgit.cli.diagnosis import diagnose
from clickgit.cli.display import show_table
from clickgit.cli.options import AsJson


def doctor(as_json: AsJson = False) -> None:
    """Say what works on this machine, and why a check is never reused. Exits 1 on a problem.

    Sends a trial event through each installed hook.
    """
    findings = list(diagnose())
    if as_json:
        emit_json({"findings": [finding._asdict() for finding in findings]})
    else:
        show_table(findings)
    raise typer.Exit(int(any(finding.level == "problem" for finding in findings)))
