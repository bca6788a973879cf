"""The docs say what the code does."""

import re
import runpy
import tomllib
from pathlib import Path

import pytest

from clickgit.agent.guarded.contract import staged
from clickgit_policy.compiled import CONFIG, DEPENDENCIES, REUSE, SHARDS
from clickgit_policy.load import compile_policy

ROOT = Path(__file__).parents[2]


def test_generated_files_are_current():
    pages = runpy.run_path(str(ROOT / "scripts/generate_docs.py"))["pages"]()
    outdated = [name for name, text in pages.items() if (ROOT / "docs" / name).read_text() != text]
    assert outdated == [], "run scripts/generate_docs.py"


def test_the_example_files_are_valid():
    pages = ("policy", "receipts", "guarded", "maps", "facts")
    text = "".join((ROOT / "docs" / f"{page}.md").read_text() for page in pages)
    reuse, dependencies, contract, shards = re.findall(r"```json\n(.*?)```", text, re.S)
    assert staged(contract)["id"]
    config = "".join(re.findall(r"```toml\n(.*?)```", text, re.S))
    files = {CONFIG: config, REUSE: reuse, DEPENDENCIES: dependencies, SHARDS: shards}
    policy = compile_policy({name: text.encode() for name, text in files.items()})
    assert (policy["problems"], policy["plans_problem"]) == ({}, "")
    assert (list(policy["checks"]), len(policy["receipts"]["signers"])) == (["unit", "database"], 1)


def test_links_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for path, anchor in re.findall(r"\]\((?!plugin:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
                assert anchor in [
                    re.sub("[,`]", "", h).lower().replace(" ", "-") for h in headings
                ], (page, anchor)


def test_the_architecture_has_the_layers_that_are_enforced():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
    enforced = [row for it in contracts["contracts"] if "containers" in it for row in it["layers"]]
    section = (ROOT / "docs/architecture.md").read_text().split("## Layers")[1].split("\n## ")[0]
    rows = re.findall(r"(?m)^\| `(.*?)` \|", section)
    assert [row.replace("`, `", " | ") for row in rows] == enforced


@pytest.mark.parametrize("page", ["architecture", "storage"])
def test_named_modules_exist(page):
    folders = ("clickgit", "observers", "policy", "hooks", "tests")
    paths = [f"/{it.with_suffix('')}/" for top in folders for it in (ROOT / top).rglob("*.py")]
    text = (ROOT / "docs" / f"{page}.md").read_text()
    names = re.findall(r"`((?!refs/)\w+(?:/\w+)+)(?:\.py)?`", text)
    assert names
    assert [name for name in names if not any(f"/{name}/" in path for path in paths)] == []


@pytest.mark.slow
def test_a_new_work_tree_reuses_the_pass(repo):
    session = re.search(r"```console\n(.*?)```", (ROOT / "docs/reuse.md").read_text(), re.S)[1]
    move, verify, said = (line.removeprefix("$ ") for line in session.splitlines())
    repo.commit({"conftest.py": ""})
    repo.sh(verify)
    pattern = re.sub(r"\d\\\.\d", "[0-9.]+", re.escape(said))
    pattern = pattern.replace("/src/shop", re.escape(str(repo.path)))
    assert re.fullmatch(pattern, repo.sh(f"{move} && {verify}").stderr.strip())


def test_the_readmes_session(repo):
    session = re.search(r"```console\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
    repo.commit({"conftest.py": ""})
    for command, said in re.findall(r"(?m)^\$ (.*)\n(.*)", session):
        pattern = re.sub(r"\d\\\.\d", "[0-9.]+", re.escape(said))
        assert re.fullmatch(pattern, repo.sh(command).stderr.strip())


def test_the_readmes_other_commands(repo):
    lines = re.search(r"```sh\n(git click .*?)```", (ROOT / "README.md").read_text(), re.S)[1]
    repo.commit({"conftest.py": "", "pytest.ini": "[pytest]\n"})
    for line in lines.splitlines():
        repo.sh(line)
        repo.commit()
    assert "pytest" in repo.read(".click/config.toml")
    assert "hook pre-push" in repo.read(".git/hooks/pre-push")
    assert "hook claude" in repo.read("../home/.claude/settings.json")


@pytest.mark.slow
def test_the_readmes_uv_install_has_a_man_page(repo, index_access):
    steps = re.findall(r"`([^`\n]*uv tool [^`\n]*)`", (ROOT / "README.md").read_text())
    repo.env |= index_access | {"UV_PYTHON_DOWNLOADS": "never"}
    repo.sh("; ".join(steps), cwd=ROOT, timeout=380)
    alone = {"PATH": f"{repo.env['HOME']}/.local/bin:/usr/bin:/bin"}
    assert "Reuse a pass that still applies" in repo.git("click", "--help", env=alone)
