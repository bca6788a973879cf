"""An agent that works under contracts."""

import json
import re
import shlex
import subprocess

from payloads import Agent, denial_in

CHECK = ["grep", "-q", "ok", "data.txt"]


def document(paths=None, scale="focused", **sources):
    sources = sources or {"E1": "argv"}
    return {
        "outcome": "The answer is tidier.",
        "boundary": {"in_scope": ["the answer"], "out_of_scope": []}
        | ({"paths": paths} if paths else {}),
        "must_hold": ["It's still 42."],
        "build": {"approach": ["Edit it."]},
        "verification": {
            "scale": scale,
            "evidence": [
                {"id": n, "kind": kind, "description": "proof"} for n, kind in sources.items()
            ],
            "done_when": [{"condition": "It holds.", "primary_evidence": name} for name in sources],
        },
        "plain_language": "Nothing changes for customers.",
    }


def quoted(value):
    return shlex.quote(json.dumps(value))


def contract(**options):
    return quoted(document(**options))


def request(**checks):
    listed = [{"evidence_id": n, "argv": argv, "class": "targeted"} for n, argv in checks.items()]
    return quoted({"version": 2, "checks": listed})


class Contractor(Agent):
    def denies(self, line, **more):
        return denial_in(self.send("before", "shell", self.call_of(line), **more))

    def denies_edit(self, name="app.py"):
        return denial_in(self.send("before", "edit", self.edit_of(name)))

    def gate(self, line, exits=0):
        line = self.routed(f"click-gate {line}")
        done = self.repo.run("bash", "-c", line, exits=exits, stderr=subprocess.STDOUT)
        self.send("after", "shell", self.call_of(line))
        return done.stdout

    def stage(self, **options):
        return re.match(
            r"CLICK_CONTRACT_ID=(ctr_[0-9a-f]{32})\n", self.gate(f"stage {contract(**options)}")
        )[1]

    def begin(self, **options):
        """Stages a contract, and has it approved."""
        self.prompt("@Click tidy the answer")
        name = self.stage(**options)
        assert not self.stop()
        self.prompt("@Click approve")
        return name

    def verify(self, exits=0, **checks):
        return self.gate(f"verify {request(**checks or {'E1': CHECK})}", exits)

    def receipt(self):
        return json.loads(self.repo.click("receipt", "export").stdout)["completion"]
