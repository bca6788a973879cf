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

_OUR_TOOLS = (
    "_click_status",
    "_click_why",
    "_click_check",
    "_add_ui_fact",
    "_record_observation",
    "_bootstrap_context",
)
_BROWSERS = ("playwright", "puppeteer", "chrome")


class Host:
    name: str
    kinds: Mapping[str, str]  # the events that we listen to
    tools: Mapping[str, str]
    command_key = "command"
    path_keys: tuple[str, ...] = ("file_path", "notebook_path", "path")
    home_variable = ""
    user_file: str  # for hooks, from the host's own folder
    project_file: str
    local_files: tuple[str, ...] = ()  # a project's other settings that may hold hooks
    plugin_files = ""  # a pattern, from its own folder, for the hooks of installed plugins
    timeout = 30
    notebooks: tuple[str, ...] = ()  # in its own folder: where the agent writes plans and memories
    unseen = "tools that raise no event, and edits made outside the agent"

    def home(self) -> str:
        return os.environ.get(self.home_variable) or os.path.expanduser(f"~/.{self.name}")

    def read(self, payload: Json, _name: str) -> Event:
        name = payload["hook_event_name"]
        event = Event(self.kinds.get(name, ""), name, str(payload["session_id"]), payload["cwd"])
        event.prompt = payload.get("prompt") or ""
        event.call = payload.get("tool_use_id") or ""
        event.turn = payload.get("turn_id") or payload.get("prompt_id") or ""
        event.by_subagent = bool(payload.get("agent_id"))
        event.by_person = not event.by_subagent
        response = payload.get("tool_response")
        event.failed = name.endswith("Failure") or (
            isinstance(response, dict) and bool(response.get("isError") or response.get("error"))
        )
        self.read_tool(event, payload.get("tool_name", ""), payload.get("tool_input"))
        return event

    def sample(self, name: str, session: str, folder: str) -> Json:
        """The least that the host would send for this event."""
        return {"hook_event_name": name, "session_id": session, "cwd": folder}

    def guess(self, payload: bytes, name: str) -> Event:
        """For a payload that cannot be read: enough to deny it, if it may come before a tool."""
        before = next(it for it, kind in self.kinds.items() if kind == events.BEFORE_TOOL)
        is_before = name == before or f'"{before}"'.encode() in payload
        session = payload.partition(b'"session_id"')[2][:200].split(b'"')[1:2]
        kind = events.BEFORE_TOOL if is_before else ""
        return Event(kind, before, os.fsdecode(b"".join(session)), "")

    def read_tool(self, event: Event, name: str, arguments: object) -> None:
        event.tool_name, event.tool = name, self.tools.get(name) or _kind_of_foreign(name)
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

    def rules(self, folders: list[str], allowing: bool = True) -> Iterator[Rule]:
        """The user's permission rules about commands. Raises if it cannot be sure of them.

        Without `allowing`, only those that deny or ask.
        """
        raise NotImplementedError

    def hooks(self, command: str) -> Json:
        """Our entries for the host's settings, by event."""
        handler = {"type": "command", "command": quietly(command), "timeout": self.timeout}
        return {name: [{"hooks": [handler]}] for name in self.kinds}


def _kind_of_foreign(tool: str) -> str:
    # Cursor leaves out the server's name.
    if tool.replace("__", "_").replace("MCP:", "_click_").endswith(_OUR_TOOLS):
        return events.HARMLESS
    server, _, own = tool.lower().rpartition("__")
    is_browser = "browser" in own or any(word in server + own for word in _BROWSERS)
    return events.BROWSER if is_browser else events.OTHER


def quietly(command: str, otherwise: str = "true") -> str:
    """A broken install exits 2 or 127, which hosts take as a denial."""
    return f"{command} 2>/dev/null || {otherwise}"
