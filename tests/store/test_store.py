"""Evidence in Git: what is stored, what never is, and what damage and crashes cost."""

import hashlib
import json
import shutil
import sys
import time

import pytest

from clickgit.base.lines import canonical
from clickgit.git.notes_tree import read_trees, update_trees
from clickgit.git.objects import Objects
from clickgit.git.refs import NOTES
from clickgit.git.repository import discover
from clickgit.store.key import Key
from clickgit.store.pass_format import KEPT_PER_CHECK
from clickgit.store.seal import sealed

GREP = "grep -q ok data.txt"


def rewrite_note(repo, text):
    repo.git("notes", "--ref=click/baselines", "add", "-f", "-F", "-", feed=text)


def test_a_pass_is_a_note_on_the_commit_and_touches_nothing_else(repo):
    repo.git("notes", "add", "-m", "mine")
    state = "git rev-parse HEAD refs/notes/commits; cksum .git/index .git/config; ls -A"
    before = repo.sh(state).stdout
    repo.script(GREP).runs()
    entry = json.loads(repo.git("log", "--notes=click/baselines", "--format=%N"))
    assert (entry["v"], entry["kind"], entry["commit"]) == (2, "pass", before.split()[0])
    stored = repo.git("ls-tree", "-r", "--name-only", "refs/click/manifests").splitlines()
    assert sorted(path.rpartition("/")[2] for path in stored) == sorted(entry["parts"])
    assert repo.sh(state).stdout == before
    repo.git("fsck", "--strict")


def test_no_object_holds_a_secret_or_its_plain_hash(repo):
    repo.write({"a.local": "MARK-ignored", "data.txt": "MARK-dirty"})
    check = repo.script("cat a.local data.txt; test ! -e MARK-argv; test ! -e $BLAND")
    check.settles(env={"BLAND": "MARK-variable"})
    objects = repo.git("cat-file", "--batch-all-objects", "--batch")
    assert "MARK-" not in objects
    for secret in (b"MARK-ignored", b"MARK-dirty", b"MARK-variable"):
        for data in (secret, b"blob %d\0" % len(secret) + secret):
            for name in ("sha1", "sha256", "md5", "blake2b"):
                assert hashlib.new(name, data).hexdigest()[:24] not in objects


def test_the_index_can_be_deleted_or_damaged(repo):
    check = repo.script(GREP).runs()
    for path in (repo.path / ".git/click/index").rglob("*"):
        if path.is_file():
            path.write_bytes(path.read_bytes()[:-3] + b"bad")
    check.is_reused()
    shutil.rmtree(repo.path / ".git/click/index")
    check.is_reused()
    repo.write({"data.txt": "no\n"})
    check.fails()


@pytest.mark.parametrize(
    "damage",
    [
        lambda line: line[: len(line) // 2],
        lambda line: line.replace('"seconds":0', '"seconds":9'),
        lambda line: line.replace('"v":2', '"v":3'),
        lambda line: '[1]\n{"v":1,"time":1e9,"kind":[]}\n' + "[" * 100_000,
    ],
    ids=["truncated", "edited", "later version", "nonsense"],
)
def test_a_damaged_note_costs_a_rerun(repo, damage):
    check = repo.script(GREP).runs()
    rewrite_note(repo, damage(canonical(repo.notes()[0]).decode()))
    check.settles()


@pytest.mark.parametrize(
    "loss",
    [
        "git notes --ref=click/baselines remove",
        "git update-ref -d refs/click/manifests; rm -r .git/click/index .git/click/kept",
        "echo junk > .git/click/key",
        "rm -r .git/click",
        "rm -rf .git/objects/pack/* .git/click/index .git/click/kept/pack",
        "echo junk > .git/refs/notes/click/baselines; rm -r .git/click/kept",
    ],
)
def test_lost_evidence_costs_a_rerun(repo, loss):
    check = repo.script(GREP).runs()
    repo.sh(loss)
    check.settles()


def test_entries_of_a_later_version_are_kept(repo):
    later = {"v": 3, "time": time.time(), "future": True}
    rewrite_note(repo, json.dumps(later))
    repo.script(GREP).settles()
    assert later in repo.notes()


def test_a_failure_on_the_same_inputs_revokes_every_pass_on_them(repo):
    check = repo.script(repo.room.flaky_line).runs().runs("--fresh")
    with repo.room.flakiness():
        check.is_reused().fails("--fresh", saying="revoked")
    assert [entry["kind"] for entry in repo.notes()] == ["revocation"] * 2
    shutil.rmtree(repo.path / ".git/click/index")
    check.settles(saying="flaky")
    assert repo.json("status")["checks"][0]["flaky"]


def test_baselines_are_capped_and_old_ones_expire(repo):
    check = repo.script(GREP)
    for number in range(KEPT_PER_CHECK + 2):
        check.runs(env={"N": str(number)})
    entries = repo.notes()
    assert len(entries) == KEPT_PER_CHECK
    assert repo.git("rev-list", "--count", NOTES) == "1"
    key = Key((repo.path / ".git/click/key").read_bytes())
    rewrite_note(repo, canonical(sealed(key, entries[0] | {"time": time.time() - 4e6})).decode())
    assert repo.json("gc")["baselines"] == 0
    assert repo.git("ls-tree", "-r", "refs/click/manifests") == ""


def test_a_ref_that_moved_meanwhile_is_merged_not_overwritten(repo):
    repository = discover(str(repo.path))
    objects, ref, raced = Objects(repository), "refs/click/test", []

    def edit(notes):
        notes.put_lines("aa11", [b"ours"])
        if not raced:
            raced.append(True)
            update_trees(repository, objects, (ref,), lambda it: it.put_lines("aa22", [b"theirs"]))

    update_trees(repository, objects, (ref,), edit)
    assert sorted(read_trees(repository, objects, ref)[0].names()) == ["aa11", "aa22"]


def test_a_lock_left_on_our_ref_is_cleared(repo):
    repo.script("true").runs()
    repo.sh("touch -d '-1 min' .git/refs/notes/click/baselines.lock")
    repo.script(GREP).runs()
    assert len(repo.notes()) == 2


READ_ONLY_GIT = (
    *("unshare", "--map-current-user", "--keep-caps", "--mount", "sh", "-c"),
    'mount --bind .git .git; mount -o remount,ro,bind .git; exec "$@"',
    "-",
)


@pytest.mark.parametrize("has_key", [False, True])
def test_a_read_only_git_folder_uses_the_outbox_until_somebody_can_write(repo, has_key):
    if has_key:
        repo.click("status")
    repo.prefix = READ_ONLY_GIT
    check = repo.script("cat data.txt").settles()
    assert (check.last.stdout, repo.notes()) == ("ok\n", [])
    repo.prefix = ()
    check.is_reused()
    assert len(repo.notes()) == 1
    repo.prefix = READ_ONLY_GIT
    check.is_reused()


def test_what_waits_for_one_clone_does_not_reach_the_next_at_its_path(repo):
    repo.prefix = READ_ONLY_GIT
    repo.click("facts", "add", "shop", "1", "cart", "click", "opens")
    repo.sh("mv .git ../first.git; git init -q")
    assert json.loads(repo.click("facts", "log", "--json").stdout)["count"] == 0


def test_a_hit_loads_none_of_the_slow_modules(repo):
    repo.commit(repo.define(unit=GREP))
    code = "from clickgit.entry import main; main()"
    for words in (("--", "cat", "data.txt"), ("unit",)):
        argv = (sys.executable, "-X", "importtime", "-c", code, "verify", *words)
        log = [repo.run(*argv).stderr for _ in range(3)][-1].partition("| site\n")[2]
        loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
        assert "reused" in log
        slow = "pygit2 pydantic typer rich pathspec json re typing enum subprocess hashlib"
        slow += " cryptography collections"
        assert not loaded & set(slow.split())


@pytest.mark.parametrize("change", ["echo no > c/a", "echo no > c/b", "rm c/a", "touch off"])
def test_the_shortcut_of_later_hits_misses_no_change(repo, change):
    repo.sh("mkdir c; echo ok > c/a; sleep 0.1")
    check = repo.script("cat c/a; test ! -e off; ! grep -r no c").runs().is_reused().is_reused()
    assert list(repo.path.glob(".git/click/index/sweeps/*"))
    repo.sh(change)
    check.fails()


def test_a_damaged_letter_leaves_the_outbox(repo):
    check = repo.script(GREP).runs()
    repo.write({".git/click/outbox/cut-short": "click1"})
    check.is_reused()
    assert not list(repo.path.glob(".git/click/outbox/*"))


def test_a_failure_that_spoils_the_output_revokes_the_older_passes_too(repo):
    check = repo.script(
        f"echo bad > out.local; {repo.room.flaky_line} || exit; echo ok > out.local"
    )
    check.runs().runs("--fresh")
    with repo.room.flakiness():
        check.fails("--fresh", saying="revoked")
    assert [entry["kind"] for entry in repo.notes()] == ["revocation"] * 2
