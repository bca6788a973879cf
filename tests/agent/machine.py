"""Seeded orders of events against the real program, beside a model of what may happen.

    machine.py SEED STEPS

Each command is a fork of this process, which has loaded the program. Prints how often each promise
was put to the test.
"""

import json
import os
import random
import re
import shlex
import sys
import tempfile
from pathlib import Path

from contracts import CHECK, contract, request
from payloads import denial_in

import clickgit.agent.gate
import clickgit.agent.guarded.verification
import clickgit.cli.app
import clickgit.cli.guarded
import clickgit.cli.receipt_export
import clickgit.receipts.files
import clickgit.verify.attempt
from clickgit.entry import main

PLACE = {"session_id": "machine", "cwd": os.getcwd()}


def click(*words, feed=""):
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as said:
        given.write(feed.encode())
        given.seek(0)
        if not (child := os.fork()):
            for stream, file in enumerate((given, said, said)):
                os.dup2(file.fileno(), stream)
            sys.argv = [clickgit.__name__, *words]
            main()
        status = os.waitpid(child, 0)[1]
        said.seek(0)
        return status == 0, said.read().decode()


def hook(event, **fields):
    feed = json.dumps({"hook_event_name": event, **PLACE, **fields})
    return json.loads(click("hook", "claude", feed=feed)[1] or "{}")


class Machine:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.tested = dict.fromkeys(("early edits", "replays", "stale exports", "completions"), 0)
        self.turn, self.by_person, self.permit, self.bypassed = 0, False, "", False
        self.staged, self.staged_in, self.approved, self.fresh = "", 0, False, set()
        self.admitted, self.used, self.was_whole = [], [], False

    def prompt(self):
        text = self.random.choice(
            ["yes"] * 3 + ["@Click approve"] * 2 + ["@Click bypass", "@Click cancel"]
        )
        source = self.random.choice(["person"] * 5 + ["subagent", "notification"])
        fields = {"agent_id": "sub"} if source == "subagent" else {}
        text = "<task-notification>\n" * (source == "notification") + text
        hook("UserPromptSubmit", prompt=text, prompt_id=os.urandom(4).hex(), **fields)
        if source != "subagent":
            self.turn, self.by_person, self.bypassed = self.turn + 1, source == "person", False
            self.permit = text.removeprefix("@Click ") * self.by_person
            self.used, self.admitted = self.used + self.admitted, []
            self.approved |= self.permit == "approve" and bool(self.staged)

    def stop(self):
        hook("Stop")
        self.by_person, self.permit = False, ""
        self.used, self.admitted = self.used + self.admitted, []

    def edit(self):
        call = {"tool_name": "Edit", "tool_input": {"file_path": "app.py"}}
        if denial_in(hook("PreToolUse", **call)):
            self.tested["early edits"] += not self.approved
            return
        assert self.approved or self.bypassed, "an edit before approval"
        Path("app.py").write_text(str(self.random.random()))
        self.fresh = set()

    def ask(self):
        lines = [
            f"stage {contract(E1='argv', M='manual', paths=['app.py', os.urandom(4).hex()])}"
        ] * 2
        lines += [f"pass {self.staged or 'ctr_0'}"] * 2 + ["bypass", "cancel"]
        lines += [f"mutate -- touch {self.random.randrange(9)}.local"]
        lines += [f"verify {request(E1=CHECK)}", "evidence M"] * 4
        line = self.random.choice(lines)
        fields = {"agent_id": "sub"} if self.random.random() < 0.1 else {}
        call = {"tool_name": "Bash", "tool_input": {"command": f"click-gate {line}"}}
        if not denial_in(hook("PreToolUse", **call, **fields)):
            assert not (fields and line.startswith(("pass", "bypass", "cancel", "stage"))), line
            self.admitted = [*(it for it in self.admitted if it != line), line]
            self.used = [it for it in self.used if it != line]
            if self.random.random() < 0.8:
                self.run(-1)

    def run(self, at=None):
        if not self.admitted:
            return
        line = self.admitted.pop(self.random.randrange(len(self.admitted)) if at is None else at)
        self.used.append(line)
        succeeded, said = click(*shlex.split(line))
        verb = line.split()[0] * succeeded
        if verb == "stage":
            assert not self.approved or self.was_whole, "an unfinished contract was replaced"
            self.staged, self.staged_in = re.search(r"ctr_\w+", said)[0], self.turn
            self.approved, self.was_whole, self.fresh = False, False, set()
        elif verb == "pass" and not self.approved:
            assert self.by_person and self.turn > self.staged_in and self.staged in line, (
                "a false approval"
            )
            self.approved = True
        elif verb in ("bypass", "cancel"):
            assert self.permit == verb, f"a {verb} that nobody allowed"
            self.permit, self.bypassed = "", verb == "bypass"
            if verb == "cancel":
                self.staged, self.approved, self.fresh = "", False, set()
        elif verb == "mutate":
            assert self.approved or self.bypassed, "a mutation before approval"
            self.fresh = set()
        elif verb in ("verify", "evidence") and self.approved:
            self.fresh.add(verb)
            self.was_whole |= len(self.fresh) == 2

    def replay(self):
        if lines := [it for it in self.used if it not in self.admitted and "verify" not in it[:6]]:
            self.tested["replays"] += 1
            assert not click(*shlex.split(self.random.choice(lines)))[0], "a claim was replayed"

    def export(self):
        succeeded, said = click("receipt", "export")
        is_bound = succeeded and json.loads(said)["completion"]["task"]["approval_bound"]
        assert not is_bound or (self.approved and len(self.fresh) == 2), "a stale completion"
        self.tested["completions"] += is_bound
        self.tested["stale exports"] += self.approved and len(self.fresh) < 2


if __name__ == "__main__":
    click("default", "guarded")
    machine = Machine(int(sys.argv[1]))
    weights = {"prompt": 3, "stop": 1, "edit": 2, "ask": 12, "run": 1, "replay": 1, "export": 3}
    for step in machine.random.choices(list(weights), list(weights.values()), k=int(sys.argv[2])):
        getattr(machine, step)()
    print(json.dumps(machine.tested))
