"""What a tool's cache hides from the observer is still an input, whatever policy calls safe."""

import os
from dataclasses import replace

import pytest
from projects import BUILT, GO, TOOLS
from toolbox import Project

pytestmark = pytest.mark.slow


def variant(name, files, **settings):
    return replace(TOOLS[name], files=TOOLS[name].files | files, **settings)


def go_test(imports, declaration, text):
    return GO | {
        "readme_test.go": (
            f'package demo\nimport ({imports}; "testing")\n{declaration}\n'
            f"func TestReadme(t *testing.T) {{ {text}; if len(text) > 7 {{ t.Fail() }} }}\n"
        )
    }


# Each fails once README.md grows. Once warm, none of them needs to open it.
READERS = {
    "cargo-include": variant(
        "cargo",
        {"tests/readme.rs": '#[test]\nfn t() { assert!(include_str!("../README.md").len() < 8); }'},
    ),
    "cargo-build-script": variant(
        "cargo",
        {"build.rs": 'fn main() { assert!(std::fs::read("README.md").unwrap().len() < 8); }'},
    ),
    "go-open": variant("go", go_test('"os"', "", 'text, _ := os.ReadFile("README.md")')),
    "go-embed": variant("go", go_test('_ "embed"', "//go:embed README.md\nvar text string", "")),
    "make": variant(
        "make", {"Makefile": "test: page.o\npage.o: README.md\n\t! grep More $<\n\tcp $< $@\n"}
    ),
    "git": variant("shell", {}, command="git diff --quiet"),
}


def warm_by_hand(project):
    """So that no run that `git click` knows of has read the sources."""
    for name in project.repo.git("ls-files").splitlines():
        os.utime(project.repo.path / name, (1e9, 1e9))  # Go and Git do not trust a recent mtime
    project.repo.git("status")
    project.repo.sh(project.tool.command)


@pytest.mark.parametrize("name", READERS)
def test_policy_cannot_excuse_a_document_that_a_cache_stands_for(room, name):
    project = Project(room, READERS[name], safe=["**/*.md"])
    warm_by_hand(project)
    project.check.settles()
    project.edit_readme()
    assert "no policy" in project.why()
    project.check.fails()


@pytest.mark.parametrize("name", ["ruff", "mypy", "cargo", "go", "make", "jest", "vitest"])
def test_policy_cannot_excuse_a_source_that_a_cache_stands_for(room, name):
    project = Project(room, TOOLS[name], safe=[TOOLS[name].source])
    warm_by_hand(project)
    project.check.settles()
    project.break_source()
    project.check.fails()


def test_a_project_folder_named_like_the_cache_of_jest_is_an_input(room):
    files = {
        "app.js": 'module.exports = require("./jest_utils/app");\n',
        "jest_utils/app.js": "exports.answer = () => 42;\n",
    }
    project = Project(room, variant("jest", files, source="jest_utils/app.js"))
    project.check.settles()
    project.break_source()
    project.check.fails()


def test_a_source_that_a_test_rewrites_after_the_build_is_not_settled(room):
    files = {
        "src/lib.rs": 'include!("../build/answer.rs");\n',
        "build/answer.rs": "pub fn answer() -> u32 { 42 }\n",
        "tests/spoil.rs": '#[test]\nfn t() { std::fs::write("build/answer.rs", "").unwrap(); }\n',
    }
    project = Project(room, variant("cargo", files, command="cargo test --tests"))
    project.check.runs().fails()


def test_tox_may_reinstall_a_package_that_is_a_folder(room):
    files = {
        "pyproject.toml": BUILT["pyproject.toml"].partition("[tool.")[0],
        "src/demo/__init__.py": "ANSWER = 42\n",
        "tests/test_app.py": "import demo\n\ndef test_answer():\n    assert demo.ANSWER == 42\n",
    }
    project = Project(room, variant("tox", files, source="src/demo/__init__.py"))
    project.check.settles()
    project.mend_source()
    project.check.settles()
    project.break_source()
    project.check.fails()
