"""`receipt verify`."""

from __future__ import annotations

import sys
from typing import Annotated

import typer

from clickgit.base.console import emit_json, printable
from clickgit.base.errors import Refusal
from clickgit.cli.options import AsJson, Base
from clickgit.git.private_folder import PrivateFolder
from clickgit.git.repository import NoRepository, discover
from clickgit.receipts.files import LARGEST_FILE, verify_file
from clickgit.store.policy import policy_at
from clickgit.verify.context import current_folder


def verify(
    file: Annotated[str, typer.Argument(help="An exported file, or - for standard input.")],
    base: Base = None,
    as_json: AsJson = False,
) -> None:
    """Check a file's digests and signatures. Exits 1 if it is invalid, 2 if it is no receipt."""
    try:
        with sys.stdin.buffer if file == "-" else open(file, "rb") as stream:
            data = stream.read(LARGEST_FILE + 1)
    except OSError as error:
        raise Refusal(f"Cannot read {file}: {error.strerror}.") from None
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
    raise typer.Exit(int(not valid))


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
