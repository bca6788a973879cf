"""The one gate that decides for every host. It never runs a check."""

from __future__ import annotations

import time

from clickgit.agent import reading
from clickgit.agent.call import Call
from clickgit.agent.guarded.guard import Guard
from clickgit.agent.mode import OFF
from clickgit.git.private_folder import PrivateFolder
from clickgit.runners import vocabulary
from clickgit.store.key import load_key
from clickgit.store.tasks import MOST_HOLDS, advance, digest, new_task, read_task
from clickgit.ui_facts import store as facts
from clickgit_hooks import events
from clickgit_hooks.events import Event, Reply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.agent.shell import Command
    from clickgit.git.repository import Repository
    from clickgit.store.tasks import Task
    from clickgit_hooks.hosts.base import Host

_MOST_REMEMBERED = 16


class Gate:
    def __init__(
        self, repository: Repository, host: Host, event: Event, mode: str, guarded_in: str = ""
    ) -> None:
        self._repository, self._host, self._event, self._mode = repository, host, event, mode
        self._private = PrivateFolder(repository)
        self._session = digest(host.name, event.session, repository.root)
        self._guarded_in = guarded_in

    def decide(self) -> Reply:
        private, event = self._private, self._event
        is_addressed = self._guarded_in or "click" in (event.prompt + event.command).lower()
        if self._mode == OFF and not (is_addressed or private.find(f"ledgers/{self._session}")):
            return Reply()
        if private.paths_in("outbox"):  # left by a run in a sandbox; hooks are outside it
            from clickgit.verify.context import files_only

            files_only(self._repository).store.flush()
        facts.Store(self._repository).flush()
        with private.lock(self._session):
            self._guard = Guard(
                self._repository, private, event, self._session, self._mode, self._guarded_in
            )
            self._task = read_task(private, self._session) or self._new_task(first=True)
            self._task["events"] = sorted({*self._task["events"], event.kind})
            reply = {
                events.START: self._start,
                events.PROMPT: self._prompt,
                events.STOP: self._stop,
            }.get(event.kind, self._tool)()
            self._guard.close(digest(self._host.name, event.session))
            private.save(f"tasks/{self._session}", self._task)
        return reply

    @property
    def _is_idle(self) -> bool:
        return self._mode == OFF and not self._guard.is_on

    def _new_task(self, first: bool = False) -> Task:
        repository = self._repository
        earlier = None if first else self._task
        return new_task(self._host.name, self._mode, repository.root, self._session, earlier)

    def _start(self) -> Reply:
        if self._is_idle:
            return Reply()
        self._task["repeats"] = {}  # after compaction, the agent no longer has what it read
        if self._event.env_file:
            from clickgit.agent.routing import open_shell_route

            open_shell_route(self._private, self._task, self._session, self._event.env_file)
        from clickgit.agent.task_checks import opening_words
        from clickgit.store.policy import head_policy

        words = self._guard.briefing() or opening_words(self._repository, self._task)
        if apps := head_policy(self._repository, self._private)[1]["fact_apps"]:
            from clickgit.ui_facts.bootstrap import opening_facts

            words += opening_facts(facts.Store(self._repository).known(), apps)
        return Reply(context=words)

    def _prompt(self) -> Reply:
        event, context = self._event, self._guard.prompt(self._task)
        if event.by_person and self._guard.ledger["by_person"]:
            if self._task["finished"]:
                self._task = self._new_task()
            else:
                advance(self._task)  # the person may have changed something meanwhile
            self._task["holds"] = 0
            self._task["request"] = load_key(self._private).digest_bytes(
                "request", (self._task["request"] + event.prompt).encode("utf-8", "surrogatepass")
            )
        return Reply(context=context)

    def _stop(self) -> Reply:
        task = self._task
        if self._event.still_working:
            return Reply()
        hold = self._guard.stop(may_hold=task["holds"] < MOST_HOLDS)
        if hold is None and not self._is_idle:
            from clickgit.agent.task_checks import reason_to_hold

            hold = reason_to_hold(self._repository, self._private, task)
        if hold:
            task["holds"] += 1
            task["last_hold"] = digest(hold)
        else:
            task["finished"] = time.time()
        return Reply(hold=hold or "")

    def _tool(self) -> Reply:
        event, task, guard = self._event, self._task, self._guard
        call = Call(self._repository, self._private, self._host, event)
        before = event.kind == events.BEFORE_TOOL
        if before and (why := self._strict_denial(call) or guard.before(call)):
            return Reply(deny=why)
        if not before:
            guard.after(call)
        if self._is_idle:
            return Reply()
        task["finished"], task["outcome"] = 0, None
        self._note_changes(call)
        if before:
            return self._route(call, call.checks)
        self._route(call, [])
        ran = {"\0".join(check.words): time.time() for check in call.checks}
        task["bare_runs"] = dict(list((task["bare_runs"] | ran).items())[-_MOST_REMEMBERED:])
        if event.call in task["calls"]:
            return Reply()
        task["calls"] = [*task["calls"], *filter(None, [event.call])][-_MOST_REMEMBERED:]
        from clickgit.agent.loops import advice

        return Reply(context=advice(call, task, self._private))

    def _strict_denial(self, call: Call) -> str:
        ledger = self._guard.ledger
        is_at_work = ledger["chosen"] or ledger["reviewing"]
        if not (is_at_work and not ledger["bypassed"] and call.has_policy):
            return ""
        from clickgit.agent.loops import denial

        return denial(call, self._task) if call.policy["guarded"]["strict"] else ""

    def _note_changes(self, call: Call) -> None:
        event, task, checks = self._event, self._task, call.checks
        before, unexplained = event.kind == events.BEFORE_TOOL, call.is_unexplained
        # Both before and after, as some hosts send no event after a command that ran long.
        if unexplained or event.tool == events.EDIT:
            advance(task)
        task["acted"] |= bool(unexplained or call.edits or checks or "verify" in event.command)
        task["in_doubt"] = before and unexplained
        # What came before the line's last check is in that check's result already.
        acting = [
            each
            for each in call.commands
            if each in checks or not reading.only_looks(each.words) or each.writes_file
        ]
        ends_in_check = bool(acting) and (
            acting[-1] in checks or (vocabulary.our_words(acting[-1].words) or [])[:1] == ["verify"]
        )
        if unexplained and (before or not ends_in_check):
            task["unexplained_at"] = time.time()
        if call.edits and not before:
            task["edited_at"] = time.time()

    def _route(self, call: Call, checks: list[Command]) -> Reply:
        event, has_shell_route = self._event, self._task["has_shell_route"]
        if not (checks or (has_shell_route and event.command)):
            return Reply()
        from clickgit.agent import routing

        checks = list(filter(routing.can_take_our_lines, checks))
        if has_shell_route:
            routing.set_shell_routes(self._private, self._session, checks)
            return Reply()
        folders = call.rule_folders
        return Reply(
            command=routing.rewritten(event.command, checks, self._session, self._host, folders)
        )
