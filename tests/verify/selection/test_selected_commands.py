"""The gate, `why`, the ways to run every test, receipts, and a suite that rests."""

import json
import shutil

import pytest
from selecting import CONFIG, Project, a_test, summary
from suites import MAP

APP = "RATE = 1\ndef one(): return <<1|2>>\ndef two(): return 2\ndef unused(): pass\n"
FILES = {
    "app.py": APP,
    "tests/test_a.py": a_test("assert app.one()"),
    "tests/test_b.py": a_test("assert app.two() * app.RATE"),
}
EVERY_TEST = "a b idle"


def replace(project, old, new):
    return project.write({"app.py": project.repo.read("app.py").replace(old, new)})


def test_the_second_run_already_selects(observed):
    run = Project(observed, FILES).record().edit().verify("--json")
    assert run.ran == "a"
    causes = ["1 test ran `app.one`, which changed"]
    assert run.report["tests"] == {"ran": 1, "reused": 2, "causes": causes}


@pytest.mark.slow
def test_no_runner_starts_for_an_edit_that_nothing_ran(repo):
    project = Project(repo, FILES).record()
    run = replace(project, "pass", "return 1  # new\n\n").verify()
    assert (run.starts, summary(run.out)) == (0, "3 passed")
    assert "no change reaches any of its 3 tests" in run.err
    run = project.verify("--json")
    assert (run.starts, run.report["reusable"], run.report["tests"]) == (0, True, None)
    assert replace(project, "RATE = 1", "RATE = 0").verify(exits=1).ran == "b"
    assert replace(project, "return 1  # new", "return 2").verify(exits=1).ran == "b"


@pytest.mark.slow
def test_why_names_the_stale_tests_and_what_they_reach(repo):
    project = Project(repo, FILES).record().edit()
    assert project.outlook() == {
        "explanation": "1 of its 3 tests will run",
        "tests": 3,
        "stale": 1,
        "causes": [
            {
                "tests": 1,
                "explanation": "1 test ran `app.one`, which changed",
                "examples": ["tests/test_a.py::test"],
            }
        ],
        "needs_import": [],
    }
    why = replace(project, "RATE = 1", "RATE = 3").why()
    assert why.starts == 0
    assert "2 of its 3 tests will run, as far as can be told before the code is imported" in why.out
    assert "1 test reaches `app.RATE`, which changed" in why.out
    assert project.outlook()["needs_import"] == ["app.py"]
    assert project.verify().ran == "a b"


@pytest.mark.slow
def test_whole_fresh_audit_and_shadow_mode_run_every_test(repo):
    project = Project(repo, FILES, settings="").record()
    assert project.edit().verify("--whole").ran == EVERY_TEST
    assert project.undo("app.py").verify("--fresh").ran == EVERY_TEST
    assert replace(project, "return 1", "return 3").verify().ran == "a"
    assert project.click("audit").ran == EVERY_TEST
    repo.click("observer", "shadow")
    assert replace(project, "return 3", "return 4").verify().ran == EVERY_TEST


@pytest.mark.slow
def test_a_check_can_turn_selection_off(repo):
    project = Project(repo, FILES, settings="select = false").record().edit()
    assert project.outlook() is None
    assert project.verify().ran == EVERY_TEST


@pytest.mark.slow
def test_a_checks_declared_inputs_bind_every_test(repo):
    files = FILES | {"data.txt": "<<old|new>>"}
    project = Project(repo, files, settings='inputs = ["data.txt"]').record()
    assert project.edit("data.txt").verify().ran == EVERY_TEST


@pytest.mark.slow
def test_a_map_with_file_granularity_binds_modules_whole(repo):
    entry = {"check": "unit", "runner": "pytest", "granularity": "file"}
    files = FILES | {MAP: json.dumps({"version": 2, "entries": [entry]})}
    assert Project(repo, files, settings="").record().edit().verify().ran == "a b"


def receipt(project, *flags):
    run = project.click("check", "--json", *flags)
    return run.ran, run.report["commits"][0]["checks"][0]["receipt"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "refusal"), [("allow_sharded", "not sharded"), ("allow_reused", "this very tree")]
)
def test_a_receipt_tells_of_reused_tests_and_policy_can_refuse_it(repo, rule, refusal):
    project = Project(repo, FILES, settings="").record()
    _, first = receipt(project)
    assert (first["shards"], first["lineage"]["mode"]) == (None, "executed")
    project.edit().repo.commit()
    assert project.verify().ran == "a"
    _, found = receipt(project)
    shards = found["shards"]
    assert (shards["tests"], shards["reused"], found["lineage"]["mode"]) == (3, 2, "reused")
    repo.commit({CONFIG: f"{repo.read(CONFIG)}[receipts]\n{rule} = false\n"})
    replace(project, "one(): return 2", "one(): return 3").repo.commit()
    project.verify()
    assert refusal in project.click("check", exits=1).out
    ran, found = receipt(project, "--run")
    assert (ran, found["shards"], found["lineage"]["mode"]) == (EVERY_TEST, None, "executed")


@pytest.mark.slow
def test_a_suite_on_which_selecting_does_not_pay_rests_and_why_says_so(repo):
    project = Project(
        repo, FILES | {"tests/test_idle.py": a_test("app.one()"), "tests/test_b.py": ""}
    )
    for number in range(1, 6):
        project.write({"app.py": f"def one(): return {number}\n"})
        assert project.verify("--json").report["tests"]["ran"] == 2
    project.write({"app.py": "def one(): return 0\n"})
    assert "saved next to nothing in its last runs; it is tried again after 4" in project.why().out
    run = project.verify("--json", exits=1)
    assert (run.ran, run.report["tests"]) == ("a idle", None)
    assert "after 3 more runs" in project.why().out


@pytest.mark.slow
def test_a_lost_or_damaged_record_costs_one_whole_run(repo):
    repo.env["CLICK_DEBUG"] = None  # which would show the damage as a fault
    project, suites = Project(repo, FILES).record(), repo.path / ".git/click/index/suites"

    def cut_short(keeping):
        for path in suites.glob("*/*"):
            if path.name not in keeping:
                path.write_bytes(path.read_bytes()[:40])

    damages = (lambda: cut_short({"ledger"}), lambda: cut_short(()), lambda: shutil.rmtree(suites))
    for number, damage in enumerate(damages, 3):
        damage()
        project.write({"app.py": APP.replace("<<1|2>>", str(number))})
        assert "app.py changed" in project.why().out
        assert project.verify().ran == EVERY_TEST
        assert project.write({"app.py": APP.replace("<<1|2>>", "0")}).verify(exits=1).ran == "a"


@pytest.mark.slow
def test_a_user_without_privileges_selects_too(repo):
    repo.prefix = ("unshare", "--map-user=1500", "--map-group=1500")
    assert Project(repo, FILES).record().edit().verify().ran == "a"
