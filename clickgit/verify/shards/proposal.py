"""The shard file as `sharding` writes it. It is the user's to review and commit."""

from __future__ import annotations

import difflib
import json
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clickgit.base.errors import Refusal
from clickgit.base.lines import canonical
from clickgit_policy.compiled import LARGEST_FILE, SHARDS
from clickgit_policy.load import compile_plans
from clickgit_policy.parsing import Invalid

if TYPE_CHECKING:
    from clickgit.verify.context import Context
    from clickgit_policy.compiled import Plan

Entry = dict[str, Any]

_MOST_DIFF_LINES = 60


def compiled(context: Context, entry: Entry) -> Plan:
    try:
        return compile_plans(context.policy, canonical({"version": 2, "entries": [entry]}))[0]
    except Invalid as error:
        raise Refusal(f"The proposal would not be valid: {error}.") from None


def _mark(entry: Entry) -> str:
    content = {name: value for name, value in entry.items() if name != "generated"}
    return sha256(canonical(content)).hexdigest()[:16]


class Proposal:
    def __init__(self, context: Context, entry: Entry) -> None:
        self.path = Path(context.repository.absolute(SHARDS))
        self._before = self.path.read_text("utf-8-sig", "replace") if self.path.is_file() else ""
        try:
            entries: list[Entry] = list(json.loads(self._before)["entries"])
            self.is_ours = all(it.get("generated") == _mark(it) for it in entries)
        except (ValueError, LookupError, TypeError, AttributeError):
            entries, self.is_ours = [], not self.path.exists()
        self.is_ours &= not self.path.is_symlink()
        entry = entry | {"generated": _mark(entry)}

        def subject(each: Entry) -> object:
            return each.get("check") or each.get("checks")

        merged = [entry if subject(it) == subject(entry) else it for it in entries]
        document = {"version": 2, "entries": merged if entry in merged else [*merged, entry]}
        self.text = json.dumps(document, indent=2) + "\n"
        if len(self.text) > LARGEST_FILE:
            raise Refusal(
                f"The map would be over the limit of {LARGEST_FILE >> 10} KiB.",
                "Split a part of the suite.",
            )

    def diff(self) -> list[str]:
        old, new = self._before.splitlines(), self.text.splitlines()
        lines = list(difflib.unified_diff(old, new, SHARDS, "proposal", n=1, lineterm=""))
        more = len(lines) - _MOST_DIFF_LINES
        return [*lines[:_MOST_DIFF_LINES], f"... and {more:,} more lines"] if more > 0 else lines
