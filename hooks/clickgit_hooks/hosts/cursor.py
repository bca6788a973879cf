"""Cursor."""

from __future__ import annotations

import os

from clickgit_hooks import events
from clickgit_hooks.hosts.base import Host, quietly

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from clickgit_hooks.hosts.base import Json
    from clickgit_hooks.rules import Rule


class Cursor(Host):
    name = "cursor"
    kinds = {
        "sessionStart": events.START,
        "beforeSubmitPrompt": events.PROMPT,
        "preToolUse": events.BEFORE_TOOL,
        "postToolUse": events.AFTER_TOOL,
        "postToolUseFailure": events.AFTER_TOOL,
        "stop": events.STOP,
    }
    tools = {
        "Shell": events.SHELL,
        **dict.fromkeys(("Write", "Delete"), events.EDIT),
        **dict.fromkeys(("Read", "Grep"), events.READ),
        "Task": events.HARMLESS,
    }
    user_file = "hooks.json"
    project_file = ".cursor/hooks.json"

    def read(self, payload: Json, name: str) -> events.Event:
        root = payload["workspace_roots"][0]
        common = {"session_id": payload["conversation_id"], "cwd": payload.get("cwd") or root}
        event = super().read(payload | common, name)
        event.folder = os.path.join(event.folder, event.arguments.get("working_directory") or "")
        event.turn = payload.get("generation_id") or ""
        event.still_working = payload.get("status") in ("aborted", "error")
        return event

    def sample(self, name: str, session: str, folder: str) -> Json:
        return {"hook_event_name": name, "conversation_id": session, "workspace_roots": [folder]}

    def write(self, event: events.Event, reply: events.Reply) -> Json | None:
        if reply.deny:
            return {"permission": "deny", "user_message": reply.deny, "agent_message": reply.deny}
        if reply.command:
            # An answer must have a permission. This one is not enforced, and so grants nothing.
            arguments = event.arguments | {"command": reply.command}
            return {"permission": "ask", "updated_input": arguments}
        if reply.hold:
            return {"followup_message": reply.hold}
        is_heard = reply.context and event.kind != events.PROMPT
        return {"additional_context": reply.context} if is_heard else None

    def rules(self, folders: list[str], allowing: bool = True) -> Iterator[Rule]:
        from clickgit_hooks import rules

        places = [self.home(), *(f"{folder}/.cursor" for folder in folders)]
        names = ("cli-config.json", "cli.json", "permissions.json")
        for table in rules.tables(*(f"{place}/{name}" for place in places for name in names)):
            yield from rules.permission_lists(table, "Shell", allowing)
            if allowing:
                yield from map(rules.pattern, table.get("terminalAllowlist", ()))

    def hooks(self, command: str) -> Json:
        return {
            name: [{"command": quietly(command), "timeout": self.timeout}] for name in self.kinds
        }


HOST = Cursor()
