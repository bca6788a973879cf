"""What Git's hooks, Git's telemetry and hosted CI add to a run costs no rerun."""

import pytest

HOOK = {
    "GIT_AUTHOR_NAME": "A",
    "GIT_AUTHOR_EMAIL": "a@example.invalid",
    "GIT_AUTHOR_DATE": "@1 +0000",
}


def test_gits_identity_binds_only_a_run_that_used_git(repo):
    repo.script("cat data.txt").runs().is_reused(env=HOOK)
    check = repo.script("git var GIT_AUTHOR_IDENT | grep -q ^A").runs(env=HOOK)
    check.is_reused(env=HOOK | {"GIT_AUTHOR_DATE": "@60 +0000"})
    check.fails(env=HOOK | {"GIT_AUTHOR_NAME": "B"}, saying="$GIT_AUTHOR_NAME changed")


@pytest.mark.parametrize("target", ["file", "folder"])
@pytest.mark.parametrize("by", ["setting", pytest.param("variable", marks=pytest.mark.slow)])
def test_gits_telemetry_is_no_input(repo, target, by):
    path = repo.room.out / "telemetry"
    if target == "folder":
        path.mkdir()
    if by == "setting":
        repo.git("config", "--global", "trace2.eventTarget", str(path))
    else:
        repo.env["GIT_TRACE2_PERF"] = str(path)
    repo.script("git rev-parse HEAD").settles()


def test_a_check_that_reads_the_telemetry_binds_it(repo):
    repo.git("config", "--global", "trace2.eventTarget", str(repo.room.out / "telemetry"))
    repo.script("git rev-parse HEAD; cat $OUT/telemetry").runs().runs()


def test_a_jobs_variables_are_noise_but_not_its_branch_tag_or_event(repo):
    job = ("GITHUB_ARTIFACTS", "CI_COMMIT_TITLE", "BUILD_TAG", "BUILDKITE_COMMIT", "CIRCLE_SHA1")
    check = repo.script("true").runs().is_reused(env=dict.fromkeys(job, "1"))
    what = ("GITHUB_REF", "GITHUB_EVENT_NAME", "CI_COMMIT_TAG", "CI_PIPELINE_SOURCE", "CIRCLE_TAG")
    why = repo.json("why", *check.words, env=dict.fromkeys(what, "1"), exits=None)
    assert all(f"${name}'" in str(why) for name in what)
