"""Facts as JSON, Markdown and rows of a table."""

from __future__ import annotations

import json
import re

from clickgit.base.console import printable
from clickgit.ui_facts.scoring import USUAL_MINIMUM, ranked, rounded

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from clickgit.ui_facts.scoring import Scored
    from clickgit.ui_facts.store import Json, Known

COLUMNS = ("Score", "App", "Version", "Element", "Action", "Outcome", "Obs")
_IN_A_PACK = 20
# `indent` would switch to the encoder that is written in Python, at five times the cost.
_flat_object = json.JSONEncoder(separators=(",\n        ", ": ")).encode


def as_json(pairs: list[Scored]) -> str:
    entries = ",".join(
        f'\n    {{\n      "fact": {{\n        {_flat_object(fact)[1:-1]}\n      }},'
        f'\n      "score": {{\n        {_flat_object(rounded(score))[1:-1]}\n      }}\n    }}'
        for fact, score in pairs
    )
    listed = f"[{entries}\n  ]" if pairs else "[]"
    return f'{{\n  "count": {len(pairs)},\n  "facts": {listed}\n}}'


def cells(fact: Json, score: Json) -> list[str]:
    texts = (fact[name] for name in ("app_name", "app_version", "element", "action", "outcome"))
    return [f"{score['score']:.2f}", *texts, str(score["observation_count"])]


def markdown_table(header: Sequence[str], rows: list[list[str]]) -> str:
    special = re.compile(r"[\\`*_\[\]<>|~&$]").sub
    lines = ([special(r"\\\g<0>", printable(text)) for text in row] for row in rows)
    return "\n".join(f"| {' | '.join(it)} |" for it in (header, ["---"] * len(header), *lines))


def as_markdown(pairs: list[Scored]) -> str:
    table = markdown_table(COLUMNS, [cells(*pair) for pair in pairs])
    return f"## UI facts\n\n_{len(pairs)} fact(s)_\n\n{table}"


def observations_of(known: Known) -> list[Json]:
    from clickgit.ui_facts.lines import short_hash

    fact_id = known[0]["id"]
    return [
        {"id": short_hash(fact_id, moment, confirmed), "fact_id": fact_id}
        | {"observed_at": moment, "confirmed": confirmed, "agent_run_id": run}
        for moment, confirmed, run in known[1]
    ]


def as_export(facts: list[Known], app: str | None) -> Json:
    entries = [{"fact": known[0], "observations": observations_of(known)} for known in facts]
    return {"version": "1.0", "app_name": app or "all", "facts": entries, "count": len(entries)}


def as_pack(facts: list[Known], app: str | None, now: float) -> Json:
    best = [fact for fact, _ in ranked(facts, now, USUAL_MINIMUM)[:_IN_A_PACK]]
    head = {"version": "1.0", "app_name": app or "all", "bootstrap_pack": True}
    return head | {"facts": best, "count": len(best)}
