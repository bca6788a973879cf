"""`check --run` in a temporary checkout, with real npm and cargo."""

import json

import pytest
from test_receipts import CONFIG, covered, refused
from toolbox import CARGO_FOLDER, OFFLINE, RUSTUP_HOME, TOOLCHAINS, installed

pytestmark = pytest.mark.slow


@pytest.fixture
def project(room):
    repo = room.repo()
    folders = installed("conda") / "bin", TOOLCHAINS / "rust/bin", CARGO_FOLDER
    repo.env |= OFFLINE | {"RUSTUP_HOME": RUSTUP_HOME}
    repo.env["PATH"] = ":".join([*map(str, folders), repo.env["PATH"]])
    return repo


def config(*argv):
    return {CONFIG: f"[checks.unit]\nrun = {json.dumps(argv)}\n"}


def workspace(repo, script):
    files = {
        ".gitignore": "node_modules/\ndist/\n",
        "package.json": json.dumps({"scripts": {"test": script}, "workspaces": ["money"]}),
        "money/package.json": '{"name": "money", "version": "1.0.0", "main": "dist/index.js"}',
        "money/src.js": "exports.rate = 1\n",
        "build.sh": "mkdir -p money/dist; cp money/src.js money/dist/index.js\n",
        "t.js": "process.exit(require('money').rate - 1)\n",
    }
    repo.write(files | config("npm", "test")).sh("npm install --offline --no-audit; sh build.sh")
    return repo.commit()


@pytest.mark.parametrize(("script", "exits"), [("node t.js", 1), ("sh build.sh && node t.js", 0)])
def test_a_workspace_package_is_the_commits_own(project, script, exits):
    good = workspace(project, script)
    project.sh("git switch -qc broken; sed -i s/1/22/ money/src.js; git commit -qam broken")
    project.sh("git switch -q main; git commit -q --allow-empty -m later; echo >> t.js")
    assert "it failed" in refused(project, "--run", "broken")
    covered(project, "--run", good, exits=exits)


@pytest.mark.parametrize(("place", "link"), [("../second", True), ("money/dist/w", False)])
def test_the_remedy_works_in_a_work_tree_that_borrows_its_packages(project, place, link):
    workspace(project, "sh build.sh && node t.js")
    project.git("worktree", "add", "-q", place)
    project.sh(f"ln -s $PWD/node_modules {place}/" if link else ":")
    project.click("verify", cwd=place)
    project.sh(covered(project, cwd=place, exits=1)["mend"], cwd=place)
    covered(project, cwd=place)


def test_packages_laid_out_as_pnpm_does_are_borrowed(project):
    files = {".gitignore": "node_modules/\n", "package.json": '{"scripts": {"test": "tool"}}'}
    good = project.commit(files | config("npm", "test"))
    script = ".pnpm/tool@1.0.0/node_modules/tool/cli.js"
    shim = f'#!/bin/sh\nexec node "$(dirname "$0")/../{script}"\n'
    project.write({f"node_modules/{script}": "", "node_modules/.bin/tool": shim})
    project.sh("chmod +x node_modules/.bin/tool")
    project.commit({"later": ""})
    assert covered(project, "--run", good)["ran"]


def crate(source):
    manifest = '[package]\nname = "a"\nversion = "0.1.0"\n'
    return {"Cargo.toml": manifest, ".gitignore": "Cargo.lock\ntarget\n", "src/lib.rs": source}


def test_compiler_flags_that_hide_a_failure_earn_no_receipt(project):
    project.commit(crate("#![deny(warnings)]\nfn unused() {}\n") | config("cargo", "check"))
    project.env["RUSTFLAGS"] = "--cap-lints warn"
    project.click("verify")
    assert "$RUSTFLAGS" in refused(project)
    assert "it failed" in refused(project, "--run")


def test_a_first_clippy_run_covers_its_commit(project):
    project.commit(crate("") | config("cargo", "clippy"))
    project.write({"src/lib.rs": "pub fn one() {}\n"}).click("verify")
    project.commit()
    covered(project)


def test_npms_settings_count_in_any_case(project):
    project.commit({"package.json": '{"scripts": {"test": "false"}}'} | config("npm", "test"))
    project.env["NPM_CONFIG_SCRIPT_SHELL"] = "/bin/true"
    project.click("verify")
    assert "$NPM_CONFIG_SCRIPT_SHELL" in refused(project)
    assert "it failed" in refused(project, "--run")


@pytest.mark.parametrize("by_variable", [True, False])
def test_a_shared_target_folder_is_left_alone(project, by_variable):
    shared = project.room.out / "target"
    if by_variable:
        project.env["CARGO_TARGET_DIR"] = str(shared)
    else:
        project.write({"../home/.cargo/config.toml": f'[build]\ntarget-dir = "{shared}"\n'})
    source = "#[test]\nfn it() {{ assert_eq!({}, 1); }}\n"
    files = {
        "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\n',
        ".gitignore": "Cargo.lock\n",
    }
    project.commit(files | config("cargo", "test", "--lib") | {"src/lib.rs": source.format(1)})
    project.commit({"src/lib.rs": source.format(2)})
    covered(project, "--run", "HEAD~1")
    assert not shared.exists()
    assert "it failed" in refused(project, "--run")
    project.run("cargo", "test", "--lib", exits=101)
