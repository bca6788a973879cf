"""What the hosts have in common. Codex, Claude Code and Gemini CLI share most of one dialect."""

from __future__ import annotations

import os

from clickgit_hooks import events
from clickgit_hooks.events import Event, Reply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

    from clickgit_hooks.rules import Rule

    Json = dict[str, Any]

_OUR_TOOLS = ("_click_status", "_click_why", "_click_check")


class Host:
    name: str
    kinds: Mapping[str, str]  # the events that we listen to
    tools: Mapping[str, str]
    command_key = "command"
    path_keys: tuple[str, ...] = ("file_path", "notebook_path", "path")
    home_variable = ""
    user_file: str  # for hooks, from the host's own folder
    project_file: str
    timeout = 30
    unseen = "tools that raise no event, and edits made outside the agent"

    def home(self) -> str:
        return os.environ.get(self.home_variable) or os.path.expanduser(f"~/.{self.name}")

    def read(self, payload: Json, _name: str) -> Event:
        name = payload["hook_event_name"]
        event = Event(self.kinds.get(name, ""), name, str(payload["session_id"]), payload["cwd"])
        event.prompt = payload.get("prompt") or ""
        event.call = payload.get("tool_use_id") or ""
        event.by_person = not payload.get("agent_id")
        self.read_tool(event, payload.get("tool_name", ""), payload.get("tool_input"))
        return event

    def read_tool(self, event: Event, name: str, arguments: object) -> None:
        event.tool = self.tools.get(
            name, events.HARMLESS if name.replace("__", "_").endswith(_OUR_TOOLS) else events.OTHER
        )
        event.arguments = arguments if isinstance(arguments, dict) else {}
        if event.tool == events.SHELL:
            event.command = event.arguments[self.command_key]
        elif event.tool == events.EDIT:
            event.paths = [event.arguments[key] for key in self.path_keys if key in event.arguments]

    def write(self, event: Event, reply: Reply) -> Json | None:
        if reply.hold:
            return {"decision": "block", "reason": reply.hold}
        fields: Json = {"additionalContext": reply.context} if reply.context else {}
        if reply.deny:
            fields = {"permissionDecision": "deny", "permissionDecisionReason": reply.deny}
        elif reply.command:
            fields = self.rewrite(event.arguments | {self.command_key: reply.command})
        return {"hookSpecificOutput": {"hookEventName": event.name, **fields}} if fields else None

    def rewrite(self, arguments: Json) -> Json:
        return {"updatedInput": arguments}

    def silence(self, _name: str) -> Json | None:
        """What to answer if all else fails."""
        return None

    def rules(self, _folders: list[str]) -> Iterator[Rule]:
        """The user's permission rules about commands. Raises if it cannot be sure of them."""
        raise NotImplementedError

    def hooks(self, command: str) -> Json:
        """Our entries for the host's settings, by event."""
        handler = {"type": "command", "command": quietly(command), "timeout": self.timeout}
        return {name: [{"hooks": [handler]}] for name in self.kinds}


def quietly(command: str, otherwise: str = "true") -> str:
    """A broken install exits 2 or 127, which hosts take as a denial."""
    return f"{command} 2>/dev/null || {otherwise}"
