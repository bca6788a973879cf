"""The GitHub Action's and the GitLab recipe's own steps, run against a bare remote on disk."""

import json
import re
import shutil
from pathlib import Path

import pytest
import yaml

from room import Repo, wait_for

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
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


def checkout(repo, branch, depth=1):
    shutil.rmtree(repo.room.path / "job", ignore_errors=True)
    options = ("--branch", branch, *([f"--depth={depth}"] if depth else []))
    job = repo.clone(f"file://{repo.room.path}/remote.git", "job", *options)
    job.env["CI"] = "true"
    return job


def results_in(summary):
    return dict(re.findall(r"<tr><td>\w+</td><td>(\w+)</td><td>([^<]+)", summary))


def run_action(repo, branch, context, job=None, **inputs):
    """Runs the steps as the runner would. Returns success, and the job summary."""
    job, files = job or checkout(repo, branch), repo.room.out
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

    def first_set(found):
        return next(filter(None, map(context.get, found[1].split(" || "))), "")

    passed = True
    for step in ACTION["runs"]["steps"]:
        condition, outputs = step.get("if", ""), f"steps.{step.get('id')}.outputs"
        wanted = all(
            (context.get(name, "") == value) == (operator == "==")
            for name, operator, value in re.findall(r"(\S+) ([=!]=) '(\w*)'", condition)
        )
        if not wanted or not (passed or "!cancelled()" in condition):
            continue
        if "uses" in step:  # it needs the hosted service, so its documented output is supplied
            assert step["uses"].startswith("actions/setup-python@")
            assert step["with"]["update-environment"] is False
            version = step["with"]["python-version"]
            context[f"{outputs}.python-path"] = f"{TOOLS}/python{version}/bin/python"
            continue
        env = {
            name: re.sub(r"\$\{\{ (.+?) \}\}", first_set, value)
            for name, value in step.get("env", {}).items()
        }
        bash = ("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c")
        done = job.run(*bash, step["run"], env=env, exits=None, timeout=600)
        print(done.stdout, done.stderr)
        assert not passed or "::warning::" not in done.stdout, done.stderr
        passed &= not done.returncode
        for line in (files / "GITHUB_OUTPUT").read_text().splitlines():
            name, _, value = line.partition("=")
            context[f"{outputs}.{name}"] = value
        job.env["PATH"] = ":".join([*(files / "GITHUB_PATH").read_text().split(), job.env["PATH"]])
    return passed, results_in((files / "GITHUB_STEP_SUMMARY").read_text())


def pull_request(repo, **inputs):
    repo.git("push", "-qf", "origin", "topic")
    repo.git("push", "-q", "origin", f"{repo.base}:main")
    repo.click("sync")
    return run_action(repo, "topic", {"github.event.pull_request.base.ref": "main"}, **inputs)


def on_github(job, before):
    event = {"pull_request.base.ref": "main", "pull_request.base.sha": job.first_base}
    event = {"before": before} if before else event
    context = {f"github.event.{name}": value for name, value in event.items()}
    return run_action(job, "main" if before else "topic", context, job)


def run_script(job, script):
    done = job.sh(script, exits=None)
    print(done.stdout, done.stderr)
    summaries = (job.path / name for name in ("git-click.md", "summary.md"))
    return not done.returncode, results_in("".join(p.read_text() for p in summaries if p.exists()))


def on_gitlab(job, before):
    job.env |= {"CI_DEFAULT_BRANCH": "main", "CI_COMMIT_BEFORE_SHA": before}
    job.env["CI_COMMIT_BRANCH" if before else "CI_MERGE_REQUEST_TARGET_BRANCH_NAME"] = "main"
    return run_script(job, "\n".join(RECIPE["script"]))


@pytest.fixture(params=[on_github, on_gitlab])
def ci(request, project):
    """Pushes both branches, and runs a job: for the change, or given `before`, for main."""

    def run(before="", depth=1, prepare="true"):
        project.git("push", "-qf", "--tags", "origin", "main", "topic")
        job = checkout(project, "main" if before else "topic", depth)
        job.first_base = project.base
        job.sh(prepare)
        history = "git log --format=%H; git log --format=%H%d --branches --remotes --tags"
        had = job.sh(history).stdout.replace("grafted, ", "")
        result = request.param(job, before)
        assert job.sh(history).stdout.replace("grafted, ", "") == had
        job.git("fsck", "--no-dangling")
        return result

    return run


def on_main(repo, files):
    repo.git("switch", "-q", "main")
    commit = repo.commit(files)
    repo.git("switch", "-q", "topic")
    return commit


BOTH_RAN = (True, {"unit": "ran", "lint": "ran"})


def with_newer_checks(repo):
    """The files with which main adds one check and redefines another."""
    config = repo.read(CONFIG).replace("grep -q ok data.txt", "sh new.sh")
    return {CONFIG: config + repo.define(added="sh new.sh")[CONFIG], "new.sh": "true\n"}


@pytest.mark.parametrize("depth", [4, None])
def test_the_checks_see_the_history_that_the_job_fetched(project, ci, depth):
    project.commit({CONFIG: project.read(CONFIG).replace("cat app.py", "git describe")})
    project.git("tag", "-am", "one", "v1")
    before = project.commit()
    project.git("branch", "-f", "main")
    project.commit()
    assert ci(depth=depth) == BOTH_RAN
    project.git("branch", "-f", "main")
    assert ci(before, depth)[0]


@pytest.mark.parametrize("depth", [1, 3, None])
def test_a_branch_that_is_behind_is_held_to_the_checks_that_it_left_with(project, ci, depth):
    on_main(project, with_newer_checks(project))
    on_main(project, {})
    project.commit({"app.py": "edited"})
    assert ci(depth=depth) == BOTH_RAN
    project.commit(project.define(lint="cat app.py") | {"data.txt": "no\n"})
    passed, results = ci(depth=depth)
    assert (passed, results["unit"]) == (False, "not covered")


def test_a_branch_far_behind_is_found_by_a_remote_that_filters(project, ci):
    project.git("-C", "../remote.git", "config", "uploadpack.allowFilter", "true")
    on_main(project, with_newer_checks(project))
    project.sh("for n in $(seq 40); do git commit -q --allow-empty -m $n; done")
    # Like a job's credentials, the way to the remote is known only to the clone's own settings.
    prepare = 'git config "url.$(git remote get-url origin).insteadOf" file:///hidden'
    assert ci(prepare=f"{prepare}; git remote set-url origin file:///hidden") == BOTH_RAN


def test_a_cut_history_does_not_make_a_branch_look_behind(project, ci):
    old = project.read(CONFIG)
    on_main(project, with_newer_checks(project))
    project.git("merge", "-q", "main")
    project.commit({CONFIG: old, "new.sh": None})
    project.commit()
    merge = project.git("commit-tree", "-m", "merge", "-p", "HEAD", "-p", project.base, "HEAD:")
    project.git("reset", "-q", merge)
    on_main(project, {})
    passed, results = ci(depth=2)
    assert (passed, results["added"]) == (False, "not covered")


def test_a_branch_cannot_bring_back_a_signer_by_starting_earlier(project, ci):
    project.git("config", "user.signingKey", "~/key")
    files = with_newer_checks(project)
    on_main(project, files)
    project.commit({"app.py": "edited"})
    project.sh("git click verify; git push -q origin topic; git click sync")
    assert ci() == (True, {"unit": "skipped", "lint": "skipped"})
    on_main(project, {CONFIG: re.sub(r"\[\[receipts.signers.*\n.*\n.*\n", "", files[CONFIG])})
    assert ci() == BOTH_RAN


def test_a_merge_is_held_to_the_base_that_it_was_made_with(project, ci):
    project.commit({"app.py": "edited"})
    on_main(project, project.define(lint="cat app.py") | {"data.txt": None})
    project.sh("git switch -q --detach main; git merge -q --no-ff topic; git switch -qC topic")
    assert ci() == (True, {"lint": "ran"})
    on_main(project, with_newer_checks(project))
    assert ci() == (True, {"lint": "ran"})


def test_a_protected_change_on_the_base_is_not_held_against_a_branch(project, ci):
    on_main(project, {CONFIG: project.read(CONFIG) + '[guarded]\npaths = ["pay"]\n', "pay": "1"})
    project.commit({"app.py": "edited"})
    assert ci() == BOTH_RAN
    project.commit({"pay": "2"})
    assert not ci()[0]


def test_after_a_force_push_everything_runs(project, ci):
    project.git("config", "user.signingKey", "~/key")
    project.sh("git click verify; git click sync")
    assert ci(before=project.commit()[::-1]) == BOTH_RAN


def test_a_base_branch_that_cannot_be_fetched_fails_the_job(project, ci):
    assert ci(prepare="git -C ../remote.git update-ref -d refs/heads/main") == (False, {})


def test_the_recipe_for_any_system(project):
    recipe = re.search(r"```sh\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.S)[1]
    on_main(project, with_newer_checks(project))
    project.commit({"app.py": "edited"})
    project.git("push", "-q", "origin", "main", "topic")
    job = checkout(project, "topic")
    job.git("fetch", "-q", "--depth=1", "origin", "main:refs/remotes/origin/main")
    assert run_script(job, f"BASE=origin/main\n{recipe}") == BOTH_RAN
    job.git("remote", "set-url", "origin", "../gone.git")
    done = job.click("check", "--base", "origin/main", exits=1)
    assert "could not be fetched" in done.stderr
    assert "added" in done.stdout


def test_the_action_skips_what_a_signed_receipt_covers_and_publishes_the_rest(project):
    project.commit({"data.txt": "ok too\n"})
    project.named("unit").runs()
    assert pull_request(project, publish="false") == (True, {"unit": "ran", "lint": "ran"})
    project.git("config", "user.signingKey", "~/key")
    before = project.room.count()
    assert pull_request(project) == (True, {"unit": "skipped", "lint": "ran"})
    assert project.room.count() == before + 1
    remote = Repo(project.room.path / "remote.git", project.room)
    wait_for(lambda: not remote.click("check", "topic", exits=None).returncode)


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
    remote = Repo(project.room.path / "remote.git", project.room)
    wait_for(lambda: not remote.click("check", "topic", exits=None).returncode)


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


@pytest.mark.parametrize("version", ["3.10", "3.15", None])
def test_the_action_installs_the_program_and_leaves_the_checks_their_python(
    project, index_access, version
):
    line = f"python3 -V | grep -F {version}." if version else "! command -v python3"
    project.commit(project.define(unit=line))
    project.git("push", "-q", "origin", "topic:main")
    programs = project.room.out / "bin"
    programs.mkdir()
    for name in ("git", "bash", "sh", "grep", "mkdir", "ln", "cp", "mv", "rm"):
        (programs / name).symlink_to(shutil.which(name))
    if version:
        (programs / "python3").symlink_to(TOOLS / f"python{version}/bin/python3")
    job = checkout(project, "main")
    job.env |= index_access | {"PATH": str(programs)}
    assert run_action(project, "main", {}, job, install="true") == (True, {"unit": "ran"})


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
    remote = Repo(project.room.path / "remote.git", project.room)
    wait_for(lambda: not remote.click("check", "topic", exits=None).returncode)

    project.commit({".pre-commit-config.yaml": "repos: []\n", "app.py": "edited"})
    project.click("install", "pre-push")
    assert "not covered" in project.run("git", "push", "origin", "topic", exits=1).stderr
    project.click("verify")
    project.git("push", "origin", "topic")
