"""What the commands say."""

import re
import sys

import pytest

from room import Repo


def test_why_lists_each_input_and_how_it_changed(repo):
    repo.click("verify", "--", "sh", "-c", "cat data.txt app.py; ls tests; test ! -e off")
    commit = repo.git("rev-parse", "--short=7", "HEAD")
    repo.write({"data.txt": "no", "app.py": None, "off": "", "tests/new": ""})
    assert repo.click("why", env={"MODE": "x"}).stdout.splitlines()[:6] == [
        f"sh -c 'cat data.txt app.py; ls tests; test ! -e off': stale since its pass on {commit}:",
        "  $MODE is now set",
        "  data.txt changed",
        "  app.py was removed",
        "  off was added",
        "  tests/new was added",
    ]


def test_status_shows_each_state_and_runs_nothing(repo):
    repo.commit(repo.define(good="true", stale="cat data.txt", bad="false", new="true"))
    repo.click("verify", "good", "stale", "bad", exits=1)
    repo.write({"data.txt": "no"})
    run = repo.json("log", "bad")["runs"][0]["id"]
    assert repo.click("status").stdout.splitlines() == [
        "good   current    nothing that it depends on has changed",
        "stale  stale      data.txt changed",
        f"bad    failed     no pass is recorded yet; for its output: git click log {run[:8]}",
        "new    never run  no pass is recorded yet",
    ]
    assert [check["name"] for check in repo.json("why", "stale")["checks"]] == ["stale"]
    assert repo.room.count() == 3


def test_log_lists_runs_and_gives_their_output(repo):
    for argv, exits in (
        (("echo", "one"), 0),
        (("echo", "one"), 0),
        (("sh", "-c", "echo two; false"), 1),
    ):
        repo.click("verify", "--", *argv, exits=exits)
    runs = repo.json("log")["runs"]
    assert [run["result"] for run in runs] == ["failed", "reused", "passed"]
    assert repo.click("log", runs[2]["id"][:8]).stdout == "one\n"
    assert repo.click("log", "--output").stdout == "two\n"
    assert len(repo.click("log", "--", "echo").stdout.splitlines()) == 3


def test_names_stay_text_in_a_terminal(repo):
    name = "[red]a\x1b[2J\nb"
    repo.write({name: "1"}).click("verify", "--", "cat", name)
    repo.write({name: "2"})
    for command in ("status", "why", "log", "doctor"):
        shown = repo.click(command).stdout
        assert "[red]a\\x1b[2J\\nb" in shown
        assert "\x1b" not in shown


def test_observer_modes(repo):
    check = repo.script("cat data.txt")
    assert repo.json("observer", "status") == {
        "mode": "auto",
        "mechanism": "ptrace",
        "refusal": None,
    }
    repo.click("observer", "shadow")
    check.runs().runs(saying="would have been reused")
    repo.click("observer", "off")
    check.runs(saying="the observer is off")
    repo.click("observer", "authoritative")
    check.is_reused()


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["verify", "--", "no-such-program"], 127, "No program is named 'no-such-program'"),
        (["verify", "--", "pytest -q"], 127, "sh -c"),
        (["verify", "--", ""], 127, "No program"),
        (["verify", "--", "./data.txt"], 126, "execute permission"),
        (["verify", "--", "./tests"], 126, "execute permission"),
        (["verify", "--"], 2, "a command after `--`"),
        (["verify"], 2, "git click init"),
        (["why", "nothing"], 2, "No check is known as 'nothing'"),
        (["log", "--output"], 2, "no such run"),
    ],
)
def test_bad_input_gets_one_line_and_a_remedy(repo, words, status, message):
    (line,) = repo.click(*words, exits=status).stderr.splitlines()
    assert message in line


def test_a_script_with_windows_line_endings_names_the_cause(repo):
    repo.write({"t": "#!/bin/sh\r\ntrue\r\n"}).sh("chmod +x t")
    assert "Windows line ending" in repo.click("verify", "--", "./t", exits=127).stderr


def test_without_a_repository_or_a_commit_the_command_runs_and_nothing_is_kept(room):
    outside, unborn = Repo(room.out, room), room.repo()
    for place, why in ((outside, "not in a Git repository"), (unborn, "no commit yet")):
        place.script("exit 4").runs(exits=4, saying=why)
        place.script("true").runs(saying="nothing is kept").runs()
    assert "git init" in outside.click("status", exits=2).stderr
    assert unborn.git("for-each-ref") == ""


def test_help_and_both_program_names(repo):
    assert "--fresh" in repo.click("verify", "-h").stdout
    assert "No such option" in repo.click("verify", "--frsh", "--", "true", exits=2).stderr
    assert re.fullmatch(r"git click \d+\.\d+\.\d+\n", repo.run("click-gate", "--version").stdout)


def test_audit_revokes_a_pass_that_no_longer_holds(repo):
    repo.commit(repo.define(steady="true", shaky=repo.room.flaky_line, new="true"))
    repo.click("verify", "steady", "shaky")
    with repo.room.flakiness():
        rows = repo.json("audit", exits=1)["checks"]
    assert [(row["result"], row["flaky"]) for row in rows] == [
        ("agrees", False),
        ("failed", True),
        ("skipped", False),
    ]
    repo.named("shaky").runs(saying="flaky")


def test_doctor_says_why_a_check_never_hits(repo):
    repo.commit(repo.define(grows="cat n.local; echo x >> n.local", noisy="true"))
    repo.write({"n.local": ""}).named("grows").runs()
    for number in range(4):
        repo.named("noisy").runs(env={"NONCE": str(number)})
    findings = {found["subject"]: found["detail"] for found in repo.json("doctor")["findings"]}
    assert findings["observer"] == "ptrace"
    assert "changed its own input n.local" in findings["grows"]
    assert "$NONCE changed" in findings["noisy"]
    assert "ignore_env" in findings["noisy"]
    repo.commit({".click/config.toml": "[checks.a]\nrun = ['gone']"})
    assert "No program is named 'gone'" in repo.click("doctor", exits=1).stdout


def test_gc_runs_by_itself_when_output_piles_up(repo):
    for number in range(2):
        repo.click("verify", "--", "echo", str(number))
    repo.sh("truncate -s 150M .git/click/output/*")
    repo.click("verify", "--", "true")
    assert sum(path.stat().st_size for path in repo.path.glob(".git/click/output/*")) < 200 << 20


def test_a_failure_is_no_longer_the_state_once_an_earlier_pass_has_applied(repo):
    check = repo.script("grep -q ok data.txt").runs()
    states = []
    for text in ("no\n", "ok\n"):
        repo.write({"data.txt": text})
        check.verify(exits=None)
        repo.write({"data.txt": "untried\n"})
        states.append(repo.json("status")["checks"][0]["state"])
    assert states == ["failed", "stale"]


def test_why_leads_to_the_output_of_a_check_that_has_never_passed(repo):
    repo.script("echo broken; false").fails()
    hint = repo.click("why").stdout.partition("for its output: ")[2]
    assert repo.sh(hint).stdout == "broken\n"


def test_doctor_names_a_broken_shard_map(repo):
    repo.commit({".click/evidence-shards.json": "{"})
    assert "evidence-shards.json" in repo.click("doctor", exits=1).stdout


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("git click ver", "verify"),
        ("git-click facts qu", "query"),
        ("git -C . click verify --fr", "--fresh"),
    ],
)
def test_bash_completes_commands_and_options_and_leaves_gits_own_alone(repo, line, offered):
    script = (
        f"source <(git click completion bash); COMP_WORDS=({line}); COMP_CWORD={line.count(' ')};"
        '_git_click; echo "${COMPREPLY[*]}"; complete -p git || true'
    )
    assert repo.run("bash", "-ec", script).stdout == offered + "\n"


@pytest.mark.parametrize(
    ("line", "unneeded"),
    [
        ("--version", "clickgit.git.repository"),
        ("status --json", "typer"),
        ("why", "typer"),
        ("facts query app --json", "typer"),
        ("log --json", "rich"),
        ("facts status", "clickgit.ui_facts.service"),
        ("dashboard status", "clickgit.dashboard.view"),
    ],
)
def test_a_command_loads_no_other(repo, line, unneeded):
    code = "from clickgit.entry import main; main()"
    log = repo.run(sys.executable, "-v", "-c", code, *line.split()).stderr
    loaded = set(re.findall(r"^import '(\S+)'", log, re.M))
    assert "clickgit.entry" in loaded
    assert not loaded & {unneeded, "clickgit.cli.guarded", "mcp"}
