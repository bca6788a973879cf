"""`check --run`: what a run may vouch for, and the hints after it."""

import pytest
from test_receipts import CONFIG, GREP, covered, refused, stranger

from room import wait_for

REWRITING = "echo >> data.txt"


def demanding(repo, line, demand):
    return repo.commit({CONFIG: f"{repo.define(unit=line)[CONFIG]}[receipts]\n{demand}\n"})


def test_a_pass_that_can_earn_no_receipt_covers_the_commit_once(repo):
    repo.commit(repo.define(unit=REWRITING))
    assert "earned no receipt" in covered(repo, "--run")["why"]
    assert "not kept" in refused(repo)


@pytest.mark.parametrize(
    ("line", "options"), [(REWRITING, ()), (GREP, ()), (GREP, ("--ci", "--base", "HEAD"))]
)
def test_no_run_here_meets_a_demand_for_another_platform(repo, line, options):
    demanding(repo, line, 'platforms = ["darwin"]')
    found = covered(repo, "--run", *options, exits=1)
    assert "demands a run on darwin" in found["why"]
    assert found["mend"].startswith("on darwin")


@pytest.mark.slow
@pytest.mark.parametrize(("line", "hint"), [(REWRITING, "that cause"), (GREP, "user.signingKey")])
def test_only_a_run_in_ci_needs_no_signature(repo, line, hint):
    demanding(repo, line, "require_signature = true")
    assert hint in covered(repo, "--run", exits=1)["mend"]
    repo.git("checkout", ".")
    covered(repo, "--run", "--ci", "--base", "HEAD")


def test_the_hint_repeats_a_failure_of_a_commit_that_is_not_checked_out(repo):
    repo.commit(repo.define(unit=GREP))
    repo.commit({"data.txt": "no\n"})
    repo.commit({"data.txt": "ok\n"})
    hint = covered(repo, "--run", "HEAD~", exits=1)["mend"]
    assert "it failed" in repo.sh(hint, exits=1).stdout


def test_a_failure_revokes_the_receipt_from_a_temporary_checkout(repo):
    repo.commit(repo.define(unit=f"cat app.py; {repo.room.flaky_line}"))
    covered(repo.write({"app.py": "edited"}), "--run")
    with repo.room.flakiness():
        repo.named("unit").fails()
        repo.git("checkout", ".")
        repo.named("unit").fails(env={"OTHER": "variable"})
        covered(stranger(repo))
        repo.named("unit").fails("--fresh", saying="is revoked")
    refused(repo)
    refused(stranger(repo))


def test_under_an_invalid_base_every_check_runs_as_its_valid_files_define_it(repo):
    base = repo.commit(repo.define(unit=GREP) | {".click/evidence-reuse.json": "{"})
    repo.commit({".click/evidence-reuse.json": None})
    assert covered(repo, "--run", "--ci", "--base", base)["ran"]
    repo.commit(repo.define(unit="true") | {"data.txt": "no\n"})
    assert "it failed" in refused(repo, "--run", "--ci", "--base", base)


def pause(name):
    return f"touch $OUT/at-{name}; until [ -e $OUT/{name} ]; do sleep 0.02; done"


def meanwhile(repo, name, line):
    wait_for((repo.room.out / f"at-{name}").exists)
    repo.sh(f"{line}; touch $OUT/{name}")


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["auto", "off"])
def test_a_visit_to_another_branch_during_the_run_covers_nothing(repo, mode):
    repo.env["CLICK_OBSERVER"] = mode
    repo.commit(repo.define(unit=f"{pause('a')}; cat helper; {pause('b')}"))
    repo.sh("git switch -qc fix; echo > helper; git add .; git commit -qm fix; git switch -q main")
    run = repo.start("git", "click", "check", "--run")
    meanwhile(repo, "a", "git switch -q fix")
    meanwhile(repo, "b", "git switch -q main")
    assert "not covered: it failed" in run.communicate()[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "second", "revision"),
    [("echo more > data.txt", "grep more data.txt", "HEAD~"), ("touch made", "cat made", "HEAD")],
)
def test_what_one_check_leaves_does_not_help_the_next(repo, first, second, revision):
    repo.commit(repo.define(first=first, second=second))
    repo.commit({"README.md": "later"})
    found = repo.json("check", "--ci", "--run", revision, exits=1)["commits"][0]["checks"]
    assert [it["covered"] for it in found] == [True, False]


@pytest.mark.slow
@pytest.mark.parametrize("more", ["", "; cat log.local; echo >> log.local"])
def test_a_warm_run_meets_no_demand_for_a_cold_one(repo, more):
    repo.write({"Makefile": "out.local: data.txt\n\tcp $< $@\n", "log.local": ""})
    demanding(repo, (f"make{more}", 'inputs = ["*.local"]'), "allow_warm = false")
    repo.sh("make")
    assert "remove its caches and build output" in covered(repo, "--run", exits=1)["mend"]
    repo.sh("rm out.local")
    covered(repo, "--run")


@pytest.mark.slow
def test_a_failure_in_another_clone_revokes_nothing_even_under_one_key(repo):
    repo.room.env["CLICK_KEY"] = repo.env["CLICK_KEY"] = "0123456789abcdef" * 4
    repo.commit(
        repo.define(unit=("cat setup.local", 'inputs = ["setup.local"]')) | {"setup.local": ""}
    )
    covered(repo, "--run")
    other = stranger(repo)
    other.named("unit").fails()
    assert "failed here" in refused(other)
    covered(stranger(other))


@pytest.mark.slow
def test_a_broken_edit_during_a_run_revokes_no_receipt(repo):
    repo.commit(repo.define(unit=f"{pause('a')}; {GREP}"))
    repo.sh("touch $OUT/a")
    covered(repo.write({"app.py": "edited"}), "--run")
    repo.sh("git checkout -q .; rm $OUT/a $OUT/at-a")
    run = repo.start("git", "click", "verify")
    meanwhile(repo, "a", "echo no > data.txt")
    assert run.wait() == 1
    covered(repo)


def test_a_failure_revokes_its_pass_whatever_goes_wrong_with_the_receipts(repo):
    repo.commit(repo.define(unit=repo.room.flaky_line))
    check = repo.named("unit").runs()
    faulty = (
        "import sys, clickgit.receipts.issue as it; it.ReceiptNotes = lambda *_: open('gone');"
        "del sys.argv[1:3]; from clickgit.entry import main; main()"
    )
    repo.prefix = ("python", "-c", faulty)
    with repo.room.flakiness():
        check.fails("--fresh")
    repo.prefix = ()
    check.runs()
