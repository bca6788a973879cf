"""`observer`."""

from __future__ import annotations

import os
from enum import StrEnum
from typing import Annotated

import typer

from clickgit.base.console import emit_json, say
from clickgit.cli.diagnosis import try_observer
from clickgit.cli.options import AsJson
from clickgit.git.private_folder import discard
from clickgit.verify.context import observer_mode, open_context


class ObserverChoice(StrEnum):
    auto = "auto"
    authoritative = "authoritative"
    shadow = "shadow"
    off = "off"
    status = "status"


def observer(
    choice: Annotated[
        ObserverChoice, typer.Argument(help="A mode, or status.")
    ] = ObserverChoice.status,
    as_json: AsJson = False,
) -> None:
    """Set or show how this clone observes checks.

    auto observes wherever it can. authoritative also refuses reuse by policy. shadow observes and
    predicts, but always runs. off leaves reuse to policy alone.
    """
    context = open_context()
    private = context.private
    if choice != "status":
        private.write("observer", choice.encode() + b"\n")
        for path in (*private.find("observer")[1:], *private.paths_in("index/shunned")):
            discard(path)
        if os.environ.get("CLICK_OBSERVER", choice) != choice:
            say("CLICK_OBSERVER is set, and takes precedence.")
    mode, (mechanism, refusal) = observer_mode(private), try_observer()
    if as_json:
        emit_json({"mode": mode, "mechanism": mechanism or None, "refusal": refusal or None})
    else:
        print(f"mode: {mode}\nmechanism: {mechanism or 'none'}{f' ({refusal})' if refusal else ''}")
