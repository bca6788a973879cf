"""The same flow in every kind of repository: by observation, by policy, and as coverage."""

import json
import os
from pathlib import Path

import pytest

from room import Repo

pytestmark = pytest.mark.slow

TOOLCHAIN = Path(__file__).parents[2] / ".toolchains/conda/bin"
ODD = os.fsdecode(b'sp ace caf\xc3\xa9 \xff"')
CONFLICT = (
    "git switch -qc side; echo a > other; git commit -qam a; git switch -q main\n"
    "echo b > other; git commit -qam b; "
)
CLONE = "git config uploadpack.allowFilter true; git clone -q {} file://$PWD ../second"

# name: (options for `git init`, set-up, where the work goes on)
LAYOUTS = {
    "subfolder": ((), ":", "repo"),
    "linked worktree": ((), "git worktree add -q ../second", "second"),
    "separate git folder": (("--separate-git-dir=../elsewhere",), ":", "repo"),
    "detached": ((), "git switch -q --detach", "repo"),
    "merging": ((), CONFLICT + "! git merge side", "repo"),
    "rebasing": ((), CONFLICT + "! git rebase side", "repo"),
    "inside a submodule": (
        (),
        "git init -q ../top; cd ../top; git submodule add -q ../repo sub",
        "top/sub",
    ),
    "shallow": ((), CLONE.format("--depth=1"), "second"),
    "blobless": ((), CLONE.format("--filter=blob:none"), "second"),
    "treeless": ((), CLONE.format("--filter=tree:0"), "second"),
    "sparse index": ((), "git sparse-checkout set --sparse-index src .click", "repo"),
    "split index": ((), "git update-index --split-index", "repo"),
    "packed": ((), "git gc -q", "repo"),
    "CRLF": ((), "git config core.autocrlf true; rm -r src README.md; git checkout -q .", "repo"),
    "SHA-256": (("--object-format=sha256",), ":", "repo"),
    "odd names": ((), f"git clone -q . '../{ODD}'", ODD),
    "reftable": (("--ref-format=reftable",), ":", "repo"),
    "LFS": (
        (),
        "git lfs install --local; git lfs track 'src/*'; git add --renormalize .\n"
        "git add -A; git commit -qm lfs",
        "repo",
    ),
}
NEWER_GIT = ("reftable", "LFS")


@pytest.mark.parametrize("mode", ["auto", "off"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_flow(room, layout, mode):
    options, setup, place = LAYOUTS[layout]
    if layout in NEWER_GIT:
        assert (TOOLCHAIN / "git-lfs").exists(), "run .ci/toolchains"
        room.env["PATH"] = f"{TOOLCHAIN}:{room.env['PATH']}"
    room.env["CLICK_OBSERVER"] = mode
    origin, source = room.repo("repo", *options), f"src/{ODD}.txt"
    safe = {"version": 1, "entries": [{"check": "unit", "reuse_if_only_changed": ["README.md"]}]}
    files = {"README.md": "docs\n", source: "ok\n", "other": "\n", "far/away": "\n"}
    files[".click/evidence-reuse.json"] = json.dumps(safe)
    origin.commit(origin.define(unit="grep -q ok src/*") | files)
    origin.sh(setup)

    repo, where = Repo(room.path / place, room), {"cwd": "src" if layout == "subfolder" else "."}
    check = repo.named("unit").settles(**where)
    repo.write({"README.md": "edited\n"}).sh(
        'rm -r "$(git rev-parse --git-common-dir)/click/index"'
    )
    check.is_reused(**where)
    repo.write({source: "no\n"})
    check.fails(saying="src/sp ace café \\xff", **where)
    repo.write({source: "ok again\n"})
    check.settles(**where)
    repo.commit()
    check.is_reused(**where)
    # Unobserved, nothing shows that the files which a sparse checkout lacks do not matter.
    repo.click("check", exits=int((layout, mode) == ("sparse index", "off")), **where)
    repo.commit({source: "no\n"})
    repo.click("check", exits=1, **where)
    assert len(repo.notes()) == 2
    repo.git("fsck")


@pytest.mark.parametrize("mode", ["auto", "off"])
@pytest.mark.parametrize(
    "change",
    [
        "echo no > data.txt",
        "echo no > data.txt; git commit -qam no",
        "git update-index --skip-worktree data.txt; echo no > data.txt",
    ],
)
def test_a_change_inside_a_submodule_is_a_change(repo, room, mode, change):
    top = room.repo("top")
    top.env["CLICK_OBSERVER"] = mode
    top.sh("git submodule add -q ../repo sub; git config submodule.sub.ignore all")
    safe = {"version": 1, "entries": [{"check": "unit", "reuse_if_only_changed": ["*.md"]}]}
    top.commit(
        top.define(unit="grep ok sub/data.txt") | {".click/evidence-reuse.json": json.dumps(safe)}
    )
    check = top.named("unit").settles()
    top.write({"sub/app.py": "dirty"})
    check.verify()
    check.is_reused()
    top.sh(change, cwd="sub")
    check.fails()


def test_each_work_tree_has_its_own_passes(repo, room):
    repo.git("worktree", "add", "-q", "../second")
    second = Repo(room.path / "second", room).write({"data.txt": "no\n"})
    repo.script("grep ok data.txt").runs()
    second.script("grep ok data.txt").fails()


@pytest.mark.parametrize("attributes", ["", "* text=auto", "* text", "* text=auto eol=lf"])
def test_a_pass_on_an_edited_file_that_was_committed_with_crlf_covers_its_commit(repo, attributes):
    repo.commit(repo.define(unit="grep ok data.txt") | {"data.txt": "ok\r\n"})
    repo.git("config", "core.autocrlf", "true")
    repo.write({".git/info/attributes": attributes, "data.txt": "ok\r\nmore\r\n"})
    repo.named("unit").runs()
    repo.commit()
    if attributes == "* text":  # now it is committed with LF, which is not what ran
        assert "a checkout would write data.txt" in repo.click("check", exits=1).stdout
    else:
        repo.click("check")


def test_a_crlf_file_still_goes_through_its_filters(repo):
    files = {".gitattributes": "data.txt ident\n", "data.txt": "$Id$ ok\r\n"}
    repo.commit(repo.define(unit="grep ok data.txt") | files)
    repo.sh("rm data.txt; git checkout -q data.txt; printf 'more\\r\\n' >> data.txt")
    check = repo.named("unit").runs()
    repo.commit()
    # The edit is seen to be what was committed, but a checkout puts another id into the file.
    assert "a checkout would write data.txt" in repo.click("check", exits=1).stdout
    repo.sh("rm data.txt; git checkout -q data.txt")
    check.runs()
    repo.click("check")
