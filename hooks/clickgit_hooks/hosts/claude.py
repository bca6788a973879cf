"""Claude Code."""

from __future__ import annotations

import os

from clickgit_hooks import events
from clickgit_hooks.hosts.base import Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from clickgit_hooks.hosts.base import Json
    from clickgit_hooks.rules import Rule

_MANAGED = (
    "/etc/claude-code",
    "/Library/Application Support/ClaudeCode",
    "C:/Program Files/ClaudeCode",
)


class Claude(Host):
    name = "claude"
    kinds = {
        "SessionStart": events.START,
        "UserPromptSubmit": events.PROMPT,
        "PreToolUse": events.BEFORE_TOOL,
        "PostToolUse": events.AFTER_TOOL,
        "PostToolUseFailure": events.AFTER_TOOL,
        "Stop": events.STOP,
    }
    tools = {
        "Bash": events.SHELL,
        "Read": events.READ,
        "Grep": events.READ,
        "Glob": events.LIST,
        **dict.fromkeys(("Edit", "MultiEdit", "Write", "NotebookEdit"), events.EDIT),
        **dict.fromkeys(("EnterPlanMode", "ExitPlanMode", "TodoWrite"), events.PLAN),
        **dict.fromkeys(("TaskCreate", "TaskUpdate"), events.PLAN),
        **dict.fromkeys(("Agent", "ToolSearch", "Skill", "WebFetch", "WebSearch"), events.HARMLESS),
        **dict.fromkeys(("Task", "TaskStop", "SendMessage", "LSP"), events.HARMLESS),
    }
    notebooks = ("plans", "projects")
    home_variable = "CLAUDE_CONFIG_DIR"
    user_file = "settings.json"
    project_file = ".claude/settings.json"
    local_files = (".claude/settings.local.json",)
    plugin_files = "plugins/cache/*/click/*/hooks/claude.json"

    def read(self, payload: Json, name: str) -> events.Event:
        if "cursor_version" in payload:  # Cursor runs Claude's hooks too, and has its own of ours
            return events.Event("", name, "", "")
        event = super().read(payload, name)
        event.by_person &= not event.prompt.startswith("<task-notification>")
        tasks = payload.get("background_tasks") or ()
        event.still_working = any(it.get("type") == "subagent" for it in tasks)
        event.env_file = os.environ.get("CLAUDE_ENV_FILE", "")
        return event

    def rules(self, folders: list[str], allowing: bool = True) -> Iterator[Rule]:
        from clickgit_hooks import rules

        grants = ("--allowedTools", "--allowed-tools") if allowing else ()
        rules.refuse_launch_options(*grants, "--disallowed", "--settings")
        paths = [f"{self.home()}/settings.json"]
        for place in _MANAGED:
            paths.append(f"{place}/managed-settings.json")
            paths += rules.paths_in(f"{place}/managed-settings.d", ".json")
        for folder in (*folders, os.environ.get("CLAUDE_PROJECT_DIR", folders[0])):
            paths += (f"{folder}/.claude/settings{kind}.json" for kind in ("", ".local"))
        for table in rules.tables(*paths):
            yield from rules.permission_lists(table, "Bash", allowing)
            if allowing:
                yield from map(rules.pattern, table.get("sandbox", {}).get("excludedCommands", ()))


HOST = Claude()
