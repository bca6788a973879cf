"""What was found about one demand on a commit."""

from __future__ import annotations

from typing import TypedDict

from clickgit.base.console import some
from clickgit.receipts.model import Receipt
from clickgit.receipts.objection import Unqualified
from clickgit_policy.demands import Demand


class FindingReport(TypedDict):
    name: str
    covered: bool
    ran: bool
    why: str
    assurance: str | None
    mend: str | None
    receipt: dict[str, object] | None


class Finding:
    def __init__(
        self, name: str, why: str, receipt: Receipt | None = None, assurance: str = ""
    ) -> None:
        self.name = name
        self.why = why
        self.receipt = receipt
        self.receipts = [receipt] if receipt else []  # one for each share, if it ran in shares
        self.assurance = assurance
        self.covered = receipt is not None
        self.ran = self.failed = False
        self.mend = ""
        self.unmet: Demand | None = None
        self.objection: Unqualified | None = None  # to this clone's own pass

    def as_json(self) -> FindingReport:
        return {
            "name": self.name,
            "covered": self.covered,
            "ran": self.ran,
            "why": self.why,
            "assurance": self.assurance or None,
            "mend": None if self.covered else self.mend,
            "receipt": self.receipt.model_dump() if self.receipt else None,
        }


class Shares:
    """A receipt for one share of a suite counts only with those for all its others."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, str, str, int], dict[int, Finding]] = {}
        self.were_seen = False

    def add(self, found: Finding) -> Finding:
        receipt = found.receipt
        if not (receipt and receipt.shards and receipt.shards.share):
            return found
        self.were_seen = True
        number, total = (*receipt.shards.share, 0)[:2]
        kin = receipt.shards.plan, receipt.shards.inventory, receipt.platform, total
        siblings = self._found.setdefault(kin, {})
        siblings.setdefault(number, found)
        if not 1 < total == len(siblings) or siblings.keys() != set(range(1, total + 1)):
            return Finding(found.name, self.lack())
        receipts = [it for each in siblings.values() for it in each.receipts]
        if all(it.shards and it.shards.tests == 0 for it in receipts):
            self._found.pop(kin)
            return Finding(found.name, "no part of it ran any test")
        found.receipts = receipts
        found.why += f", in {total} parts"
        found.assurance = "; ".join(sorted({each.assurance for each in siblings.values()}))
        return found

    def lack(self) -> str:
        if not self._found:
            return ""
        kin, siblings = max(self._found.items(), key=lambda pair: len(pair[1]))
        missing = [f"{n}/{kin[3]}" for n in range(1, min(kin[3], 999) + 1) if n not in siblings]
        return f"no receipt covers part {some(missing)}"
