"""Plays a host's part: sends its payloads to `hook`, and runs the commands that come back."""

import json
import os
import subprocess

TOOLS = {
    "codex": {"shell": "Bash", "edit": "apply_patch", "plan": "update_plan"},
    "claude": {"shell": "Bash", "edit": "Edit", "plan": "TodoWrite"},
    "gemini": {"shell": "run_shell_command", "edit": "replace", "plan": "write_todos"},
    "cursor": {"shell": "Shell", "edit": "Write"},
    "antigravity": {"shell": "run_command", "edit": "write_to_file"},
}
EVENTS = {
    "codex": "SessionStart UserPromptSubmit PreToolUse PostToolUse Stop",
    "claude": "SessionStart UserPromptSubmit PreToolUse PostToolUse Stop",
    "gemini": "SessionStart BeforeAgent BeforeTool AfterTool AfterAgent",
    "cursor": "sessionStart beforeSubmitPrompt preToolUse postToolUse stop",
    "antigravity": "SessionStart PreInvocation PreToolUse PostToolUse Stop",
}
# Where each host expects a rewritten command, and a reason not to stop.
REWRITES = {
    "codex": lambda it: it["hookSpecificOutput"]["updatedInput"]["command"],
    "claude": lambda it: it["hookSpecificOutput"]["updatedInput"]["command"],
    "gemini": lambda it: it["hookSpecificOutput"]["tool_input"]["command"],
    "cursor": lambda it: it["permission"] == "ask" and it["updated_input"]["command"],
    "antigravity": lambda it: it["overwrite"]["CommandLine"],
}


def denial_in(answer):
    inner = answer.get("hookSpecificOutput", {})
    if "deny" in (
        inner.get("permissionDecision"),
        answer.get("decision"),
        answer.get("permission"),
    ):
        return (
            inner.get("permissionDecisionReason") or answer.get("reason") or answer["user_message"]
        )
    return ""


class Agent:
    def __init__(self, repo, host="codex", session="one"):
        self.repo, self.host, self.session = repo, host, session
        self.names = dict(
            zip(("start", "prompt", "before", "after", "stop"), EVENTS[host].split(), strict=True)
        )

    def payload(self, event, tool=None, arguments=None, **more):
        root, tool = str(self.repo.path), TOOLS[self.host].get(tool, tool)
        if self.host == "antigravity":
            call = {"toolCall": {"name": tool, "args": arguments}} if tool else {}
            return {"conversationId": self.session, "workspacePaths": [root], **call, **more}
        call = {"tool_name": tool, "tool_input": arguments} if tool else {}
        place = {"session_id": self.session, "cwd": root}
        if self.host == "cursor":
            place = {
                "conversation_id": self.session,
                "workspace_roots": [root],
                "cursor_version": "2",
            }
        return {"hook_event_name": self.names[event], **place, **call, **more}

    def send(self, event, *arguments, env=None, **more):
        feed = json.dumps(self.payload(event, *arguments, **more))
        name = [self.names[event]] * (self.host == "antigravity")
        done = self.repo.run("git-click", "hook", self.host, *name, feed=feed, env=env)
        assert done.stderr == ""
        return json.loads(done.stdout or "{}")

    def call_of(self, line):
        return {"CommandLine" if self.host == "antigravity" else "command": line}

    def routed(self, line):
        """The command that the host would run."""
        answer = self.send("before", "shell", self.call_of(line))
        assert not denial_in(answer), answer
        return line if answer in ({}, {"decision": "allow"}) else REWRITES[self.host](answer)

    def shell(self, line):
        """Runs it. Returns the output, and any advice."""
        line = self.routed(line)
        output = self.repo.run("bash", "-c", line, exits=None, stderr=subprocess.STDOUT).stdout
        return output + json.dumps(self.send("after", "shell", self.call_of(line)))

    def edit_of(self, name):
        return {
            "codex": {"command": f"*** Begin Patch\n*** Update File: {name}\n*** End Patch\n"},
            "antigravity": {"TargetFile": str(self.repo.path / name)},
        }.get(self.host, {"file_path": name})

    def edit(self, name, text):
        arguments = self.edit_of(name)
        assert not denial_in(answer := self.send("before", "edit", arguments)), answer
        self.repo.write({name: text})
        self.send("after", "edit", arguments)

    def prompt(self, text, **more):
        """A new turn. Returns what the hook adds to it."""
        turn = {"codex": "turn_id", "claude": "prompt_id", "cursor": "generation_id"}.get(self.host)
        words = {"lastUserInput" if self.host == "antigravity" else "prompt": text}
        return json.dumps(
            self.send("prompt", **({turn: os.urandom(4).hex()} if turn else {}) | words | more)
        )

    def stop(self, **more):
        """Why it is held, if it is."""
        answer = self.send("stop", **more)
        if not answer:
            return ""
        if self.host == "cursor":
            return answer["followup_message"]
        assert answer["decision"] == ("continue" if self.host == "antigravity" else "block")
        return answer["reason"]
