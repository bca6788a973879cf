"""Safe changes and declared dependencies."""

import json
import socket
import time

import pytest

from clickgit.base.lines import canonical
from clickgit.store.key import Key
from clickgit.store.seal import sealed
from room import counted

REUSE, DEPENDENCIES = ".click/evidence-reuse.json", ".click/evidence-dependencies.json"
GREP = "grep -q ok data.txt"


def safe(*patterns, version=1, **more):
    entry = {"check": "unit", "reuse_if_only_changed": list(patterns), **more}
    return {REUSE: json.dumps({"version": version, "entries": [entry]})}


def depends(*paths):
    return {
        DEPENDENCIES: json.dumps({"version": 1, "entries": [{"check": "unit", "paths": paths}]})
    }


def unit(repo, files, line=GREP):
    repo.commit(repo.define(unit=line) | files)
    return repo.named("unit")


def test_clicks_own_form_names_the_command(unobserved):
    argv = ["sh", "-c", counted(GREP)]
    entry = {"checks": [argv], "reuse_if_only_changed": ["README.md"]}
    unobserved.commit({REUSE: json.dumps({"version": 1, "entries": [entry]})})
    for words, runs in ((argv, 1), (argv, 1), ([*argv, "x"], 2), ([*argv, "x"], 3)):
        unobserved.write({"README.md": str(time.time())}).click("verify", "--", *words)
        assert unobserved.room.count() == runs


@pytest.mark.parametrize("then", [":", "git add -A", "git add -A; git commit -qm more"])
def test_safe_changes_are_shown_and_any_other_reruns(unobserved, then):
    check = unit(unobserved, safe("README.md", "docs/")).settles()
    unobserved.write({"README.md": "edited", "docs/new.md": ""}).sh(then)
    check.is_reused(saying="README.md, docs/new.md safe; not checked: ignored files")
    unobserved.write({"tests/README.md": ""}).sh(then)
    check.runs(saying="tests/README.md was added, which policy does not call safe")


@pytest.mark.parametrize(
    "change",
    [
        "echo x >> app.py",
        "git rm -q app.py",
        "chmod +x app.py",
        "mkdir docs; git mv app.py docs/app.py",
        "echo x >> app.py; git add app.py; git show HEAD:app.py > app.py",
        "git update-index --skip-worktree app.py; echo x >> app.py",
        "git update-index --assume-unchanged app.py; echo x >> app.py",
        "git config status.showUntrackedFiles no; touch new.py",
        "ln -s app.py link",
        "git init -q nested",
    ],
)
def test_no_change_hides_from_the_diff(unobserved, change):
    check = unit(unobserved, safe("docs/")).settles()
    unobserved.sh(change)
    check.runs(saying="does not call safe")


def test_only_the_net_change_counts(unobserved):
    check = unit(unobserved, safe("README.md"))
    unobserved.write({"app.py": "dirty", "new.py": ""})
    check.runs()
    unobserved.commit()
    check.is_reused(saying="no change")
    unobserved.commit({"app.py": "other"})
    unobserved.write({"app.py": "dirty"})
    check.is_reused()


def test_a_pass_outlives_its_pruned_commit(unobserved):
    check = unit(unobserved, safe("README.md")).runs()
    prune = (
        "git commit -qa --amend -m x; git reflog expire --expire=now --all; git gc -q --prune=now"
    )
    unobserved.write({"README.md": "edited"}).sh(prune)
    check.is_reused()
    unobserved.write({"app.py": "edited"}).sh(prune)
    check.runs()


def test_policy_counts_only_if_committed_before_the_pass_and_unchanged(unobserved):
    repo, check = unobserved, unit(unobserved, {})
    repo.write(safe("README.md"))
    check.runs(saying="count only once they are committed").runs()
    repo.commit()
    check.settles()
    repo.write(safe("README.md", "app.py"))
    check.settles()
    repo.write({"app.py": "edited"})
    check.runs(saying="app.py")
    repo.commit()
    check.runs(saying="not the one that it passed under")


def test_a_work_tree_edit_cannot_narrow_dependencies(repo):
    check = unit(repo, depends("app.py"))
    repo.write(depends("other"))
    check.settles()
    repo.write({"app.py": "edited"})
    check.runs()


def test_an_invalid_file_means_a_real_run_and_says_where(repo):
    check = unit(repo, safe("README.md", "**/*.json"))
    place = f"{REUSE}: entries[0].reuse_if_only_changed[1]"
    check.runs(saying=place).runs(saying="policy cannot call itself safe")


def test_version_2_inputs_cover_ignored_files(unobserved):
    check = unit(unobserved, safe("README.md", version=2, inputs=["build/", "a.local"])).settles()
    for name in ("build/deep/x", "a.local"):
        unobserved.write({name: ""})
        check.settles(saying=f"{name} was added")
    unobserved.write({"b.local": ""})
    check.is_reused()


def test_dependencies_alone_grant_nothing_and_outrank_safe_changes(unobserved):
    check = unit(unobserved, depends("docs/*.md")).runs().runs()
    unobserved.commit(safe("docs/"))
    check.settles()
    unobserved.write({"docs/a.txt": ""})
    check.is_reused()
    unobserved.write({"docs/a.md": ""})
    check.runs()


def test_an_observation_narrows_wildcards_but_never_literal_paths(repo):
    check = unit(repo, depends("tests/", "app.py")).runs()
    repo.write({"tests/test_app.py": "edited"})
    check.is_reused()
    repo.write({"app.py": "edited"})
    check.runs(saying="app.py changed")


def test_policy_excuses_a_listed_or_statted_path_but_not_a_read_one(repo):
    check = unit(repo, safe("*.md"), "ls -l; cat NOTES.md || :").runs()
    repo.write({"README.md": "edited", "NEW.md": ""})
    check.is_reused(saying="policy calls NEW.md, README.md safe")
    repo.write({"NOTES.md": "read"})
    check.runs()
    repo.write({"NOTES.md": "edited"})
    check.runs(saying="NOTES.md changed")
    repo.write({"README.md": "again"}).click("observer", "authoritative")
    check.runs()


def test_policy_does_not_excuse_what_an_earlier_run_read(repo):
    check = unit(repo, safe("*.md"), 'test -s README.md; test -z "$COLD" || cat README.md')
    check.runs(env={"COLD": "1"}).runs()
    repo.write({"README.md": "edited"})
    check.runs()


def test_an_incomplete_observation_still_binds_what_it_saw(repo):
    line = "cat a.local; sleep 5 >/dev/null 2>&1 &"
    check = unit(repo, safe("*.md") | {"a.local": ""}, line).runs()
    check.is_reused(saying="it left a process running")
    repo.write({"a.local": "edited"})
    check.runs(saying="a.local changed")


def test_a_connection_vetoes_policy_unless_it_is_allowed(repo):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        line = f"bash -c ': </dev/tcp/127.0.0.1/{port}'"
        check = unit(repo, safe("*.md"), line).runs().runs(saying=f"localhost:{port}")
        repo.commit(safe("*.md", allow_connections=True))
        check.runs().is_reused(saying=f"not checked: localhost:{port}")
        repo.commit(repo.define(unit=(line, 'ignore_services = ["localhost:*"]')) | {REUSE: None})
        check.runs().is_reused(saying=f"not checked: localhost:{port}")


def test_an_unobserved_pass_expires_after_a_day(unobserved):
    check = unit(unobserved, safe("*.md")).runs()
    key = Key((unobserved.path / ".git/click/key").read_bytes())
    old = sealed(key, unobserved.notes()[0] | {"time": time.time() - 90_000})
    unobserved.git("notes", "--ref=click/baselines", "add", "-fm", canonical(old).decode())
    check.runs(saying="more than a day old")


def test_an_unobserved_run_binds_path_and_its_program(unobserved):
    check = unit(unobserved, safe("*.md")).runs()
    check.runs(env={"PATH": unobserved.env["PATH"] + ":/more"}, saying="$PATH changed")


@pytest.mark.parametrize(
    "line", ["echo x >> app.py", "cp app.py $OUT/t; : > app.py; cp $OUT/t app.py"]
)
def test_an_unobserved_run_whose_tree_moved_is_not_kept(unobserved, line):
    unit(unobserved, safe("*.md"), line).runs(saying="app.py changed while it ran").runs()


def test_a_dependency_is_found_in_either_encoding_of_its_accents(unobserved):
    files = safe("docs/") | depends("docs/cafe\u0301.md") | {"docs/caf\u00e9.md": ""}
    check = unit(unobserved, files).settles()
    unobserved.write({"docs/caf\u00e9.md": "edited"})
    check.runs()
