"""Installing into each host's settings."""

import json
import shutil
import sys
from pathlib import Path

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


def trials(repo, host, exits=0):
    """By the real program, whichever `git-click` is first on PATH."""
    said = repo.run(sys.executable, "-m", "clickgit", "doctor", "--json", exits=exits).stdout
    return [it for it in json.loads(said)["findings"] if it["subject"] == host]


@pytest.mark.slow
@pytest.mark.parametrize("host", FILES)
def test_doctor_sends_an_event_through_each_hook_and_leaves_no_trace(repo, host):
    repo.click("default", "off" if host == "codex" else "guarded")
    repo.click("install", host)
    repo.click("install", host, "--project")
    repo.env["CLAUDE_ENV_FILE"] = f"{repo.room.out}/session"
    show = "find ~ $OUT $TMPDIR; ls .git/click/tasks .git/click/ledgers || :; git for-each-ref"
    before = repo.sh(show).stdout
    assert [it["level"] for it in trials(repo, host)] == ["ok", "ok"]
    assert repo.sh(show).stdout == before

    repo.write({"../out/bin/git-click": "echo passed over >&2"}).sh("chmod +x $OUT/bin/*")
    mine, projects = trials(repo, host, exits=1)
    assert (mine["level"], projects["level"]) == ("ok", "problem")
    assert "fails (passed over)" in projects["detail"]

    repo.sh(f"rm $OUT/bin/*; sed -i 's,/git-click hook,/gone/git-click hook,' ~/{FILES[host][0]}")
    repo.sh(trials(repo, host, exits=1)[0]["detail"].split("`")[1])
    trials(repo, host)


@pytest.mark.slow
@pytest.mark.parametrize("host", ["claude", "codex", "antigravity"])
def test_doctor_tries_a_plugins_hooks(repo, host):
    if host == "antigravity":
        repo.click("install", host, "--plugin", "../home/.gemini/config/plugins/click")
    else:
        place = repo.room.path / f"home/.{host}/plugins/cache/click/click/1.0"
        shutil.copytree(Path(__file__).parents[2] / "hooks/plugin", place)
    assert [it["level"] for it in trials(repo, host)] == ["ok"]
    repo.write({"../out/bin/git-click": "true"}).sh("chmod +x $OUT/bin/*")
    assert "gives no answer" in trials(repo, host, exits=1)[0]["detail"]


@pytest.mark.parametrize("start", ["touch $OUT/ran; ", "{root}/"])
def test_doctor_runs_no_command_that_a_project_has_made_up(repo, start):
    repo.click("install", "claude", "--project")
    path, edited = ".claude/settings.json", start.format(root=repo.path) + "git-click hook"
    repo.write({path: repo.read(path).replace("git-click hook", edited)})
    repo.write({"git-click": "touch $OUT/ran"}).sh("chmod +x git-click")
    assert "not tried" in trials(repo, "claude")[0]["detail"]
    assert not (repo.room.out / "ran").exists()
