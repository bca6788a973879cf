"""What was found about one demand on a commit."""

from __future__ import annotations

from typing import Any

from clickgit.receipts.model import Receipt


class Finding:
    def __init__(
        self, name: str, why: str, receipt: Receipt | None = None, assurance: str = ""
    ) -> None:
        self.name = name
        self.why = why
        self.receipt = receipt
        self.assurance = assurance
        self.covered = receipt is not None
        self.ran = False
        self.mend = ""

    def as_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "covered": self.covered,
            "ran": self.ran,
            "why": self.why,
            "assurance": self.assurance or None,
            "mend": None if self.covered else self.mend,
            "receipt": self.receipt and self.receipt.model_dump(),
        }
