"""The view as it may be shared: only what is listed here goes in."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from itertools import count

from clickgit.dashboard.view import CommitView, EvidenceView, Touch
from clickgit.verify.shards.report import ShardReport


def _only(source: Mapping[str, object], *names: str) -> dict[str, object]:
    return {name: source[name] for name in names}


class _Aliases(defaultdict[str, str]):
    def __init__(self, noun: str) -> None:
        numbers = count(1)
        super().__init__(lambda: f"{noun} {next(numbers)}")


def shareable(view: EvidenceView, coverage: list[CommitView]) -> dict[str, object]:
    """Without contract prose, commands, paths or variables. A named check keeps its name."""
    checks, shards, inputs = _Aliases("check"), _Aliases("shard"), _Aliases("input")
    for rows in (view["checks"], view["history"]["recent"]):
        checks.update({it["label"]: it["name"] for it in rows if it["name"]})

    def shard(it: ShardReport) -> dict[str, object]:
        return {"shard": shards[it["shard"]], "explanation": "", **_only(it, "state", "seconds")}

    def touch(it: Touch) -> dict[str, object]:
        return {"check": checks[it["check"]], "shards": [shards[name] for name in it["shards"]]}

    contract, history = view["contract"], view["history"]
    return {
        **_only(view, "format", "version", "time"),
        "workspace": "",
        "checks": [
            {"label": checks[it["label"]], "explanation": it["reason"].replace("-", " ")}
            | {"shards": [*map(shard, it["shards"])], **_only(it, "state", "flaky")}
            for it in view["checks"]
        ],
        "map": [
            {
                "input": inputs[it["input"]],
                "change": "changed",
                "touches": [*map(touch, it["touches"])],
            }
            for it in view["map"]
        ],
        "contract": contract
        and _only(contract, "id", "digest", "status", "approval")
        | {"sources": [_only(it, "id", "kind", "state") for it in contract["sources"]]},
        "history": {
            **_only(history, "runs", "reuses", "measured_seconds", "estimated_seconds_avoided"),
            **_only(history, "shadow", "step", "bars"),
            "recent": [
                {"label": checks[it["label"]], **_only(it, "time", "state", "seconds")}
                for it in history["recent"]
            ],
        },
        "coverage": [
            {
                "commit": it["commit"],
                "checks": [_only(one, "name", "covered") for one in it["checks"]],
            }
            for it in coverage
        ],
    }
