"""Written maps, `sharding`, and shares of a suite across clones."""

import json

import pytest
from suites import MAP, PYTEST, UNITTEST, Suite

RUN = '#!/bin/sh\nfor n; do basename "$n" .txt >> "$OUT/ran"; grep -q ok "$n" || exit 7; done\n'
FILES = {"run": RUN, "qa/a.txt": "ok", "qa/b.txt": "ok"}
SHARDS = [
    {"id": n, "checks": [["sh", "run", f"qa/{n}.txt"]], "covers": [f"qa/{n}.txt"]} for n in "ab"
]
PARENT = ["sh", "-c", "sh run qa/*"]
CONFIG = f'[checks.unit]\nrun = {json.dumps(PARENT)}\nignore_env = ["OUT"]\n'


def named(repo, more_config="", **entry):
    files = FILES | {".click/config.toml": CONFIG + more_config}
    return Suite(repo, files, PARENT, check="unit", inventory=["qa/*.txt"], shards=SHARDS, **entry)


@pytest.fixture
def written(repo):
    return Suite(repo, FILES, PARENT, inventory=["qa/*.txt"], shards=SHARDS).settle()


def test_each_written_shard_has_its_own_baseline(written):
    assert written.after({"qa/a.txt": "ok too", "qa/b.txt": "no"}, exits=7) == "a b"
    assert "[b] failed" in written.last.stderr
    assert written.after({"qa/b.txt": "ok again"}) == "b"
    assert written.verify() == ""
    assert [it["check"] for it in written.repo.json("status")["checks"]] == ["sh -c 'sh run qa/*'"]


def test_a_file_that_no_shard_runs_is_never_skipped(written):
    assert written.after({"qa/c.txt": "no"}, exits=7) == "a b c"
    assert "qa/c.txt is covered by no shard" in written.last.stderr
    # This one is outside the inventory too, and only the parent would find it.
    assert "d" in written.after({"qa/c.txt": None, "qa/d": "ok"})
    assert "d" in written.after({"qa/d": "no"}, exits=7)


def test_what_only_the_parent_looks_for_is_an_input(repo):
    parent = ["sh", "-c", "test ! -e STOP && sh run qa/a.txt qa/b.txt"]
    suite = Suite(repo, FILES, parent, inventory=["qa/*.txt"], shards=SHARDS).settle()
    suite.after({"STOP": ""}, exits=1)


@pytest.mark.slow
def test_a_matrix_admits_its_own_map(repo):
    named(repo)
    assert "runs whole" in repo.click("verify", "--part", "1/2").stderr
    assert len(repo.notes("shards")) == 1
    repo.click("check")


def test_written_shards_follow_their_own_policy_where_nothing_is_observed(unobserved):
    entries = [
        {"checks": it["checks"], "reuse_if_only_changed": [f"qa/{n}.txt"]}
        for it, n in zip(SHARDS, "ba", strict=True)
    ]
    policy = {".click/evidence-reuse.json": json.dumps({"version": 1, "entries": entries})}
    suite = Suite(
        unobserved, FILES | policy, PARENT, inventory=["qa/*.txt"], shards=SHARDS
    ).settle()
    assert suite.after({"qa/a.txt": "ok too"}) == "a"


@pytest.mark.parametrize(("argv", "advice"), [(PYTEST, "pass -n"), (UNITTEST, "runs whole")])
def test_init_has_nothing_to_set_up_for_python(repo, argv, advice):
    repo.commit({"tests/__init__.py": "import os; os.mkdir(os.environ['OUT'] + '/ran')"})
    (report,) = json.loads(repo.click("sharding", "init", "--json", "--", *argv).stdout)["suites"]
    assert "nothing to set up" in report["message"] and advice in report["message"]
    assert (report["written"], report["entry"], report["diff"]) == (None, None, [])
    assert not (repo.path / MAP).exists() and not (repo.room.out / "ran").exists()


def test_init_leaves_other_commands_to_a_written_map(repo):
    assert "sharding init" in repo.click("sharding", "status").stdout
    assert "by hand" in repo.click("sharding", "init", "--", "make", "test", exits=2).stderr


@pytest.mark.slow
def test_a_receipt_says_that_it_was_sharded_and_policy_can_refuse_that(repo):
    suite = named(repo).settle()
    repo.commit({"qa/a.txt": "ok too"})
    assert suite.verify() == "a"
    receipt = repo.json("check")["commits"][0]["checks"][0]["receipt"]
    assert (
        receipt["shards"]["count"],
        receipt["shards"]["reused"],
        receipt["lineage"]["mode"],
    ) == (2, 1, "reused")
    repo.commit({"qa/b.txt": "no"})
    repo.click("check", exits=1)
    repo.commit(
        {"qa/b.txt": "ok", ".click/config.toml": CONFIG + "[receipts]\nallow_sharded = false\n"}
    )
    assert "not sharded" in repo.click("check", exits=1).stdout
    assert repo.json("check", "--run")["commits"][0]["checks"][0]["receipt"]["shards"] is None


@pytest.mark.slow
def test_clones_share_a_suite_and_check_is_the_gate(repo):
    named(repo, '[checks.lint]\nrun = ["true"]\n', seconds={"a": 1, "b": 2}).settle()
    repo.sh(
        "git init -q --bare ../remote.git; git remote add origin ../remote.git; git push -q origin main"
    )
    repo.click("sync")
    repo.commit({"qa/a.txt": "ok too"})
    repo.git("push", "-q", "origin", "main")
    gate, ran = repo.clone(repo.room.path / "remote.git", "gate"), []
    for part in (1, 2):
        gate.click("sync")
        assert ("part 2/2" in gate.click("check", exits=1).stdout) == (part == 2)
        job = repo.clone(repo.room.path / "remote.git", f"job{part}")
        job.click("sync")
        (repo.room.out / "ran").write_text("")
        job.click("verify", "--part", f"{part}/2")
        ran.append(sorted((repo.room.out / "ran").read_text().split()))
        job.click("sync")
    assert ran == [["b"], ["a"]]
    gate.click("sync")
    assert "in 2 parts" in gate.click("check").stdout
    gate.click("receipt", "verify", "-", feed=gate.click("receipt", "export").stdout)


def test_unobserved_shards_that_policy_carries_over_say_so(unobserved):
    repo, commands = unobserved, {n: [["cat", f"qa/{n}"]] for n in "ab"}
    shards = [{"id": n, "checks": it, "covers": [f"qa/{n}"]} for n, it in commands.items()]
    entries = {
        "shards": [{"check": "unit", "inventory": ["qa/*"], "shards": shards}],
        "reuse": [{"checks": it, "reuse_if_only_changed": ["*.md"]} for it in commands.values()],
    }
    files = {
        f".click/evidence-{n}.json": json.dumps({"version": 1, "entries": it})
        for n, it in entries.items()
    }
    repo.commit(files | repo.define(unit="cat qa/a qa/b") | {"qa/a": "", "qa/b": ""})
    repo.click("verify")
    repo.commit({"README.md": "more"})
    assert "current  every shard is current" in repo.click("status").stdout
    assert "every shard is current" in repo.click("verify", "--json").stdout
    assert "reused (policy)" in repo.click("check").stdout
    repo.write({"qa/c": ""})
    assert repo.json("status")["checks"][0]["state"] == "stale"
