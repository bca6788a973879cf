"""Guarded mode's part in each hook event."""

from __future__ import annotations

import os

from clickgit.agent.guarded import claims
from clickgit.agent.guarded import ledger as ledgers
from clickgit.agent.guarded.ledger import APPROVED, COMPLETE, STAGED, contract_in
from clickgit.agent.mode import GUARDED, UNPLACED, mark_guarded
from clickgit.git.repository import checkout_of
from clickgit.runners import vocabulary
from clickgit_hooks.events import AFTER_TOOL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.agent.call import Call
    from clickgit.agent.guarded.ledger import Contract, Ledger
    from clickgit.agent.guarded.progress import Progress
    from clickgit.git.private_folder import PrivateFolder
    from clickgit.git.repository import Repository
    from clickgit.store.tasks import Task
    from clickgit_hooks.events import Event


class Guard:
    """Made and closed under the session's lock."""

    def __init__(
        self,
        repository: Repository,
        private: PrivateFolder,
        event: Event,
        session: str,
        mode: str,
        guarded_in: str,
    ) -> None:
        self._repository, self._private, self._event, self._mode = repository, private, event, mode
        try:
            stored = ledgers.read(private, session)
            if guarded_in not in ("", UNPLACED) and not stored:
                raise ledgers.Damaged
        except ledgers.Damaged:
            from clickgit.agent.guarded.turns import directive

            is_cancelled = event.by_person and directive(event.prompt)[0] == "cancel"
            if (guarded_in or mode == GUARDED) and not is_cancelled:
                raise
            stored = None
        self.ledger: Ledger = stored or ledgers.new_ledger(session, repository.root)
        self._stored, self._guarded_in = repr(stored), guarded_in
        self.ledger["chosen"] |= guarded_in == UNPLACED
        self._folded = claims.fold(private, self.ledger)

    def close(self, marker: str) -> None:
        if repr(self.ledger) != self._stored:
            try:
                ledgers.save(self._private, self.ledger)
            except OSError:
                if self.is_on:
                    raise
                return
        claims.clear(self._private, self._folded)
        root = self._repository.root if self.ledger["chosen"] or self.ledger["reviewing"] else ""
        if root != self._guarded_in:
            mark_guarded(marker, root)

    @property
    def is_on(self) -> bool:
        return self._mode == GUARDED or self.ledger["chosen"] or self.ledger["reviewing"]

    @property
    def is_enforcing(self) -> bool:
        return self.is_on and not self.ledger["bypassed"]

    def briefing(self) -> str:
        from clickgit.agent.guarded.words import briefing

        if not self.is_enforcing or self.ledger["reviewing"]:
            return ""
        return briefing(self.ledger) + self._named_checks()

    def _named_checks(self) -> str:
        from clickgit.agent.guarded.words import named_checks
        from clickgit.store.policy import head_policy

        return named_checks(head_policy(self._repository, self._private)[1])

    def _progress(self, contract: Contract) -> Progress:
        from clickgit.agent.guarded.progress import Progress

        return Progress(self._repository, self._private, self.ledger, contract)

    def prompt(self, task: Task) -> str:
        """Returns words for the agent."""
        from clickgit.agent.guarded import turns

        event, ledger = self._event, self.ledger
        if event.by_subagent:
            return ""
        is_new = turns.begin(ledger, event, bool(task["holds"]), task["last_hold"])
        if is_new:
            claims.withdraw(self._private, ledger)
            self._look(by_user=True)
            ledger["worked"] = ledger["is_stopped"] = False
        if not ledger["by_person"]:
            return ""
        if is_new:
            ledger["reviewing"] = False
            # The choice lasts through questions, and ends with the contract that it led to.
            if (done := contract_in(ledger, COMPLETE)) and not done["released"]:
                done["released"], ledger["chosen"] = True, False
        action, named = turns.directive(event.prompt)
        if action == "approve":
            return self._approve(named)
        if action:
            ledger["permit"] = action
            return f"git click: the user allows this once, now. Run it first: git click {action}"
        if turns.asks_for_guarded(event.prompt):
            ledger["chosen"] = True
        return self.briefing()

    def _look(self, by_user: bool) -> None:
        if contract := contract_in(self.ledger, APPROVED):
            from clickgit.agent.guarded.diff import present_work

            now = present_work(self._repository, self._private, contract)
            ledgers.attribute(contract, now.changes, by_user)
            contract["is_loose"] = bool(self.ledger["service"] or self.ledger["claims"])

    def _approve(self, named: str) -> str:
        staged = contract_in(self.ledger, STAGED)
        if not staged or named not in ("", staged["id"]):
            return (
                f"git click: that approved nothing, as no such contract waits.\n{self.briefing()}"
            )
        if staged["staged_turn"] == self.ledger["turn"]:
            return "git click: that approval came in the staging turn. Ask for it again."
        from clickgit.git.work_tree import tree_state

        ledgers.approve(self.ledger, staged, ledgers.IN_PROMPT, tree_state(self._repository))
        self.ledger["worked"] = True
        return self.briefing()

    def before(self, call: Call) -> str:
        """Why the call is denied. If it is not, its commands get their claims."""
        ours = [each for each in call.commands if vocabulary.our_words(each.words)]
        if not (self.is_enforcing or ours):
            self._note(call)
            return ""
        from clickgit.agent.guarded.permission import Permission, claimed_words

        if self.is_enforcing and (why := Permission(call, self._private, self.ledger).denial()):
            return why
        requests = list(filter(None, map(claimed_words, ours)))
        if why := next(filter(None, (self._objection(call, it) for it in requests)), ""):
            return why
        self._note(call)
        claims.forget_repeats(self.ledger, self._private, requests)
        for words in requests:
            self.ledger["revision"] += vocabulary.changes_files(words)
            self.ledger["worked"] |= words[0] in ("mutate", "service", "verify", "evidence")
            claim = claims.issue(self.ledger, words)
            if words[0] == "service":
                from clickgit_hooks.ancestry import ancestors, identity

                claim["hosts"] = [*map(identity, ancestors())]
        return ""

    def _objection(self, call: Call, words: list[str]) -> str:
        verb, ledger = words[0], self.ledger
        if verb in ledgers.LIFECYCLE and self._event.by_subagent:
            return f"A subagent may not run `{verb}`. Report back to the main agent."
        if checkout_of(os.path.realpath(self._event.folder)) not in ("", ledger["root"]):
            return f"This task is guarded in another work tree. Run that from {ledger['root']}"
        if verb in ("stage", "review") and (contract := contract_in(ledger, APPROVED)):
            self._progress(contract).settle()
        for argv in vocabulary.commands_inside(words):
            rule = call.has_rule_against(argv)
            if rule or (rule is None and verb == "mutate"):
                return (
                    "One of the user's permission rules may be about that command, and could not "
                    f"see it inside `{verb}`. Run it plainly, or ask the user."
                )
        settings = call.policy["guarded"] if verb == "pass" else None
        return ledgers.objection(ledger, verb, settings)

    def _note(self, call: Call) -> None:
        """Both before and after, as a check may have begun in between."""
        ledger = self.ledger
        if ledger["is_stopped"]:  # it goes on with no prompt, as when another hook holds it
            ledger["is_stopped"] = False
            self._look(by_user=True)
        if not (contract := contract_in(ledger, APPROVED)):
            return
        if call.may_edit:
            ledger["revision"] += 1
            ledger["worked"] = True
        if not ledger["bypassed"]:
            contract["touched"] = [
                *{*contract["touched"], *map(self._repository.relative, call.paths)}
            ]
            runs = call.is_unexplained or call.checks or "verify" in call.event.command
            is_claimed = call.event.kind == AFTER_TOOL and not (call.may_edit or call.checks)
            contract["is_loose"] |= bool(runs and not is_claimed) or (call.edits and not call.paths)

    def after(self, call: Call) -> None:
        if not (contract := contract_in(self.ledger, APPROVED)):
            return
        self._note(call)
        for source in contract["sources"].values():
            if source["kind"] == ledgers.BROWSER == call.event.tool and not call.event.failed:
                source["observed"] = self.ledger["revision"]

    def stop(self, may_hold: bool) -> str | None:
        """Why the agent should go on. None if no contract has a say in that."""
        ledger = self.ledger
        ledger["by_person"], ledger["permit"] = False, ""
        claims.withdraw(self._private, ledger)
        hold = "" if self.is_enforcing or contract_in(ledger, APPROVED) else None
        if (contract := contract_in(ledger, APPROVED)) and not ledger["bypassed"]:
            progress = self._progress(contract)
            obstacles = progress.settle()
            contract["is_loose"] = bool(ledger["claims"])
            if obstacles and may_hold and (ledger["worked"] or progress.outside):
                lines = "".join(f"\n- {line}" for line in obstacles[:12])
                lines += self._named_checks()
                return f"git click: contract {contract['id']} is not complete.{lines}"
        ledger["service"], ledger["is_stopped"] = "", True
        return hold
