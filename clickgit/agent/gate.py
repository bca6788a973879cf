"""The one gate that decides for every host. It never runs a check."""

from __future__ import annotations

import os
import time

from clickgit.agent import vocabulary
from clickgit.agent.mode import GUARDED
from clickgit.agent.task import advance, count_repeat, digest, new_task, read_task
from clickgit.store.state import State
from clickgit_hooks import events
from clickgit_hooks.events import Event, Reply
from clickgit_observers.files import is_under

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.agent.shell import Command
    from clickgit.agent.task import Task
    from clickgit.repository import Repository
    from clickgit_hooks.hosts.base import Host

NO_CONTRACT = (
    "Guarded mode allows changes only under an approved contract, and this version of git click "
    "cannot approve one yet. The user can go on with: git click default evidence"
)
_PLANS_BEFORE_ADVICE = 4
_MOST_REMEMBERED = 16


class Gate:
    def __init__(self, repository: Repository, host: Host, event: Event, mode: str) -> None:
        self._repository, self._host, self._event, self._mode = repository, host, event, mode
        self._state = State(repository)
        self._session = digest(host.name, event.session, repository.root)

    def decide(self) -> Reply:
        state, event = self._state, self._event
        if state.paths_in("outbox"):  # left by a run in a sandbox; hooks are outside it
            from clickgit.store.evidence import Evidence

            Evidence(self._repository, state, state.key()).fold()
        with state.lock(self._session):
            self._task = read_task(state, self._session) or self._new_task(first=True)
            self._task["events"] = sorted({*self._task["events"], event.kind})
            reply = {
                events.START: self._start,
                events.PROMPT: self._prompt,
                events.STOP: self._stop,
            }.get(event.kind, self._tool)()
            state.save(f"tasks/{self._session}", self._task)
        return reply

    def _new_task(self, first: bool = False) -> Task:
        repository = self._repository
        earlier = None if first else self._task
        return new_task(self._host.name, self._mode, repository.root, self._session, earlier)

    def _start(self) -> Reply:
        from clickgit.agent.routing import open_shell_route
        from clickgit.agent.standing import opening_words

        if self._event.env_file:
            open_shell_route(self._state, self._task, self._session, self._event.env_file)
        return Reply(context=opening_words(self._repository, self._task))

    def _prompt(self) -> Reply:
        event = self._event
        is_our_hold = event.prompt and digest(event.prompt.strip()) == self._task["last_hold"]
        if event.by_person and not is_our_hold:
            if self._task["finished"]:
                self._task = self._new_task()
            else:
                advance(self._task)  # the person may have changed something meanwhile
            self._task["holds"] = 0
            self._task["request"] = self._state.key().digest_bytes(
                "request", (self._task["request"] + event.prompt).encode("utf-8", "surrogatepass")
            )
        return Reply()

    def _stop(self) -> Reply:
        if self._event.still_working:
            return Reply()
        from clickgit.agent.standing import reason_to_hold

        return Reply(hold=reason_to_hold(self._repository, self._state, self._task))

    def _tool(self) -> Reply:
        event, task = self._event, self._task
        task["finished"], task["outcome"] = 0, None
        commands, checks = self._commands() if event.tool == events.SHELL else ([], [])
        paths = (os.path.realpath(os.path.join(event.folder, path)) for path in event.paths)
        edits = event.tool == events.EDIT and (
            not event.paths or any(is_under(path, self._repository.root) for path in paths)
        )
        unexplained = event.tool == events.OTHER or (
            event.tool == events.SHELL
            and not (commands and all(each in checks or _is_explained(each) for each in commands))
        )
        before = event.kind == events.BEFORE_TOOL
        if before and self._mode == GUARDED and (edits or (unexplained and event.command)):
            return Reply(deny=NO_CONTRACT)
        self._note_changes(commands, checks, edits, unexplained)
        if before:
            return self._route(checks)
        self._route([])
        ran = {"\0".join(check.words): time.time() for check in checks}
        task["bare_runs"] = dict(list((task["bare_runs"] | ran).items())[-_MOST_REMEMBERED:])
        if event.call in task["calls"]:
            return Reply()
        task["calls"] = [*task["calls"], *filter(None, [event.call])][-_MOST_REMEMBERED:]
        return Reply(context=self._advice(commands, checks))

    def _note_changes(
        self, commands: list[Command], checks: list[Command], edits: bool, unexplained: bool
    ) -> None:
        event, task = self._event, self._task
        before = event.kind == events.BEFORE_TOOL
        # Both before and after, as some hosts send no event after a command that ran long.
        if unexplained or event.tool == events.EDIT:
            advance(task)
        task["acted"] |= bool(unexplained or edits or checks or "verify" in event.command)
        task["in_doubt"] = before and unexplained
        # What came before the line's last check is in that check's result already.
        acting = [
            each
            for each in commands
            if each in checks or not vocabulary.only_looks(each.words) or each.writes_file
        ]
        ends_in_check = bool(acting) and (
            acting[-1] in checks or vocabulary.is_ours(acting[-1].words)
        )
        if unexplained and (before or not ends_in_check):
            task["unexplained_at"] = time.time()
        if edits and not before:
            task["edited_at"] = time.time()

    def _commands(self) -> tuple[list[Command], list[Command]]:
        from clickgit.agent.shell import commands_in

        commands = commands_in(self._event.command) or []
        checks = [each for each in commands if vocabulary.is_check(each.words)]
        others = [each for each in commands if each not in checks and not _is_explained(each)]
        if others and os.path.isdir(self._repository.absolute(".click")):
            from clickgit.committed import head_policy

            defined = head_policy(self._repository, self._state)[1]["checks"].values()
            checks += (each for each in others if any(each.words == it["run"] for it in defined))
        return commands, [each for each in commands if each in checks and not each.is_fed]

    def _route(self, checks: list[Command]) -> Reply:
        event, has_shell_route = self._event, self._task["has_shell_route"]
        if not (checks or (has_shell_route and event.command)):
            return Reply()
        from clickgit.agent import routing

        checks = list(filter(routing.can_take_our_lines, checks))
        if has_shell_route:
            routing.set_shell_routes(self._state, self._session, checks)
            return Reply()
        # A project's rules also hold in a repository nested in it, or beside it.
        folders = [os.path.realpath(event.folder), os.getcwd()]
        for folder in folders:
            folders += {os.path.dirname(folder)} - set(folders)
        return Reply(
            command=routing.rewritten(event.command, checks, self._session, self._host, folders)
        )

    def _advice(self, commands: list[Command], checks: list[Command]) -> str:
        """A word on going round in circles, once, and never a block."""
        event, task = self._event, self._task
        call = digest(event.tool, event.folder, event.command or repr(event.arguments))
        words = [each.words for each in commands]
        if event.tool == events.PLAN:
            if count_repeat(task, "plan") == _PLANS_BEFORE_ADVICE:
                return (
                    "git click: the plan keeps changing with no edit between. Try its first step."
                )
        elif any(map(vocabulary.lists_everything, words)) or _lists_everything(event):
            if count_repeat(task, "!listing") == 2:
                return "git click: the whole repository was listed before. A search is narrower."
        elif checks or any(vocabulary.is_ours(each) and "verify" in each for each in words):
            if count_repeat(task, call) == 2 and _last_run_failed(self._state):
                return (
                    "git click: this failed again with nothing changed since the last try. "
                    "Change something first; `git click log --output` shows the failure again."
                )
        elif (event.tool == events.READ or any(map(vocabulary.is_read, words))) and count_repeat(
            task, call
        ) == 2:
            return "git click: you made this same read before, and have changed nothing since."
        return ""


def _is_explained(command: Command) -> bool:
    words = command.words
    if vocabulary.is_ours(words):
        harmless = {"status", "why", "log", "check", "doctor"} & set(words[1:3])
        inner = words[words.index("--") + 1 :] if "--" in words else None
        return bool(
            harmless
            or (
                "verify" in words[1:3]
                and (inner is None or vocabulary.is_check(inner) or "--task=" in command.text)
            )
        )
    return vocabulary.only_looks(words) and not command.writes_file


def _lists_everything(event: Event) -> bool:
    return (
        event.tool == events.LIST
        and event.arguments.get("pattern") in ("**", "**/*")
        and not event.arguments.get("path")
    )


def _last_run_failed(state: State) -> bool:
    from clickgit.store import requests

    return any(request["status"] for request in requests.since(state, 0, most=1))
