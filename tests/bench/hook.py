"""Hook events against a bare interpreter's start, in a new task, a long one and a Guarded one."""

import json
import os
import sys
import tempfile

from measure import Bench, medians, report

from clickgit.agent.gate import Gate
from clickgit.git.repository import discover
from clickgit_hooks.hosts import host_named

LONG_TASK = 5_000
SOURCES = ("E1", "argv"), ("E2", "manual")


def shell(event, command):
    return {"hook_event_name": event, "tool_name": "Bash", "tool_input": {"command": command}}


PATCH = {"command": "*** Begin Patch\n*** Update File: README.md\n*** End Patch\n"}
EVENTS = {
    "session start": {"hook_event_name": "SessionStart"},
    "prompt": {"hook_event_name": "UserPromptSubmit", "prompt": "mend the tests"},
    "before a plain command": shell("PreToolUse", "git status"),
    "before a pipeline": shell("PreToolUse", "grep -rn 'a b' . | head"),
    "before a plain check": shell("PreToolUse", "make test"),
    "before a check in a pipeline": shell("PreToolUse", "cd . && make test 2>&1 | tail"),
    "after a command": shell("PostToolUse", "cat README.md"),
    "after an edit": {
        "hook_event_name": "PostToolUse",
        "tool_name": "apply_patch",
        "tool_input": PATCH,
    },
    "stop": {"hook_event_name": "Stop"},
}


CONTRACT = {
    "outcome": "done",
    "boundary": {"in_scope": ["all"], "out_of_scope": [], "paths": ["README.md", "src/**"]},
    "must_hold": ["all"],
    "build": {"approach": ["edit"]},
    "verification": {
        "scale": "quick",
        "evidence": [{"id": name, "kind": kind, "description": "it"} for name, kind in SOURCES],
        "done_when": [{"condition": "it", "primary_evidence": name} for name, _ in SOURCES],
    },
    "plain_language": "done",
}
REQUEST = {
    "version": 2,
    "checks": [{"evidence_id": "E1", "argv": ["make", "test"], "class": "broad"}],
}
GUARDED_EVENTS = {
    "before an edit": EVENTS["after an edit"] | {"hook_event_name": "PreToolUse"},
    "before mutate": shell("PreToolUse", """click-gate mutate '{"version":1,"argv":["a"]}'"""),
    "before verify": shell("PreToolUse", f"click-gate verify '{json.dumps(REQUEST)}'"),
    "a denied command": shell("PreToolUse", "rm README.md"),
}


def under_contract(bench, session):
    """Its check has passed, so that a stop must compare everything; another source stays open."""

    def send(event):
        feed = json.dumps(event | {"cwd": str(bench.repo), "session_id": session}).encode()
        bench.job("git-click", "hook", "codex", feed=feed)()

    for prompt, verb, text in (
        ("@Click go", "stage", CONTRACT),
        ("@Click approve", "verify", REQUEST),
    ):
        send({"hook_event_name": "UserPromptSubmit", "prompt": prompt})
        send(shell("PreToolUse", f"click-gate {verb} '{json.dumps(text)}'"))
        bench.run("click-gate", verb, json.dumps(text))


def main():
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(os.path.realpath(folder))
        config = '[checks.unit]\nrun = ["make", "test"]\n'
        bench.write({"Makefile": "test:\n\ttrue\n", "README.md": "", ".click/config.toml": config})
        bench.commit()
        bench.run("git", "click", "verify")
        host, repository = host_named("codex"), discover(str(bench.repo))
        place = {"cwd": str(bench.repo)}
        for number in range(LONG_TASK):
            payload = shell("PostToolUse", f"cat file{number}") | place | {"session_id": "long"}
            Gate(repository, host, host.read(payload, ""), "evidence").decide()
        jobs = {"bare": bench.job(sys.executable, "-c", "pass")}
        for session in ("new", "long"):
            for name, event in EVENTS.items():
                feed = json.dumps(event | place | {"session_id": session}).encode()
                jobs[f"{name}, {session} task"] = bench.job("git-click", "hook", "codex", feed=feed)
        for name, event in (EVENTS | GUARDED_EVENTS).items():
            under_contract(bench, name)
            feed = json.dumps(event | place | {"session_id": name}).encode()
            jobs[f"{name}, Guarded"] = bench.job("git-click", "hook", "codex", feed=feed)
        took = medians(jobs, 31)
    bare = took.pop("bare")
    return not all([report(name, seconds, bare, 2.5) for name, seconds in took.items()])  # noqa: C419


if __name__ == "__main__":
    sys.exit(main())
