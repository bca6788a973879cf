"""Coverage in one clone: when a pass speaks for a commit, and when it does not."""

import json
import socket
import time

import pytest

from clickgit.receipts.model import Receipt
from room import PYTEST

GREP = "grep -q ok data.txt"
CONFIG = ".click/config.toml"
SAFE = {
    ".click/evidence-reuse.json": json.dumps(
        {"version": 1, "entries": [{"check": "unit", "reuse_if_only_changed": ["*.md"]}]}
    )
}
PYTEST_CONFIG = {CONFIG: f"[checks.unit]\nrun = {json.dumps(PYTEST)}\n"}


def covered(repo, *arguments, **options):
    return repo.json("check", *arguments, **options)["commits"][0]["checks"][0]


def refused(repo, *arguments, **options):
    return covered(repo, *arguments, exits=1, **options)["why"]


def stranger(repo, *options):
    """Another clone, with the notes and none of the baselines."""
    clone = repo.clone(f"file://{repo.path}", f"clone{time.monotonic_ns()}", *options)
    clone.git("fetch", "-q", "origin", "refs/notes/click/receipts:refs/notes/click/receipts")
    return clone


def test_a_pass_leaves_a_legible_receipt_on_the_commit(repo):
    repo.commit(repo.define(unit=GREP, optional=("false", "required = false")))
    found = covered(repo, exits=1)
    assert found["why"] == "no receipt covers this tree"
    repo.sh(found["mend"])
    receipt = json.loads(repo.git("log", "-1", "--notes=click/receipts", "--format=%N"))
    assert (receipt["check"], receipt["tree"]) == ("unit", repo.git("rev-parse", "HEAD^{tree}"))
    assert receipt["lineage"]["mode"] == "executed"
    assert receipt["lineage"]["baseline"] == repo.json("log")["runs"][0]["id"]
    assert "unit  covered: passed on this tree" in repo.click("check").stdout
    for options in ((), ("--bare",), ("--depth=1",)):
        assert covered(stranger(repo, *options))["assurance"] == "unsigned-integrity-only"
    assert repo.room.count() == 1


@pytest.mark.parametrize("mode", ["auto", "off"])
def test_verify_then_commit_amend_rebase_and_squash_need_no_second_run(repo, mode):
    repo.env["CLICK_OBSERVER"] = mode
    start = repo.commit(repo.define(unit=GREP))
    repo.commit({"app.py": "one"})
    repo.write({"data.txt": "ok too\n", "new.py": ""}).named("unit").runs()
    refused(repo)
    repo.commit()
    repo.write({"data.txt": "the work goes on"})
    covered(repo, env={"OTHER": "environment"})
    repo.git("checkout", ".")
    clone = stranger(repo)
    for line in (
        "git commit -q --amend -m reworded",
        f"git rebase -q --force-rebase {start}",
        f"git reset -q --soft {start}; git commit -qm squashed",
    ):
        clone.sh(line)
        covered(clone)
    assert repo.room.count() == 1


def test_a_range_judges_every_commit(repo):
    start = repo.commit(repo.define(unit=GREP))
    bad, good = repo.commit({"data.txt": "no\n"}), repo.commit({"data.txt": "ok again\n"})
    repo.named("unit").runs()
    commits = repo.json("check", f"{start}..HEAD", exits=1)["commits"]
    assert [(c["commit"], c["checks"][0]["covered"]) for c in commits] == [
        (good, True),
        (bad, False),
    ]
    assert "not a commit" in repo.click("check", "nonsense", exits=2).stderr
    assert "not a range" in repo.click("check", "a..b", exits=2).stderr
    assert "No named check" in repo.click("check", f"{start}~", exits=2).stderr


@pytest.mark.parametrize("mode", ["auto", "off"])
@pytest.mark.parametrize("hide", [":", "git update-index --skip-worktree data.txt"])
def test_a_bug_that_is_fixed_only_in_the_work_tree_is_not_covered(repo, mode, hide):
    repo.env["CLICK_OBSERVER"] = mode
    repo.commit(repo.define(unit=GREP) | {"data.txt": "no\n"})
    repo.write({"data.txt": "ok\n"}).sh(hide)
    repo.named("unit").runs()
    assert "other content in data.txt" in refused(repo)


@pytest.mark.parametrize(
    ("line", "change"),
    [
        ("cat extra", "touch extra"),
        ("test -f extra", "touch extra"),
        ("test -r extra", "touch extra"),
        ("cat extra", "ln -s data.txt extra"),
        ("cat extra/test_app.py", "ln -s tests extra"),
        ("ls | grep extra", "touch extra"),
        ("ls | grep extra", "mkdir extra; touch extra/a"),
        ("cd extra", "mkdir extra"),
        ("cd extra", "mkdir extra; touch extra/a"),
        ("test ! -e data.txt", "rm data.txt"),
        ("test ! -e tests", "rm -r tests"),
        ("! ls | grep tests", "rm -r tests"),
        ("test -x app.py", "chmod +x app.py"),
    ],
)
@pytest.mark.slow
def test_a_pass_that_needed_what_the_commit_does_not_have_is_not_covered(repo, line, change):
    repo.commit(repo.define(unit=line))
    repo.sh(change)
    repo.named("unit").runs()
    assert "its last pass does not count" in refused(repo)


def test_pytest_covers_a_commit_despite_unrelated_files_but_not_an_unseen_test(repo):
    repo.commit(PYTEST_CONFIG)
    repo.write({"scratch.txt": "", "notes/todo.md": "", "README.md": "dirty"}).click("verify")
    assert covered(repo)["receipt"]["lineage"]["authority"] == "observed"
    repo.commit({"guide/a.md": ""})
    covered(repo)
    repo.commit({"more/test_new.py": "def test():\n    assert False\n"})
    assert "more/test_new.py" in refused(repo)


def test_declared_and_outside_inputs_are_allowed_while_they_still_match(repo):
    repo.commit(repo.define(unit=("cat a.local $OUT/dep data.txt", 'inputs = ["a.local"]')))
    repo.sh("echo 1 > a.local; echo 1 > $OUT/dep; echo more >> data.txt")
    repo.named("unit").runs()
    repo.commit()
    for path in ("a.local", "$OUT/dep"):
        repo.sh(f"echo 2 > {path}")
        assert "changed" in refused(repo)
        repo.sh(f"echo 1 > {path}")
    assert covered(repo)["receipt"]["lineage"]["ignored_inputs"] == 1


@pytest.mark.parametrize("options", [(), ("--depth=1",)])
def test_elsewhere_another_tree_is_covered_only_as_far_as_policy_allows(repo, options):
    for policy, exits in (({}, 1), (SAFE, 0)):
        repo.commit(repo.define(unit=GREP) | policy)
        repo.named("unit").runs("--fresh")
        repo.commit({"README.md": f"edited {exits}"})
        clone = stranger(repo, *options)
        covered(clone, exits=exits)
    clone.commit({"tests/README.md": ""})
    refused(clone)


@pytest.mark.parametrize(
    ("variable", "line"), [("PYTEST_ADDOPTS", " ".join(PYTEST)), ("MAKEFLAGS", "make --version")]
)
def test_a_selection_variable_counts_only_from_the_definition(repo, variable, line):
    repo.commit(repo.define(unit=line))
    repo.named("unit").runs(env={variable: "-k answer"})
    assert f"${variable} was set" in refused(repo)
    repo.commit(repo.define(unit=(line, f"env = {{ {variable} = '-k answer' }}")))
    repo.named("unit").runs(env={"GNUMAKEFLAGS": "-j8"})
    covered(repo)


@pytest.mark.parametrize(
    ("setup", "why"),
    [
        ("git worktree add -q $OUT/other; ln -s other/src $OUT/site", "from another checkout"),
        ("cp -r src $OUT/site; echo 'V = 0' > $OUT/site/shop/__init__.py", "installed copy"),
        ("cp -r src $OUT/site; echo 2 > $OUT/site/shop/data", "installed copy"),
        ("cp -r src $OUT/site; git rm -q src/shop/part.py; git commit -qm x", "the commit lacks"),
        ("cp -r src $OUT/site", None),
    ],
)
def test_the_projects_code_must_be_the_commits(repo, setup, why):
    line = "PYTHONPATH=$OUT/site python -c 'import shop.part'; cat $OUT/site/shop/data"
    repo.commit(
        repo.define(unit=line)
        | {"src/shop/__init__.py": "V = 1\n", "src/shop/part.py": "", "src/shop/data": ""}
    )
    repo.sh(setup)
    repo.named("unit").runs()
    assert why in refused(repo) if why else covered(repo)["covered"]


def test_a_pass_on_outdated_bytecode_covers_nothing(repo):
    repo.run("python", "-c", "import app")
    repo.sh(
        "cp -p app.py $OUT/t; sed -i s/42/43/ app.py; touch -r $OUT/t app.py; git rm -q --cached app.py"
    )
    repo.commit(repo.define(unit="python -c 'import app; assert app.answer() == 42'"))
    repo.named("unit").runs()
    assert "older than its source" in refused(repo)


def test_a_pass_that_connected_covers_its_own_tree_until_it_fails_there(repo):
    with socket.create_server(("127.0.0.1", 0)) as server:
        repo.commit(
            repo.define(unit=f"bash -c ': </dev/tcp/127.0.0.1/{server.getsockname()[1]}'") | SAFE
        )
        repo.named("unit").runs()
    assert covered(repo)["receipt"]["lineage"]["observation"] == "incomplete"
    repo.commit({"README.md": "edited"})
    refused(repo)
    repo.git("reset", "-q", "--hard", "HEAD~")
    repo.named("unit").fails(saying="revoked")
    refused(repo)
    refused(stranger(repo))


def replace_receipt(repo, line):
    repo.git("notes", "--ref=click/receipts", "add", "-fm", line)


def test_an_edited_or_moved_receipt_is_refused(repo):
    repo.commit(repo.define(unit=GREP))
    repo.named("unit").runs()
    clone = stranger(repo)
    receipt = covered(clone)["receipt"]
    clone.commit({"data.txt": "no\n"})
    replace_receipt(clone, json.dumps(receipt))
    assert "another tree" in refused(clone)
    replace_receipt(clone, json.dumps(receipt | {"tree": clone.git("rev-parse", "HEAD^{tree}")}))
    assert "edited" in refused(clone)


def test_a_weakened_definition_is_refused_under_the_base_and_the_bases_own_is_run(repo):
    base = repo.commit(repo.define(unit=GREP))
    for weaker in (repo.define(unit="true"), repo.define(other="true")):
        repo.commit(weaker | {"data.txt": "no\n"})
        repo.click("verify")
        covered(repo)
        assert not covered(repo, "--base", base, exits=1)["covered"]
        assert "failed" in refused(repo, "--base", base, "--run")


def test_safe_changes_come_from_the_base_too(unobserved):
    repo = unobserved
    base = repo.commit(repo.define(unit=GREP))
    repo.commit({name: text.replace("*.md", "data.txt") for name, text in SAFE.items()})
    repo.named("unit").runs()
    repo.commit({"data.txt": "no\n"})
    clone = stranger(repo)
    covered(clone)
    refused(clone, "--base", base)


@pytest.mark.parametrize(
    ("demand", "change", "why"),
    [
        ("platforms = ['linux']", {"platform": "darwin-arm64"}, "a run on linux"),
        ("max_age_days = 1", {"ran_at": int(time.time()) - 90_000}, "the last 1 days"),
        ("max_age_days = 1", {"ran_at": int(time.time()) + 90_000}, "the last 1 days"),
        ("allow_reused = false", {"mode": "reused"}, "this very tree"),
        ("allow_warm = false", {"warm": True}, "earlier build output"),
        (
            "allow_sharded = false",
            {
                "shards": {
                    "plan": "0" * 64,
                    "inventory": "0" * 64,
                    "count": 1,
                    "reused": 0,
                    "tests": 1,
                    "share": [],
                }
            },
            "sharded",
        ),
    ],
)
def test_policy_can_make_demands(repo, demand, change, why):
    repo.commit({CONFIG: repo.define(unit=GREP)[CONFIG] + f"[receipts]\n{demand}\n"})
    repo.named("unit").runs()
    clone = stranger(repo)
    receipt = covered(clone)["receipt"]
    (receipt if change.keys() <= receipt.keys() else receipt["lineage"]).update(change)
    replace_receipt(clone, Receipt.model_validate(receipt).with_digest().line.decode())
    assert why in refused(clone)


def test_run_goes_past_reuse_if_policy_wants_a_run_on_this_tree(repo):
    repo.commit({CONFIG: repo.define(unit=GREP)[CONFIG] + "[receipts]\nallow_reused = false\n"})
    repo.named("unit").runs()
    repo.commit({"README.md": "edited"})
    assert "this very tree" in refused(repo)
    assert covered(repo, "--run")["ran"]


def test_in_ci_an_unsigned_receipt_skips_nothing_unless_the_base_allows_it(repo):
    strict = repo.commit(repo.define(unit=GREP))
    lenient = repo.commit({CONFIG: repo.read(CONFIG) + "[receipts]\nallow_unsigned_in_ci = true\n"})
    repo.named("unit").runs()
    for clone in (repo, stranger(repo)):
        clone.env["CI"] = "true"
        assert "--base" in refused(clone)
        assert "signature" in refused(clone, "--base", strict)
        covered(clone, "--base", lenient)
    assert covered(clone, "--base", strict, "--run")["ran"]


def test_a_virtual_environment_inside_the_work_tree_is_no_obstacle(repo):
    repo.sh("python -m venv --without-pip .venv; echo .venv/ >> .gitignore")
    repo.sh("touch $(echo .venv/lib/*/site-packages)/dep.py")
    repo.commit(repo.define(unit=".venv/bin/python -c 'import app, dep'"))
    repo.named("unit").runs()
    assert covered(repo)["receipt"]["lineage"]["ignored_inputs"]


def test_a_safe_path_that_the_check_read_does_not_carry_a_receipt_over(repo):
    repo.commit(repo.define(unit="grep demo README.md") | SAFE)
    repo.named("unit").runs()
    repo.commit({"README.md": "broken"})
    refused(repo)
    refused(stranger(repo))


@pytest.mark.parametrize(
    "use", ["assert os.path.isdir('tests/out')", "open('tests/out/a.local', 'w')"]
)
def test_a_bare_folder_that_a_test_needed_is_missed_although_pytest_searched_it(repo, use):
    repo.commit(PYTEST_CONFIG | {"tests/test_more.py": f"import os\ndef test():\n    {use}\n"})
    repo.sh("mkdir tests/out; git click verify")
    assert "the folder tests/out" in refused(repo)


def test_a_script_must_be_executable_in_the_commit(repo):
    repo.git("config", "core.fileMode", "false")
    repo.commit(repo.define(unit="./t.sh") | {"t.sh": "#!/bin/sh\n"})
    repo.sh("chmod +x t.sh; git click verify")
    assert "not executable" in refused(repo)


def test_under_a_base_the_commits_own_policy_must_hold_too(repo):
    base = repo.commit(repo.define(unit="true", extra=("false", "required = false")))
    for files in (repo.define(unit="false"), repo.define(unit="true", extra="false")):
        repo.commit(files)
        repo.click("check", "--ci", "--run", "--base", base, exits=1)
    broken = repo.commit(repo.define(unit=("true", "timout = 3")))
    assert "did you mean timeout" in repo.click("check", "--base", base, exits=2).stderr
    repo.commit(repo.define(unit="true"))
    assert covered(repo, "--ci", "--run", "--base", broken)["covered"]


def test_a_new_script_is_covered_where_git_ignores_modes(repo):
    repo.commit(repo.define(unit="sh new.sh"))
    repo.sh("git config core.fileMode false; echo true > new.sh; chmod +x new.sh")
    repo.named("unit").runs()
    repo.commit()
    repo.click("check")


def test_ci_says_why_it_passes_a_receipt_over(repo):
    repo.commit(repo.define(unit=GREP))
    repo.click("check", "--run")
    clone = repo.clone(repo.path, "clone")
    clone.click("sync", "--fetch-only")
    assert "only a signature" in clone.click("check", "--ci", "--run", "--base", "HEAD").stderr


def test_a_refusal_names_what_differs_from_the_nearest_pass(repo):
    repo.commit(repo.define(unit="cat data.txt; cat app.py || true"))
    check = repo.named("unit").runs()
    repo.write({"app.py": None})
    check.runs()
    repo.git("reset", "--hard")
    repo.commit({"data.txt": "other\n"})
    assert "other content in data.txt" in refused(repo)


def test_the_base_of_a_first_push_is_no_base(repo):
    repo.commit(repo.define(unit="true"))
    repo.click("check", "--ci", "--run", "--base", "0" * 40)
    assert repo.room.count() == 1


def test_a_refusal_says_that_the_latest_pass_was_not_kept(repo):
    repo.commit(repo.define(unit="cat n.local || true; echo >> n.local"))
    repo.named("unit").runs(saying="not kept")
    assert "its latest pass was not kept: it changed its own input n.local" in refused(repo)
