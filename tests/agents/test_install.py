"""Installing into each host's settings."""

import json

import pytest
from payloads import EVENTS, Agent

FILES = {
    "codex": (".codex/hooks.json", ".codex/hooks.json"),
    "claude": (".claude/settings.json", ".claude/settings.json"),
    "gemini": (".gemini/settings.json", ".gemini/settings.json"),
    "cursor": (".cursor/hooks.json", ".cursor/hooks.json"),
    "antigravity": (".gemini/config/hooks.json", ".agents/hooks.json"),
}


def commands_in(value):
    if isinstance(value, dict) and "command" in value:
        return [value["command"]]
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [command for each in inner for command in commands_in(each)]


@pytest.mark.parametrize("scope", ["--user", "--project"])
@pytest.mark.parametrize("host", FILES)
def test_install_is_repeatable_works_and_is_undone(repo, host, scope):
    path = f"../home/{FILES[host][0]}" if scope == "--user" else FILES[host][1]
    before = EVENTS[host].split()[2]
    theirs = {"version": 1, "theme": "é", "hooks": {before: [{"hooks": [{"command": "theirs"}]}]}}
    repo.write({path: "\ufeff" + json.dumps(theirs)}).click("install", host, scope)
    first = repo.read(path)
    assert "Already" in repo.click("install", host, scope).stdout
    assert repo.read(path) == first
    assert (repo.path / path).with_name("skills").exists()

    settings = json.loads(first)
    command = commands_in(settings.get("git-click", settings["hooks"])[before])[-1]
    assert command.startswith("git-click" if scope == "--project" else "/")
    feed = json.dumps(
        Agent(repo, host).payload("before", "shell", {"command": "tox", "CommandLine": "tox"})
    )
    assert "verify" in repo.run("sh", "-c", command, feed=feed).stdout
    broken = repo.run("sh", "-c", command.replace("git-click", "gone"), feed=feed)
    assert (broken.stdout, broken.stderr) == (
        '{"decision":"allow"}\n' * (host == "antigravity"),
        "",
    )

    repo.click("uninstall", host, scope)
    assert json.loads(repo.read(path)) == theirs
    assert not (repo.path / path).with_name("skills").exists()


@pytest.mark.parametrize("text", ['{\n// mine\n"a": 1}', "[]", '{"hooks": {"Stop": [3]}}'])
def test_settings_that_cannot_be_read_are_left_as_they_are(repo, text):
    path = "../home/.claude/settings.json"
    assert (
        "Nothing was changed" in repo.write({path: text}).click("install", "claude", exits=2).stderr
    )
    assert repo.read(path) == text


def test_a_linked_private_settings_file_stays_so(repo):
    repo.sh(
        "echo {} > ~/real; chmod 600 ~/real; mkdir ~/.claude; ln -s ../real ~/.claude/settings.json"
    )
    repo.click("install", "claude")
    assert repo.sh("grep -q git-click ~/real; stat -c %a ~/real").stdout == "600\n"


def test_the_antigravity_plugin_is_built(repo):
    repo.click("install", "antigravity", "--plugin", "built")
    assert json.loads(repo.read("built/plugin.json"))["name"] == "click"
    assert (
        list(json.loads(repo.read("built/hooks.json"))["git-click"])
        == EVENTS["antigravity"].split()
    )
