"""Which way a suite is split."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from clickgit.inputs.work_tree import WorkTree
    from clickgit.verify.context import Context
    from clickgit.verify.shards.splitter import Splitter


def splitter_for(context: Context, now: WorkTree) -> Splitter:
    plan = now.setting.check.rules["plan"]
    assert plan is not None
    if plan["runner"] in ("pytest", "unittest"):
        from clickgit.verify.shards.forks import Forks

        forks = Forks(context, now, plan)
        forks.take_in = _take_in
        return forks
    from clickgit.verify.shards.commands import Commands

    return Commands(context, now, plan)


def _take_in(*round_: Any) -> None:
    from clickgit.verify.shards.fork_recording import take_in

    take_in(*round_)
