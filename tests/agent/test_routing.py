"""Which commands are routed, how, and what the user's rules have to say."""

import json
import re
import subprocess

import pytest
from payloads import Agent


def marked(line):
    line = re.sub(r"\S*git-click verify --task=\w+ --brief --", "<brief>", line)
    return re.sub(r"\S*git-click verify --task=\w+ --", "<replay>", line)


ROUTED = [
    "<brief> pytest",
    "<brief> python3.12 -m unittest discover",
    "<brief> .venv/bin/pytest -k 'a or é' tests/test_*.py",
    "cd 'café x' && A=1 B=\"2 3\" <brief> uv run pytest -q 2>&1 | tail -n 20",
    "<brief> ruff check . && <brief> mypy src; <brief> npm run lint",
    "<brief> timeout 60 cargo test",
    "<brief> npx vitest run  # now",
    "<replay> go test ./... | grep -c ok",
    "<replay> pytest > report.txt",
    "<replay> pytest | tail -3 > o.txt",
    "<replay> pytest 2>/dev/null",
    "<replay> pytest --durations=3",
    '<replay> pytest 2>&1 | grep "a\\|b"',
    'export A=1 && B=$PWD <brief> python -u -m pytest; echo "exit=$?"',
    "<brief> env A=1 uv run --extra dev pytest",
    "<brief> make -j 4 -C sub test",
    "<brief> pnpm --filter a test && <brief> yarn jest && <brief> uvx ruff check .",
    "pip install -e . && <brief> make test",
]
LEFT_ALONE = [
    "pytest $FILES",
    'pytest "$(ls)"',
    "pytest &",
    "(cd x; pytest)",
    "for f in a b; do pytest $f; done",
    "pytest < answers",
    "echo y | pytest",
    "pytest > out -q",
    "pytest 'unclosed",
    "<brief> pytest a\\ b",
    "echo pytest",
    "cat <<EOF\npytest\nEOF",
    "pytest --pdb",
    "ruff check --fix",
    "ruff format",
    "jest --watch",
    "vitest",
    "npm run test:watch",
    "npm install",
    "make install",
    "make test install",
    "go test -count=1 ./...",
    "python script.py",
    "python script.py -m pytest",
    "ruff check 2>&1 | wc -l",
    "uv run --with pytest python gen.py",
    "make -C tests",
    "nox -s release",
    "pytest --markers",
    "git click verify -- pytest",
]


def test_check_commands_are_rewritten_and_whatever_is_unclear_is_not(repo):
    agent = Agent(repo)
    for expected in ROUTED + LEFT_ALONE:
        assert marked(agent.routed(re.sub("<(brief|replay)> ", "", expected))) == expected


def test_a_named_checks_own_command_is_routed(repo):
    repo.commit({".click/config.toml": "[checks.a]\nrun = ['./ci.sh', 'all']"})
    assert [marked(Agent(repo).routed(line)) for line in ("./ci.sh all", "./ci.sh")] == [
        "<brief> ./ci.sh all",
        "./ci.sh",
    ]


@pytest.mark.parametrize("host", ["claude", "gemini", "cursor"])
def test_other_arguments_survive_and_nothing_is_approved(repo, host):
    answer = json.dumps(
        Agent(repo, host).send("before", "shell", {"command": "pytest", "dir_path": "tests"})
    )
    assert '"dir_path": "tests"' in answer
    assert "allow" not in answer


def claude(kind, rule):
    return json.dumps({"permissions": {kind: [rule]}})


GEMINI = '[[rule]]\ntoolName = "run_shell_command"\ndecision = "deny"\n'


@pytest.mark.parametrize(
    ("host", "path", "text", "routed"),
    [
        (
            "codex",
            "~/.codex/rules/a.rules",
            'prefix_rule(pattern=[["tox", "pytest"]], decision="prompt")',
            False,
        ),
        ("codex", "../.codex/rules/a.rules", 'prefix_rule(pattern=["pytest"])', False),
        ("codex", ".codex/rules/a.rules", 'prefix_rule(pattern=["pytest", "-q"])', False),
        ("codex", "~/.codex/rules/a.rules", 'X = ["pytest"]\nprefix_rule(pattern=X)', False),
        (
            "codex",
            "~/.codex/rules/a.rules",
            '# mine\nprefix_rule(pattern=["git"], decision="allow")',
            True,
        ),
        ("claude", "~/.claude/settings.json", claude("deny", "Bash(pytest:*)"), False),
        ("claude", ".claude/settings.local.json", claude("ask", "Bash(pytest *)"), False),
        ("claude", ".claude/settings.json", claude("allow", "Bash(*git-click *)"), False),
        ("claude", ".claude/settings.json", "{ not JSON", False),
        ("claude", ".claude/settings.json", claude("allow", "Bash(git *)"), True),
        ("claude", ".claude/settings.json", claude("allow", "Bash(*)"), True),
        ("gemini", "~/.gemini/policies/a.toml", GEMINI + 'commandPrefix = ["rm", "pytest"]', False),
        ("gemini", "~/.gemini/policies/a.toml", GEMINI + 'commandRegex = "py.*"', False),
        (
            "gemini",
            "~/.gemini/policies/a.toml",
            GEMINI + """argsPattern = '\\x00"command":"pyt'""",
            False,
        ),
        (
            "gemini",
            ".gemini/settings.json",
            '{"tools": {"exclude": ["run_shell_command(pytest)"]}}',
            False,
        ),
        ("gemini", "~/.gemini/policies/a.toml", GEMINI + 'commandPrefix = "rm"', True),
        ("cursor", "~/.cursor/cli-config.json", claude("deny", "Shell(pytest)"), False),
        (
            "antigravity",
            "~/.gemini/antigravity-cli/settings.json",
            claude("deny", "command(pytest)"),
            False,
        ),
    ],
)
def test_a_command_is_left_alone_if_any_rule_could_tell_the_difference(
    repo, host, path, text, routed
):
    repo.write({path.replace("~", "../home"): text})
    for line in ("pytest -q", "cd tests && A=1 /venv/bin/pytest -q | tail"):
        assert (Agent(repo, host).routed(line) != line) is routed


def test_rules_given_at_launch_stop_rewriting(repo):
    feed = json.dumps(Agent(repo, "gemini").payload("before", "shell", {"command": "pytest"}))
    assert (
        repo.run("sh", "-c", "git-click hook gemini; :", "--allowed-tools=x", feed=feed).stdout
        == ""
    )


def test_claudes_shell_routes_exactly_the_commands_that_the_hook_saw(repo):
    repo.commit({"Makefile": "test other:\n\t@echo $@ $(A) $(V)\n"})
    agent, script = Agent(repo, "claude"), repo.room.out / "env.sh"
    agent.send("start", env={"CLAUDE_ENV_FILE": str(script)})

    def run(line):
        assert agent.routed(line) == line
        return repo.run("bash", "-c", f". {script}; {line}", stderr=subprocess.STDOUT).stdout

    line = "A=1 make test V=x 'W=; touch hit'"
    assert run(line).endswith("test 1 x\n")
    assert "click: reused" in run(line)
    assert run("make other") == "other\n"
    assert "click: running" in run("""make test "W=it's" """)
    assert not (repo.path / "hit").exists()
    assert run("command -v make").startswith("/")


def test_a_rule_with_a_space_in_a_word_holds(repo):
    repo.write({".codex/rules/a.rules": 'prefix_rule(pattern=["pytest", "-k", "not slow"])'})
    assert Agent(repo).routed('pytest -k "not slow"') == 'pytest -k "not slow"'
