"""What a fetch, a crash or Git's `gc` cannot take from our refs, and what we leave in Git."""

import json
import shutil

import pytest
from test_store import GREP, READ_ONLY_GIT
from test_sync import KEY

from clickgit.git.notes_tree import read_trees, repair, update_trees
from clickgit.git.objects import Objects
from clickgit.git.packs import MOST_PACKS
from clickgit.git.refs import FACTS, LARGEST_BLOB, MANIFESTS, MAPS, NOTES, RECEIPTS
from clickgit.git.repository import discover

GC = "git reflog expire --expire=now --all; git gc -q --prune=now"
SPECS = ["+refs/notes/*:refs/notes/*", "+refs/*:refs/*"]


def put(repo, ref, key, *lines):
    repository = discover(str(repo.path))
    update_trees(repository, Objects(repository), (ref,), lambda it: it.put_lines(key, lines))


def contents(repo, ref):
    repository = discover(str(repo.path))
    (notes,) = read_trees(repository, Objects(repository), ref)
    return {key: notes.lines(key) for key in notes.names()}


def fetch(repo, spec):
    repo.git("fetch", "-q", "--prune", "--update-head-ok", "origin", spec)
    repo.sh(GC)


def counts(repo):
    rows = (row.split(": ") for row in repo.git("count-objects", "-v").splitlines())
    return {name: int(number) for name, number in rows}


def loosen(repo):
    """As an earlier release left things: loose objects, and no private copy."""
    repo.sh(
        "mv .git/objects/pack ../packs; mkdir .git/objects/pack; rm -r .git/click/kept\n"
        "for it in ../packs/*.pack; do git unpack-objects -q < $it; done"
    )


def empty_object(repo, name):
    oid = repo.git("rev-parse", name)
    path = repo.path / ".git/objects" / oid[:2] / oid[2:]
    path.unlink()
    path.touch()


@pytest.mark.parametrize("ref", [NOTES, RECEIPTS, MAPS, FACTS])
def test_what_a_fetch_forces_on_a_ref_is_merged_as_sets(repo, remote, ref):
    put(remote, ref, "aa1", b"both", b"theirs")
    put(remote, ref, "bb1", b"only theirs")
    put(repo, ref, "aa1", b"both", b"ours")
    put(repo, ref, "cc1", b"only ours")
    fetch(repo, SPECS[1])
    merged = {"aa1": {b"both", b"ours", b"theirs"}, "bb1": {b"only theirs"}, "cc1": {b"only ours"}}
    assert contents(repo, ref) == merged
    assert repo.git("show", f"{ref}:aa/1").split() == ["both", "ours", "theirs"]
    repo.git("fsck", "--strict")


def test_an_oversized_note_from_a_fetch_does_not_hide_ours(repo, remote):
    put(remote, RECEIPTS, "aa1", b"x" * (2 << 20))
    put(repo, RECEIPTS, "aa1", b"ours")
    fetch(repo, SPECS[0])
    assert contents(repo, RECEIPTS) == {"aa1": {b"ours"}}


@pytest.mark.slow
@pytest.mark.parametrize("spec", SPECS)
def test_a_fetch_that_prunes_loses_nothing(repo, remote, spec):
    check = repo.named("unit").settles()
    repo.click("facts", "add", "shop", "1", "cart", "click", "opens")
    put(repo, MAPS, "aa1", b"map")
    trees = [f"{ref}^{{tree}}" for ref in LARGEST_BLOB]
    before = repo.git("rev-parse", *trees)
    fetch(repo, spec)
    assert repo.git("for-each-ref", "refs/notes") == ""
    repo.prefix = READ_ONLY_GIT
    check.is_reused()
    assert "opens" in repo.click("facts", "query", "shop").stdout
    repo.prefix = ()
    repo.click("check")
    check.is_reused()
    assert repo.git("rev-parse", *trees) == before
    repo.git("fsck", "--strict")


@pytest.mark.slow
@pytest.mark.parametrize("spec", SPECS)
@pytest.mark.parametrize("sending", ["click sync", "push -q --mirror"])
@pytest.mark.parametrize("prefix", [(), READ_ONLY_GIT], ids=["writable", "read-only"])
def test_a_fetch_undoes_no_revocation(repo, remote, spec, sending, prefix):
    repo.env |= KEY
    repo.commit(repo.define(unit=repo.room.flaky_line))
    repo.git("push", "-q")
    check = repo.named("unit").settles()
    repo.git(*sending.split())
    with repo.room.flakiness():
        check.fails("--fresh", saying="revoked")
        fetch(repo, spec)
        assert repo.git("rev-parse", RECEIPTS) == remote.git("rev-parse", RECEIPTS)
        repo.prefix = prefix
        check.fails()
    repo.prefix = ()
    repo.click("check", exits=1)
    repo.click("sync")
    remote.click("check", "main", exits=1)


def test_an_edit_with_git_notes_stands_and_is_kept_in_turn(repo, remote):
    head = repo.git("rev-parse", "HEAD")
    put(repo, RECEIPTS, head, b"old")
    repo.git("notes", "--ref=click/receipts", "add", "-fm", "edited")
    assert contents(repo, RECEIPTS) == {head: {b"edited"}}
    fetch(repo, SPECS[0])
    assert contents(repo, RECEIPTS) == {head: {b"edited"}}
    repo.git("fsck", "--strict")


def test_reading_leaves_a_fetched_ref_where_it_is(repo, remote):
    put(remote, RECEIPTS, "aa1", b"theirs")
    remote.git("notes", "--ref=click/receipts", "add", "-m", "more", "main")
    fetch(repo, SPECS[0])
    assert len(contents(repo, RECEIPTS)) == 2
    assert repo.git("rev-parse", RECEIPTS) == remote.git("rev-parse", RECEIPTS)


def test_everything_can_be_removed(repo):
    own = counts(repo)["count"]
    check = repo.script(GREP).runs()
    shutil.rmtree(repo.path / ".git/click")
    repo.sh(f"git update-ref -d {NOTES}; git update-ref -d {MANIFESTS}; {GC}")
    assert (counts(repo)["count"], counts(repo)["in-pack"]) == (0, own)
    check.runs()


@pytest.mark.parametrize(
    ("ref", "text"),
    [(NOTES, ""), (MANIFESTS, "junk\n"), (RECEIPTS, "\0" * 41), (MAPS, "1" * 40), (FACTS, "")],
    ids=repr,
)
def test_a_damaged_ref_is_repaired_whole(repo, ref, text):
    put(repo, ref, "aa1", b"packed")
    repo.git("pack-refs", "--all")
    put(repo, ref, "bb1", b"loose")
    repo.write({f".git/{ref}": text})
    repository = discover(str(repo.path))
    assert (repair(repository), repair(repository)) == ([f"repaired {ref}"], [])
    assert repo.git("show", f"{ref}:aa/1", f"{ref}:bb/1").split() == ["packed", "loose"]
    repo.sh(f"{GC}; git fsck --strict")
    assert repair(repository) == []


@pytest.mark.slow
@pytest.mark.parametrize("ref", [NOTES, MANIFESTS, RECEIPTS])
def test_a_hit_repairs_an_empty_ref(repo, remote, ref):
    check = repo.named("unit").settles()
    before = repo.git("rev-parse", f"{ref}^{{tree}}")
    repo.write({f".git/{ref}": "", ".git/refs/click/incoming/0a/0": ""})
    check.is_reused()
    assert repo.git("rev-parse", f"{ref}^{{tree}}") == before
    repo.sh("git fetch -q; git gc -q")


@pytest.mark.parametrize("damage", ["rm -f", "truncate -s 0", "truncate -s 40"])
def test_packs_that_git_lost_are_put_back(repo, damage):
    put(repo, FACTS, "aa1", b"fact")
    repo.sh(f"chmod u+w .git/objects/pack/*; {damage} .git/objects/pack/*.pack")
    assert contents(repo, FACTS) == {"aa1": {b"fact"}}
    repo.git("fsck", "--strict")


@pytest.mark.parametrize(("name", "left"), [("", []), (":aa", ["bb1"]), (":aa/1", ["bb1"])])
def test_an_empty_object_with_no_copy_costs_only_what_it_held(repo, name, left):
    put(repo, FACTS, "aa1", b"lost")
    put(repo, FACTS, "bb1", b"sound")
    loosen(repo)
    empty_object(repo, FACTS + name)
    assert f"repaired {FACTS}" in repair(discover(str(repo.path)))
    assert list(contents(repo, FACTS)) == left
    repo.sh(f"{GC}; git fsck --strict")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["plain", "sha256", "shared", "partial"])
def test_superseded_objects_go_unless_the_user_can_reach_them(room, kind):
    options = {"sha256": ["--object-format=sha256"], "shared": ["--shared=group"]}
    repo = room.repo("repo", *options.get(kind, []))
    repo.commit({"a": "old\n"})
    repo.commit({"a": "new\n"})
    if kind == "partial":
        repo.git("config", "uploadpack.allowFilter", "true")
        repo = repo.clone(f"file://{repo.path}", "partial", "--filter=blob:none")
    for name in ("committed", "staged", "tagged", "graphed", "unwanted"):
        put(repo, FACTS, "aa1", name.encode())
        if name == "tagged":
            repo.git("tag", "backup", FACTS)
        elif name == "graphed":
            repo.git("commit-graph", "write", "--reachable")
    unwanted = repo.git("rev-parse", f"{FACTS}:aa/1")
    repo.commit({"b": "committed\n"})
    repo.write({"c": "staged\n"}).git("add", "c")
    before = counts(repo)
    for number in range(90):
        put(repo, FACTS, "aa1", b"%d" % number)
    after = counts(repo)
    assert after["count"] == before["count"]
    assert after["packs"] <= MOST_PACKS + 2
    assert after["in-pack"] < 250
    assert unwanted not in repo.git("cat-file", "--batch-all-objects", "--batch-check")
    shown = repo.git("show", "HEAD:b", ":c", "backup:aa/1", f"{FACTS}:aa/1")
    assert shown.split() == ["committed", "staged", "tagged", "89"]
    repo.git("fsck", "--strict")
    repo.sh(f"git update-ref -d {FACTS}; {GC}")
    assert contents(repo, FACTS) == {"aa1": {b"89"}}


@pytest.mark.slow
def test_rounds_of_edit_verify_and_sync_leave_no_loose_object(repo, remote):
    check = repo.named("unit")
    for number in range(30):
        repo.write({"data.txt": f"ok {number}\n"})
        if number % 2:
            repo.commit()
        check.runs()
        if number % 6 == 5:
            repo.git("push", "-q")
            repo.click("sync")
    found = counts(repo)
    assert found["count"] == len(repo.git("rev-list", "--objects", "HEAD").splitlines())
    assert found["packs"] <= MOST_PACKS + 1
    assert len(repo.notes("receipts")) == len(remote.notes("receipts")) == 15
    check.is_reused()
    repo.git("fsck", "--strict")


@pytest.mark.slow
def test_baselines_reach_a_remote_without_atomic_pushes_parts_first(repo, remote):
    repo.env |= KEY
    remote.git("config", "receive.advertiseAtomic", "false")
    hook = remote.path / "hooks/update"
    hook.write_text(f'#!/bin/sh\ntest "$1" != {MANIFESTS}\n')
    hook.chmod(0o755)
    repo.named("unit").runs()
    assert "hook declined" in repo.click("sync", exits=1).stderr
    assert remote.notes() == []
    hook.unlink()
    assert json.loads(repo.click("sync", "--json").stdout)["sent"] == 1
    assert remote.git("ls-tree", "-r", MANIFESTS) == repo.git("ls-tree", "-r", MANIFESTS)
    assert remote.notes() == repo.notes()
