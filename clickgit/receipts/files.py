"""Receipts as files: our own JSON, an in-toto statement in a DSSE envelope, and Click's."""

from __future__ import annotations

import json
from base64 import b64decode, b64encode
from hashlib import sha256
from typing import Any, Literal, NamedTuple, TypedDict

from pydantic import ValidationError

from clickgit.base.errors import Refusal
from clickgit.base.lines import canonical
from clickgit.inputs.commit import Commit
from clickgit.receipts.completion import Completion
from clickgit.receipts.finding import Finding
from clickgit.receipts.model import PAYLOAD_TYPE, Hex, Part, Receipt
from clickgit.receipts.signing import UNSIGNED, Signer, assess
from clickgit_policy.compiled import CONFIG

LARGEST_FILE = 8 << 20
_EDITED = "it was edited: the digest does not match"
_IN_TOTO = "application/vnd.in-toto+json"
_STATEMENT = "https://in-toto.io/Statement/v1"
_TEST_RESULT = "https://in-toto.io/attestation/test-result/v0.1"

Signers = list[dict[str, str]]


class Bundle(Part):
    format: Literal["git-click-receipts"]
    version: Literal[1]
    commit: Hex
    tree: Hex
    assurance: dict[str, str]  # as the exporter saw it; `receipt verify` finds out for itself
    receipts: list[Receipt]
    completion: Completion | None = None


class Signature(TypedDict):
    sig: str


class Envelope(TypedDict):
    """DSSE's."""

    payloadType: str
    payload: str
    signatures: list[Signature]


class Statement(NamedTuple):
    """One thing that a file claims, and how far it holds."""

    subject: str
    valid: bool
    assurance: str


def as_bundle(commit: Commit, findings: list[Finding], completion: Completion | None) -> Bundle:
    return Bundle(
        format="git-click-receipts",
        version=1,
        commit=commit.id,
        tree=commit.tree,
        assurance={found.name: found.assurance for found in findings},
        receipts=[receipt for found in findings for receipt in found.receipts],
        completion=completion,
    )


def as_envelope(commit: Commit, findings: list[Finding], signer: Signer) -> Envelope:
    receipts = [receipt.model_dump() for found in findings for receipt in found.receipts]
    configuration = {
        "name": CONFIG,
        "digest": {"gitBlob": commit.entries[CONFIG].oid},
        "annotations": {"receipts": receipts},
    }
    payload = canonical(
        {
            "_type": _STATEMENT,
            "subject": [{"digest": {"gitCommit": commit.id}}, {"digest": {"gitTree": commit.tree}}],
            "predicateType": _TEST_RESULT,
            "predicate": {
                "result": "PASSED",
                "configuration": [configuration],
                "passedTests": [found.name for found in findings],
            },
        }
    )
    signatures = [signer.sign(_IN_TOTO, payload)] if signer.is_wanted else []
    return {
        "payloadType": _IN_TOTO,
        "payload": b64encode(payload).decode(),
        "signatures": [{"sig": b64encode(text.encode()).decode()} for text in signatures],
    }


def verify_file(data: bytes, signers: Signers) -> list[Statement]:
    hint = "Give a file that `git click receipt export` or Click wrote."
    if len(data) > LARGEST_FILE:
        raise Refusal(f"The file is larger than the limit of {LARGEST_FILE >> 20} MiB.", hint)
    try:
        document = json.loads(data)
        if "receipt_digest" in document:
            return [_verify_click(document)]
        if "payloadType" in document:
            return _verify_envelope(document, signers)
        bundle = Bundle.model_validate(document)
        found = _verify_receipts(bundle.receipts, bundle.tree, signers)
        if done := bundle.completion:
            intact = done.digest == done.true_digest
            own = Statement(f"task {done.id[:12]}", intact, UNSIGNED if intact else _EDITED)
            return [own, *found] if bundle.receipts else [own]
        return found
    except json.JSONDecodeError as error:
        raise Refusal(f"The file is not JSON (line {error.lineno}: {error.msg}).", hint) from None
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise Refusal(
            f"The file is not a receipt ({place}: {error.errors()[0]['msg']}).", hint
        ) from None
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
        raise Refusal("The file is not a receipt in any known format.", hint) from None


def _verify_receipts(receipts: list[Receipt], tree: str, signers: Signers) -> list[Statement]:
    statements = [] if receipts else [Statement("the file", False, "it holds no receipt")]
    for receipt in receipts:
        subject = f"{receipt.check} on tree {receipt.tree[:12]}"
        if receipt.shards and receipt.shards.share:
            subject = f"part {'/'.join(map(str, receipt.shards.share))} of {subject}"
        assurance = assess(receipt.signature, PAYLOAD_TYPE, receipt.payload, signers)
        if not receipt.is_intact:
            statements.append(Statement(subject, False, _EDITED))
        elif receipt.tree != tree:
            statements.append(Statement(subject, False, f"the file claims it for tree {tree[:12]}"))
        else:
            statements.append(Statement(subject, not assurance.forged, assurance.text))
    return statements


def _verify_envelope(envelope: Envelope, signers: Signers) -> list[Statement]:
    payload = _decoded(envelope["payload"])
    statement = json.loads(payload)
    kinds = envelope["payloadType"], statement["_type"], statement["predicateType"]
    if kinds != (_IN_TOTO, _STATEMENT, _TEST_RESULT):
        raise ValueError(kinds)
    predicate = statement["predicate"]
    digests = {
        name: value for each in statement["subject"] for name, value in each["digest"].items()
    }
    embedded = predicate["configuration"][0]["annotations"]["receipts"]
    receipts = [Receipt.model_validate(each) for each in embedded]
    subject = f"the statement about {digests['gitCommit'][:12]}"
    if predicate["passedTests"] != list(dict.fromkeys(receipt.check for receipt in receipts)):
        return [Statement(subject, False, "it names other checks than its receipts do")]
    if predicate["result"] != "PASSED" or predicate.get("failedTests"):
        return [Statement(subject, False, "it does not say that the checks passed")]
    # DSSE has a verifier pass over other parties' signatures. Ours are armoured text.
    given = (_decoded(each["sig"]) for each in envelope["signatures"])
    texts: list[str | None] = [it.decode() for it in given if it.startswith(b"-----BEGIN ")]
    assurances = [assess(text, _IN_TOTO, payload, signers) for text in texts or [None]]
    own = [Statement(subject, not each.forged, each.text) for each in assurances]
    return own + _verify_receipts(receipts, digests["gitTree"], signers)


def _decoded(text: str) -> bytes:
    return b64decode(text, altchars=b"-_")  # DSSE allows either alphabet


def _verify_click(envelope: dict[str, Any]) -> Statement:
    if envelope.keys() != {"version", "assurance", "receipt", "receipt_digest"}:
        raise ValueError(envelope.keys())
    receipt = envelope["receipt"]
    subject = f"Click receipt, version {receipt['version']}"
    if (envelope["version"], envelope["assurance"]) != (1, UNSIGNED):
        return Statement(subject, False, "Click writes no such version or assurance")
    receipt["evidence"].sort(key=lambda item: item["source_key"])
    receipt["coverage"]["excluded"].sort()
    text = json.dumps(receipt, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    if sha256(text.encode()).hexdigest() != envelope["receipt_digest"]:
        return Statement(subject, False, _EDITED)
    return Statement(subject, True, UNSIGNED)
