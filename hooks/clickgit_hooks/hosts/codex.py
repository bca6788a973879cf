"""Codex."""

from __future__ import annotations

from clickgit_hooks import events
from clickgit_hooks.hosts.base import Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from clickgit_hooks.hosts.base import Json
    from clickgit_hooks.rules import Rule

_PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")


class Codex(Host):
    name = "codex"
    kinds = {
        "SessionStart": events.START,
        "UserPromptSubmit": events.PROMPT,
        "PreToolUse": events.BEFORE_TOOL,
        "PostToolUse": events.AFTER_TOOL,
        "Stop": events.STOP,
    }
    tools = {"Bash": events.SHELL, "apply_patch": events.EDIT, "update_plan": events.PLAN}
    home_variable = "CODEX_HOME"
    user_file = "hooks.json"
    project_file = ".codex/hooks.json"
    plugin_files = "plugins/cache/*/click/*/hooks/codex.json"

    def read_tool(self, event: events.Event, name: str, arguments: object) -> None:
        super().read_tool(event, name, arguments)
        if event.tool == events.EDIT:
            lines = event.arguments["command"].replace("\r\n", "\n").split("\n")
            event.paths = [it.partition(": ")[2] for it in lines if it.startswith(_PATCH_HEADERS)]

    def rewrite(self, arguments: Json) -> Json:
        # Codex drops a rewrite that lacks "allow", and still applies its rules and its sandbox.
        return {"permissionDecision": "allow", "updatedInput": {"command": arguments["command"]}}

    def rules(self, folders: list[str], allowing: bool = True) -> Iterator[Rule]:
        from clickgit_hooks import rules

        for place in (self.home(), "/etc/codex", *(f"{folder}/.codex" for folder in folders)):
            for text in rules.texts_in(f"{place}/rules", ".rules"):
                yield from rules.starlark_prefixes(text, allowing)
        for table in rules.tables("/etc/codex/requirements.toml"):
            for rule in table.get("rules", {}).get("prefix_rules", ()):
                yield rules.words([it.get("any_of") or it["token"] for it in rule["pattern"]])


HOST = Codex()
