"""The receipts that the notes hold."""

from __future__ import annotations

from clickgit.base.lines import parse_lines
from clickgit.receipts.model import VERSION, Receipt, parse_record
from clickgit.store.receipt_notes import REVOCATION, ReceiptNotes


def passed_over(lines: set[bytes]) -> set[bytes]:
    """Revocations and a later version's lines: sound, though no record of ours."""
    return {it.raw for it in parse_lines(lines) if it.version > VERSION or it.kind == REVOCATION}


class StoredReceipts(ReceiptNotes):
    def refresh(self) -> None:
        super().refresh()
        self._receipts: dict[str, dict[str, dict[bytes, Receipt]]] = {}

    def receipts(self, commit: str) -> dict[str, dict[bytes, Receipt]]:
        """Those on a commit, by the check's name and then by their line."""
        if commit not in self._receipts:
            lines, found = self.lines(commit), self._receipts.setdefault(commit, {})
            for line in lines - passed_over(lines):
                if (record := parse_record(line)) is None:
                    self.skipped.add(
                        f"skipped a malformed line in the receipt note on {commit[:12]}"
                    )
                elif isinstance(record, Receipt):
                    found.setdefault(record.check, {})[line] = record
        return self._receipts[commit]
