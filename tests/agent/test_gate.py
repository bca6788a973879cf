"""The gate, through each host's payloads."""

import asyncio
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from payloads import EVENTS, Agent

MAKEFILE = {"Makefile": "test:\n\t@echo >> $$OUT/count; grep ok data.txt\n"}
REUSED = "This counts as a pass now"


@pytest.fixture
def agent(repo, request):
    repo.commit(MAKEFILE)
    agent = Agent(repo, getattr(request, "param", "codex"))
    assert "git click is active" in json.dumps(agent.send("start"))
    agent.send("prompt", prompt="a secret request")
    return agent


def task(repo):
    return repo.json("status")["task"]


@pytest.mark.parametrize("agent", EVENTS, indirect=True)
def test_a_task_on_each_host(agent, repo):
    assert "ok\n" in agent.shell("make test")
    agent.edit("README.md", "edited")
    assert len(agent.shell("make test").partition("{")[0].splitlines()) == 1
    assert repo.room.count() == 1
    agent.edit("data.txt", "no\n")
    assert "make test is stale: data.txt changed" in agent.stop()
    assert "Error 1" in agent.shell("make test")
    assert "make test is failing" in agent.stop()
    assert (agent.stop(), task(repo)["status"]) == ("", "stopped")
    assert "not finished" in repo.click("receipt", "export", exits=1).stderr

    agent.send("prompt", prompt="mend it")
    agent.edit("data.txt", "ok\n")
    assert REUSED in agent.shell("make test")
    assert (agent.stop(), task(repo)["status"]) == ("", "complete")


def test_status_and_the_completion_receipt(agent, repo):
    repo.commit(repo.define(a="cat data.txt", b="cat app.py", c=("true", "required = false")))
    repo.click("verify", "b")
    agent.edit("data.txt", "ok too\n")
    agent.shell("git click verify a b")
    agent.stop()
    status = repo.json("status")
    assert [check["execution"] for check in status["checks"]] == [
        "executed",
        "reused",
        "not-requested",
    ]
    assert (status["task"]["approval_bound"], status["task"]["execution_authority"]) == (
        False,
        "host",
    )
    assert status["task"]["mutation_revision"] > 0

    text = repo.click("receipt", "export").stdout
    done = json.loads(text)["completion"]
    assert done["request"] == status["task"]["request_digest"]
    assert (done["task"]["approval_bound"], done["task"]["host_coverage"]["host"]) == (
        False,
        "codex",
    )
    repo.click("receipt", "verify", "-", feed=text)
    repo.click("receipt", "verify", "-", feed=text.replace('"host",', '"user",'), exits=1)
    assert repo.sh("grep -rl 'secret request' .git", exits=1).stdout == ""
    repo.write({"data.txt": "later"}).click("receipt", "export", exits=1)


def test_only_a_task_that_edited_is_held(agent, repo):
    repo.commit(repo.define(unit="grep ok data.txt"))
    repo.write({"data.txt": "the user's own edit"})
    agent.send("stop")
    agent.send("prompt", prompt="a question")
    agent.shell("python -c 'print(1)'")
    agent.edit("../out/notes.md", "outside")
    assert agent.stop() == ""
    agent.send("prompt", prompt="a change")
    agent.shell("sed -i s/own/later/ data.txt")
    assert "unit is unverified" in agent.stop()


def test_a_later_run_of_a_tool_stands_for_its_earlier_ones(agent):
    agent.edit("app.py", "def answer():\n    return 0\n")
    agent.shell("python -m pytest -q -k answer")
    agent.edit("app.py", "def answer():\n    return 42\n")
    agent.shell("python -m pytest -q")
    assert agent.stop() == ""


def test_a_pass_that_cannot_be_reused_still_lets_the_agent_finish(agent, repo):
    repo.commit(repo.define(unit=("true", "reuse = false")))
    agent.edit("data.txt", "edited")
    agent.shell("git click verify")
    assert agent.stop() == ""
    agent.edit("data.txt", "again")
    assert "unit is" in agent.stop()


def test_a_hook_runs_none_of_the_projects_commands(agent, repo):
    repo.commit(repo.define(unit=("true", 'input_commands = [["sh", "-c", "echo >> $OUT/count"]]')))
    agent.edit("data.txt", "edited")
    agent.shell("git click verify")
    before = repo.room.count()
    assert (agent.stop(), repo.room.count()) == ("", before)


@pytest.mark.parametrize(
    ("agent", "prompt"),
    [
        ("gemini", lambda reason: {"prompt": reason}),
        ("codex", lambda _: {"prompt": "go on", "agent_id": "sub"}),
        ("claude", lambda _: {"prompt": "<task-notification>\ndone"}),
    ],
    indirect=["agent"],
)
def test_a_prompt_from_no_person_does_not_renew_the_holds(agent, repo, prompt):
    agent.shell("make test")
    agent.edit("data.txt", "no\n")
    for _ in range(2):
        reason = agent.stop()
        assert reason
        agent.send("prompt", **prompt(reason))
    assert agent.stop() == ""


def test_context_after_compaction_says_what_still_holds(agent):
    agent.shell("make test")
    assert "make test (current)" in json.dumps(agent.send("start", source="compact"))


def test_without_an_observer_a_pass_lasts_for_one_revision_of_one_task(agent, repo):
    repo.env["CLICK_OBSERVER"] = "off"

    def ran():
        return REUSED not in agent.shell("make test")

    assert [ran(), ran()] == [True, False]
    agent.shell("git status; cat app.py | head -3")
    assert not ran()
    for between in (
        lambda: agent.shell("touch a.local"),
        lambda: agent.shell("cat app.py > a.local"),
        lambda: agent.edit("a.local", ""),
        lambda: agent.send("after", "mcp__clickhouse__run_query", {}),
        lambda: repo.write({"app.py": "edited outside the agent"}),
        lambda: (agent.stop(), agent.send("prompt", prompt="next")),
    ):
        between()
        assert [ran(), ran()] == [True, False]
    assert REUSED not in Agent(repo, session="two").shell("make test")


def test_advice_comes_once_and_never_blocks(agent):
    for line, advice in (
        ("sed -n '1,5p' app.py", "same read"),
        ("git ls-files", "listed before"),
        ("make test", "failed again"),
    ):
        agent.edit("data.txt", "no\n")
        assert [advice in agent.shell(line) for _ in range(3)] == [False, True, False]
    agent.edit("app.py", "edited")
    assert "git click" not in agent.shell("sed -n '1,5p' app.py")
    plans = [agent.send("after", "plan", {"plan": n}) for n in range(5)]
    assert [bool(answer) for answer in plans] == [False, False, False, True, False]


def test_parallel_events_lose_no_state(agent, repo):
    before, feed = (
        task(repo)["mutation_revision"],
        json.dumps(agent.payload("after", "shell", {"command": "touch x"})),
    )
    hooks = [repo.start("git-click", "hook", "codex", stdin=subprocess.PIPE) for _ in range(24)]
    for hook in hooks:
        hook.stdin.write(feed)
    for hook in hooks:
        hook.stdin.close()
    assert [hook.wait() for hook in hooks] == [0] * 24
    assert task(repo)["mutation_revision"] == before + 24


@pytest.mark.parametrize("host", [*EVENTS, "nonsense"])
def test_nothing_blocks_work_in_evidence_mode(repo, host):
    good = Agent(repo, host if host in EVENTS else "codex").payload(
        "before", "shell", {"command": 7, "CommandLine": 7}
    )
    nowhere = {"cwd": "/", "workspace_roots": ["/"], "workspacePaths": ["/no/such"]}
    feeds = [
        "",
        "{",
        "[]",
        "[" * 99_999,
        "\0",
        *map(json.dumps, (good, good | nowhere, good | {"hook_event_name": "New"})),
    ]
    answers = {
        repo.run("git-click", "hook", host, "PreToolUse", feed=feed).stdout for feed in feeds
    }
    assert answers == {'{"decision":"allow"}\n' if host == "antigravity" else ""}


def test_damaged_task_state_starts_afresh(agent, repo):
    repo.sh("truncate -s 20 .git/click/tasks/*")
    assert "click: running" in agent.shell("make test")


def test_modes(agent, repo):
    assert repo.click("default", "status").stdout == "evidence\n"
    assert repo.json("default", "manual") == {"mode": "off"}
    assert (agent.routed("make test"), agent.send("start")) == ("make test", {})
    assert repo.json("default", "on") == {"mode": "guarded"}
    for call in (
        ("edit", {"command": "*** Update File: app.py"}),
        ("shell", {"command": "rm app.py"}),
    ):
        assert agent.send("before", *call)["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert agent.send("before", "shell", {"command": "cat app.py"}) == {}


def test_an_event_loads_none_of_the_slow_modules(agent, repo):
    for line in ("ls", "make test", "cd . && A=1 make test 2>&1 | tail"):
        argv = (
            sys.executable,
            "-X",
            "importtime",
            "-c",
            "from clickgit.entry import main; main()",
            "hook",
            "codex",
        )
        log = repo.run(
            *argv, feed=json.dumps(agent.payload("before", "shell", {"command": line}))
        ).stderr
        loaded = set(re.findall(r"\| +(\S+)\n", log.partition("| site\n")[2]))
        assert "clickgit.agent.gate" in loaded
        slow = {"pygit2", "pydantic", "typer", "json", "re", "typing", "subprocess"}
        assert not loaded & slow


def test_the_mcp_server_answers_a_real_client_and_changes_nothing(repo):
    from mcp import Client, StdioServerParameters

    repo.commit(repo.define(unit="cat data.txt"))
    repo.write({"data.txt": "edited"}).click("verify")
    repo.commit()
    repo.write({"data.txt": "again"})
    refs = repo.git("for-each-ref")

    async def ask():
        program = str(Path(sys.executable).with_name("git-click"))
        async with Client(
            StdioServerParameters(command=program, args=["mcp"], cwd=repo.path, env=repo.env)
        ) as client:
            tools = {
                tool.name: bool(tool.annotations and tool.annotations.read_only_hint)
                for tool in (await client.list_tools()).tools
            }
            calls = [
                ("status", {}),
                ("why", {"check": "unit"}),
                ("check", {}),
                ("why", {"check": "x"}),
            ]
            return tools, [await client.call_tool(*call) for call in calls]

    tools, (status, why, check, mistake) = asyncio.run(ask())
    assert [name for name in tools if not tools[name]] == ["add_ui_fact", "record_observation"]
    assert {"status", "why", "check"} <= tools.keys()
    assert status.structured_content["checks"][0]["state"] == "stale"
    assert why.structured_content["checks"][0]["changes"][0]["input"] == "data.txt"
    assert check.structured_content["covered"]
    assert mistake.is_error
    assert "No check is known" in mistake.content[0].text
    assert (repo.git("for-each-ref"), repo.room.count()) == (refs, 1)


def test_commits_and_ignored_files_are_no_edits(agent, repo):
    repo.commit(repo.define(unit="true"))
    repo.write({"app.py": "the user's own"})
    agent.send("stop")
    agent.send("prompt", prompt="commit it")
    agent.shell("git switch -qc side && git commit -qam mine")
    agent.edit("a.local", "")
    assert agent.stop() == ""


@pytest.mark.parametrize("recipe", ["echo no > data.txt", "sleep 0.1; echo no >> data.txt"])
def test_a_run_whose_inputs_moved_vouches_for_nothing(agent, repo, recipe):
    repo.commit({"Makefile": f"test:\n\tgrep ok data.txt; {recipe}\n"})
    agent.shell("make test")
    assert "make test is" in agent.stop()


def test_a_narrower_or_other_check_does_not_hide_a_failure(agent, repo):
    repo.commit(
        {"Makefile": "test:\n\tfalse\nlint:\n\ttrue\n", "tests/test_b.py": "def test(): pass"}
    )
    agent.edit("app.py", "answer = int")
    for line in (
        "timeout 9 make test",
        "timeout 9 make lint",
        "python -m pytest",
        "python -m pytest tests/test_b.py",
    ):
        agent.shell(line)
    assert agent.stop().count("is failing") == 2


def test_throwaway_tests_and_the_users_own_commands_are_not_required(agent, repo):
    agent.edit("test_tmp.py", "def test(): pass")
    agent.shell("python -m pytest test_tmp.py")
    agent.shell("rm test_tmp.py")
    repo.click("verify", "--", "false", exits=1)
    agent.edit("README.md", "edited")
    assert agent.stop() == ""


def test_a_check_that_a_rule_keeps_unrouted_is_named_as_it_is_and_earns_no_receipt(agent, repo):
    repo.commit({".click/config.toml": "[checks.unit]\nrun = ['make', 'test']"})
    repo.write({"../home/.codex/rules/a.rules": 'prefix_rule(pattern=["make"])'})
    agent.edit("data.txt", "ok too\n")
    assert "Run: make test" in agent.stop()
    agent.shell("make test")
    assert (agent.stop(), task(repo)["status"]) == ("", "stopped")


def test_an_unobserved_pass_does_not_outlast_a_command_on_its_own_line_or_after(agent, repo):
    repo.env["CLICK_OBSERVER"] = "off"
    agent.edit("data.txt", "ok too\n")
    assert REUSED not in agent.shell("make test && touch a.local && make test")
    agent.shell("make test")
    agent.shell("touch a.local")
    assert "make test is stale" in agent.stop()
    agent.shell("touch a.local && make test")
    assert agent.stop() == ""


def test_an_edit_from_outside_the_repository_counts(agent, repo):
    agent.shell("make test")
    repo.write({"data.txt": "no\n"})
    agent.send("after", "edit", {"command": f"*** Update File: {repo.path}/data.txt"}, cwd="/")
    assert task(repo)["mutation_revision"] == 2


def test_hooks_that_are_installed_twice_give_no_false_advice(agent):
    answers = [
        agent.send("after", "shell", {"command": "cat app.py"}, tool_use_id="1") for _ in range(2)
    ]
    assert answers == [{}, {}]


def test_the_agent_is_told_each_command_and_that_a_mended_failure_is_only_stale(repo):
    repo.commit({".click/config.toml": '[checks.unit]\nrun = ["grep", "ok", "data.txt"]\n'})
    agent = Agent(repo)
    assert "unit (unverified; run it as `grep ok data.txt`)" in json.dumps(agent.send("start"))
    agent.edit("data.txt", "no\n")
    agent.shell("git click verify")
    agent.edit("data.txt", "ok again\n")
    assert "unit is stale: it failed before your last edit" in agent.stop()
