"""Paths whose change needs an approved contract."""

import pytest
from contracts import Contractor

POLICY = '[guarded]\npaths = ["pay/"]\n'


@pytest.fixture
def project(repo):
    repo.commit({".click/config.toml": POLICY, "pay/refund.py": "one\n\n\n\n\ntwo\n"})
    repo.sh(
        "git init -q --bare ../remote.git; git remote add origin ../remote.git; git push -qu origin main"
    )
    repo.click("install", "pre-push")
    repo.git("switch", "-qc", "work")
    return repo


def under_contract(repo, text):
    agent = Contractor(repo)
    name = agent.begin()
    agent.edit("pay/refund.py", text)
    agent.verify()
    assert not agent.stop()
    return name


def test_a_change_without_a_contract_is_not_covered_however_it_is_buried(project):
    project.commit({"README.md": "free"})
    project.click("check")
    project.commit({"pay/refund.py": "by hand"})
    project.commit({".click/config.toml": ""})
    assert (
        "pay/refund.py changed without an approved contract"
        in project.click("check", exits=1).stdout
    )
    project.click("check", "--run", "--base", "main", exits=1)
    project.git("push", "origin", "work", exits=1)


def test_a_later_contract_does_not_launder_an_earlier_change(project):
    project.write({"pay/refund.py": "by hand"})
    under_contract(project, "by hand, and more")
    project.commit()
    project.click("check", exits=1)


def test_approvals_travel_and_survive_a_squash(project):
    for text in ("first", "second"):
        name = under_contract(project, text)
        project.commit()
        project.git("push", "-q", "origin", "work")
    assert "pay/" not in str(project.notes("receipts"))
    other = project.clone(project.room.path / "remote.git", "other")
    other.sh("git merge -q --squash origin/work; git commit -qm squashed")
    other.click("check", exits=1)
    other.click("sync")
    assert name in other.click("check").stdout
    assert "signature" in other.click("check", "--ci", "--base", "origin/main", exits=1).stdout
    other.commit({"pay/refund.py": "third"})
    other.click("check", exits=1)


def test_policy_can_refuse_a_relayed_approval(project):
    agent = Contractor(project)
    agent.prompt("@Click mend refunds")
    name = agent.stage()
    agent.prompt("yes")
    agent.gate(f"pass {name}")
    agent.edit("pay/refund.py", "mended")
    project.commit()
    project.click("check")
    project.commit({".click/config.toml": POLICY + "require_explicit_approval = true\n"})
    assert "explicit approval" in project.click("check", exits=1).stdout
