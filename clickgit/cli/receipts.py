"""`receipt export` and `receipt verify`."""

from __future__ import annotations

import sys

from clickgit.base.console import emit_json, printable
from clickgit.base.errors import Refusal
from clickgit.git.private_folder import PrivateFolder
from clickgit.git.repository import NoRepository, discover
from clickgit.store.policy import policy_at
from clickgit.verify.context import current_folder


def export_command(revision: str | None, in_toto: bool) -> None:
    from clickgit.agent.completion import completion_receipt
    from clickgit.agent.guarded.approved_work import approved_work
    from clickgit.cli.coverage import judge_commits
    from clickgit.receipts.coverage import Judge
    from clickgit.receipts.files import as_bundle, as_envelope
    from clickgit.store.tasks import latest_task

    judge = Judge(discover(current_folder()), approved_work=approved_work)
    results = judge_commits(judge, [revision or "HEAD"], run=False)
    if len(results) != 1:
        raise Refusal("A file holds the receipts of one commit.", "Name one, not a range.")
    commit, findings = results[0]
    findings = [it for it in findings if it.name in commit.policy["checks"]]
    task = None if revision or in_toto else latest_task(judge.private, judge.repository.root)
    if completion := task and completion_receipt(judge.repository, judge.private, task):
        exact = [it for it in findings if it.receipt and it.receipt.tree == commit.tree]
        emit_json(as_bundle(commit, exact, completion))
        return
    if task and not findings:
        why = "The agent's last task has not finished on evidence that is still current."
        raise Refusal(why, "`git click status` shows what is stale.", status=1)
    if not findings:
        raise Refusal("That commit requires no check.", "`git click init` proposes some.")
    for found in findings:
        if not found.receipt or found.receipt.tree != commit.tree:
            why = (
                "has a receipt only for another tree"
                if found.covered
                else f"is not covered: {found.why}"
            )
            mend = f"git click verify {found.name}" if found.covered else found.mend
            raise Refusal(f"{found.name} {why}.", f"Run: {mend}", status=1)
    emit_json(
        as_envelope(commit, findings, judge.signer)
        if in_toto
        else as_bundle(commit, findings, None)
    )


def _signers(base: str | None) -> list[dict[str, str]]:
    try:
        repository = discover(current_folder())
    except NoRepository:
        if base:
            raise
        return []
    commit = repository.resolve((base or "HEAD") + "^{commit}")
    if base and not commit:
        raise Refusal(f"{base!r} is not a commit here.", "Fetch it, or correct the name.")
    return (
        policy_at(repository, PrivateFolder(repository), commit)["receipts"]["signers"]
        if commit
        else []
    )


def verify_file_command(path: str, base: str | None, as_json: bool) -> int:
    from clickgit.receipts.files import LARGEST_FILE, verify_file

    try:
        with sys.stdin.buffer if path == "-" else open(path, "rb") as file:
            data = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}.") from None
    statements = verify_file(data, _signers(base))
    valid = all(statement.valid for statement in statements)
    if as_json:
        emit_json({"valid": valid, "statements": [each._asdict() for each in statements]})
    else:
        for each in statements:
            print(
                printable(
                    f"{each.subject}: {'valid' if each.valid else 'INVALID'}: {each.assurance}"
                )
            )
    return int(not valid)
