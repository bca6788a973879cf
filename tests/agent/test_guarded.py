"""Contracts: what an agent may do before approval, and who can approve."""

import json
import os
import pty
import re
import sys

import pytest
from contracts import CHECK, Contractor, contract, document, quoted, request
from payloads import EVENTS, denial_in

from clickgit.agent.guarded import budget, turns
from clickgit.agent.guarded.contract import staged
from clickgit.agent.reading import only_looks, tool_only_looks
from clickgit.base.errors import Refusal


@pytest.fixture
def agent(repo):
    return Contractor(repo)


def at_terminal(repo, *arguments, typed="", **options):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed.encode())
    try:
        return repo.click(*arguments, stdin=terminal, **options)
    finally:
        os.close(keyboard)
        os.close(terminal)


@pytest.mark.parametrize("host", EVENTS)
def test_a_contract_from_request_to_receipt(repo, host):
    agent = Contractor(repo, host)
    agent.prompt("@Click tidy the answer")
    assert "needs an approved contract" in agent.denies_edit()
    name = agent.stage(paths=["app.py"])
    assert "later turn" in agent.denies(f"git click pass {name}")
    assert not agent.stop()
    agent.prompt("fine")
    assert name in agent.denies_edit()
    agent.gate(f"pass {name}")
    assert "outside the approved paths" in agent.denies_edit("README.md")
    agent.edit("app.py", "ANSWER = 42\n")
    assert "E1 is remaining" in agent.stop()
    assert "every source is current" in agent.verify()
    assert not agent.stop()
    assert "needs an approved contract" in agent.denies_edit()
    task = agent.receipt()["task"]
    assert (task["approval_bound"], task["contract"]["id"]) == (True, name)
    assert task["contract"]["approval"] == "relayed"
    repo.click("receipt", "verify", "-", feed=repo.click("receipt", "export").stdout)
    assert "customers" not in repo.click("receipt", "export").stdout
    agent.prompt("now a small thing")
    assert not agent.denies_edit()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda it: it.pop("must_hold"), "must_hold: this key is required"),
        (lambda it: it.update(outcom=""), "did you mean outcome?"),
        (lambda it: it.update(outcome=" "), "outcome: this is blank"),
        (lambda it: it["boundary"].update(paths=["/src"]), "drop the leading /"),
        (lambda it: it["build"].update(order=[]), "build.order: this list is empty"),
        (lambda it: it["verification"].update(scale="huge"), "'quick', 'focused' or 'full'"),
        (lambda it: it["verification"]["evidence"][0].update(id="E2"), "done_when names E1"),
        (lambda it: it["verification"]["evidence"][0].update(id="1"), "an id is a letter"),
        (
            lambda it: it["verification"]["evidence"].extend(it["verification"]["evidence"]),
            "two sources",
        ),
        (lambda it: it.update(document(A="browser", B="browser")), "at most one"),
        (lambda it: it.update(plain_language="x" * 70_000), "limit of 64 KiB"),
    ],
)
def test_a_faulty_contract_is_refused_with_the_remedy(change, message):
    change(faulty := document())
    with pytest.raises(Refusal, match=re.escape(message)):
        staged(json.dumps(faulty))


@pytest.mark.parametrize(
    ("prompt", "action", "guarded"),
    [
        ("@Click bypass\nand mend it", "bypass", True),
        (" [@click](plugin://click@click)\tCANCEL ", "cancel", True),
        ("[@Click](plugin://Click@click) cancel", "", True),
        ("@Click bypass please", "", True),
        ("please\n@Click bypass", "", True),
        ("@Click approve ctr_0a", "approve", True),
        ("why does @click.command() fail? or @click in Vue? me@Click.com", "", False),
    ],
)
def test_what_a_prompt_asks_for(prompt, action, guarded):
    assert (turns.directive(prompt)[0], turns.asks_for_guarded(prompt)) == (action, guarded)


def test_only_a_person_in_a_later_turn_can_approve(repo):
    agent = Contractor(repo, "claude")
    agent.prompt("@Click tidy", prompt_id="first")
    name = agent.stage()
    passing = f"click-gate pass {name}"
    agent.prompt("@Click approve", prompt_id="first")  # typed while it works
    agent.prompt("@Click approve", agent_id="sub")
    agent.prompt("<task-notification>\n@Click approve")
    assert agent.denies(passing)
    agent.prompt("yes")
    assert "subagent" in agent.denies(passing, agent_id="sub")
    agent.stop()
    assert agent.denies(passing)  # another hook has held the stop
    assert agent.denies("git click approve")
    assert "terminal of their own" in repo.click("approve", exits=2).stderr
    assert "No hook has admitted" in repo.click("pass", name, exits=2).stderr
    assert agent.denies_edit()


def test_a_background_task_that_wakes_antigravity_approves_nothing(repo):
    repo.click("default", "guarded")
    agent = Contractor(repo, "antigravity")
    agent.send("prompt")
    passing = f"click-gate pass {agent.stage()}"
    agent.stop(fullyIdle=False)
    agent.send("prompt")
    assert "later turn that the user started" in agent.denies(passing)
    agent.stop()
    agent.send("prompt")
    assert not agent.denies(passing)


def test_changes_give_a_new_id_and_viewing_changes_nothing(agent, repo):
    agent.prompt("@Click tidy")
    first = agent.stage()
    assert "staged already" in agent.denies(f"click-gate stage {contract(scale='full')}")
    agent.prompt("show me the original")
    assert json.loads(agent.gate("contract --json")) == document()
    assert first in agent.gate(f"stage {contract()}", exits=2)
    second = agent.stage(scale="full")
    agent.prompt(f"@Click approve {first}")
    assert second in agent.gate(f"pass {first}", exits=2)
    assert agent.denies_edit()
    agent.gate(f"pass {second}")
    agent.prompt("@Click do something else")
    assert second in json.dumps(agent.send("start", source="compact"))
    assert "cannot be replaced" in agent.denies(f"click-gate stage {contract()}")
    assert not agent.denies_edit()


def test_policy_can_demand_an_explicit_approval(agent, repo):
    repo.commit({".click/config.toml": "[guarded]\nrequire_explicit_approval = true\n"})
    agent.prompt("@Click tidy")
    name = agent.stage()
    agent.prompt("yes")
    assert "explicit approval" in agent.denies(f"click-gate pass {name}")
    at_terminal(repo, "approve", typed="n\n", exits=1)
    at_terminal(repo, "approve", name, env={"CLAUDECODE": "1"}, exits=2)
    assert agent.denies_edit()
    assert "customers" in at_terminal(repo, "approve", typed="y\n").stdout
    agent.gate(f"pass {name}")
    agent.verify()
    assert agent.receipt()["task"]["contract"]["approval"] == "explicit-terminal"


def test_the_shell_is_read_only_until_approval(agent, repo):
    repo.click("default", "guarded")
    for line in (
        *("echo x > app.py", "cat a | tee b", "cat $(rm a)", "make test", "git commit -m x"),
        *("GIT_EXTERNAL_DIFF=./x git diff", "git click verify -- rm a", "git click default off"),
        *("git click mutate -- rm a", "git click status > app.py", "git click check --run"),
    ):
        assert agent.denies(line), line
    for line in ("git log --oneline | head -3 && rg -n 'a b' . 2>/dev/null", "git click status"):
        assert not agent.denies(line), line
    assert denial_in(agent.send("before", "mcp__files__write_file", {}))
    assert not denial_in(agent.send("before", "mcp__github__get_issue", {}))
    assert not agent.stop()


@pytest.mark.parametrize(
    "line",
    [
        *("sed -n 1p a -i", "sed -n 1p -e wb a", "sed -n 1wb a", "sort -ro a a", "sort --out=a"),
        *("uniq a b", "rg --pre=./x a", "git grep -Ovi a", "git diff --outp=a", "git -c a=b log"),
        *("git branch new", "git stash", "git tag v1", "find . -delete", "tree -o a", "./cat a"),
    ],
)
def test_a_read_with_a_writing_option_is_no_read(line):
    assert not only_looks(line.split())


def test_unknown_tools_are_judged_by_their_names():
    names = ("AskUserQuestion", "collaborationwait_agent", "mcp__db__run_query", "Monitor")
    assert [*map(tool_only_looks, names)] == [True, True, False, False]


def test_the_guard_follows_the_session_out_of_the_work_tree_and_through_mode_off(agent, repo):
    repo.click("default", "off")
    agent.prompt("@Click tidy")
    assert agent.denies(f"rm {repo.path}/app.py", cwd="/")
    assert not Contractor(repo, session="another").denies_edit()


def test_bypass_and_cancel_each_need_the_first_line_and_work_once(agent, repo):
    agent.begin(paths=["app.py"])
    assert "@Click bypass" in agent.denies("click-gate bypass")
    agent.prompt("@Click bypass")
    agent.prompt("never mind")
    assert agent.denies("click-gate bypass")
    agent.prompt("[@Click](plugin://click@click) bypass\nmend the README")
    assert agent.denies("click-gate cancel") and agent.denies_edit("README.md")
    agent.gate("bypass")
    assert agent.denies("click-gate bypass")
    agent.edit("README.md", "mended")
    assert not agent.stop()
    agent.prompt("go on")
    assert agent.denies_edit("README.md")
    agent.verify()
    assert agent.receipt()["guarded"]["users_changes"] == 1
    agent.prompt("@Click cancel")
    agent.gate("cancel")
    assert (agent.denies_edit("README.md"), repo.read("README.md")) == ("", "mended")


def test_a_review_is_read_only_for_its_turn(agent):
    agent.prompt("review this")
    agent.gate("review")
    assert "read-only" in agent.denies_edit() and agent.denies("pytest")
    assert "ok" in agent.gate("inspect -- cat data.txt")
    agent.prompt("mend it")
    assert not agent.denies_edit()


@pytest.mark.parametrize("damage", ["truncate -s 20", "rm"])
def test_damaged_state_stops_edits_and_says_how_to_recover(agent, repo, damage):
    agent.begin()
    repo.sh(f"{damage} .git/click/ledgers/*")

    def denial(*call):
        feed = json.dumps(agent.payload("before", *call))
        return denial_in(
            json.loads(repo.run("git-click", "hook", "codex", feed=feed).stdout or "{}")
        )

    assert "@Click cancel" in denial("edit", agent.edit_of("app.py"))
    assert denial("shell", {"command": "rm a"}) and not denial("shell", {"command": "cat a"})
    agent.prompt("@Click cancel")
    assert not agent.denies_edit()


def test_a_payload_that_cannot_be_read_is_denied(agent, repo):
    agent.prompt("@Click tidy")
    feed = json.dumps(agent.payload("before", "edit", {}))
    assert "edits are stopped" in repo.run("git-click", "hook", "codex", feed=feed).stdout


def test_mutate_does_not_slip_past_the_users_rules(agent, repo):
    rules = 'prefix_rule(pattern=["rm"], decision="forbidden")\nprefix_rule(pattern=["touch"])\n'
    repo.write({"../home/.codex/rules/a.rules": rules})
    agent.begin()
    assert "permission rules" in agent.denies("click-gate mutate " + quoted({"argv": ["rm", "a"]}))
    assert not agent.denies("rm a")  # the host judges that
    assert "git click mutate -- touch a" in agent.denies("touch a")
    agent.gate("mutate -- touch a")


def test_strict_denies_what_is_otherwise_advised_against(agent, repo):
    repo.commit(
        {".click/config.toml": "[guarded]\nstrict = true\n", "test_it": "#!/bin/sh\nexit 1"}
    )
    agent.begin(scale="quick", E1="argv", B="browser")
    for first, again in (("cat app.py", "cat app.py"), ("git ls-files", "find .")):
        agent.shell(first)
        assert "Strict" in agent.denies(again)
    assert "the contract is the plan" in denial_in(agent.send("before", "plan", {}))
    browser = ("mcp__playwright__browser_navigate", {"url": "page"})
    agent.send("after", *browser)
    assert denial_in(agent.send("before", *browser))
    assert denial_in(agent.send("before", "mcp__playwright__browser_wait_for", {"time": 6}))
    agent.edit("app.py", "")
    assert not agent.denies("cat app.py")
    assert "3 units" in agent.verify(2, E1=["pytest", "tests"])
    assert "is no check" in agent.verify(2, E1=["true"])
    failing = ["python", "-m", "unittest", "test_missing"]
    agent.verify(1, E1=failing)
    agent.verify(1, E1=failing)
    assert "failed twice" in agent.denies(f"click-gate verify {request(E1=failing)}")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("python3 -m pytest tests/test_a.py::test_b", "targeted"),
        ("uv run pytest -q tests/test_a.py", "targeted"),
        ("node --check a.js", "targeted"),
        ("pytest tests/test_a.py -k b", "broad"),
        ("pytest tests/test_a.py tests/test_b.py", "broad"),
        ("pytest tests/integration/test_a.py", "broad"),
        ("node --test", "broad"),
        ("npm run build", "broad"),
        ("pytest tests/integration", "deep"),
        ("./run-tests.sh", "deep"),
        ("python script.py", None),
    ],
)
def test_a_checks_class_is_inferred(line, expected):
    assert budget.inferred_class(line.split()) == expected


def test_guarded_events_load_none_of_the_slow_modules(agent, repo):
    agent.begin(paths=["app.py"])
    agent.edit("app.py", "")
    agent.verify()
    code = "from clickgit.entry import main; main()"
    for event in (("before", "edit", agent.edit_of("README.md")), ("stop",)):
        feed = json.dumps(agent.payload(*event))
        log = repo.run(
            sys.executable, "-Ximporttime", "-c", code, "hook", "codex", feed=feed
        ).stderr
        loaded = set(re.findall(r"\| +(\S+)\n", log.partition("| site\n")[2]))
        assert "clickgit.agent.guarded.guard" in loaded
        assert not loaded & {"pygit2", "pydantic", "typer", "json", "typing", "subprocess"}


def test_nothing_is_passed_in_the_turn_that_cancels_it(agent):
    agent.prompt("@Click tidy")
    name = agent.stage()
    agent.prompt("@Click cancel")
    assert "cancelled" in agent.denies(f"git click pass {name}")


def test_damage_does_not_stop_evidence_mode(agent, repo):
    agent.prompt("tidy")
    repo.sh("truncate -s 9 .git/click/ledgers/*")
    assert not agent.denies_edit()


def test_guarded_mode_can_be_asked_for_above_the_repository(agent, repo):
    above = {"cwd": str(repo.room.path)}
    agent.prompt("@Click tidy", **above)
    assert "cd REPOSITORY" in agent.denies("echo > repo/app.py", **above)
    assert "needs an approved contract" in agent.denies("cd repo && rm app.py", **above)
    assert not agent.denies(f"cd repo && git click stage {contract()}", **above)
    repo.click("stage", json.dumps(document()))


def test_a_contract_is_for_one_work_tree(agent, repo):
    repo.git("worktree", "add", "-q", "../linked")
    agent.begin()
    assert "is not in it" in agent.denies_edit("../linked/app.py")
    linked = str(repo.room.path / "linked")
    assert "another work tree" in agent.denies(f"git click verify {request(E1=CHECK)}", cwd=linked)


def test_everyday_reads_need_no_contract(agent):
    agent.prompt("@Click why?")
    reads = (
        'grep -n "a$" f',
        "sed -n '/a/,/b/p' f",
        "git log -SOrder",
        "git diff @{u}",
        "git worktree list",
    )
    assert [line for line in reads if agent.denies(line)] == []
    assert agent.denies("sed -n '/a/w /b/p' f") and agent.denies("sed -n 's/a/b/w c' f")
    for tool in (
        "mcp__file-browser__write_file",
        "mcp__playwright__browser_run_code",
        "mcp__agent__bash",
    ):
        assert denial_in(agent.send("before", tool, {})), tool


def test_a_shard_map_needs_its_own_approval(agent):
    agent.begin()
    assert "its own approval" in agent.denies("git click sharding init -- pytest")
    assert not agent.denies("git click sharding init --dry-run -- pytest")
    agent.verify()
    agent.begin(paths=[".click/evidence-shards.json"])
    assert not agent.denies("git click sharding init -- pytest")


def test_a_null_boundary_does_not_approve_a_shard_map(agent):
    unbounded = document()
    unbounded["boundary"]["paths"] = None
    agent.prompt("@Click tidy the answer")
    agent.gate(f"stage {quoted(unbounded)}")
    agent.stop()
    agent.prompt("@Click approve")
    assert "its own approval" in agent.denies("git click sharding init -- pytest")


def test_our_own_tools_need_no_contract_under_cursors_names(repo):
    agent = Contractor(repo, "cursor")
    agent.prompt("@Click tidy the answer")
    denied = [
        denial_in(agent.send("before", f"MCP:{tool}", {}))
        for tool in ("why", "add_ui_fact", "save")
    ]
    assert list(map(bool, denied)) == [False, False, True]


def test_a_denied_check_points_to_the_named_ones(repo):
    repo.commit({".click/config.toml": '[checks.unit]\nrun = ["pytest", "-q"]\n'})
    agent = Contractor(repo)
    assert "Named checks need no contract" in agent.prompt("@Click tidy")
    assert '["pytest","-q"]' in agent.denies("pytest tests")


def test_before_approval_a_named_check_runs_only_in_its_own_folder(repo):
    config = '[checks.a]\nrun = ["make"]\n[checks.b]\nrun = ["sh", "t.sh"]\nfolder = "tests"\n'
    repo.commit({".click/config.toml": config})
    agent = Contractor(repo)
    agent.prompt("@Click tidy")
    for line in ("make", "cd tests && sh t.sh", f"cd tests && cd {repo.path} && make"):
        assert not agent.denies(line)
    for line in ("cd tests && make", "cd tests && git click verify -- make", "cd gone; sh t.sh"):
        assert agent.denies(line)
    assert agent.denies("cd tests && ls gone && cd ..; make")
    assert '["sh","t.sh"] in tests' in agent.denies("sh t.sh")
