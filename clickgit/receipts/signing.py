"""Signing with the user's Git set-up, and verifying against the signers that policy names."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from clickgit.base.errors import Refusal
from clickgit.git.repository import Repository

UNSIGNED = "unsigned-integrity-only"
_NAMESPACE = "git-click"
_SSH_SIGNATURE = "-----BEGIN SSH SIGNATURE-----"


class Assurance(NamedTuple):
    text: str
    signer: str = ""  # the name that policy gives the key, if it lists it
    forged: bool = False  # the signature does not fit the content


def _framed(payload_type: str, payload: bytes) -> bytes:
    """DSSE's pre-authentication encoding: a signature fits one kind of document only."""
    return b"DSSEv1 %d %s %d %s" % (len(payload_type), payload_type.encode(), len(payload), payload)


def _run(argv: list[str], feed: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(argv, input=feed, capture_output=True)
    except OSError as error:
        raise Refusal(f"Cannot run {argv[0]}: {error.strerror}.", "Signatures need it.") from None


class Signer:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository

    @cached_property
    def is_wanted(self) -> bool:
        config = self._repository.config
        if choice := config("click.sign", "--type=bool"):
            return choice == "true"
        return bool(config("user.signingKey")) or config("commit.gpgSign", "--type=bool") == "true"

    def sign(self, payload_type: str, payload: bytes) -> str:
        config, data = self._repository.config, _framed(payload_type, payload)
        kind, key = config("gpg.format") or "openpgp", config("user.signingKey")
        if kind == "ssh":
            done = self._sign_with_ssh(key, data)
        elif kind == "openpgp":
            program = config("gpg.openpgp.program", "--type=path") or config(
                "gpg.program", "--type=path"
            )
            identity = (
                key or self._repository.git_text("var", "GIT_COMMITTER_IDENT").rsplit(" ", 2)[0]
            )
            done = _run(
                [program or "gpg", "--detach-sign", "--armor", "--local-user", identity], data
            )
        else:
            raise Refusal(f"Receipts cannot be signed in the {kind} format.", "Use SSH or OpenPGP.")
        if done.returncode or not done.stdout:
            lines = os.fsdecode(done.stderr).strip().splitlines() or ["no signature came back"]
            raise Refusal(f"Signing failed: {lines[-1]}.", "`git commit -S` uses the same set-up.")
        return done.stdout.decode().replace("\r\n", "\n")

    def _sign_with_ssh(self, key: str, data: bytes) -> subprocess.CompletedProcess[bytes]:
        config = self._repository.config
        if not key and (command := config("gpg.ssh.defaultKeyCommand")):
            key = os.fsdecode(_run(shlex.split(command)).stdout).partition("\n")[0]
        program = config("gpg.ssh.program", "--type=path") or "ssh-keygen"
        with TemporaryDirectory() as folder:
            message, public = Path(folder, "message"), Path(folder, "key.pub")
            message.write_bytes(data)
            if key.startswith(("key::", "ssh-")):  # the key itself, whose secret half an agent has
                public.write_text(key.removeprefix("key::") + "\n")
                options = ["-f", str(public), "-U"]
            else:
                options = ["-f", os.path.join(self._repository.root, os.path.expanduser(key))]
            # Programs that stand in for ssh-keygen expect Git's way of calling it: through files.
            done = _run([program, "-Y", "sign", "-n", _NAMESPACE, *options, str(message)])
            signature = message.with_suffix(".sig")
            done.stdout = signature.read_bytes() if signature.exists() else b""
        return done


def assess(
    signature: str | None, payload_type: str, payload: bytes, signers: list[dict[str, str]]
) -> Assurance:
    if signature is None:
        return Assurance(UNSIGNED)
    verify = _verify_ssh if signature.startswith(_SSH_SIGNATURE) else _verify_gpg
    with TemporaryDirectory() as folder:
        file = Path(folder, "signature")
        file.write_bytes(signature.encode(errors="replace"))
        signer, stranger = verify(file, _framed(payload_type, payload), signers)
    if signer:
        return Assurance(f"signed by {signer}", signer)
    if stranger:
        return Assurance(f"{UNSIGNED} (its key, {stranger}, is not an allowed signer)")
    return Assurance("its signature does not match it", forged=True)


def _verify_ssh(file: Path, data: bytes, signers: list[dict[str, str]]) -> tuple[str, str]:
    """The allowed signer's name; or else the key of a stranger who made a good signature."""
    common = ["-n", _NAMESPACE, "-s", str(file)]
    allowed = file.with_name("allowed")
    rows = (f"{at} {it['key']}\n" for at, it in enumerate(signers) if "PGP" not in it["key"][:20])
    allowed.write_text("".join(rows), "utf-8")
    found = _run(["ssh-keygen", "-Y", "find-principals", "-f", str(allowed), "-s", str(file)])
    if not found.returncode and (at := found.stdout.split()[0].decode()).isdigit():
        done = _run(["ssh-keygen", "-Y", "verify", "-f", str(allowed), "-I", at, *common], data)
        return "" if done.returncode else signers[int(at)]["name"], ""
    done = _run(["ssh-keygen", "-Y", "check-novalidate", *common], data)
    return "", "" if done.returncode else os.fsdecode(done.stdout).split()[-1]


def _verify_gpg(file: Path, data: bytes, signers: list[dict[str, str]]) -> tuple[str, str]:
    # A keyring of our own: only the keys that policy holds count, whatever the user trusts.
    gpg = ["gpg", "--homedir", str(file.parent), "--batch", "--no-autostart", "--status-fd=1"]
    names: dict[bytes, str] = {}
    for signer in signers:
        if "PGP" in signer["key"][:20]:
            imported = _run([*gpg, "--import"], signer["key"].encode()).stdout
            names |= dict.fromkeys(
                re.findall(rb"(?m)^\S+ IMPORT_OK \d+ (\w+)", imported), signer["name"]
            )
    done = _run([*gpg, "--no-auto-key-retrieve", "--verify", str(file), "-"], data)
    valid = re.search(rb"(?m)^\[GNUPG:\] VALIDSIG .* (\w+)\r?$", done.stdout)
    if valid and not done.returncode and re.search(rb"(?m)^\[GNUPG:\] GOODSIG ", done.stdout):
        return names.get(valid[1], ""), valid[1].decode()
    stranger = re.search(rb"(?m)^\[GNUPG:\] (?:NO_PUBKEY|EXPKEYSIG|REVKEYSIG) (\w+)", done.stdout)
    return "", stranger[1].decode() if stranger else ""
