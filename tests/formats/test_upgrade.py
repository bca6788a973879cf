"""This build beside the last release, which is taken from this repository's own history."""

import contextlib
import json
import subprocess
import sys
from pathlib import Path

import pytest
from contracts import Contractor
from make import KEY, POLICY
from suites import Suite, a_test, use_python
from test_store import READ_ONLY_GIT

from room import PYTEST, Repo

pytestmark = pytest.mark.slow

RELEASE = "edddd46"
PACKAGES = (".", "policy", "observers", "hooks")
NOTES = ("baselines", "receipts", "shards")
# It stands in for Python too, or the release's workers would be of this build.
LAUNCHER = """\
#!{}
import os, sys
if sys.argv[1:4] == ["-P", "-m", "clickgit"]:
    del sys.argv[1:4]
elif sys.argv[1].startswith("-"):
    os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
sys.executable, sys.path[:0] = __file__, {}
from clickgit.entry import main
sys.exit(main())
"""


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """Its files."""
    folder = tmp_path_factory.mktemp("release")
    argv = ("git", "archive", RELEASE, "clickgit", *PACKAGES[1:])
    archive = subprocess.run(argv, cwd=Path(__file__).parents[2], capture_output=True)
    if archive.returncode:
        pytest.fail(f"The release, {RELEASE}, is not in this clone: run `git fetch --unshallow`.")
    subprocess.run(("tar", "-xC", folder), input=archive.stdout, check=True)
    return folder


@pytest.fixture
def released(room, release):
    """While this is entered, `git click` is the release. No variable shows that, as it would bind."""
    programs = [room.out / "bin" / name for name in ("git-click", "click-gate")]
    programs[0].parent.mkdir()
    installed = room.path / "installed"

    @contextlib.contextmanager
    def using():
        release.rename(installed)
        for program in programs:
            program.write_text(
                LAUNCHER.format(sys.executable, [str(installed / it) for it in PACKAGES])
            )
            program.chmod(0o755)
        try:
            yield
        finally:
            installed.rename(release)  # an upgrade takes its files away
            for program in programs:
                program.unlink()

    return using


def versions(repo):
    return {line["v"] for line in repo.notes() if line["kind"] == "pass"}


def lines(repo):
    return {(ref, json.dumps(it, sort_keys=True)) for ref in NOTES for it in repo.notes(ref)}


def assert_no_part_is_lost(repo):
    stored = repo.git("ls-tree", "-r", "--name-only", "refs/click/manifests").replace("/", "")
    named = {it["commit"] + name for it in repo.notes() for name in it.get("parts", ())}
    assert named <= set(stored.split())


# For each kind of input: a check, and a change that it must notice.
KINDS = {
    "content": ("cat data.txt", "echo more >> data.txt"),
    "absence": ("test ! -e extra.local || true", "touch extra.local"),
    "listing": ("ls tests", "touch tests/new"),
    "link": ("cat link", "ln -sfn README.md link"),
    "mode": ("./tool", "chmod 700 tool"),
    "home": ('cat "$HOME/setting"', 'echo 2 > "$HOME/setting"'),
    "output": ("mkdir -p build; cp README.md build/copy", "rm build/copy"),
    "program": ("basename a/b", 'cp /usr/bin/basename "$OUT/bin"'),
    "refs": ("git describe --always", "git tag -am one v1"),
    "index": ("git ls-files", "git rm -q --cached app.py"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_released_pass_hits_until_its_input_changes(repo, released, kind):
    line, change = KINDS[kind]
    repo.sh('ln -s data.txt link; echo true > tool; chmod 755 tool; echo 1 > "$HOME/setting"')
    repo.commit()
    with released():
        check = repo.script(line).settles()
    check.is_reused().is_reused()
    assert versions(repo) == {1}
    repo.sh(change)
    check.settles()
    assert versions(repo) == {1, 2}


def test_so_does_one_that_read_its_empty_input(repo, released):
    with released():
        check = repo.script("cat").settles()
    check.is_reused().runs(feed="text")


def test_so_does_one_with_declared_inputs(repo, released):
    settings = 'inputs = ["*.local"]\ninput_commands = [["cat", "README.md"]]'
    repo.sh("echo 1 > a.local; ln -s data.txt b.local")
    repo.commit(repo.define(unit=("true", settings)))
    with released():
        check = repo.named("unit").settles()
    for name in ("a.local", "data.txt", "README.md"):
        before = repo.read(name)
        check.is_reused()
        repo.write({name: "other\n"})
        assert not repo.json("why", "unit", exits=None)["checks"][0]["reusable"]
        repo.write({name: before})


def test_a_variable_that_has_become_noise_costs_no_rerun_unless_it_is_bound(repo, released):
    repo.env["HOSTNAME"] = "builder"  # as in any container
    repo.commit(repo.define(unit="cat data.txt", bound=("true", 'bind_env = ["HOSTNAME"]')))
    with released():
        unit, bound = repo.named("unit").settles(), repo.named("bound").settles()
    unit.is_reused().runs(env={"LANG": "C"})
    bound.is_reused().runs(env={"HOSTNAME": None})


def test_a_released_pass_of_pytest_holds_only_in_its_own_work_tree(repo, released):
    with released():
        check = repo.check(*PYTEST).settles()
    assert "1 passed" in check.is_reused().last.stdout
    repo.git("worktree", "add", "-q", "../linked")
    repo.sh("cp -a . ../copy")
    for name in ("linked", "copy"):
        other = Repo(repo.room.path / name, repo.room)
        other.write({"app.py": "def answer():\n    return 0\n"}).check(*PYTEST).fails()
    check.is_reused()
    repo.write({"app.py": "def answer():\n    return 0\n"})
    check.fails(saying="app.py")


def test_a_suite_that_the_release_split_opens_and_then_runs_as_one(repo, released):
    files = {"tests/test_a.py": a_test("assert app.answer()"), "tests/test_b.py": a_test("pass")}
    use_python(repo, "3.12")  # which tells what functions ran
    repo.env["PATH"] = f"{repo.room.out}/bin:{repo.env['PATH']}"
    suite = Suite(repo, files, runner="pytest", granularity="function")
    with released():
        assert suite.verify() == "a b"
        repo.write({"tests/test_b.py": a_test("assert 1")})
        suite.verify()
        assert suite.verify() == ""
    assert versions(repo) == {1}
    assert suite.verify() == "a b"
    assert "its pass was made in forked shards" in suite.last.stderr
    assert suite.verify() == ""
    assert "a" in suite.replace("app.py", "42", "0", exits=1).split()
    assert suite.replace("app.py", "0", "42") == ""


def test_a_released_pass_that_was_not_observed_still_rests_on_its_policy(unobserved, released):
    repo, entry = unobserved, {"check": "unit", "reuse_if_only_changed": ["README.md"]}
    policy = {".click/evidence-reuse.json": json.dumps({"version": 1, "entries": [entry]})}
    repo.commit(repo.define(unit="cat data.txt") | policy)
    with released():
        check = repo.named("unit").runs()
    repo.write({"README.md": "more\n"})
    check.is_reused(saying="policy calls README.md safe")
    repo.write({"data.txt": "more\n"})
    check.runs()


def includes(new, old):
    """Whether a report says all that the old one did. It may say more."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(includes(new.get(k), it) for k, it in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(includes, new, old))
    return new == old


def test_each_report_says_what_the_release_did(room, released):
    repo = room.repo()
    repo.commit(POLICY)
    commands = (
        *(("status",), ("why",), ("log", "-n", "99"), ("check", "--base", "HEAD~")),
        *(("contract",), ("facts", "log"), ("sharding", "status")),
    )

    def reports():
        done = [repo.click(*it, "--json", exits=None) for it in commands]
        assert all(it.stdout for it in done), done
        return [json.loads(it.stdout) for it in done]

    with released():
        flaky = repo.script(room.flaky_line).runs()
        with room.flakiness():
            flaky.fails("--fresh")
        agent = Contractor(repo)
        agent.begin()
        agent.edit("pay/refund", "changed\n")
        agent.verify()
        agent.stop()
        repo.commit()
        for name in ("unit", "suite"):
            repo.click("verify", name)
        repo.click("facts", "add", "shop", "1", "cart", "click", "opens")
        repo.click("check", "--base", "HEAD~")
        before, exported, stored = reports(), repo.click("receipt", "export").stdout, lines(repo)
    assert {"pass", "revocation", "receipt", "approval"} <= {
        json.loads(line)["kind"] for _, line in stored
    }
    assert versions(repo) == {1}
    for new, old in zip(reports(), before, strict=True):
        assert includes(new, old), f"{new}\n{old}"
    repo.click("receipt", "verify", "-", feed=exported)
    repo.click("doctor")
    repo.click("gc")
    assert lines(repo) >= stored
    assert_no_part_is_lost(repo)
    flaky.runs(saying="flaky")


def test_the_release_does_no_harm_where_this_build_has_written(repo, released):
    repo.commit(repo.define(unit="grep -q ok data.txt", dated="date +%Y"))
    unit = repo.named("unit").runs()
    repo.named("dated").runs()
    repo.git("worktree", "add", "-q", "../linked")
    Repo(repo.room.path / "linked", repo.room).named("unit").is_reused()
    repo.click("check", "--run")
    stored = lines(repo)
    assert {it["v"] for it in repo.notes("receipts")} == {1, 2}
    with released():
        for command in ("status", "why", "log", "check", "doctor", "gc"):
            assert "Traceback" not in repo.click(command, exits=None).stderr
        repo.write({"data.txt": "no\n"})
        unit.fails()
        repo.write({"data.txt": "ok, again\n"})
        unit.settles()
        repo.click("gc")
    assert lines(repo) >= stored
    assert_no_part_is_lost(repo)
    unit.is_reused()
    repo.write({"data.txt": "ok\n"}).sh("rm -r .git/click/index")
    unit.is_reused()
    repo.click("check")


def test_nor_where_passes_of_this_build_still_wait_in_the_outbox(repo, released):
    repo.commit(repo.define(unit="grep -q ok data.txt"))
    repo.prefix = READ_ONLY_GIT
    unit = repo.named("unit").runs()
    repo.prefix = ()
    assert not repo.notes()
    with released():
        assert not repo.json("why", "unit", exits=None)["checks"][0]["reusable"]
        repo.click("check", exits=1)
        repo.click("gc")
    assert versions(repo) == {2}
    assert_no_part_is_lost(repo)
    unit.is_reused()


def test_the_release_heeds_a_revocation_by_this_build(repo, released):
    repo.commit(repo.define(unit=repo.room.flaky_line))
    with released():
        check = repo.named("unit").settles()
        repo.click("check")
    with repo.room.flakiness():
        check.fails("--fresh")
    with released():
        repo.click("check", exits=1)
        check.runs(saying="flaky")


@pytest.mark.parametrize("key", [KEY, None], ids=["one key", "own keys"])
@pytest.mark.parametrize("order", ["old new old", "new old new"])
def test_old_and_new_clones_share_a_remote_and_lose_nothing(repo, remote, released, key, order):
    repo.commit(repo.define(unit="grep -q ok data.txt", dated="date +%Y", other="cat app.py"))
    repo.git("push", "-q")
    clones = {name: repo.clone(remote.path, name) for name in ("old", "new")}
    builds = {"old": released, "new": contextlib.nullcontext}
    work = {"old": ("unit", "other"), "new": ("unit", "dated")}
    for name, clone in clones.items():
        clone.env["CLICK_KEY"] = key
        with builds[name]():
            for check in work[name]:
                clone.named(check).runs()
            clone.click("check", exits=1)
            clone.click("facts", "add", "shop", "1", name, "click", "opens")
    made = lines(clones["old"]) | lines(clones["new"])
    shared = {it for it in made if key or it[0] != "baselines"}

    def sync(names):
        for name in names.split():
            before = lines(remote), lines(clones[name])
            with builds[name]():
                clones[name].click("sync", "--facts")
                clones[name].click("gc")
            assert lines(remote) >= before[0]
            assert lines(clones[name]) >= before[1]
            for it in (clones[name], remote) if key else (clones[name],):
                assert_no_part_is_lost(it)

    sync(order)
    assert lines(remote) >= shared
    # Each now has a reason to write the very notes that hold the other's lines.
    for name, clone in clones.items():
        with builds[name]():
            clone.named("unit").runs("--fresh")
    sync(order)
    assert lines(clones["new"]) >= shared
    clones["new"].click("check")
    for name, clone in clones.items():
        clone.sh("rm -r .git/click/index")
        with builds[name]():
            assert json.loads(clone.click("facts", "log", "--json").stdout)["count"] == 2
            for check in work[name]:
                clone.named(check).is_reused()
    clones["new"].named("other").runs()  # the release made that pass, and at another path
    late = repo.clone(remote.path, "late")
    late.env["CLICK_KEY"] = key
    late.click("sync", "--fetch-only")
    assert late.named("dated").verify("--brief") == (key is None)
