"""Real pushes to bare remotes on disk, through the hook."""

import contextlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from room import Repo, wait_for

GREP = "grep -q ok data.txt"
RECEIPTS = "refs/notes/click/receipts"
TOOLS = Path(__file__).parents[2] / ".toolchains"


def push(repo, *arguments, exits=0):
    return repo.run("git", "push", "origin", *arguments, exits=exits).stderr


def test_the_hook_refuses_an_uncovered_tip_and_sends_the_receipts_of_a_covered_one(repo, remote):
    repo.click("install", "pre-push")
    repo.commit({"data.txt": "no\n"})
    repo.write({"data.txt": "ok, but not committed\n"}).named("unit").runs()
    assert "unit  not covered" in push(repo, "main", exits=1)
    repo.commit()
    push(repo, "--dry-run", "main")
    assert remote.git("for-each-ref", "refs/notes") == ""
    assert "unit  covered" in push(repo, "main")
    remote.click("check", "main")
    assert repo.room.count() == 1
    assert repo.git("for-each-ref", "refs/click/incoming") == ""


@pytest.mark.slow
def test_the_hook_judges_every_pushed_ref_and_not_the_work_tree(repo, remote):
    repo.click("install", "pre-push")
    for branch, text in (("good", "ok here\n"), ("bad", "no\n")):
        repo.git("switch", "-qc", branch, "main")
        repo.commit({"data.txt": text})
        repo.click("verify", exits=None)
        repo.git("tag", "-am", branch, f"tag-{branch}")
    repo.git("switch", "-q", "main")
    repo.named("unit").runs()
    for refused in (["bad"], ["good", "bad"], ["tag-bad"], ["+bad:main"]):
        assert "refused" in push(repo, *refused, exits=1)
    repo.sh("git tag blob HEAD:data.txt; git notes add -m x bad")
    for allowed in (
        ["good", "tag-good"],
        ["+good:main"],
        ["+main"],
        [":good"],
        ["blob"],
        ["refs/notes/commits"],
    ):
        push(repo, *allowed)
    assert remote.git("branch", "--format=%(refname:short)") == "main"


def test_run_uses_the_work_tree_if_it_is_the_commit_and_else_a_clean_checkout(repo, remote):
    repo.click("install", "pre-push", "--run")
    repo.commit({"data.txt": "ok here\n"})
    assert "clean checkout" not in push(repo, "main")
    repo.commit({"data.txt": "no\n"})
    repo.write({"data.txt": "ok, but not committed\n"})
    assert "clean checkout" in push(repo, "main", exits=1)
    repo.commit()
    repo.write({"data.txt": "no, and not committed\n"})
    assert "clean checkout" in push(repo, "main")
    remote.click("check", "main")
    assert len(repo.git("worktree", "list").splitlines()) == 1
    assert (repo.read("data.txt"), os.listdir(repo.env["TMPDIR"])) == (
        "no, and not committed\n",
        [],
    )


def test_run_does_not_let_an_untracked_file_through(repo, remote):
    repo.click("install", "pre-push", "--run")
    repo.commit(repo.define(unit="cat forgotten"))
    assert "failed" in push(repo.write({"forgotten": ""}), "main", exits=1)


@pytest.mark.parametrize("dirty", [{}, {"app.py": "dirty"}])
def test_a_check_run_from_a_linked_worktrees_hook_cannot_harm_the_repository(repo, remote, dirty):
    repo.click("install", "pre-push", "--run")
    repo.commit(
        repo.define(unit="cd $(mktemp -d); git init -q; touch a; git add a; git commit -qm a")
    )
    repo.git("worktree", "add", "-qb", "side", "../linked")
    linked = Repo(repo.room.path / "linked", repo.room).write(dirty)
    linked.git("remote", "set-url", "origin", str(remote.path))
    state = "git config -l --local; git rev-parse HEAD; git status --short"
    before = linked.sh(state).stdout
    push(linked, "side")
    assert linked.sh(state).stdout == before


def wait_for_followers(repo):
    """Until every process that waits to send this room's receipts has ended."""

    def is_follower(process):
        with contextlib.suppress(OSError):
            is_here = (process / "cwd").readlink().is_relative_to(repo.room.path)
            return (
                is_here and b"clickgit.receipts.push_evidence" in (process / "cmdline").read_bytes()
            )

    wait_for(lambda: not any(map(is_follower, Path("/proc").glob("[0-9]*"))), 60)


def hook_finding(repo, exits=0, **options):
    findings = repo.json("doctor", exits=exits, **options)["findings"]
    (found,) = (it for it in findings if it["subject"] == "pre-push")
    return found


SHELL_HOOK = '#!/bin/bash\nset -eu\ncat > "$OUT/told"\n[[ $1 == origin && ! -e $OUT/veto ]]\n'
PYTHON_HOOK = (
    "#!/usr/bin/env -S python -B\nimport os, sys\nout = os.environ['OUT']\n"
    "import beside\nopen(out + '/told', 'w').write(sys.stdin.read())\nsys.exit(os.path.exists(out + '/veto'))\n"
)


@pytest.mark.parametrize(
    ("files", "setup"),
    [
        ({".git/hooks/pre-push": SHELL_HOOK}, "chmod +x .git/hooks/pre-push"),
        (
            {".git/hooks/pre-push": PYTHON_HOOK, ".git/hooks/beside.py": ""},
            "chmod +x .git/hooks/pre-push",
        ),
        ({"h.local": SHELL_HOOK}, "chmod +x h.local; ln -s ../../h.local .git/hooks/pre-push"),
        (
            {"build/pre-push": SHELL_HOOK},
            "chmod +x build/pre-push; git config core.hooksPath build",
        ),
    ],
    ids=["shell", "python", "symlink", "hooksPath"],
)
@pytest.mark.slow
def test_the_hook_lives_with_another_and_uninstall_restores_that(repo, remote, files, setup):
    repo.write(files).sh(setup)
    show = 'cd "$(git rev-parse --git-path hooks)"; ls -A; cat pre-push; stat -c %A%N pre-push'
    before = repo.sh(show).stdout
    repo.click("install", "pre-push", "--run")
    repo.click("install", "pre-push", cwd="tests")
    commit = repo.commit({"data.txt": "ok here\n"})
    push(repo, "main", exits=1)
    repo.named("unit").runs()
    repo.sh("touch $OUT/veto")
    push(repo, "main", exits=1)
    assert remote.git("for-each-ref", "refs/notes") == ""
    repo.sh("rm $OUT/veto")
    assert "follow" not in push(repo, "main")
    remote.click("check", "main")
    assert repo.read("../out/told").split()[:2] == ["refs/heads/main", commit]
    repo.click("uninstall", "pre-push")
    assert repo.sh(show).stdout == before
    assert "not installed" in repo.click("uninstall", "pre-push").stdout


def use_tool(repo, name):
    folder = TOOLS / name / "bin"
    assert folder.exists(), "run .ci/toolchains"
    repo.env["PATH"] += f":{folder}"


@pytest.mark.slow
def test_large_files_are_uploaded_although_our_hook_came_before_git_lfs(repo, remote):
    use_tool(repo, "conda")
    repo.click("install", "pre-push")
    repo.sh("git lfs install --skip-repo; git lfs track '*.bin'")
    repo.commit({"large.bin": "large\n"})
    repo.named("unit").runs()
    if not shutil.which("git-lfs", path=os.defpath):
        assert "git-lfs" in repo.run("git", "push", env={"PATH": os.defpath}, exits=1).stderr
    push(repo, "main")
    repo.commit({"large.bin": "larger\n"})
    repo.click("uninstall", "pre-push")
    push(repo, "main")
    clone = repo.clone(remote.path, "second")
    use_tool(clone, "conda")
    assert clone.read("large.bin") == "larger\n"
    clone.git("checkout", "-q", "HEAD~")
    assert clone.read("large.bin") == "large\n"


@pytest.mark.slow
@pytest.mark.parametrize("order", ["ours theirs ours", "theirs ours theirs"])
def test_the_hook_outlasts_pre_commits_own_installs(repo, remote, order):
    repo.commit({".pre-commit-config.yaml": "repos: []\n", "data.txt": "ok here\n"})
    lines = {"ours": "git click install pre-push", "theirs": "pre-commit install -t pre-push"}
    repo.sh("; ".join(lines[name] for name in order.split()))
    assert "not covered" in repo.run("git", "push", exits=1, stderr=subprocess.STDOUT).stdout
    repo.click("uninstall", "pre-push")
    push(repo, "main")


@pytest.mark.slow
def test_under_lefthook_the_job_that_we_suggest_guards_the_push(repo, remote):
    use_tool(repo, "lefthook")
    repo.click("install", "pre-push")
    repo.write({"lefthook.yml": "pre-push:\n  jobs:\n    - run: 'true'\n"}).sh("lefthook install")
    assert "removed our hook" in repo.click("doctor", exits=1).stdout
    job = repo.click("install", "pre-push", exits=2).stderr.partition("pre-push: ")[2]
    repo.commit({"lefthook.yml": f"pre-push:\n  jobs:\n    - {job}"})
    push(repo, "main", exits=1)
    repo.named("unit").runs()
    push(repo, "main")
    wait_for_followers(repo)
    remote.click("check", "main")
    assert "lefthook.yml answers" in hook_finding(repo)["detail"]


def test_a_branch_whose_name_holds_a_line_separator_is_judged_like_any(repo, remote):
    repo.click("install", "pre-push")
    repo.commit({"data.txt": "ok here\n"})
    push(repo, "main:refs/heads/a\u2028b", exits=1)
    repo.named("unit").runs()
    push(repo, "--dry-run", "--no-dry-run", "main:refs/heads/a\u2028b")
    remote.click("check", "a\u2028b")
    repo.click("sync")


def test_the_hook_finds_the_program_without_the_users_path(repo, remote):
    repo.click("install", "pre-push")
    repo.commit({"data.txt": "ok here\n"})
    repo.named("unit").runs()
    repo.run("git", "push", env={"PATH": "/usr/bin:/bin"})
    remote.click("check", "main")


def test_a_remote_that_refuses_our_refs_does_not_block_the_code(repo, remote):
    remote.write({"hooks/update": '#!/bin/sh\ncase "$1" in refs/heads/*) ;; *) exit 1;; esac\n'})
    remote.sh("chmod +x hooks/update")
    repo.click("install", "pre-push", "--run")
    commit = repo.commit({"data.txt": "ok here\n"})
    assert "the push goes on" in push(repo, "main")
    assert remote.git("rev-parse", "main") == commit
    assert "hook declined" in repo.click("sync", exits=1).stderr


@pytest.mark.parametrize("arguments", [("main", "refs/notes/*:refs/notes/*"), ("--mirror",)])
def test_a_push_that_carries_the_notes_itself_goes_through(repo, remote, arguments):
    repo.click("install", "pre-push")
    repo.commit({"data.txt": "ok here\n"})
    repo.named("unit").runs()
    repo.git("update-ref", "-d", "refs/remotes/origin/main")
    assert "includes your baselines" in push(repo, *arguments)
    remote.click("check", "main")


@pytest.mark.parametrize("mode", ["auto", "off"])
@pytest.mark.parametrize("more", ["", "; date +%N > README.md"], ids=["kept", "not kept"])
@pytest.mark.slow
def test_run_is_not_fooled_by_an_install_that_leads_back_to_the_work_tree(repo, remote, mode, more):
    repo.sh(
        "python -m venv --without-pip $OUT/venv; echo $PWD/src > $(echo $OUT/venv/lib/*/site-packages)/e.pth"
    )
    repo.env |= {"CLICK_OBSERVER": mode, "PATH": f"{repo.room.out}/venv/bin:{repo.env['PATH']}"}
    repo.click("install", "pre-push", "--run")
    repo.commit(repo.define(unit="python -B -c 'import shop'" + more) | {"src/shop.py": "broken"})
    push(repo.write({"src/shop.py": ""}), "main", exits=1)
    if (mode, more) == ("auto", ""):
        repo.commit()
        push(repo.write({"README.md": "an edit of no account"}), "main")


def test_run_leaves_out_selection_variables(repo, remote):
    repo.click("install", "pre-push", "--run")
    repo.commit(repo.define(unit='test -z "$PYTEST_ADDOPTS"'))
    repo.run("git", "push", env={"PYTEST_ADDOPTS": "-k one"})
    remote.click("check", "main")


def test_a_compiled_hook_of_any_system_is_set_aside_whole(repo):
    program = b"\xcf\xfa\xed\xfe\x07\0\0\x01"
    repo.write({".git/hooks/pre-push": program}).sh("chmod +x .git/hooks/pre-push")
    repo.click("install", "pre-push")
    assert (repo.path / ".git/hooks/pre-push.before-git-click").read_bytes() == program


@pytest.mark.parametrize("mode", ["auto", "off"])
def test_a_file_saved_during_the_run_lets_no_broken_commit_through(repo, remote, mode):
    repo.env["CLICK_OBSERVER"] = mode
    repo.click("install", "pre-push", "--run")
    pause = "cat data.txt; mkdir $OUT/begun || :; until [ -e $OUT/go ]; do sleep 0.02; done"
    repo.commit(repo.define(unit=f"{pause}; {GREP}") | {"data.txt": "no\n"})
    pushing = repo.start("git", "push", "origin", "main")
    wait_for((repo.room.out / "begun").exists)
    repo.sh("echo ok > data.txt; touch $OUT/go")
    assert "not covered: it failed" in pushing.communicate()[1]
    assert remote.git("show", "main:data.txt") == "ok"


@pytest.mark.slow
def test_a_peers_revocation_is_heard_although_the_peers_own_push_was_refused(repo, remote):
    repo.commit(repo.define(unit=repo.room.flaky_line))
    repo.named("unit").runs()
    repo.click("install", "pre-push")
    push(repo, "main")
    peer = repo.clone(remote.path, "peer")
    peer.click("install", "pre-push")
    peer.git("tag", "v1")
    assert "unit  covered" in push(peer, "v1")  # by a receipt that only the remote had

    with repo.room.flakiness():
        repo.named("unit").fails("--fresh")
    push(repo, "--dry-run", "main:other", exits=1)
    remote.click("check", "main")
    push(repo, "main:other", exits=1)
    remote.click("check", "main", exits=1)
    push(peer, "main:other", exits=1)


@pytest.mark.slow
@pytest.mark.parametrize("server", ["false", "cat >/dev/null; :"], ids=["fails", "hangs"])
def test_a_remote_that_cannot_be_read_leaves_the_verdict_to_this_clone(repo, remote, server):
    repo.git("config", "remote.origin.uploadpack", server)
    repo.click("install", "pre-push")
    commit = repo.commit({"data.txt": "ok here\n"})
    assert "not covered" in push(repo, "main", exits=1)
    if server == "false":
        repo.named("unit").runs()
        assert "the push goes on" in push(repo, "main")
        assert remote.git("rev-parse", "main") == commit


@pytest.mark.slow
def test_evidence_that_is_here_already_is_not_fetched_again(repo, remote):
    repo.click("install", "pre-push", "--run")
    repo.git("config", "remote.origin.uploadpack", "echo >> $OUT/asked; git-upload-pack")
    for text in ("ok once\n", "ok twice\n"):
        repo.commit({"data.txt": text})
        push(repo, "main")
    assert repo.read("../out/asked").count("\n") == 4  # one listing to judge, and one to send
    remote.click("check", "main")


VETO = "test ! -e $OUT/veto"
HOOK = ".git/hooks/pre-push"
OURS = "git click install pre-push"
CONFIGURE = "git config hook.{0}.event pre-push; git config hook.{0}.command '{1}'"
OURS_CONFIGURED = CONFIGURE.format("click", "git click hook pre-push")
THEIRS_CONFIGURED = CONFIGURE.format("veto", VETO + " #")
EARLIER_BLOCK = """#!/bin/sh
# >>> git click >>>
click_refs=$(cat)
click_program=$(command -v git-click || echo git-click)
printf '%s\\n' "$click_refs" | "$click_program" hook pre-push -- "$@" || exit $?
[ -z "$click_refs" ] || exec <<CLICK_REFS
$click_refs
CLICK_REFS
# <<< git click <<<
"""
PRE_COMMIT_HOOK = (
    "  - {{id: {0}, name: {0}, entry: '{1}', language: system, stages: [pre-push],\n"
    "     always_run: true, pass_filenames: false}}\n"
)
PRE_COMMIT = "repos:\n- repo: local\n  hooks:\n"
PRE_COMMIT_VETO = PRE_COMMIT_HOOK.format("veto", f'sh -c "{VETO}"')
LEFTHOOK = (
    "pre-push:\n  jobs:\n    - {run: 'git click hook pre-push -- {1} {2}', use_stdin: true}\n"
    f"    - run: {VETO}\n"
)
# The files, the set-up, and whether our hook can know that it is the last.
NEIGHBOURS = {
    "exec": ({HOOK: f"#!/bin/sh\ncd /\nexec {VETO}\n"}, OURS, True),
    "exit": ({HOOK: f"#!/bin/bash -e\ntrap : EXIT\n{VETO}\nexit 0\n"}, OURS, True),
    "no shebang": ({HOOK: VETO}, OURS, True),
    "lfs": (
        {"../out/bin/git-lfs": f"#!/bin/sh\n{VETO}\n"},
        f"chmod +x $OUT/bin/git-lfs; mkdir .git/lfs; {OURS}",
        True,
    ),
    "husky": ({".husky/pre-push": f"{VETO}\ntrue\n"}, f"husky; {OURS}", True),
    "sourced": (
        {},
        f"{OURS}; mv {HOOK} .git/ours; printf '. .git/ours\\n{VETO}' > {HOOK}; chmod +x {HOOK}",
        False,
    ),
    "called": (
        {},
        f"{OURS}; mv {HOOK} .git/ours; echo '.git/ours \"$@\" && {VETO}' > {HOOK}; chmod +x {HOOK}",
        False,
    ),
    "earlier version": ({HOOK: EARLIER_BLOCK + VETO}, "", False),
    "pre-commit": (
        {".pre-commit-config.yaml": PRE_COMMIT + PRE_COMMIT_VETO},
        f"pre-commit install -t pre-push; {OURS}",
        False,
    ),
    "pre-commit id": (
        {
            ".pre-commit-config.yaml": PRE_COMMIT
            + PRE_COMMIT_HOOK.format("git-click", "git-click hook pre-push")
            + PRE_COMMIT_VETO
        },
        "pre-commit install -t pre-push",
        False,
    ),
    "lefthook": ({"lefthook.yml": LEFTHOOK}, "lefthook install", False),
    "theirs configured": ({}, f"{THEIRS_CONFIGURED}; {OURS}", False),
    "ours configured": ({HOOK: VETO}, OURS_CONFIGURED, False),
    "both configured": ({}, f"{OURS_CONFIGURED}; {THEIRS_CONFIGURED}", False),
}


def use_new_git(repo):
    """And the hook managers."""
    folders = (f"{TOOLS}/{it}" for it in ("conda/bin", "lefthook/bin", "npm/node_modules/.bin"))
    repo.env["PATH"] = ":".join((f"{repo.room.out}/bin", *folders, repo.env["PATH"]))


@pytest.mark.slow
@pytest.mark.parametrize("neighbour", NEIGHBOURS)
def test_receipts_go_only_if_every_other_hook_agrees(repo, remote, neighbour):
    files, setup, is_last = NEIGHBOURS[neighbour]
    use_new_git(repo)
    repo.write(files).sh(f"[ ! -e {HOOK} ] || chmod +x {HOOK}; {setup}")
    repo.commit({"data.txt": "ok here\n"})
    repo.named("unit").runs()
    repo.sh("touch $OUT/veto")
    push(repo, "main", exits=1)
    wait_for_followers(repo)
    assert repo.notes("receipts")
    assert remote.git("for-each-ref", "refs/notes") == ""

    repo.sh("rm $OUT/veto")
    remote.write({"hooks/post-receive": "! grep -q heads/ || git show-ref > $OUT/at-push"})
    remote.sh("chmod +x hooks/post-receive")
    push(repo, "main")
    assert (RECEIPTS in repo.read("../out/at-push")) == is_last
    wait_for_followers(repo)
    remote.click("check", "main")


@pytest.mark.slow
def test_where_the_end_of_a_push_cannot_be_seen_the_receipts_wait_for_the_commit(repo, remote):
    commit = repo.commit({"data.txt": "ok here\n"})
    repo.named("unit").runs()
    feed = f"main {commit} refs/heads/main {'0' * 40}\n"
    assert "follow" in repo.click("hook", "pre-push", "origin", "../remote.git", feed=feed).stderr
    assert remote.git("for-each-ref", "refs/notes") == ""
    push(repo, "main")
    wait_for_followers(repo)
    remote.click("check", "main")


@pytest.mark.slow
def test_an_earlier_versions_hook_that_is_alone_sends_at_once_and_can_be_renewed(repo, remote):
    repo.write({HOOK: EARLIER_BLOCK}).sh(f"chmod +x {HOOK}")
    repo.commit({"data.txt": "ok here\n"})
    repo.named("unit").runs()
    assert "follow" not in push(repo, "main")
    remote.click("check", "main")
    assert hook_finding(repo)["level"] == "note"
    repo.sh(OURS)
    assert hook_finding(repo)["level"] == "ok"


def test_without_the_program_only_a_tracked_hook_lets_the_push_go(repo, remote):
    repo.write({"shared/pre-push": f"#!/bin/sh\n{VETO}\n"})
    repo.sh(f"chmod +x shared/pre-push; git config core.hooksPath shared; {OURS}")

    def teammate_pushes(exits):
        return repo.run("git", "push", "-q", env={"PATH": os.defpath}, exits=exits).stderr

    repo.git("commit", "--allow-empty", "-m", "without the hook")
    assert "not found" in teammate_pushes(1)
    repo.commit()
    repo.sh("touch $OUT/veto")
    teammate_pushes(1)
    repo.sh("rm $OUT/veto")
    assert teammate_pushes(0) == "click: git-click is not on PATH, so this push goes unchecked\n"

    repo.sh(f"git config --unset core.hooksPath; {OURS}; sed -i 's,/git-click),/gone),' {HOOK}")
    repo.commit()
    assert "gone" in teammate_pushes(1)


@pytest.mark.slow
@pytest.mark.parametrize("scope", ["--local", "--global"])
def test_a_hook_in_gits_configuration_is_installed_once_and_can_be_removed(repo, remote, scope):
    use_new_git(repo)
    repo.sh(f"{OURS}; {OURS_CONFIGURED.replace('config', f'config {scope}')}")
    assert "hook.click" in repo.click("install", "pre-push").stdout
    assert not (repo.path / HOOK).exists()
    assert "hook.click answers" in hook_finding(repo)["detail"]
    repo.commit({"data.txt": "ok here\n"})
    assert push(repo, "main", exits=1).count("not covered") == 1
    repo.click("install", "pre-push", "--run")
    assert "follow" not in push(repo, "main")
    remote.click("check", "main")
    assert "Removed" in repo.click("uninstall", "pre-push").stdout
    assert "not installed" in repo.click("uninstall", "pre-push").stdout
    repo.commit({"data.txt": "no\n"})
    push(repo, "main")
    assert ("hook.click" in repo.git("config", "--list")) == (scope == "--global")


def test_uninstall_leaves_a_configured_command_that_does_more(repo):
    repo.sh(CONFIGURE.format("both", "lint && git click hook pre-push"))
    assert "runs more" in repo.click("uninstall", "pre-push", exits=2).stderr
    assert repo.git("config", "hook.both.command").startswith("lint")


@pytest.mark.slow
@pytest.mark.parametrize("mishap", ["husky", f"chmod -x {HOOK}", "git config core.hooksPath x"])
def test_doctor_notices_that_git_no_longer_runs_the_hook(repo, remote, mishap):
    use_new_git(repo)
    repo.sh(f"{OURS}; {mishap}")
    assert "no longer runs" in hook_finding(repo, exits=1)["detail"]
    repo.sh(OURS)
    assert hook_finding(repo)["level"] == "ok"
    repo.commit({"data.txt": "no\n"})
    assert push(repo, "main", exits=1).count("not covered") == 1
    repo.click("uninstall", "pre-push")
    assert "pre-push" not in repo.click("doctor").stdout


@pytest.mark.slow
def test_doctor_tries_the_hook_and_nothing_that_follows_it(repo, remote):
    repo.write({HOOK: "#!/bin/sh\ntouch $OUT/ran\n"}).sh(f"chmod +x {HOOK}; {OURS} --run")
    assert hook_finding(repo)["level"] == "ok"
    for program, words in (("true", "gives no answer"), ("echo broken >&2; false", "(broken)")):
        repo.write({"../out/bin/git-click": program}).sh("chmod +x $OUT/bin/git-click")
        said = repo.run("python", "-m", "clickgit", "doctor", "--json", exits=1).stdout
        assert words in said
    assert not (repo.room.out / "ran").exists()
    assert (repo.room.count(), remote.git("for-each-ref", "refs/notes")) == (0, "")
