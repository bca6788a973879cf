"""Variables that can narrow a run, or hide its failure."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from clickgit.base.environment import Names, is_proxy


class Tool(NamedTuple):
    name: str
    variables: str  # a final * matches any ending
    files: str  # a run that used the tool has read a path that ends like this
    runners: str = ""  # commands that are known to start no other tool's tests


_PYTHON_RUNNERS = "pytest unittest mypy flake8 pylint"
_NODE_RUNNERS = "vitest jest mocha eslint tsc"
TOOLS = (
    Tool(
        "pytest",
        "PYTEST_ADDOPTS PYTEST_PLUGINS PYTEST_DISABLE_PLUGIN_AUTOLOAD HYPOTHESIS_PROFILE",
        r"_pytest/__init__\.py",
        "pytest",
    ),
    Tool("Python", "PYTHONOPTIMIZE", r"(?:python|pypy)[\d.]*t?", _PYTHON_RUNNERS),
    Tool("tox", "TOXENV TOX_SKIP_ENV TOX_OVERRIDE", r"tox/__init__\.py"),
    Tool("nox", "NOXSESSION NOXPYTHON", r"nox/__init__\.py"),
    Tool("pre-commit", "SKIP", r"pre_commit/__init__\.py|prek"),
    Tool("make", "MAKEFLAGS GNUMAKEFLAGS MAKEFILES", r"g?make"),
    Tool("bash", "BASH_ENV SHELLOPTS", r"bash"),
    Tool("Go", "GOFLAGS", r"go", "go"),
    Tool("Node", "NODE_OPTIONS MOCHA_OPTIONS UPDATE_SNAPSHOT", r"node|nodejs|bun", _NODE_RUNNERS),
    Tool(
        "npm, pnpm and yarn, in any case",
        "npm_config_ignore_scripts npm_config_script_shell npm_config_node_options "
        "npm_config_if_present npm_config_workspace* npm_config_filter YARN_SCRIPT_SHELL",
        r"(?:npm-cli|npx-cli|pnpm|yarn)[^/]*",
    ),
    Tool(
        "cargo",
        "NEXTEST_PROFILE CARGO_ALIAS_* CARGO_TARGET_*_RUNNER INSTA_UPDATE INSTA_FORCE_PASS "
        "UPDATE_EXPECT RUSTFLAGS CARGO_ENCODED_RUSTFLAGS CARGO_BUILD_RUSTFLAGS",
        r"cargo",
        "cargo",
    ),
    Tool("Perl", "PERL5OPT", r"perl[\d.]*"),
    Tool("Ruby", "SPEC_OPTS TESTOPTS", r"ruby[\d.]*", "rspec"),
    Tool("Maven", "MAVEN_ARGS", r"mvn"),
    Tool("GoogleTest", "GTEST_FILTER GTEST_TOTAL_SHARDS", r"lib(?:std)?c\+\+[^/]*"),
)
# These options of theirs only say how much of the machine to use.
_RESOURCE_OPTIONS = ("-j", "--jobs", "-l", "--max-old-space-size", "--max_old_space_size")
# Every login, terminal or hosted job has these, so a fresh clone meets them too.
_ORDINARY = (
    "PATH HOME USER LOGNAME SHELL PWD OLDPWD SHLVL _ HOSTNAME TMPDIR TMP TEMP TZ LANG LANGUAGE "
    "LC_* XDG_* TERM TERM_PROGRAM* COLORTERM NO_COLOR FORCE_COLOR CLICOLOR* COLUMNS LINES "
    "EDITOR VISUAL PAGER LESS DISPLAY WAYLAND_DISPLAY SSH_* SSL_CERT_* GIT_* CLICK_* "
    "VIRTUAL_ENV* CONDA_* PYTHONPATH PYTHONDONTWRITEBYTECODE PYTHONUNBUFFERED NODE_PATH "
    "CARGO_HOME RUSTUP_* GOPATH GOROOT JAVA_HOME APPDATA LOCALAPPDATA USERPROFILE SYSTEMROOT "
    "COMSPEC PATHEXT OS (*"
)
_HOSTED_JOB = "CI CI_* GITHUB_* GITLAB_* RUNNER_* BUILDKITE* CIRCLE* BUILD_*"
_HOSTED_SIGNS = ("GITHUB_ACTIONS", "GITLAB_CI", "BUILDKITE", "CIRCLECI", "JENKINS_URL")


def _tool_of(variable: str) -> Tool | None:
    if variable.lower().startswith(("npm_config_", "pnpm_config_")):
        variable = variable.lower().removeprefix("p").replace("-", "_")
    for tool in TOOLS:
        if re.fullmatch(tool.variables.replace("*", ".*").replace(" ", "|"), variable):
            return tool
    return None


def selectors(env: dict[str, str], defined: dict[str, str]) -> list[str]:
    """Tools' variables that may narrow a run without the check's definition saying so."""

    def is_harmless(name: str) -> bool:
        if name.endswith("RUSTFLAGS"):
            return not re.search(r"--cfg|--cap-lints|--allow|(?:^|\W)-A", env[name])
        options = name.endswith(("MAKEFLAGS", "NODE_OPTIONS"))
        words = env[name].split()
        return all(options and (w.startswith(_RESOURCE_OPTIONS) or w.isdigit()) for w in words)

    return [n for n in sorted(env) if n not in defined and _tool_of(n) and not is_harmless(n)]


def heeded(variables: list[str], read: list[str] | None, runner: str) -> list[str]:
    """Those whose tool the run may have used. `read` is None if it was not observed."""
    is_known = any(runner in tool.runners.split() for tool in TOOLS)

    def may_have_run(tool: Tool | None) -> bool:
        if tool is None:
            return True
        if read is None:
            return not is_known or runner in tool.runners.split()
        return bool(re.search(f"(?m)/(?:{tool.files})$", "\n".join(read)))

    return [name for name in variables if may_have_run(_tool_of(name))]


def own_variables(env: dict[str, str], declared: Iterable[str], used: list[str]) -> list[str]:
    """Those that this caller has set and a fresh clone's would not have.

    One that only says where some of the `used` paths are is left to the rules for those paths.
    """
    is_hosted = any(sign in env for sign in _HOSTED_SIGNS)
    known = Names([*_ORDINARY.split(), *(_HOSTED_JOB.split() if is_hosted else ()), *declared])
    paths = "\0" + "/\0".join(used) + "/"

    def is_place(value: str) -> bool:
        return value.startswith("/") and f"\0{value.partition(':')[0].rstrip('/')}/" in paths

    return sorted(n for n in env if not (n in known or is_proxy(n) or is_place(env[n])))
