"""Signed receipts, and receipts as files."""

import base64
import json
from hashlib import sha256

import pytest
from test_receipts import CONFIG, GREP, covered, refused, replace_receipt, stranger

from clickgit.receipts.model import Receipt


@pytest.fixture(params=["ssh", "openpgp"])
def new_key(request, repo):
    """Makes a key, has Git sign with it, and returns the policy that allows it."""

    def make(name):
        if request.param == "ssh":
            repo.sh(f"ssh-keygen -q -t ed25519 -N '' -f ~/{name}")
            key, public = f"~/{name}", repo.sh(f"cat ~/{name}.pub").stdout
        else:
            key = f"{name}@example.invalid"
            repo.sh(f"gpg --batch --passphrase '' --quick-generate-key {key} ed25519")
            public = repo.sh(f"gpg --export --armor {key}").stdout
        repo.sh(f"git config gpg.format {request.param}; git config user.signingKey '{key}'")
        return f"[[receipts.signers]]\nname = '{name}'\nkey = {json.dumps(public)}\n"

    yield make
    repo.sh("gpgconf --kill gpg-agent")


@pytest.mark.slow
def test_only_signers_that_the_base_names_count(repo, new_key):
    definition = repo.define(unit=GREP)[CONFIG] + "[receipts]\nrequire_signature = true\n"
    base = repo.commit({CONFIG: definition + new_key("release")})
    repo.named("unit").runs()
    assert covered(repo)["assurance"] == "signed by release"
    clone = stranger(repo)
    receipt = covered(clone, "--base", base, "--ci")["receipt"]

    clone.commit({"data.txt": "no\n"})
    moved = Receipt.model_validate(receipt | {"tree": clone.git("rev-parse", "HEAD^{tree}")})
    replace_receipt(clone, moved.with_digest().line.decode())
    assert "signature does not match" in refused(clone)

    repo.commit({CONFIG: repo.read(CONFIG) + new_key("newcomer")})
    assert covered(repo)["assurance"] == "signed by newcomer"
    why = refused(stranger(repo), "--base", base)
    assert "demands a signature" in why
    assert "not an allowed signer" in why


def test_a_signing_failure_is_reported_and_the_receipt_is_unsigned(repo):
    repo.commit(repo.define(unit=GREP))
    repo.sh("git config gpg.format ssh; git config user.signingKey ~/gone")
    done = repo.click("check", "--run")
    assert "Signing failed" in done.stderr
    assert "unsigned-integrity-only" in done.stdout


@pytest.mark.parametrize("form", ["json", "in-toto"])
@pytest.mark.slow
def test_export_and_verify(repo, new_key, form):
    repo.commit({CONFIG: repo.define(unit=GREP)[CONFIG] + new_key("release")})
    hint = repo.click("receipt", "export", exits=1).stderr.rpartition("Run: ")[2]
    repo.sh(hint)
    text = repo.click("receipt", "export", "--format", form).stdout
    assert "valid: signed by release" in repo.click("receipt", "verify", "-", feed=text).stdout
    outside = repo.click("receipt", "verify", "-", feed=text, cwd=repo.room.out).stdout
    assert "not an allowed signer" in outside

    document = json.loads(text)
    if form == "json":
        document["receipts"][0]["platform"] = "other"
    else:
        statement = json.loads(base64.b64decode(document["payload"]))
        assert statement["subject"][0]["digest"] == {"gitCommit": repo.git("rev-parse", "HEAD")}
        assert statement["predicate"]["passedTests"] == ["unit"]
        statement["subject"][0]["digest"]["gitCommit"] = "0" * 40
        document["payload"] = base64.b64encode(json.dumps(statement).encode()).decode()
    assert (
        "INVALID" in repo.click("receipt", "verify", "-", feed=json.dumps(document), exits=1).stdout
    )


def test_clicks_own_envelope_is_verified_by_its_digest(repo):
    normal = '{"coverage":{"excluded":["a","é"]},"evidence":[{"source_key":"1"},{"source_key":"2"}],"version":2}'
    receipt = json.loads(normal)
    receipt["evidence"].reverse()
    receipt["coverage"]["excluded"].reverse()
    envelope = {"version": 1, "assurance": "unsigned-integrity-only", "receipt": receipt}
    envelope["receipt_digest"] = sha256(normal.encode()).hexdigest()
    for exits in (0, 1):
        repo.write({"r.json": json.dumps(envelope, indent=2).encode("utf-16")})
        repo.click("receipt", "verify", "r.json", exits=exits)
        receipt["version"] = 3


@pytest.mark.parametrize(
    "text",
    ["", "[]", "3", '{"payloadType": 1}', '{"receipt_digest": 1}', "{}", "[" * 99_999],
    ids=lambda text: text[:20],
)
def test_a_file_that_is_no_receipt_gets_one_line(repo, text):
    assert len(repo.click("receipt", "verify", "-", feed=text, exits=2).stderr.splitlines()) == 1


def test_a_statement_must_say_passed_and_may_carry_other_parties_signatures(repo):
    repo.commit(repo.define(unit=GREP))
    repo.click("check", "--run")
    document = json.loads(repo.click("receipt", "export", "--format", "in-toto").stdout)
    document["signatures"] = [{"sig": base64.b64encode(b"\x30\x82\xff").decode()}]
    repo.click("receipt", "verify", "-", feed=json.dumps(document))
    failed = base64.b64decode(document["payload"]).replace(b"PASSED", b"FAILED")
    document["payload"] = base64.b64encode(failed).decode()
    repo.click("receipt", "verify", "-", feed=json.dumps(document), exits=1)
