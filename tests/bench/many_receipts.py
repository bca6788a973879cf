"""`check` on one commit with 10,000 receipts stored, against 100."""

import os
import sys
import tempfile

from measure import Bench, medians, report

from clickgit.git.private_folder import PrivateFolder
from clickgit.git.repository import discover
from clickgit.receipts.model import parse_record
from clickgit.store.receipt_notes import ReceiptNotes


def prepared(folder, count):
    """A repository whose HEAD is covered, and which holds `count` receipts."""
    bench = Bench(folder)
    bench.write({".click/config.toml": '[checks.unit]\nrun = ["true"]\n'})
    bench.commit()
    bench.run("git", "click", "verify")
    receipt = parse_record(bench.run("git", "notes", "--ref=click/receipts", "show").encode())

    def another():
        lineage = receipt.lineage.model_copy(update={"baseline": os.urandom(8).hex()})
        changes = {"tree": os.urandom(20).hex(), "lineage": lineage}
        return receipt.model_copy(update=changes).with_digest().line

    repository = discover(os.path.realpath(bench.repo))
    notes = ReceiptNotes(repository, PrivateFolder(repository))
    notes.add({os.urandom(20).hex(): {another()} for _ in range(count - 1)})
    return bench


def main():
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        few, many = prepared(one, 100), prepared(other, 10_000)
        check = ("git", "click", "check")
        jobs = {
            name: it.job(*check, expect="  covered") for name, it in (("few", few), ("many", many))
        }
        jobs["cold"] = many.job("sh", "-c", "rm -r .git/click/index; git click check")
        took = medians(jobs, 11)
    print(f"with the index deleted first: {took['cold'] * 1000:.0f} ms")
    results = [
        report("10,000 receipts / 100", took["many"], took["few"], 1.5),
        report("10,000 receipts / 0.4 s", took["many"], 0.4, 1),
    ]
    return not all(results)


if __name__ == "__main__":
    sys.exit(main())
