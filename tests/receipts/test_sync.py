"""`sync` with bare remotes on disk."""

import hashlib
import json

import pytest
from test_push import RECEIPTS, push

KEY = {"CLICK_KEY": "0123456789abcdef" * 4}


def test_sync_says_what_is_wrong_with_the_remote(repo):
    assert "no remote" in repo.click("sync", exits=2).stderr
    assert "Cannot reach" in repo.click("sync", "../gone", exits=2).stderr


@pytest.mark.slow
def test_eight_clones_syncing_at_once_lose_nothing(repo, remote):
    remote.git("config", "receive.denyNonFastForwards", "true")
    clones = [repo.clone(remote.path, f"clone{n}") for n in range(8)]
    for number, clone in enumerate(clones):
        clone.commit({"data.txt": f"ok {number}\n"})
        clone.git("push", "-q", "origin", f"HEAD:refs/heads/b{number}")
        clone.named("unit").runs()
    syncs = [clone.start("git", "click", "sync") for clone in clones]
    assert [(sync.communicate()[1], sync.returncode) for sync in syncs] == [("", 0)] * 8
    assert len(remote.notes("receipts")) == 8
    repo.named("unit").runs()
    assert repo.json("sync") == {"remote": "origin", "received": 8, "sent": 1}
    assert repo.json("sync") == {"remote": "origin", "received": 0, "sent": 0}
    assert repo.git("rev-list", "--count", RECEIPTS) == "1"


def test_sixteen_local_writers_lose_no_receipt(repo):
    repo.commit(repo.define(**{f"c{n}": "true" for n in range(16)}))
    writers = [repo.start("git", "click", "verify", f"c{n}") for n in range(16)]
    assert [writer.wait() for writer in writers] == [0] * 16
    assert len({receipt["check"] for receipt in repo.notes("receipts")}) == 16


@pytest.mark.parametrize("env", [{}, KEY], ids=["receipts", "baselines too"])
@pytest.mark.slow
def test_a_revocation_reaches_peers_and_outlasts_their_copies(repo, remote, env):
    repo.env |= env
    repo.commit(repo.define(unit=repo.room.flaky_line))
    push(repo, "main")
    repo.named("unit").runs()
    repo.click("sync")
    peer = repo.clone(remote.path, "peer")
    peer.env |= env
    peer.click("sync")
    peer.click("check")
    with repo.room.flakiness():
        repo.named("unit").fails("--fresh")
    for clone in (repo, peer, repo):
        clone.click("sync")
        clone.click("check", exits=1)
    assert {entry["kind"] for entry in remote.notes("receipts") + remote.notes()} == {"revocation"}


@pytest.mark.parametrize(
    "text", ['{"v": 1, "time": 1e9}\nnot JSON', "x" * (2 << 20)], ids=["malformed", "huge"]
)
def test_a_bad_note_from_the_remote_is_skipped_with_a_message(repo, remote, text):
    remote.git("notes", "--ref=click/receipts", "add", "-F", "-", "main~", feed=text)
    repo.named("unit").runs()
    assert "skipped" in repo.click("sync").stderr
    assert len(repo.notes("receipts")) == 1
    remote.click("check", "main")


@pytest.mark.parametrize("env", [{}, KEY], ids=["receipts", "baselines too"])
@pytest.mark.slow
def test_no_marker_reaches_the_remote(repo, remote, env):
    repo.env |= env | {"BLAND": "MARK-variable"}
    repo.click("install", "pre-push")
    line = 'cat a.local data.txt; echo "$BLAND" | tr a-z A-Z; test ! -e "$BLAND"'
    repo.commit(repo.define(unit=(line, 'bind_env = ["BLAND"]\ninputs = ["a.local"]')))
    repo.write({"a.local": "MARK-ignored"}).git("switch", "-qc", "private")
    private = repo.commit({"data.txt": "MARK-branch"})
    repo.named("unit").runs()
    repo.git("switch", "-q", "main")
    repo.named("unit").runs()
    repo.script("test ! -e MARK-argv").runs()
    push(repo, "main")
    repo.click("sync")

    remote.click("check", "main")
    assert len(remote.notes()) == (2 if env else 0)
    objects = remote.git("cat-file", "--batch-all-objects", "--batch")
    objects += remote.sh(
        "git for-each-ref --format='%(refname)' | xargs -n1 git ls-tree -r"
    ).stdout.replace("/", "")
    secrets = [
        f"MARK-{name}".encode() for name in ("variable", "VARIABLE", "ignored", "branch", "argv")
    ]
    blobs = [b"blob %d\0" % len(secret) + secret for secret in secrets]
    hashes = [
        hashlib.new(n, data).hexdigest()
        for n in ("sha1", "sha256", "md5")
        for data in secrets + blobs
    ]
    tree = repo.git("rev-parse", "private^{tree}")
    assert [found for found in ("MARK-", private, tree, *hashes) if found[:20] in objects] == []


def test_with_a_shared_key_a_fresh_checkout_reuses_the_baselines(repo, remote):
    for number, (env, runs) in enumerate(
        [(KEY, True), (KEY, False), ({"CLICK_KEY": "x" * 32}, True)]
    ):
        repo.sh("rm -rf ../job")
        job = repo.clone(f"file://{remote.path}", "job", "--depth=1")
        job.env |= env
        job.click("sync", "--fetch-only")
        assert job.named("unit").verify() is runs
        job.click("sync")
        repo.commit({"README.md": str(number)})
        push(repo, "main")
    assert json.dumps(remote.notes()).count('"pass"') == 2


def test_a_token_in_a_url_is_not_shown(repo, remote):
    url = "https://user:MARK@example.invalid/r"
    repo.git("config", f"url.{remote.path}.insteadOf", url)
    assert repo.json("sync", url)["remote"] == "https://example.invalid/r"


@pytest.mark.parametrize("setting", ["fetch +refs/notes/*:refs/notes/*", "mirror true"])
def test_the_remotes_settings_cost_no_receipt_of_an_unpushed_commit(repo, remote, setting):
    repo.click("check", "--run")
    repo.commit({"data.txt": "ok, and not pushed\n"})
    repo.click("check", "--run")
    repo.git("config", "--add", *f"remote.origin.{setting}".split())
    repo.click("sync")
    assert [len({it["tree"] for it in each.notes("receipts")}) for each in (repo, remote)] == [2, 1]


def test_sync_says_that_it_cannot_write(repo, remote):
    mount = "mount --bind -o ro .git .git; git click sync"
    refused = repo.run("unshare", "--map-root-user", "--mount", "sh", "-ec", mount, exits=2)
    assert "Cannot write to" in refused.stderr
