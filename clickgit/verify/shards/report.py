"""Where each shard of a suite stands. Nothing is run for this."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, TypedDict

from clickgit.decide import explain
from clickgit.verify.shards.admission import Admission
from clickgit.verify.shards.splitter import Splitter
from clickgit.verify.shards.suite import Unsplittable

if TYPE_CHECKING:
    from clickgit.inputs.work_tree import WorkTree
    from clickgit.verify.context import Context

_MOST_CHANGES = 10


class ShardReport(TypedDict):
    shard: str
    state: str
    explanation: str
    changes: list[explain.ChangeReport]
    seconds: float | None


def shard_reports(context: Context, now: WorkTree) -> list[ShardReport]:
    splitter, site = Splitter(context, now), context.site
    reports: list[ShardReport] = []
    if splitter.obstacle():
        return []
    costs = splitter.costs
    for name, standing in splitter.standings().items() if splitter.files else ():
        miss, state = standing.miss, "current"
        if miss:
            has_failed = name in splitter.memory.get("failed", ())
            state = "failed" if has_failed else "stale" if miss.baseline else "never run"
        changed = explain.distinct(miss.changes if miss else [], site)[:_MOST_CHANGES]
        reports.append(
            {
                "shard": name,
                "state": state,
                "explanation": explain.reason(miss or standing.verdicts[0], site),
                "changes": [{"input": it, "change": explain.manner(how)} for it, how in changed],
                "seconds": costs.get(name),
            }
        )
    return reports


def is_every_shard_reused(context: Context, now: WorkTree) -> bool:
    """Whether `verify` would run nothing, although no pass of the suite as a whole applies."""
    splitter = Splitter(context, now)
    if splitter.plan["runner"]:
        return False  # only running it tells which files it has
    try:
        splitter.find_files()
    except Unsplittable:
        return False
    standings = splitter.standings()
    if not standings or any(it.miss for it in standings.values()):
        return False
    return context.mode != "shadow" and Admission(splitter).holds()


def tally(reports: list[ShardReport]) -> str:
    states = Counter(report["state"] for report in reports)
    return ", ".join(f"{number} {state}" for state, number in states.items())
