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


@pytest.mark.slow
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


@pytest.mark.parametrize("was_edited", [False, True])
def test_an_unfinished_contract_does_not_vouch_for_the_users_edits(project, was_edited):
    agent = Contractor(project)
    agent.begin()
    if was_edited:
        agent.edit("pay/refund.py", "the agent's")
        assert [bool(agent.stop()) for _ in range(3)] == [True, True, False]
    project.commit({"pay/refund.py": "by hand"})
    project.click("check", exits=1)


def test_undoing_an_approved_change_needs_a_contract_too(project):
    for text in ("first", "second"):
        under_contract(project, text)
        project.commit()
        project.git("push", "-q", "origin", "work")
    project.git("revert", "--no-edit", "HEAD")
    project.click("check", exits=1)


@pytest.mark.slow
def test_commits_and_a_merging_rebase_under_a_contract_are_covered(project):
    under_contract(project, "ONE\n\n\n\n\ntwo\n")
    project.commit()
    project.sh("git push -q origin work:main; git switch -qc other HEAD~")
    agent = Contractor(project)
    agent.begin()
    for last in ("2", "TWO"):
        agent.edit("pay/refund.py", f"one\n\n\n\n\n{last}\n")
        agent.gate("mutate -- git commit -qam step")
    project.click("check", "main..HEAD")
    agent.gate("mutate -- git rebase -q origin/main")
    project.click("check")


def test_gits_display_settings_change_no_verdict(project):
    project.sh(
        "ssh-keygen -q -N '' -t ed25519 -f ../key; git config gpg.format ssh; git config user.signingKey ../key;"
        "git config log.showSignature true; git config color.ui always; git commit -qS --amend --no-edit"
    )
    under_contract(project, "first")
    project.commit()
    project.click("check")
    project.commit({"pay/refund.py": "by hand"})
    project.click("check", exits=1)


@pytest.mark.parametrize(
    ("name", "mended"), [("evidence-reuse.json", None), ("config.toml", POLICY)]
)
def test_an_invalid_policy_file_on_the_base_hides_no_change(project, name, mended):
    base = project.commit({f".click/{name}": "{"})
    project.commit({"pay/refund.py": "by hand"})
    project.commit({f".click/{name}": mended})
    project.git("push", "--no-verify", "origin", "work")
    assert "pay/refund.py changed" in project.click("check", "--ci", "--base", base, exits=1).stdout
