"""Each kind of input, both ways: a pass outlives what it did not use, and nothing that it did."""

import os

import pytest

# name: (set-up, check, a change that breaks it, what the rerun says)
BREAKING = {
    "content": (":", "grep -q ok data.txt", "echo no > data.txt", "data.txt changed"),
    "removal": (":", "cat data.txt", "rm data.txt", "data.txt was removed"),
    "ignored": ("echo ok > a.local", "grep -q ok a.local", "echo no > a.local", "a.local"),
    "outside": ("echo ok > $OUT/a", "grep -q ok $OUT/a", "echo no > $OUT/a", "out/a changed"),
    "in temp": ("echo ok > $TMPDIR/a", "grep -q ok $TMPDIR/a", "echo no > $TMPDIR/a", "tmp/a"),
    "absence": (":", "test ! -e off", "touch off", "off was added"),
    "deep absence": (":", "test ! -e a/b/c", "mkdir -p a/b; touch a/b/c", "a/b/c was added"),
    "size": (":", "test -s data.txt", ": > data.txt", "data.txt changed"),
    "mode": ("echo : > t; chmod +x t", "./t", "chmod -x t", "t changed mode from 755 to 644"),
    "listing": ("mkdir c; echo ok > c/a", "! grep -r no c", "echo no > c/b", "c/b was added"),
    "glob": ("mkdir c; touch c/a", 'test "$(echo c/*)" = c/a', "mv c/a c/b", "c/a was removed"),
    "same size and mtime": (
        ":",
        "grep -q ok data.txt",
        "cp -p data.txt $OUT/t; echo no > data.txt; touch -r $OUT/t data.txt",
        "data.txt changed",
    ),
    "symlink": ("ln -s data.txt l", "grep -q ok l", "ln -sf app.py l", "l points elsewhere"),
    "symlinked folder": (
        "mkdir a b; echo ok > a/f; echo no > b/f; ln -s a l",
        "grep -q ok l/f",
        "ln -sfn b l",
        "l points elsewhere",
    ),
    "dangling symlink": ("ln -s gone l", "test ! -e l", "touch gone", "gone was added"),
    "symlink loop": ("ln -s l l", "test ! -e l", "rm l; touch l", "l changed"),
    "dot-dot": ("mkdir a", "cat a/../data.txt", "rmdir a", "a was removed"),
    "file in the way": ("touch a", "test ! -e a/b", "rm a; mkdir a; touch a/b", "a changed"),
    "own symlink": (":", "ln -s data.txt t; grep ok t; rm t", "echo no > data.txt", "data.txt"),
    "own hard link": (":", "ln data.txt t; grep ok t; rm t", "echo no > data.txt", "data.txt"),
    "moved and put back": (
        "echo ok > a.local",
        "mv a.local t; grep ok t; mv t a.local",
        "echo no > a.local",
        "a.local",
    ),
    "through /proc": (":", "grep ok /proc/self/cwd/data.txt", "echo no > data.txt", "data.txt"),
    "after cd": (":", "cd tests; grep ok ../data.txt", "echo no > data.txt", "data.txt"),
    "interpreter": (
        'cp /bin/sh $OUT/sh; echo "#!$OUT/sh" > t; chmod +x t',
        "./t",
        "cp /bin/false $OUT/sh",
        "out/sh changed",
    ),
    "shadowed program": (
        ":",
        "uname",
        "mkdir $OUT/bin; cp /bin/false $OUT/bin/uname",
        "uname",
    ),
    "not UTF-8": (
        "echo ok > $(printf 'caf\\351')",
        "grep -q ok $(printf 'caf\\351')",
        "echo no > $(printf 'caf\\351')",
        "caf\\xe9 changed",
    ),
    "folder written into": ("mkdir o", "echo > o/t; rm o/t", "rmdir o", "o was removed"),
    "lock taken": (":", "mkdir lock; rmdir lock", "mkdir lock", "lock was added"),
    "in a folder that it made": (
        ":",
        "mkdir -p o; ! grep -r no o",
        "echo no > o/x",
        "o/x was added",
    ),
    "in an outside folder that it made": (
        ":",
        "mkdir -p $HOME/.a; test ! -e $HOME/.a/conf",
        "touch $HOME/.a/conf",
        "conf was added",
    ),
    "made executable": (
        "echo : > t; chmod +x t; git add t",
        "chmod +x t; ./t",
        "echo false > t",
        "t ",
    ),
    "written outside": (":", "echo > $OUT/r", "rm $OUT/r; mkdir $OUT/r", "no longer be written"),
    "symbolic ref": (
        "git branch a; git branch b; git symbolic-ref refs/heads/s refs/heads/a",
        "git symbolic-ref refs/heads/s | grep /a$",
        "git symbolic-ref refs/heads/s refs/heads/b",
        "Git's refs changed",
    ),
    "tag": (":", 'test -z "$(git tag)"', "git tag v1", "Git's refs changed"),
    "commit": (":", "git log -1 | grep step", "git commit -q --amend -m x", "Git's refs changed"),
    "index": ("touch n", "! git ls-files | grep -x n", "git add n", "index"),
    "git config": (":", "! git config a.b", "git config a.b c", ".git/config changed"),
}


@pytest.mark.parametrize("kind", BREAKING)
def test_a_pass_holds_until_its_input_changes(observed, kind):
    setup, line, change, reason = BREAKING[kind]
    observed.sh(setup)
    check = observed.script(line).runs()
    observed.write({"README.md": "edited\n"})
    check.is_reused()
    observed.sh(change)
    check.fails(saying=reason)


def test_a_failure_is_never_reused_and_does_not_mask_the_pass(repo):
    check = repo.script("grep -q ok data.txt").runs()
    repo.write({"data.txt": "no\n"})
    check.fails().fails()
    repo.git("checkout", "data.txt")
    check.is_reused()


def test_a_pass_outlives_touch_amend_branches_and_gc(repo):
    check = repo.script("grep -q ok data.txt").runs()
    repo.sh("touch data.txt; git commit -q --amend -m reworded")
    check.is_reused()
    repo.sh("git switch -qc side; echo ok too > data.txt; git commit -qam side")
    check.runs()
    repo.sh("git switch -q main; git reflog expire --expire=now --all; git gc -q --prune=now")
    repo.sh("rm -r .git/click/index")
    check.is_reused()


def test_our_own_refs_and_a_refreshed_index_are_not_git_state(repo):
    repo.git("tag", "-a", "v1", "-m", "v1")
    check = repo.script("git describe --dirty").runs()
    repo.script("true").runs()
    repo.sh("touch data.txt; git status; git pack-refs --all")
    check.is_reused()


def test_scratch_files_are_not_inputs(repo):
    check = repo.script("d=$(mktemp -d); echo x > $d/a; cat $d/a; echo y > t; cat t; rm t").runs()
    repo.sh("touch $TMPDIR/unrelated")
    check.is_reused()


@pytest.mark.parametrize("change", ["rm build/report", "echo other > build/report", "rm -r build"])
def test_what_a_run_left_behind_must_still_be_there(repo, change):
    check = repo.script("mkdir -p build; echo done > build/report").settles()
    repo.sh(change)
    check.runs(saying="build")
    assert repo.read("build/report") == "done\n"


@pytest.mark.parametrize(
    ("setup", "line"),
    [
        ("touch n.local", "test ! -s n.local; echo used > n.local"),
        ("touch n.local", "echo x >> n.local; test $(wc -l < n.local) = 1"),
        (":", "test ! -e marker; touch marker"),
        (":", "test ! -e $OUT/marker; touch $OUT/marker"),
        (":", "mkdir once"),
        ("touch n.local", "rm n.local"),
        ("mkdir o", 'test -z "$(ls o)"; echo > o/a'),
        ("mkdir a; echo ok > a/f", "mv a b; cat b/f"),
        (":", "mkdir -p build; test ! -e build/db; echo > build/db"),
        (":", "echo x >> log; test $(wc -l < log) = 1"),
        (":", "ln -s app.py link"),
        (":", "cp -r tests build; test ! -e build/tests"),
        (":", "echo > t; mv -n t o; test ! -e t"),
        (":", "mkdir -m 700 $TMPDIR/work"),
    ],
)
def test_a_check_that_spoils_its_own_input_is_not_reused(repo, setup, line):
    repo.sh(setup)
    repo.script(line).runs(saying="its own input").fails()


def test_a_check_that_rewrites_a_tracked_file_keeps_its_status_and_no_pass(repo):
    repo.script("echo new > data.txt").runs(saying="rewrote the tracked file data.txt").runs()


@pytest.mark.parametrize(
    ("before", "during", "after"),
    [
        (":", ":", "echo no > data.txt"),
        ("echo no > data.txt", "echo ok > data.txt", "echo no > data.txt"),
        (":", ":", "echo no > t; mv t data.txt"),
    ],
)
def test_an_edit_during_the_run_leaves_no_pass(observed, before, during, after):
    repo, out = observed, observed.room.out
    repo.write({"check.py": PAUSING_CHECK}).sh(before)
    check = repo.python("import check")
    process = repo.start(*repo.prefix, "git", "click", "verify", *check.words, stdin=None)
    for edit, line in ((during, "start"), (after, "read")):
        assert process.stdout.readline() == f"{line}\n"
        repo.sh(edit)
        os.kill(int((out / "pid").read_text()), 10)
    assert process.wait() == 0
    assert "data.txt changed while it ran" in process.stderr.read()
    assert repo.notes() == []


PAUSING_CHECK = """
import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [10])
with open(os.environ['OUT'] + '/pid', 'w') as file:
    file.write(str(os.getpid()))
print('start', flush=True); signal.sigwait([10])
assert open('data.txt').read() == 'ok\\n'
print('read', flush=True); signal.sigwait([10])
"""


def test_a_variable_binds_and_is_named_without_its_value(repo):
    check = repo.script('test "$MODE" != s3cret').runs()
    check.fails(env={"MODE": "s3cret"}, saying="$MODE is now set")
    check.runs(env={"MODE": ""})
    why = repo.click("why", env={"MODE": "other-s3cret"}).stdout
    assert "$MODE" in why
    assert "other-s3cret" not in why
    check.is_reused()


def test_session_noise_path_text_and_idle_proxies_do_not_bind(repo):
    check = repo.script("uname").runs(env={"TMUX_PANE": "%1", "GITHUB_RUN_ID": "1"})
    other = {"TMUX_PANE": "%2", "CLAUDE_CODE_SESSION_ID": "b", "SHLVL": "9", "https_proxy": "p"}
    check.is_reused(env=other | {"PATH": f"{repo.room.path}/host:{repo.env['PATH']}"})


def test_a_program_in_a_folder_newly_put_on_path_is_a_change(repo):
    check = repo.script("uname").runs()
    repo.sh("mkdir $OUT/new; cp /bin/false $OUT/new/uname")
    check.fails(env={"PATH": f"{repo.room.out}/new:{repo.env['PATH']}"}, saying="program uname")


def test_the_folder_and_the_umask_bind(repo):
    check = repo.script("true").runs().runs(cwd="tests")
    repo.prefix = ("sh", "-c", 'umask 077; exec "$@"', "-")
    check.runs(saying="the umask changed")


def test_deep_scratch_settles_at_once(repo):
    repo.script("cd $(mktemp -d); test ! -e a/b/c; git init -q a/b; touch a/b/c").settles()


@pytest.mark.parametrize("word", ["../out/r", "--out=xml:{}/r"])
def test_an_outside_report_that_the_command_names_must_still_be_there(repo, word):
    argv = ("verify", "--", "sh", "-c", "echo > $OUT/r", word.format(repo.room.out))
    assert [repo.json(*argv)["ran"] for _ in range(2)] == [True, False]
    repo.sh("rm $OUT/r")
    assert repo.json(*argv)["ran"]


def test_what_a_run_removed_must_still_be_gone(repo):
    check = repo.write({"old": ""}).script("rm -f old").settles()
    repo.write({"old": ""})
    check.runs()


@pytest.mark.parametrize("name", ["TRUST_PROXY", "HISTORY_LIMIT", "TZ", "CI"])
def test_variables_that_only_resemble_noise_bind(repo, name):
    repo.script("true").runs().runs(env={name: "1"}, saying=name)
