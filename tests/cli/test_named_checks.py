"""config.toml, verifying several checks, and `init`."""

import json
import os
import signal
import tomllib

import pytest

from room import wait_for

CONFIG = ".click/config.toml"


def test_a_named_check_has_its_folder_and_variables_and_prints_one_line_on_reuse(repo):
    line = 'test "$MODE" = strict; cat test_app.py'
    repo.commit(repo.define(unit=(line, 'folder = "tests"\nenv = { MODE = "strict" }')))
    check = repo.named("unit").runs()
    assert "import app" in check.last.stdout
    check.is_reused(cwd="tests", env={"MODE": "overridden"})
    assert (check.last.stdout, len(check.last.stderr.splitlines())) == ("", 1)


def test_the_same_command_typed_out_is_the_named_check(repo):
    repo.commit({CONFIG: "[checks.unit]\nrun = ['cat', 'data.txt']"})
    assert repo.json("verify", "--", "cat", "data.txt")["name"] == "unit"
    assert not repo.json("verify", "unit")["checks"][0]["ran"]


def test_variables_can_be_bound_and_ignored(repo):
    files = repo.define(unit=("true", 'bind_env = ["TMUX_PANE"]\nignore_env = ["MY_*"]'))
    repo.commit({CONFIG: 'ignore_env = ["NONCE"]\n' + files[CONFIG]})
    check = repo.named("unit").runs().is_reused(env={"MY_ID": "1", "NONCE": "1"})
    check.runs(env={"TMUX_PANE": "%1"})
    repo.script("true").runs().is_reused(env={"NONCE": "1"}).runs(env={"MY_ID": "1"})


def test_extra_inputs_and_input_commands(repo):
    settings = 'inputs = ["sql/**/*.sql"]\ninput_commands = [["sh", "-c", "cat $OUT/version"]]'
    repo.commit(repo.define(unit=("true", settings)))
    repo.sh("echo 15 > $OUT/version")
    check = repo.named("unit").runs()
    repo.write({"sql/a/notes.md": ""})
    check.is_reused()
    repo.write({"sql/a/b.sql": ""})
    check.settles(saying="sql/a/b.sql was added")
    repo.sh("echo 16 > $OUT/version")
    check.settles(saying="the output of")
    repo.sh("rm $OUT/version")
    check.runs(saying="not kept: its input command").runs()


def test_never_reuse_and_a_changed_definition(repo):
    repo.commit(repo.define(unit="true"))
    check = repo.named("unit").runs()
    repo.commit(repo.define(unit=("true", 'inputs = ["app.py"]')))
    check.settles(saying="settings in .click/ changed")
    repo.commit(repo.define(unit=("true", "reuse = false")))
    check.runs().runs(saying="never to reuse")


def test_a_timeout_stops_the_check_and_all_that_it_started(repo):
    repo.commit(repo.define(unit=("sleep 60 & echo $! > $OUT/pid; wait", "timeout = 0.5")))
    repo.named("unit").runs(exits=124, saying="timeout")
    wait_for(lambda: not os.path.exists(f"/proc/{int(repo.read('../out/pid'))}/cwd"))


def test_an_uncommitted_config_can_be_tried_but_loosens_nothing(repo):
    repo.write(repo.define(unit=("true", 'ignore_env = ["MODE"]')))
    check = repo.named("unit").settles(saying="once they are committed").runs(env={"MODE": "1"})
    repo.commit()
    repo.write(repo.define(unit="false"))
    check.verify(exits=0)


def test_verify_runs_only_the_stale_checks_and_ends_with_a_table(repo):
    repo.commit(repo.define(data="echo reading; grep ok data.txt", app="cat app.py"))
    repo.click("verify")
    repo.write({"data.txt": "no\n"})
    shown = repo.click("verify", exits=1).stderr
    assert repo.room.count() == 3
    assert "reading\n" in shown
    table = [line.split()[:2] for line in shown.splitlines()[-3:]]
    assert table == [["check", "result"], ["data", "failed"], ["app", "reused"]]
    assert "no check is named 'dat'" in repo.click("verify", "dat", exits=2).stderr.lower()


def meeting(me, other):
    """Passes only if the other check is running at the same time."""
    return f"touch $OUT/{me}; for n in $(seq 100); do [ -e $OUT/{other} ] && exit; sleep 0.1; done; false"


def test_checks_run_side_by_side_unless_one_says_not_to(repo):
    repo.commit(repo.define(a=meeting("a", "b"), b=meeting("b", "a")))
    repo.click("verify")
    alone = "mkdir $OUT/busy; sleep 0.3; rmdir $OUT/busy"
    repo.commit(repo.define(a=(alone, "parallel = false"), b=alone))
    assert [check["ran"] for check in repo.json("verify")["checks"]] == [True, True]


def test_a_check_is_judged_again_after_another_has_changed_its_input(repo):
    repo.commit(repo.define(use="grep ok made.local", make="cp data.txt made.local"))
    repo.click("verify", "make")
    repo.click("verify", "use")
    repo.write({"data.txt": "no\n"})
    assert [c["exit_status"] for c in repo.json("verify", exits=1)["checks"]] == [1, 0]


def test_one_check_that_cannot_start_does_not_stop_the_others(repo):
    repo.commit({CONFIG: "[checks.a]\nrun = ['gone']\n[checks.b]\nrun = ['true']"})
    assert [c["exit_status"] for c in repo.json("verify", exits=127)["checks"]] == [127, 0]


def test_interrupting_several_checks_ends_them_all(repo):
    repo.commit(repo.define(a="exec sleep 60", b="exec sleep 61"))
    process = repo.start("git-click", "verify")
    wait_for(lambda: repo.room.count() == 2)
    process.terminate()
    assert process.wait(20) == -signal.SIGTERM
    assert repo.notes() == []


PACKAGE = {"scripts": {"test": "vitest", "lint": "eslint ."}}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"tests/test_a.py": "", "uv.lock": "", "pyproject.toml": "[tool.ruff]\n[tool.mypy]"},
            {
                "test": "uv run python -m pytest -q",
                "lint": "uv run ruff check",
                "types": "uv run mypy .",
            },
        ),
        ({"tests/test_a.py": "import unittest"}, {"test": "python -m unittest discover -s tests"}),
        (
            {"package.json": "\ufeff" + json.dumps(PACKAGE), "tsconfig.json": "{}"},
            {
                "test": "npm test -- --run",
                "lint": "npm run lint",
                "types": "npx --no-install tsc --noEmit",
            },
        ),
        (
            {"Cargo.toml": "", "go.mod": ""},
            {"test": "cargo test", "go-test": "go test ./...", "lint": "go vet ./..."},
        ),
        ({"Makefile": "lint:=x\ncheck: all\n\t./t\n", "package.json": "{"}, {"test": "make check"}),
    ],
)
def test_init_recognises_the_projects_commands(room, files, expected):
    repo = room.repo().write(files)
    repo.click("init")
    checks = tomllib.loads(repo.read(CONFIG))["checks"]
    assert {name: " ".join(check["run"]) for name, check in checks.items()} == expected


def test_init_neither_overwrites_nor_commits_and_its_proposal_works(repo):
    assert repo.json("init", "--dry-run")["written"] == []
    repo.click("init")
    assert repo.git("status", "--short") == "?? .click/"
    repo.commit()
    assert [repo.json("verify")["checks"][0]["ran"] for _ in range(2)] == [True, False]
    repo.write({CONFIG: "# mine\n"}).click("init")
    assert repo.read(CONFIG) == "# mine\n"


def test_init_says_what_to_write_when_it_recognises_nothing(room):
    assert "[checks.test]" in room.repo().click("init", exits=1).stderr


def test_a_check_that_traces_can_ask_not_to_be_observed(repo):
    repo.commit(repo.define(unit=("strace -o /dev/null true", "observe = false")))
    repo.named("unit").runs().runs()
    assert repo.room.count() == 2
