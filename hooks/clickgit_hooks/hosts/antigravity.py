"""Antigravity. Its payloads do not name their event, and it has none for a prompt."""

from __future__ import annotations

import os

from clickgit_hooks import events
from clickgit_hooks.hosts.base import Host, quietly

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from clickgit_hooks.hosts.base import Json
    from clickgit_hooks.rules import Rule

_EDITS = "write_to_file replace_file_content multi_replace_file_content write_file edit_file"


class Antigravity(Host):
    name = "antigravity"
    kinds = {
        "SessionStart": events.START,
        "PreInvocation": events.PROMPT,
        "PreToolUse": events.BEFORE_TOOL,
        "PostToolUse": events.AFTER_TOOL,
        "Stop": events.STOP,
    }
    tools = {
        "run_command": events.SHELL,
        **dict.fromkeys(_EDITS.split(), events.EDIT),
        **dict.fromkeys(("view_file", "grep_search"), events.READ),
        **dict.fromkeys(("list_dir", "find_by_name"), events.LIST),
    }
    command_key = "CommandLine"
    path_keys = ("TargetFile", "Path")
    notebooks = ("antigravity/brain", "antigravity-cli/brain", "antigravity-ide/brain")
    user_file = "config/hooks.json"
    project_file = ".agents/hooks.json"
    plugin_files = "*/plugins/click/hooks.json"
    unseen = f"prompts, {Host.unseen}"

    def home(self) -> str:
        return os.path.expanduser("~/.gemini")

    def read(self, payload: Json, name: str) -> events.Event:
        # Only the first call of the model in a turn stands for a prompt.
        kind = "" if payload.get("invocationNum") else self.kinds.get(name, "")
        event = events.Event(
            kind, name, str(payload["conversationId"]), payload["workspacePaths"][0]
        )
        event.prompt = payload.get("lastUserInput") or ""
        event.by_person = payload.get("lastUserInput") != ""
        event.may_be_wake_up = "lastUserInput" not in payload
        was_cut_off = payload.get("terminationReason") in ("error", "max_steps_exceeded")
        event.still_working = was_cut_off or payload.get("fullyIdle") is False
        event.by_subagent = not event.by_person and kind == events.PROMPT
        event.failed = bool(payload.get("error"))
        call = payload.get("toolCall") or {}
        self.read_tool(event, call.get("name", ""), call.get("args"))
        event.folder = os.path.join(event.folder, event.arguments.get("Cwd") or "")
        return event

    def sample(self, _name: str, session: str, folder: str) -> Json:
        return {"conversationId": session, "workspacePaths": [folder]}

    def write(self, event: events.Event, reply: events.Reply) -> Json | None:
        if reply.deny:
            return {"decision": "deny", "reason": reply.deny}
        if reply.command:
            return {"decision": "allow", "overwrite": {self.command_key: reply.command}}
        if reply.hold:
            return {"decision": "continue", "reason": reply.hold}
        if reply.context and event.kind in (events.START, events.PROMPT):
            return {"injectSteps": [{"ephemeralMessage": reply.context}]}
        return self.silence(event.name)

    def silence(self, name: str) -> Json | None:
        # It denies a call that gets no decision, and "allow" leaves the call to its own policy.
        return {"decision": "allow"} if name == "PreToolUse" else {}

    def rules(self, folders: list[str], allowing: bool = True) -> Iterator[Rule]:
        from clickgit_hooks import rules

        places = [f"{self.home()}/antigravity-cli", *(f"{folder}/.agents" for folder in folders)]
        for table in rules.tables(*(f"{place}/settings.json" for place in places)):
            for tool in ("command", "unsandboxed"):
                yield from rules.permission_lists(table, tool, allowing)

    def hooks(self, command: str) -> Json:
        found: Json = {}
        for name in self.kinds:
            answer = 'echo \'{"decision":"allow"}\'' if name == "PreToolUse" else "echo '{}'"
            line = quietly(f"{command} {name}", answer)
            handlers = [{"type": "command", "command": line, "timeout": self.timeout}]
            found[name] = [{"matcher": ".*", "hooks": handlers}] if "Tool" in name else handlers
        return found


HOST = Antigravity()
