"""Facts as JSON, Markdown and rows of a table."""

from __future__ import annotations

import json
import re

from clickgit.base.console import printable
from clickgit.ui_facts.scoring import USUAL_MINIMUM, ranked, rounded

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from clickgit.ui_facts.records import Fact, Known, Score, Scored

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


def cells(fact: Fact, score: Score) -> list[str]:
    texts = fact["app_name"], fact["app_version"], fact["element"], fact["action"], fact["outcome"]
    return [f"{score['score']:.2f}", *texts, str(score["observation_count"])]


def markdown_table(header: Sequence[str], rows: list[list[str]]) -> str:
    special = re.compile(r"[\\`*_\[\]<>|~&$]").sub
    lines = ([special(r"\\\g<0>", printable(text)) for text in row] for row in rows)
    return "\n".join(f"| {' | '.join(it)} |" for it in (header, ["---"] * len(header), *lines))


def as_markdown(pairs: list[Scored]) -> str:
    table = markdown_table(COLUMNS, [cells(*pair) for pair in pairs])
    return f"## UI facts\n\n_{len(pairs)} fact(s)_\n\n{table}"


def as_export(facts: list[Known], app: str | None) -> dict[str, object]:
    from clickgit.ui_facts.lines import observations_of  # which `facts query` need not load

    entries = [{"fact": known[0], "observations": observations_of(known)} for known in facts]
    return {"version": "1.0", "app_name": app or "all", "facts": entries, "count": len(entries)}


def as_pack(facts: list[Known], app: str | None, now: float) -> dict[str, object]:
    best = [fact for fact, _ in ranked(facts, now, USUAL_MINIMUM)[:_IN_A_PACK]]
    head = {"version": "1.0", "app_name": app or "all", "bootstrap_pack": True}
    return head | {"facts": best, "count": len(best)}
