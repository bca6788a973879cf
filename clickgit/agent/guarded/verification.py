"""`verify JSON`: checks that are linked to a contract's sources."""

from __future__ import annotations

import os
import time
from contextlib import nullcontext
from itertools import groupby
from typing import TYPE_CHECKING

from clickgit.agent.guarded import budget
from clickgit.agent.guarded.diff import present_work
from clickgit.agent.guarded.ledger import APPROVED, ARGV, contract_in, new_proof
from clickgit.agent.guarded.linked import linked_check
from clickgit.agent.guarded.progress import Progress
from clickgit.agent.guarded.requests import LinkedCheck, Verify, parse_request, require_plain
from clickgit.agent.guarded.runner import optional_claim
from clickgit.base.console import command_line, emit_json, say, some
from clickgit.base.errors import Refusal
from clickgit.decide.verdicts import Reuse
from clickgit.receipts.aftermath import verify_and_settle
from clickgit.store.tasks import digest
from clickgit.verify.context import Context, current_folder, open_context
from clickgit.verify.options import Options
from clickgit.verify.outcome import Outcome
from clickgit.verify.plan import mention_policy
from clickgit_observers.files import is_under
from clickgit_policy.load import input_patterns

if TYPE_CHECKING:
    from clickgit.agent.guarded.claims import Taken
    from clickgit.agent.guarded.ledger import Contract, LinkedCommand, Run

CHANGED_THE_TREE = 3


def verify_request(words: list[str], texts: list[str], fresh: bool, as_json: bool) -> int:
    if len(texts) > 1 or "--" in words:
        raise Refusal("Give the JSON request as one word, by itself.", "Quote it with '...'.")
    context = open_context(hands_on_stdin=False)
    context.require_commit()
    mention_policy(context, [])
    with optional_claim(context, words) or nullcontext() as taken:
        batch = Batch(context, parse_request(Verify, texts[0]), taken, fresh, as_json)
        status = batch.run()
        if taken:
            taken.result["status"] = status
    if as_json:
        emit_json({"checks": batch.reports})
    return status


class Batch:
    def __init__(
        self, context: Context, request: Verify, taken: Taken | None, fresh: bool, as_json: bool
    ) -> None:
        self._context, self._request, self._taken = context, request, taken
        self._fresh, self._as_json = fresh, as_json
        self._contract = contract_in(taken.ledger, APPROVED) if taken else None
        self._folder = os.path.realpath(request.workdir or current_folder())
        self._groups: dict[str, list[LinkedCheck]] = {}
        self.reports: list[object] = []
        if not is_under(self._folder + os.sep, context.repository.root):
            raise Refusal("workdir is outside this work tree.", "Run the request from there.")
        for name, checks in groupby(request.checks, lambda check: check.evidence_id):
            if name in self._groups:
                raise Refusal(f"The checks for {name} are apart.", "Put them next to each other.")
            self._groups[name] = list(checks)
        if taken:
            self._context = context._replace(session=taken.ledger["session"])
        if self._contract:
            self._context = self._context._replace(contract=self._contract["id"])
            self._admit(self._contract)

    def _reservation(self, name: str) -> str:
        return digest(self._folder, repr([check.argv for check in self._groups[name]]))

    def _units(self, name: str) -> int:
        return sum(budget.units(check.argv, check.breadth) for check in self._groups.get(name, ()))

    def _admit(self, contract: Contract) -> None:
        sources, policy = contract["sources"], self._context.policy
        named = [settings["run"] for settings in policy["checks"].values()]
        for name, checks in self._groups.items():
            if name not in sources:
                raise Refusal(
                    f"The contract has no source {name}.", f"It has {some([*sources], 9)}."
                )
            if (source := sources[name])["kind"] != ARGV:
                hint = f"Run: git click evidence {name}"
                raise Refusal(f"{name} is of kind {source['kind']}, which has no command.", hint)
            if source["reserved"] not in ("", self._reservation(name)):
                hint = "`git click status` shows the request to repeat."
                raise Refusal(f"{name} is reserved for the first command that it was given.", hint)
            for argv in (check.argv for check in checks if check.argv not in named):
                require_plain(argv)
                unknown = policy["guarded"]["strict"] and not budget.inferred_class(argv)
                if unknown or budget.runs_inline_code(argv):
                    raise Refusal(f"{command_line(argv)[:200]} is no check.", "Use a test runner.")
        scale = contract["document"]["verification"]["scale"]
        spent = sum(source["units"] or self._units(name) for name, source in sources.items())
        if policy["guarded"]["strict"] and spent > budget.CEILINGS[scale]:
            raise Refusal(
                f"That makes {spent} units, and a {scale} contract has {budget.CEILINGS[scale]}.",
                "One test file or node costs 1, a suite 3, and an integration suite 5.",
            )

    def run(self) -> int:
        collecting, extra = self._request.failure_collection, 0
        failures: list[tuple[str, int]] = []
        independent = collecting.independent_sources if collecting.mode == "bounded" else []
        deadline = 0.0
        for name in self._groups:
            if failures:
                has_room = extra < collecting.max_extra_sources and time.monotonic() < deadline
                has_room &= len(failures) <= collecting.max_extra_failures
                apart = {name, *(it for it, _ in failures)} <= set(independent)
                if not (has_room and apart and all(0 < it < 128 for _, it in failures)):
                    say(f"{name} was not run, as {failures[0][0]} failed")
                    continue
                extra += 1
            if status := self._source(name):
                deadline = deadline or time.monotonic() + collecting.start_window_ms / 1_000
                failures.append((name, status))
        self._say_what_is_left()
        return failures[0][1] if failures else 0

    def _source(self, name: str) -> int:
        context, contract, taken = self._context, self._contract, self._taken
        if not (contract and taken):
            return self._run_group(name, [])[0]
        source, began = contract["sources"][name], time.time()
        before = present_work(context.repository, context.private, contract)
        earlier = source["proof"]
        is_repeat = earlier and (earlier["revision"], earlier["work"]) == (
            taken.claim["revision"],
            before.digest,
        )
        tries = earlier["tries"] if earlier and is_repeat else 0
        if tries >= 2 and context.policy["guarded"]["strict"]:
            raise Refusal(f"{name} has failed twice on this work.", "Change something first.")
        status, runs = self._run_group(name, source["dependencies"])
        after = present_work(context.repository, context.private, contract)
        paths = sorted(before.changes.keys() | after.changes.keys())
        if moved := [it for it in paths if before.changes.get(it) != after.changes.get(it)]:
            say(
                f"{name} does not count: {some(moved)} changed while it ran. Have Git ignore "
                "what a check writes, or make it beforehand with `git click mutate`."
            )
            status = status or CHANGED_THE_TREE
        source["proof"] = proof = new_proof(taken.claim, began, after.digest, not status)
        proof["runs"], proof["tries"] = runs, (tries + 1 if status else 0)
        taken.result |= {"contract": contract["id"], "changes": after.changes}
        taken.result.setdefault("sources", {})[name] = {
            "proof": proof,
            "reserved": self._reservation(name),
            "units": self._units(name),
        }
        return status

    def _run_group(self, name: str, dependencies: list[str]) -> tuple[int, list[Run]]:
        context, runs = self._context, []
        for asked in self._groups[name]:
            command: LinkedCommand = {
                "argv": asked.argv,
                "folder": self._folder,
                "group": [check.argv for check in self._groups[name]],
                "inputs": input_patterns([*dependencies, *asked.inputs]),
            }
            fresh = self._fresh or asked.reuse != "conditional"
            options = Options(fresh, not asked.outputs_required, self._as_json)
            outcome = verify_and_settle(context, linked_check(context, command), options)
            self.reports.append({"evidence_id": name, **outcome.as_json()})
            runs.append(_run_of(command, outcome))
            if outcome.status or (outcome.attempt and outcome.attempt.execution.interrupted):
                return outcome.status or 130, runs
        return 0, runs

    def _say_what_is_left(self) -> None:
        if self._contract and self._taken:
            context, ledger = self._context, self._taken.ledger
            del ledger["claims"][self._taken.token]
            say(Progress(context.repository, context.private, ledger, self._contract).summary())


def _run_of(command: LinkedCommand, outcome: Outcome) -> Run:
    if attempt := outcome.attempt:
        run, kept, authority, origin = attempt.id, attempt.kept, "", ""
    else:
        assert isinstance(outcome.verdict, Reuse)
        baseline, authority = outcome.verdict.baseline, outcome.verdict.authority
        run, kept, origin = baseline.id, True, baseline.contract
    return {
        **command,
        "name": outcome.check.name,
        "check": outcome.check.id,
        "run": run,
        "kept": kept,
        "authority": authority,
        "origin": origin,
    }
