"""What each release stored opens whole in this one."""

import json
import time
from pathlib import Path

import pytest
from make import KEY

from clickgit.agent.guarded import ledger
from clickgit.git.private_folder import PrivateFolder
from clickgit.git.repository import open_checkout
from clickgit.model.places import Site
from clickgit.store import journal
from clickgit.store.encryption import decrypt
from clickgit.store.format_one import upgraded
from clickgit.store.key import Key
from clickgit.store.seal import is_sealed
from clickgit.store.tasks import new_task, read_task
from room import clock

REFS = (
    "refs/notes/click/*:refs/notes/click/*",
    "refs/click/*:refs/click/*",
    "refs/samples/*:refs/samples/*",
)


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.bundle")), ids=lambda it: it.stem)
def old(request, repo):
    """A clone of the sample, on the day that it was made."""
    clone = repo.clone(request.param, "old")
    clone.git("fetch", "-q", "origin", *REFS)
    clone.prefix = clock((int(clone.git("log", "-1", "--format=%ct")) + 60 - time.time()) / 86_400)
    return clone


def test_policy_receipts_and_approvals_cover_the_commit(old):
    checks = old.json("check", "--base", "HEAD~")["commits"][0]["checks"]
    required = old.read(".click/config.toml").count("[checks.") + 1  # and the approval
    assert [it["covered"] for it in checks] == [True] * required
    old.click("receipt", "verify", "-", feed=old.click("receipt", "export").stdout)
    old.click("doctor")


def test_baselines_keep_their_seals_and_manifests(old):
    key, entries = Key(KEY.encode()), old.notes()
    assert {entry["kind"] for entry in entries} == {"pass", "revocation"}
    for entry in entries:
        assert is_sealed(key, entry)
    rows = [row.split() for row in old.git("ls-tree", "-r", "refs/click/manifests").splitlines()]
    blobs = {path.rpartition("/")[2]: oid for _, _, oid, path in rows}
    assert blobs.keys() == {name for entry in entries for name in entry.get("parts", ())}
    for name, oid in blobs.items():
        old.sh(f"git cat-file blob {oid} > ../part")
        stored, site = (old.room.path / "part").read_bytes(), Site("/r", "", "/r/.git", "/r/.git")
        assert (decrypt(key, name, stored), upgraded(key, name, stored, site)).count(None) == 1


def test_facts_keep_their_observations(old):
    (found,) = json.loads(old.click("facts", "log", "--json").stdout)["facts"]
    assert (found["fact"]["outcome"], found["score"]["confirmed_count"]) == ("opens", 1)


def test_upkeep_drops_nothing(old):
    before = [old.notes(ref) for ref in ("baselines", "receipts", "shards")]
    old.click("gc", env={"CLICK_KEY": KEY})
    assert all(before)
    assert [old.notes(ref) for ref in ("baselines", "receipts", "shards")] == before


def test_the_private_folder_keeps_its_contracts_tasks_and_journal(old):
    old.sh("mkdir .git/click; git archive refs/samples/private | tar -xmC .git/click")
    old.git("update-ref", "-d", "refs/notes/click/receipts")
    approval = old.json("check", "--base", "HEAD~", exits=1)["commits"][0]["checks"][-1]
    assert "changed under ctr_" in approval["why"]
    state = PrivateFolder(open_checkout(str(old.path)))
    (session,) = ledger.sessions(state)
    assert ledger.read(state, session).keys() == ledger.new_ledger("", "").keys()
    assert read_task(state, session).keys() == new_task("", "", "", "", None).keys()
    assert len(journal.read(state)) == old.read(".git/click/journal").count("\n") > 0
