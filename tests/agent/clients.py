"""The real clients, each as an ordinary user with an empty environment and only a loopback network."""

import json
import os
import sys
from pathlib import Path

from scripted_model import PORT

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
INSTALLED = ROOT / ".toolchains/clients/node_modules/.bin"
URL = f"http://127.0.0.1:{PORT}"
# Sandboxes treat /tmp specially, so the room appears somewhere else.
MOUNT = next(place for place in ("/mnt", "/srv") if not ROOT.is_relative_to(place))
ENTER = f"""
ip link set lo up; mount -t tmpfs none {MOUNT}; mkdir "$2"; mount --bind "$1" "$2"; cd "$2/repo"; shift 2
exec unshare --map-user=1500 --map-group=1500 env -i "$@"
"""


class Client:
    env, flags = {}, ()

    def __init__(self, repo):
        assert INSTALLED.exists(), "run .ci/toolchains"
        self.repo, self.name = repo, type(self).__name__.lower()
        self.base = f"{MOUNT}/{os.urandom(4).hex()}"
        self.path = (
            f"{Path(sys.executable).parent}:{INSTALLED}:{ROOT}/.toolchains/node20/bin:/usr/bin:/bin"
        )
        self.home({".profile": f"PATH={self.path}\n"})
        self.configure()

    def home(self, files):
        self.repo.write(
            {f"../home/{n}": t if isinstance(t, str) else json.dumps(t) for n, t in files.items()}
        )

    def run(self, *argv, env=(), **options):
        namespaces = (
            "--map-root-user",
            "--net",
            "--mount",
            "--pid",
            "--fork",
            "--kill-child",
            "--mount-proc",
        )
        variables = {
            "HOME": f"{self.base}/home",
            "PATH": self.path,
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
        }
        variables |= {"OUT": f"{self.base}/out", **dict(env)}
        enter = (
            "unshare",
            *namespaces,
            "sh",
            "-ec",
            ENTER,
            "-",
            str(self.repo.room.path),
            self.base,
        )
        outer = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
        return self.repo.run(
            *enter, *(f"{n}={v}" for n, v in variables.items()), *argv, env=outer, **options
        )

    def install(self):
        self.run("git", "click", "install", self.name)
        self.trust()

    def trust(self):
        pass

    def converse(self, *steps, flags=None, prompt="work", resume=False):
        """One turn. Returns all that the model had been sent by its end."""
        calls = [call for step in steps for call in (step or [None])]
        argv = self.argv(self.flags if flags is None else flags, prompt, resume)
        driver = (sys.executable, str(HERE / "scripted_model.py"), json.dumps(calls))
        return self.run(*driver, *argv, env=self.env).stdout


class Codex(Client):
    env, flags = {"SCRIPTED_KEY": "none"}, ("-s", "danger-full-access")

    def configure(self):
        config = f"""
model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{ apps = false, remote_plugin = false, daemon_auto_start = false, daemon_updates = false }}
model_providers.scripted = {{ name = "s", base_url = "{URL}/v1", wire_api = "responses", env_key = "SCRIPTED_KEY" }}
[projects."{self.base}/repo"]
trust_level = "trusted"
"""
        self.home({".codex/config.toml": config})

    def trust(self):
        self.run(sys.executable, str(HERE / "trust_codex_hooks.py"), env=self.env)

    def argv(self, flags, prompt, resume):
        return "codex", "exec", *flags, *["resume", "--last"] * resume, prompt

    def shell(self, command):
        return [("exec_command", {"cmd": command, "yield_time_ms": 30_000})]

    def edit(self, name, old, new):
        return [
            (
                "apply_patch",
                f"*** Begin Patch\n*** Update File: {name}\n@@\n-{old}\n+{new}\n*** End Patch\n",
            )
        ]

    def rule(self, allowed):
        decision = "allow" if allowed else "forbidden"
        self.home(
            {".codex/rules/a.rules": f'prefix_rule(pattern=["pytest"], decision="{decision}")\n'}
        )

    strict_flags = ("-s", "workspace-write")


class Claude(Client):
    env = {
        "ANTHROPIC_BASE_URL": URL,
        "ANTHROPIC_API_KEY": "none",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    flags = ("--permission-mode", "acceptEdits", "--allowedTools=Bash")
    strict_flags = ("--permission-mode", "manual")

    def configure(self):
        self.home({".claude/settings.json": {}})

    def argv(self, flags, prompt, resume):
        return "claude", "-p", prompt, *["--continue"] * resume, *flags

    def shell(self, command):
        return [("Bash", {"command": command})]

    def edit(self, name, old, new):
        file = {"file_path": f"{self.base}/repo/{name}"}
        return [("Read", file), ("Edit", file | {"old_string": old, "new_string": new})]

    def rule(self, allowed):
        settings = json.loads(self.repo.read("../home/.claude/settings.json"))
        permissions = {"allow" if allowed else "deny": ["Bash(pytest *)"]}
        self.home({".claude/settings.json": settings | {"permissions": permissions}})


class Gemini(Client):
    env, flags = (
        {"GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_API_KEY": "none"},
        ("--approval-mode", "yolo"),
    )
    strict_flags = ()

    def configure(self):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        self.home(
            {
                ".gemini/settings.json": settings,
                ".gemini/trustedFolders.json": {f"{self.base}/repo": "TRUST_FOLDER"},
            }
        )

    def argv(self, flags, prompt, resume):
        again = ["--resume", "latest"] * resume
        return "gemini", "--model", "gemini-2.5-pro", *flags, *again, "--prompt", prompt

    def shell(self, command):
        return [("run_shell_command", {"command": command})]

    def edit(self, name, old, new):
        return [
            (
                "replace",
                {"file_path": name, "instruction": "edit", "old_string": old, "new_string": new},
            )
        ]

    def rule(self, allowed):
        decision = "allow" if allowed else "deny"
        text = f'[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "pytest"\ndecision = "{decision}"\npriority = 500\n'
        self.home({".gemini/policies/a.toml": text})
