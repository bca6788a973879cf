"""Guarded mode's part in each hook event."""

from __future__ import annotations

from clickgit.agent import vocabulary
from clickgit.agent.mode import GUARDED, mark_guarded
from clickgit.guarded import claims
from clickgit.guarded import ledger as ledgers
from clickgit.guarded.ledger import APPROVED, COMPLETE, STAGED, contract_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.agent.call import Call
    from clickgit.agent.task import Task
    from clickgit.guarded.ledger import Contract, Ledger
    from clickgit.guarded.progress import Progress
    from clickgit.repository import Repository
    from clickgit.store.state import State
    from clickgit_hooks.events import Event


class Guard:
    """Made and closed under the session's lock."""

    def __init__(
        self,
        repository: Repository,
        state: State,
        event: Event,
        session: str,
        mode: str,
        was_on: bool,
    ) -> None:
        self._repository, self._state, self._event, self._mode = repository, state, event, mode
        try:
            stored = ledgers.read(state, session)
            if was_on and not stored:
                raise ledgers.Damaged
        except ledgers.Damaged:
            from clickgit.guarded.turns import directive

            if not (event.by_person and directive(event.prompt)[0] == "cancel"):
                raise
            stored = None
        self.ledger: Ledger = stored or ledgers.new_ledger(session, repository.root)
        self._stored, self._was_on = repr(stored), was_on
        self._folded = claims.fold(state, self.ledger)

    def close(self, marker: str) -> None:
        if repr(self.ledger) != self._stored:
            try:
                ledgers.save(self._state, self.ledger)
            except OSError:
                if self.is_on:
                    raise
                return
        claims.clear(self._state, self._folded)
        if (is_at_work := self.ledger["chosen"] or self.ledger["reviewing"]) != self._was_on:
            mark_guarded(marker, self._repository.root * is_at_work)

    @property
    def is_on(self) -> bool:
        return self._mode == GUARDED or self.ledger["chosen"] or self.ledger["reviewing"]

    @property
    def is_enforcing(self) -> bool:
        return self.is_on and not self.ledger["bypassed"]

    def briefing(self) -> str:
        from clickgit.guarded.words import briefing

        return briefing(self.ledger) if self.is_enforcing and not self.ledger["reviewing"] else ""

    def _progress(self, contract: Contract) -> Progress:
        from clickgit.guarded.progress import Progress

        return Progress(self._repository, self._state, self.ledger, contract)

    def prompt(self, task: Task) -> str:
        """Returns words for the agent."""
        from clickgit.guarded import turns

        event, ledger = self._event, self.ledger
        if event.by_subagent:
            return ""
        is_new = turns.begin(ledger, event, bool(task["holds"]), task["last_hold"])
        if is_new:
            claims.withdraw(self._state, ledger)
            self._resume()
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

    def _resume(self) -> None:
        """What changed while the user had the floor is the user's."""
        ledger = self.ledger
        ledger["worked"] = False
        if (contract := contract_in(ledger, APPROVED)) and contract["resting"] is not None:
            from clickgit.guarded.diff import excuse, present_work

            now = present_work(self._repository, self._state, contract)
            excuse(contract, contract["resting"], now.changes)
            contract["resting"] = None

    def _approve(self, named: str) -> str:
        staged = contract_in(self.ledger, STAGED)
        if not staged or named not in ("", staged["id"]):
            return (
                f"git click: that approved nothing, as no such contract waits.\n{self.briefing()}"
            )
        if staged["staged_turn"] == self.ledger["turn"]:
            return "git click: that approval came in the staging turn. Ask for it again."
        from clickgit.worktree import tree_state

        ledgers.approve(self.ledger, staged, ledgers.IN_PROMPT, tree_state(self._repository))
        self.ledger["worked"] = True
        return self.briefing()

    def before(self, call: Call) -> str:
        """Why the call is denied. If it is not, its commands get their claims."""
        ours = [each for each in call.commands if vocabulary.our_words(each.words)]
        if not (self.is_enforcing or ours):
            self._note(call)
            return ""
        from clickgit.guarded.permission import Permission, claimed_words

        if self.is_enforcing and (why := Permission(call, self._state, self.ledger).denial()):
            return why
        requests = list(filter(None, map(claimed_words, ours)))
        if why := next(filter(None, (self._objection(call, it) for it in requests)), ""):
            return why
        self._note(call)
        for words in requests:
            self.ledger["revision"] += vocabulary.changes_files(words)
            self.ledger["worked"] |= words[0] in ("mutate", "service", "verify", "evidence")
            claim = claims.issue(self.ledger, self._state, words)
            if words[0] == "service":
                from clickgit_hooks.ancestry import ancestors, identity

                claim["hosts"] = [*map(identity, ancestors())]
        return ""

    def _objection(self, call: Call, words: list[str]) -> str:
        verb, ledger = words[0], self.ledger
        if verb in ledgers.LIFECYCLE and self._event.by_subagent:
            return f"A subagent may not run `{verb}`. Report back to the main agent."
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
        ledger, contract = self.ledger, contract_in(self.ledger, APPROVED)
        if contract and call.may_edit:
            ledger["revision"] += 1
            ledger["worked"] = True
        if contract and not ledger["bypassed"] and (call.may_edit or call.commands):
            contract["resting"] = None
        elif contract and ledger["bypassed"] and contract["resting"] is None:
            from clickgit.guarded.diff import present_work

            contract["resting"] = present_work(self._repository, self._state, contract).changes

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
        claims.withdraw(self._state, ledger)
        if not (contract := contract_in(ledger, APPROVED)):
            ledger["service"] = ""
            return "" if self.is_enforcing else None
        if ledger["bypassed"]:
            return ""
        progress = self._progress(contract)
        obstacles = progress.settle()
        if obstacles and may_hold and (ledger["worked"] or progress.outside):
            lines = "".join(f"\n- {line}" for line in obstacles[:12])
            return f"git click: contract {contract['id']} is not complete.{lines}"
        is_quiet = not (ledger["service"] or claims.running(self._state, ledger))
        contract["resting"] = progress.work.changes if is_quiet else None
        return ""
