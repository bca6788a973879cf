"""`inspect`."""

from __future__ import annotations

import sys
from contextlib import nullcontext
from typing import Annotated

import typer

from clickgit.agent.guarded import requests
from clickgit.agent.guarded.inspection import Inspector
from clickgit.agent.guarded.runner import optional_claim
from clickgit.base.console import shell_status
from clickgit.cli.options import Request
from clickgit.verify.context import open_context


def inspect(
    request: Request,
    fresh: Annotated[bool, typer.Option("--fresh", help="Skip the cache.")] = False,
) -> None:
    """Run programs that only read, without a shell."""
    context = open_context()
    asked = requests.from_words(requests.Inspect, request, commands=[request])
    with optional_claim(context, sys.argv[1:]) or nullcontext() as taken:
        status = shell_status(Inspector(context, asked.commands).run(fresh or asked.fresh))
        if taken:
            taken.result["status"] = status
    raise typer.Exit(status)
