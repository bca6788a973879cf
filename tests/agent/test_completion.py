"""Contracts after approval: the boundary, and completion by source."""

import json
import re

import pytest
from contracts import CHECK, Contractor


@pytest.fixture
def agent(repo):
    return Contractor(repo)


@pytest.mark.slow
def test_the_diff_catches_a_script_and_leaves_out_the_users_work(agent, repo):
    repo.write({"README.md": "the user's draft", "notes.txt": "theirs too"})
    repo.git("update-index", "--skip-worktree", "tests/test_app.py")
    original = repo.read("tests/test_app.py")
    agent.begin(paths=["app.py"])
    agent.verify()
    repo.write({"tests/test_app.py": "hidden from git status"})
    assert "tests/test_app.py" in agent.stop()
    repo.write({"tests/test_app.py": original})
    assert "outside the approved paths" in agent.gate("mutate -- touch stray.txt")
    agent.gate("mutate -- git add -A")
    agent.gate("mutate -- git commit -qm all")
    agent.verify()
    assert "outside the approved paths: stray.txt." in agent.stop()
    assert "stray.txt" in repo.click("receipt", "export", exits=1).stderr
    assert not agent.stop()
    repo.write({"README.md": "the user again, between turns"})
    agent.prompt("clear that up")
    agent.gate("mutate -- rm stray.txt")
    agent.verify()
    assert not agent.stop()
    assert agent.receipt()["guarded"]["boundary"] == "paths-checked"


def test_a_symlink_does_not_lead_out_of_the_boundary(agent, repo):
    repo.sh("mkdir src; ln -s ../README.md src/link")
    agent.begin(paths=["src/"])
    assert all(map(agent.denies_edit, ("src/link", "src/../app.py", ".git/config", "/etc/hosts")))
    assert not agent.denies_edit("src/new.py")


@pytest.mark.slow
def test_each_kind_of_source_completes_in_its_own_way(agent, repo):
    agent.begin(E1="argv", B="browser", M="manual")
    assert "only through its check" in agent.gate("evidence E1", exits=2)
    assert "of kind manual" in agent.verify(2, M=CHECK)
    assert "no source X" in agent.verify(2, X=CHECK)
    assert "is no check" in agent.verify(2, E1=["python", "-c", "pass"])
    agent.verify()
    assert "reserved" in agent.verify(2, E1=["true"])
    agent.send("after", "mcp__playwright__browser_click", {}, tool_response={"isError": True})
    assert "No browser call" in agent.gate("evidence B", exits=2)
    agent.send("after", "mcp__playwright__browser_click", {})
    agent.gate("""evidence '{"version":1,"evidence_id":"B"}'""")
    agent.gate("evidence M")
    labels = [source["assurance"] for source in agent.receipt()["guarded"]["sources"]]
    assert labels == ["checked", "browser-observed", "attested"]
    agent.edit("x.local", "ignored by Git")
    states = [it["state"] for it in repo.json("status")["task"]["contract"]["sources"]]
    assert states == ["stale"] * 3
    agent.gate("evidence B", exits=2)
    remedy = re.search(r"Run: git click (verify .*)", agent.stop())[1]
    assert "click: reused" in agent.gate(remedy)


def test_a_source_goes_stale_with_an_input_that_git_does_not_see(agent, repo):
    repo.write({"settings.local": "ok"})
    agent.begin()
    agent.verify(E1=["grep", "ok", "settings.local"])
    repo.write({"settings.local": "no"})
    assert "settings.local changed" in agent.stop()


def test_a_check_that_changes_the_tree_does_not_count(agent):
    agent.begin()
    assert "made.txt changed while it ran" in agent.verify(3, E1=["touch", "made.txt"])
    assert "E1 is failed" in agent.stop()


def test_the_next_contract_requalifies_and_names_the_origin(agent):
    checks = {"E1": CHECK, "E2": ["grep", "-q", "42", "app.py"]}
    first = agent.begin(E1="argv", E2="argv")
    agent.verify(**checks)
    agent.begin(E1="argv", E2="argv")
    assert "E1 is remaining" in agent.stop()
    agent.edit("app.py", "ANSWER = 42")
    agent.verify(**checks)
    lineages = [(it["execution"], it["origin_contract_id"]) for it in agent.receipt()["checks"]]
    assert lineages == [("reused", first), ("executed", None)]


def test_a_request_works_without_a_contract_and_finds_its_groups_policy(unobserved):
    repo, group = unobserved, [CHECK, ["true"]]
    entry = {"checks": group, "reuse_if_only_changed": ["README.md"]}
    repo.commit({".click/evidence-reuse.json": json.dumps({"version": 1, "entries": [entry]})})
    checks = [{"evidence_id": "E", "argv": argv, "class": "broad"} for argv in group]

    def ran(exits=0, **more):
        text = json.dumps({"version": 3, "checks": [it | more for it in checks]})
        return [it["ran"] for it in repo.json("verify", text, exits=exits)["checks"]]

    assert ran() == [True, True]
    repo.write({"README.md": "edited"})
    assert (ran(), ran(reuse="rerun"), ran(inputs=["README.md"])) == (
        [False] * 2,
        [True] * 2,
        [True] * 2,
    )
    repo.write({"data.txt": "no"})
    assert ran(exits=1) == [True]
    assert "use version 2" in repo.click("verify", '{"version":1}', exits=2).stderr


def test_an_edit_by_the_user_after_an_interrupt_is_theirs(agent, repo):
    agent.begin(paths=["app.py"])
    agent.edit("app.py", "")
    agent.gate("mutate -- true")
    repo.write({"README.md": "theirs"})
    agent.prompt("go on")
    agent.verify()
    assert not agent.stop()
