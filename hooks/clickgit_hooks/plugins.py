"""The same hooks and skill, as plugins. They call the `git-click` that is on PATH."""

from __future__ import annotations

import json

from clickgit_hooks.hosts import host_named
from clickgit_hooks.installer import SKILL, SKILL_PLACE, hook_command

_PLUGIN = "hooks/plugin"
_DESCRIPTION = (
    "Reuse a check's pass exactly while it still applies, and finish on current evidence."
)


def _text(value: object) -> str:
    return json.dumps(value, indent=2) + "\n"


def _hooks(name: str) -> object:
    host = host_named(name)
    return host.hooks(hook_command(host, "git-click"))


def antigravity_plugin(version: str) -> dict[str, str]:
    return {
        "plugin.json": _text({"name": "click", "version": version, "description": _DESCRIPTION}),
        "hooks.json": _text({"git-click": _hooks("antigravity")}),
        SKILL_PLACE: SKILL.read_text(),
    }


def marketplace(version: str) -> dict[str, str]:
    """The files that make this repository a marketplace for Codex and Claude Code."""
    listed = {"name": "click", "description": _DESCRIPTION}
    files = {
        f"{_PLUGIN}/{SKILL_PLACE}": SKILL.read_text(),
        ".claude-plugin/marketplace.json": _text(
            {
                "name": "click",
                "owner": {"name": "clickgit"},
                "plugins": [listed | {"source": f"./{_PLUGIN}"}],
            }
        ),
        ".agents/plugins/marketplace.json": _text(
            {
                "name": "click",
                "plugins": [{**listed, "source": {"source": "local", "path": f"./{_PLUGIN}"}}],
            }
        ),
    }
    for name in ("claude", "codex"):
        manifest = listed | {"version": version, "hooks": f"./hooks/{name}.json"}
        files[f"{_PLUGIN}/.{name}-plugin/plugin.json"] = _text(manifest)
        files[f"{_PLUGIN}/hooks/{name}.json"] = _text({"hooks": _hooks(name)})
    return files
