"""The GitHub Action's and the GitLab recipe's own steps, run against a bare remote on disk."""

import json
import re
import shutil
from pathlib import Path

import pytest
import yaml

from room import Repo

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
ACTION = yaml.safe_load((ROOT / "hooks/github/action.yml").read_text())
RECIPE = yaml.safe_load((ROOT / "hooks/gitlab/git-click.yml").read_text())[".git-click"]
TOOLS = ROOT / ".toolchains"
CONFIG = ".click/config.toml"
KEY = "0123456789abcdef" * 4


@pytest.fixture
def project(repo):
    """A repository whose base names a signer, on a remote, with a branch checked out."""
    repo.sh("ssh-keygen -q -t ed25519 -N '' -f ~/key; git init -q --bare ../remote.git")
    public = json.dumps(repo.sh("cat ~/key.pub").stdout)
    checks = repo.define(unit="grep -q ok data.txt", lint="cat app.py")[CONFIG]
    repo.base = repo.commit(
        {CONFIG: f"{checks}[[receipts.signers]]\nname = 'desk'\nkey = {public}\n"}
    )
    repo.sh("git remote add origin ../remote.git; git push -q origin main; git switch -qc topic")
    repo.sh("git config gpg.format ssh")
    return repo


def checkout(repo, branch):
    shutil.rmtree(repo.room.path / "job", ignore_errors=True)
    job = repo.clone(f"file://{repo.room.path}/remote.git", "job", "--depth=1", "--branch", branch)
    job.env["CI"] = "true"
    return job


def run_action(repo, branch, context, **inputs):
    """Runs the steps as the runner would. Returns success, and the job summary."""
    job, files = checkout(repo, branch), repo.room.out
    inputs = (
        {name: it["default"] for name, it in ACTION["inputs"].items()}
        | {"install": "false"}
        | inputs
    )
    context |= {f"inputs.{name}": value for name, value in inputs.items()}
    context["github.event.repository.default_branch"] = "main"
    job.env |= {"GITHUB_REF": f"refs/heads/{branch}", "RUNNER_TEMP": str(files)}
    job.env["GITHUB_ACTION_PATH"] = str(ROOT / "hooks/github")
    for name in ("GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY"):
        job.env[name] = str(files / name)
        (files / name).write_text("")
    passed = True
    for step in ACTION["runs"]["steps"]:
        condition = step.get("if", "")
        wanted = all(
            context[name] == "true" for name in re.findall(r"(inputs\.\w+) == 'true'", condition)
        )
        wanted &= all(context[name] for name in re.findall(r"(inputs\.\S+) != ''", condition))
        if not wanted or not (passed or "!cancelled()" in condition):
            continue
        env = {
            name: re.sub(r"\$\{\{ (\S+) \}\}", lambda found: context.get(found[1], ""), value)
            for name, value in step.get("env", {}).items()
        }
        done = job.run(
            "bash",
            "--noprofile",
            "--norc",
            "-eo",
            "pipefail",
            "-c",
            step["run"],
            env=env,
            exits=None,
            timeout=600,
        )
        assert "::warning::" not in done.stdout, done.stderr
        passed &= not done.returncode
        for line in (files / "GITHUB_OUTPUT").read_text().splitlines():
            context[f"steps.{step.get('id')}.outputs.{line.partition('=')[0]}"] = line.partition(
                "="
            )[2]
        job.env["PATH"] = ":".join([*(files / "GITHUB_PATH").read_text().split(), job.env["PATH"]])
    summary = (files / "GITHUB_STEP_SUMMARY").read_text()
    return passed, dict(re.findall(r"<tr><td>\w+</td><td>(\w+)</td><td>([^<]+)", summary))


def pull_request(repo, **inputs):
    repo.git("push", "-qf", "origin", "topic")
    repo.click("sync")
    return run_action(repo, "topic", {"github.event.pull_request.base.sha": repo.base}, **inputs)


def test_the_action_skips_what_a_signed_receipt_covers_and_publishes_the_rest(project):
    project.commit({"data.txt": "ok too\n"})
    project.named("unit").runs()
    assert pull_request(project, publish="false") == (True, {"unit": "ran", "lint": "ran"})
    project.git("config", "user.signingKey", "~/key")
    before = project.room.count()
    assert pull_request(project) == (True, {"unit": "skipped", "lint": "ran"})
    assert project.room.count() == before + 1
    Repo(project.room.path / "remote.git", project.room).click("check", "topic")


def test_the_action_fails_a_broken_change_however_it_rewrites_the_checks(project):
    project.git("config", "user.signingKey", "~/key")
    project.commit({"data.txt": "no\n", CONFIG: project.read(CONFIG).replace("grep -q ok", "cat")})
    project.click("verify")
    assert pull_request(project) == (False, {"unit": "not covered", "lint": "skipped"})


def test_a_matrix_shares_the_checks_and_a_last_job_is_the_gate(project):
    shards = [
        {"id": n, "checks": [["grep", "-q", ".", f"qa/{n}"]], "covers": [f"qa/{n}"]} for n in "ab"
    ]
    entry = {"check": "unit", "inventory": ["qa/*"], "shards": shards}
    files = {".click/evidence-shards.json": json.dumps({"version": 1, "entries": [entry]})}
    config = project.define(unit="grep . qa/a qa/b", lint="cat app.py")[CONFIG]
    files |= {
        "qa/a": "1",
        "qa/b": "1",
        CONFIG: config + "[receipts]\nallow_unsigned_in_ci = true\n",
    }
    project.base = project.commit(files)
    project.click("verify", "unit")
    project.commit({"qa/a": "22"})
    for part in ("2/2", "1/2"):
        assert pull_request(project, run="false")[1]["unit"] == "not covered"
        assert pull_request(project, part=part)[0]
    assert pull_request(project, run="false") == (True, {"unit": "skipped", "lint": "skipped"})


def test_the_action_queries_shared_facts(project):
    project.click("facts", "add", "--", "-shop $(x)", "1", "a|b", "click", "opens")
    project.click("sync", "--facts")
    assert pull_request(project, **{"app-name": "-shop $(x)", "checks": "false"}) == (True, {})
    assert "| a\\|b | click | opens |" in (project.room.out / "GITHUB_STEP_SUMMARY").read_text()


def test_with_a_key_a_later_job_reuses_an_earlier_jobs_baselines(project):
    first = run_action(project, "main", {"github.event.before": "0" * 40}, key=KEY)
    assert first == (True, {"unit": "ran", "lint": "ran"})
    project.commit({"app.py": "edited"})
    project.git("push", "-q", "origin", "topic:main")
    second = run_action(project, "main", {"github.event.before": project.base}, key=KEY)
    assert second == (True, {"unit": "skipped", "lint": "ran"})
    assert project.room.count() == 3


def test_the_gitlab_recipe(project):
    project.git("config", "user.signingKey", "~/key")
    project.commit({"data.txt": "ok too\n"})
    project.named("unit").runs()
    project.git("push", "-q", "origin", "topic")
    project.click("sync")
    job = checkout(project, "topic")
    job.env |= {"CI_DEFAULT_BRANCH": "main", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main"}
    job.env["CLICK_PUSH_URL"] = str(project.room.path / "remote.git")
    for part in ("script", "after_script"):
        job.sh("\n".join(RECIPE[part]))
    assert project.room.count() == 2
    assert "signed by desk" in job.read(RECIPE["artifacts"]["paths"][0])
    Repo(project.room.path / "remote.git", project.room).click("check", "topic")


def test_actionlint_accepts_the_action_and_the_documented_workflow(repo):
    example = re.search(r"```yaml\n(name: .*?)```", (ROOT / "docs/ci.md").read_text(), re.S)[1]
    # actionlint reads only the metadata of an action, so its steps are linted as a workflow too.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}
    repo.write(
        {
            "action/action.yml": yaml.safe_dump(ACTION),
            ".github/workflows/steps.yml": yaml.safe_dump(steps),
        }
    )
    repo.write(
        {
            ".github/workflows/example.yml": re.sub(
                r"uses: \S+/hooks/github@\S+", "uses: ./action", example
            )
        }
    )
    assert repo.run(str(TOOLS / "conda/bin/actionlint")).stdout == ""


def test_the_action_installs_the_program(project, index_access):
    project.room.env |= index_access
    passed, _ = run_action(project, "main", {}, install="true", publish="false")
    assert passed
    assert (
        "git click"
        in project.run(str(project.room.out / "git-click/only/git-click"), "--version").stdout
    )


def test_under_husky(project):
    project.env["PATH"] = f"{TOOLS}/conda/bin:{TOOLS}/npm/node_modules/.bin:{project.env['PATH']}"
    project.run("husky")
    project.write({".husky/pre-push": 'cat > "$OUT/told"\n'}).click("install", "pre-push")
    project.run("husky")
    commit = project.commit()
    project.git("push", "origin", "topic", exits=1)
    project.click("verify")
    project.git("push", "origin", "topic")
    assert commit in project.read("../out/told")


def test_under_the_pre_commit_framework(project, index_access):
    source = project.room.repo("source")
    for name in project.git(
        "-C", str(ROOT), "ls-files", "--cached", "--others", "--exclude-standard"
    ).splitlines():
        if (ROOT / name).is_file():
            source.write({name: (ROOT / name).read_bytes()})
    hooks = [{"repo": str(source.path), "rev": source.commit(), "hooks": [{"id": "git-click"}]}]
    project.env |= index_access
    project.commit({".pre-commit-config.yaml": yaml.safe_dump({"repos": hooks})})
    project.run("pre-commit", "install", "--install-hooks", "--hook-type", "pre-push", timeout=600)
    assert "not covered" in project.git("push", "origin", "topic", exits=1)
    project.click("verify")
    project.git("push", "origin", "topic")
    Repo(project.room.path / "remote.git", project.room).click("check", "topic")

    project.commit({".pre-commit-config.yaml": "repos: []\n", "app.py": "edited"})
    project.click("install", "pre-push")
    assert "not covered" in project.run("git", "push", "origin", "topic", exits=1).stderr
    project.click("verify")
    project.git("push", "origin", "topic")
