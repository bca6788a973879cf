"""The checks that a JSON request names, as the engine knows them."""

from __future__ import annotations

from clickgit.base.console import command_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from clickgit.agent.guarded.ledger import Source
    from clickgit.model.check import Check
    from clickgit.verify.context import Context


def linked_check(context: Context, run: dict[str, Any]) -> Check:
    """`run` has its argv, folder, group and extra inputs, and its name once that is known."""
    check = context.check(run["argv"], run["folder"], run["group"], run.get("name"))
    if inputs := run["inputs"]:
        check.rules["inputs"] = [*check.rules["inputs"], *inputs]
        check.rules["digest"] += "".join(f" {pattern}" for pattern, _ in inputs)
    return check


def request_for(name: str, source: Source) -> str:
    from clickgit_hooks import wire

    runs = source["proof"]["runs"] if source["proof"] else []
    group = runs[0]["group"] if runs else [["PROGRAM", "ARGUMENT"]]
    checks = [{"evidence_id": name, "argv": argv, "class": "targeted"} for argv in group]
    place = {"workdir": runs[0]["folder"]} if runs else {}
    return command_line(
        ["git", "click", "verify", wire.dumps({"version": 2, **place, "checks": checks})]
    )
