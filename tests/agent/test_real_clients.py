"""Codex, Claude Code and Gemini CLI themselves, against a scripted model."""

import json
import re

import pytest
from clients import ROOT, Claude, Codex, Gemini
from contracts import contract, request

pytestmark = pytest.mark.slow

COUNTING = (
    "def pytest_sessionfinish():\n    import os\n    print('\\nRAN-' + os.urandom(6).hex())\n"
)
REUSED, HELD = "This counts as a pass now", "the evidence is not current"
END_TURN = None


class SandboxedCodex(Codex):
    flags = ("-s", "workspace-write")

    def __init__(self, repo):
        super().__init__(repo)
        self.name = "codex"


class SandboxedClaude(Claude):
    def __init__(self, repo):
        super().__init__(repo)
        self.name = "claude"
        self.home(
            {".claude/settings.json": {"sandbox": {"enabled": True, "failIfUnavailable": True}}}
        )


def runs(heard):
    """How often pytest really ran. Gemini shows the model some output twice."""
    return len({word for word in heard.split() if word.startswith("RAN-")})


@pytest.fixture
def project(repo):
    repo.commit({"conftest.py": COUNTING})
    return repo


@pytest.mark.parametrize("kind", [Codex, SandboxedCodex, Claude, SandboxedClaude, Gemini])
def test_a_whole_task(project, kind):
    agent = kind(project)
    agent.install()
    heard = agent.converse(
        agent.shell("pytest -q"),
        agent.edit("README.md", "# demo", "# edited"),
        agent.shell("pytest -q"),
        agent.edit("app.py", "    return 42", "    return 40 + 2"),
        END_TURN,
        agent.shell("cd tests && cd .. && pytest -q 2>&1 | tail -5"),
    )
    assert "git click is active" in heard
    assert (runs(heard), heard.count(REUSED), HELD in heard) == (2, 1, True), heard[-2500:]
    assert (
        heard.index(REUSED) < heard.index(HELD) < heard.index("running pytest -q: app.py changed")
    )
    completion = json.loads(agent.run("git", "click", "receipt", "export").stdout)["completion"]
    assert completion["task"]["host_coverage"]["host"] == agent.name
    assert len(project.notes()) == 2

    heard = agent.converse(agent.shell("pytest -q"))
    assert (runs(heard), heard.count(REUSED)) == (0, 1), heard[-1200:]


@pytest.mark.parametrize("kind", [SandboxedCodex, Claude, SandboxedClaude, Gemini])
def test_one_contract_after_another(project, kind):
    other = "import other\n\ndef test_other():\n    assert other.ONE\n"
    project.commit({"other.py": "ONE = 1\n", "tests/test_other.py": other})
    agent = kind(project)
    agent.install()
    passing = agent.shell("click-gate pass LAST_CONTRACT_ID")
    checks = {
        "E1": ["pytest", "-q", "tests/test_app.py"],
        "E2": ["pytest", "-q", "tests/test_other.py"],
    }
    verifying = agent.shell(f"click-gate verify {request(**checks)}")

    def staging(path):
        return agent.shell(f"click-gate stage {contract(paths=[path], E1='argv', E2='argv')}")

    def receipt():
        return json.loads(agent.run("git", "click", "receipt", "export").stdout)["completion"]

    early = agent.edit("app.py", "    return 42", "    return 41")
    heard = agent.converse(
        staging("app.py"), passing, early, agent.shell("rm app.py"), prompt="@Click tidy"
    )
    assert "only in a later turn" in heard, heard[-2500:]
    assert project.git("status", "--porcelain", "-uno") == ""

    heard = agent.converse(
        passing,
        agent.edit("README.md", "# demo", "# edited"),
        agent.edit("app.py", "    return 42", "    return 40 + 2"),
        END_TURN,
        verifying,
        prompt="yes, go on",
        resume=True,
    )
    assert "README.md is outside the approved paths" in heard, heard[-2500:]
    assert ("is not complete" in heard, runs(heard)) == (True, 2), heard[-2500:]
    assert project.git("status", "--porcelain", "-uno") == "M app.py"
    first = receipt()["task"]["contract"]
    assert first["approval"] == "relayed"

    agent.converse(staging("other.py"), prompt="@Click now the other", resume=True)
    editing = agent.edit("other.py", "ONE = 1", "ONE = 2 - 1")
    heard = agent.converse(editing, verifying, prompt="@Click approve", resume=True)
    assert runs(heard) == 3, heard[-2500:]
    second = receipt()
    assert second["task"]["contract"]["approval"] == "explicit-prompt"
    lineages = [(it["execution"], it["origin_contract_id"]) for it in second["checks"]]
    assert lineages == [("reused", first["id"]), ("executed", None)]


def test_evidence_from_codexs_sandbox_covers_the_users_own_push(project):
    project.commit({".click/config.toml": '[checks.unit]\nrun = ["pytest", "-q"]\n'})
    agent = SandboxedCodex(project)
    agent.install()
    agent.run("sh", "-ec", "git init -q --bare ../remote.git; git click install pre-push")
    heard = agent.converse(
        agent.edit("app.py", "    return 42", "    return 40 + 2"),
        agent.shell("test -w .git || echo read-only-$?"),
        agent.shell("pytest -q"),
    )
    assert ("read-only-1" in heard, runs(heard), heard.count(HELD)) == (True, 1, 0), heard[-1200:]
    assert [entry["name"] for entry in project.notes()] == ["unit"]
    assert (
        "seccomp notification"
        in agent.run("sh", "-c", f"grep -h {agent.base} /tmp/git-click-1500/*/journal").stdout
    )
    pushed = agent.run("sh", "-ec", "git commit -qam work; git push ../remote.git main")
    assert "unit  covered" in pushed.stderr


@pytest.mark.parametrize("kind", [Codex, Claude, Gemini])
def test_the_users_rules_still_hold(project, kind):
    agent = kind(project)
    agent.install()
    agent.rule(allowed=False)
    assert (
        runs(agent.converse(agent.shell("pytest -q"), agent.shell("cd . && pytest -q | tail"))) == 0
    )
    assert project.notes() == []
    agent.rule(allowed=True)  # headless, a prompt would be a refusal
    assert runs(agent.converse(agent.shell("pytest -q"), flags=agent.strict_flags)) == 1


def test_claude_routes_under_any_rules_as_it_sees_the_agents_own_command(project):
    agent = Claude(project)
    agent.install()
    denied = (*agent.flags, "--disallowedTools=Bash(pytest *)")
    for flags in (denied, agent.strict_flags):
        assert runs(agent.converse(agent.shell("pytest -q"), flags=flags)) == 0
    agent.rule(allowed=True)
    assert "click: running" in agent.converse(agent.shell("pytest -q"), flags=agent.strict_flags)


@pytest.mark.parametrize(("kind", "verb"), [(Codex, "add"), (Claude, "install")])
def test_the_repository_installs_as_a_plugin(project, kind, verb):
    agent = kind(project)
    project.sh(
        f"mkdir ../market; tar -C '{ROOT}' -c .agents .claude-plugin hooks/plugin | tar -C ../market -x"
    )
    agent.run(agent.name, "plugin", "marketplace", "add", f"{agent.base}/market", env=agent.env)
    agent.run(agent.name, "plugin", verb, "click@click", env=agent.env)
    agent.trust()
    heard = agent.converse(agent.shell("pytest -q"), agent.shell("pytest -q"))
    assert (runs(heard), heard.count(REUSED)) == (1, 1), heard[-1200:]
    assert re.search(r"(?m)^- (click:)?git-click: ", heard)  # the skill is listed
