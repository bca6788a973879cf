"""Written maps, `sharding`, and shares of a suite across clones."""

import json

import pytest
from suites import MAP, NOTING, PYTEST, Suite, a_test
from test_forks import TWO

RUN = '#!/bin/sh\nfor n; do basename "$n" .txt >> "$OUT/ran"; grep -q ok "$n" || exit 7; done\n'
FILES = {"run": RUN, "qa/a.txt": "ok", "qa/b.txt": "ok"}
SHARDS = [
    {"id": n, "checks": [["sh", "run", f"qa/{n}.txt"]], "covers": [f"qa/{n}.txt"]} for n in "ab"
]
PARENT = ["sh", "-c", "sh run qa/*"]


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
def test_a_matrix_admits_its_own_map_and_needs_some_test_to_have_run(repo):
    Suite(
        repo,
        TWO | {".click/config.toml": f"[checks.unit]\nrun = {json.dumps(PYTEST)}\n"},
        check="unit",
    )
    assert "runs whole" in repo.click("verify", "--part", "1/2").stderr
    assert len(repo.notes("shards")) == 1
    repo.commit({"pytest.ini": "[pytest]\npython_functions = check_*\n"})
    for part in ("1/2", "2/2"):
        assert "whole" not in repo.click("verify", "--part", part).stderr
    assert "ran any test" in repo.click("check", exits=1).stdout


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


def sleeper(*lines, head="import time"):
    return a_test(*lines, "time.sleep(0.1)", head=head)


@pytest.mark.slow
def test_init_proposes_a_map_and_touches_nothing_else(repo):
    slow = "import time\n" + "".join(f"def test_{n}():\n    time.sleep(0.3)\n" for n in range(2))
    files = {
        "tests/conftest.py": NOTING,
        "tests/test_a.py": sleeper("app.READY = 1", head="import app, time"),
        "tests/test_b.py": sleeper("assert app.READY", head="import app, time"),
        "tests/test_c.py": sleeper("open('x.local', 'w').close()"),
        "tests/test_d.py": sleeper("open('x.local', 'w').close()"),
        "tests/test_slow.py": slow,
    }
    head = repo.commit(files)
    assert "sharding init" in repo.click("sharding", "status").stdout
    repo.click("sharding", "init", "--", *PYTEST)
    assert (repo.git("rev-parse", "HEAD"), repo.git("status", "--porcelain", "-uall")) == (
        head,
        f"?? {MAP}",
    )
    (entry,) = json.loads(repo.read(MAP))["entries"]
    assert sorted(entry["together"]) == [
        [f"tests/test_{n}.py" for n in pair] for pair in ("ab", "cd")
    ]
    assert list(entry["split"]) == ["tests/test_slow.py"]
    assert "commit it" in repo.click("sharding", "status").stdout
    repo.commit()
    repo.click("sharding", "refresh")
    assert "Next: nothing" in repo.click("sharding", "status").stdout

    edited = repo.read(MAP).replace('"file"', '"function"').replace("test_slow.py#1", "mine")
    repo.commit({MAP: edited, "tests/test_new.py": sleeper()})
    said = repo.click("sharding", "refresh").stdout
    assert "edited by hand" in said and '+        "tests/test_new.py"' in said
    assert repo.read(MAP) == edited


def test_init_keeps_a_short_suite_whole_and_refuses_a_failing_one(repo):
    assert "best kept whole" in repo.click("sharding", "init", "--", *PYTEST).stdout
    repo.click("sharding", "refresh")
    repo.write({"app.py": ""})
    assert "must pass" in repo.click("sharding", "init", "--", *PYTEST, exits=1).stderr
    assert "by hand" in repo.click("sharding", "init", "--", "make", "test", exits=2).stderr
    assert not (repo.path / MAP).exists()


@pytest.mark.slow
def test_a_receipt_says_that_it_was_sharded_and_policy_can_refuse_that(repo):
    config = f"[checks.unit]\nrun = {json.dumps(PYTEST)}\n"
    suite = Suite(repo, TWO | {".click/config.toml": config}, check="unit").settle()
    repo.commit({"one.py": "VALUE = 22\n"})
    assert suite.verify() == "a"
    receipt = repo.json("check")["commits"][0]["checks"][0]["receipt"]
    assert (
        receipt["shards"]["count"],
        receipt["shards"]["reused"],
        receipt["lineage"]["mode"],
    ) == (2, 1, "reused")
    repo.commit({"data.txt": "no"})
    repo.click("check", exits=1)
    repo.commit(
        {"data.txt": "ok\n", ".click/config.toml": config + "[receipts]\nallow_sharded = false\n"}
    )
    assert "not sharded" in repo.click("check", exits=1).stdout
    assert repo.json("check", "--run")["commits"][0]["checks"][0]["receipt"]["shards"] is None


@pytest.mark.slow
def test_clones_share_a_suite_and_check_is_the_gate(repo):
    config = f'[checks.unit]\nrun = {json.dumps(PYTEST)}\n[checks.lint]\nrun = ["true"]\n'
    more = {"tests/test_c.py": a_test("pass"), ".click/config.toml": config}
    seconds = {"tests/test_a.py": 1, "tests/test_b.py": 1, "tests/test_c.py": 2}
    Suite(repo, TWO | more, check="unit", seconds=seconds).settle()
    repo.sh(
        "git init -q --bare ../remote.git; git remote add origin ../remote.git; git push -q origin main"
    )
    repo.click("sync")
    repo.commit({"one.py": "VALUE = 22\n"})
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
    assert ran == [["c"], ["a", "b"]]
    gate.click("sync")
    assert "in 2 parts" in gate.click("check").stdout
    gate.click("receipt", "verify", "-", feed=gate.click("receipt", "export").stdout)
    assert "I from 1 to N" in gate.click("verify", "--part", "3/2", exits=2).stderr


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
