"""Whether a tool call may go ahead in Guarded work."""

from __future__ import annotations

import os

from clickgit.agent import reading
from clickgit.agent.guarded import claims, words
from clickgit.agent.guarded.diff import outside
from clickgit.agent.guarded.ledger import (
    APPROVED,
    BROWSER,
    CAPABILITIES,
    LIFECYCLE,
    STAGED,
    contract_in,
)
from clickgit.base.console import command_line, printable
from clickgit.git.repository import checkout_of
from clickgit.runners import vocabulary
from clickgit_hooks import events
from clickgit_observers.files import is_under
from clickgit_policy.compiled import SHARDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.agent.call import Call
    from clickgit.agent.guarded.ledger import Ledger
    from clickgit.agent.shell import Command
    from clickgit.git.private_folder import PrivateFolder

_REPORTS = ("status", "why", "log", "doctor", "contract", "receipt", "dashboard", "facts")
_USERS_OWN = ("default", "observer", "install", "uninstall", "hook", "approve")
_OWN_APPROVAL = (
    f"A shard map needs its own approval: a contract whose boundary.paths names {SHARDS}. "
    "With --dry-run you can show the user the proposal."
)
_UNCLEAR = (
    "Guarded mode cannot tell what this line does. Use plain commands, without $, subshells, "
    "loops, here-documents, variables in front or redirection to a file. Quote JSON with '...'."
)


def claimed_words(command: Command) -> list[str]:
    """Its words, if it is a command of ours that needs a claim."""
    own = vocabulary.our_words(command.words) or [""]
    if vocabulary.asks_for_help(own) or (own[0] == "verify" and not vocabulary.json_request(own)):
        return []
    return own if own[0] in (*LIFECYCLE, *CAPABILITIES) else []


class Permission:
    def __init__(self, call: Call, private: PrivateFolder, ledger: Ledger) -> None:
        self._call, self._private, self._ledger = call, private, ledger
        self._contract = contract_in(ledger, APPROVED)

    def denial(self) -> str:
        call, event = self._call, self._call.event
        if event.tool == events.EDIT:
            return self._edit()
        if event.tool == events.SHELL:
            denials = map(self._command, call.commands) if call.commands else [_UNCLEAR]
            return next(filter(None, denials), "")
        if event.tool == events.BROWSER and self._contract:
            kinds = (source["kind"] for source in self._contract["sources"].values())
            return "" if BROWSER in kinds else "The contract has no source of kind browser."
        may_change = event.tool == events.BROWSER and reading.tool_changes(event.tool_name)
        return self._locked() if may_change or call.is_unexplained else ""

    def _in_review(self) -> str:
        """A named check needs no contract, so only a review stands in its way."""
        return words.REVIEWING if self._ledger["reviewing"] else ""

    def _locked(self) -> str:
        """Why nothing may change now."""
        ledger = self._ledger
        if ledger["reviewing"]:
            return words.REVIEWING
        if staged := contract_in(ledger, STAGED):
            return words.waiting(staged)
        if not self._contract:
            return f"Guarded mode: a change needs an approved contract. {words.HOW_TO_STAGE}"
        if "verify" in claims.running(self._private, ledger):
            return "A check is running, and an edit now would void it. Wait for it to end."
        return ""

    def _edit(self) -> str:
        repository, contract = self._call.repository, self._contract
        paths = [path for path in self._call.paths if not self._is_scratch(path)]
        if self._call.paths and not paths:
            return ""
        if (why := self._locked()) or not contract:
            return why
        if any(is_under(path, repository.common_dir) for path in paths):
            return "Git's own files are no part of a contract."
        for path in paths:
            if not is_under(path, repository.root) and checkout_of(os.path.dirname(path)):
                return printable(f"The contract is for {repository.root}, and {path} is not in it.")
        if contract["paths"] and not paths:
            return "This edit names no file, so it cannot be held to the approved paths."
        names = [repository.relative(path) for path in paths]
        foreign = [name for name in names if os.path.isabs(name) and contract["paths"]]
        if beyond := foreign or outside(contract, names):
            return printable(
                f"{beyond[0]} is outside the approved paths: {words.boundary(contract)}. If the "
                "work cannot be done inside them, stop and tell the user."
            )
        return ""

    def _is_scratch(self, path: str) -> bool:
        host = self._call.host
        places = ["/tmp", os.environ.get("TMPDIR") or os.environ.get("TEMP") or "/tmp"]
        places += (os.path.join(host.home(), folder) for folder in host.notebooks)
        return (
            any(is_under(path, os.path.realpath(place)) for place in places)
            and not is_under(path, self._call.repository.root)
            and not checkout_of(os.path.dirname(path))
        )

    def _command(self, command: Command) -> str:
        call, own = self._call, vocabulary.our_words(command.words)
        if not command.text or command.writes_file:
            return f"{_UNCLEAR} {self._locked()}".strip()
        if own is not None:
            return _UNCLEAR if command.has_assignments else self._ours(own or ["--help"], command)
        if reading.only_looks(command.words) and not command.has_assignments:
            return ""
        if call.is_named_check(command.words, command) and not command.has_assignments:
            return self._in_review()
        if (why := self._locked()) or command in call.checks:
            has_alternative = why and command in call.checks and not self._in_review()
            return why + words.named_checks(call.policy) if has_alternative else why
        # Inside `mutate` it would slip past a rule of the user's, so the host gets to judge it.
        if call.has_rule_against(command.words) is not False:
            return ""
        assignments = ["env", "NAME=VALUE"] if command.has_assignments else []
        wrapped = command_line(["git", "click", "mutate", "--", *assignments, *command.words])
        if call.commands[1:]:
            wrapped += "\nNothing on this line has run. Do the same for its other commands."
        return f"Say what this command is for. If it changes files: {wrapped}\n{words.HOW_TO_WORK}"

    def _ours(self, own: list[str], command: Command) -> str:
        verb, *rest = own
        writes = rest[:1] == ["export"] and any(it.startswith(("-o", "--output")) for it in rest)
        if vocabulary.asks_for_help(own) or (
            verb in (*_REPORTS, "inspect", *LIFECYCLE) and not writes
        ):
            return ""
        if verb in _USERS_OWN:
            asks = verb in ("default", "observer") and set(rest) <= {"status", "--json"}
            return "" if asks else f"Only the user may run `git click {verb}` in Guarded work."
        if verb == "check" and not any(it.startswith(("--run", "--summary")) for it in rest):
            return ""
        if verb in ("sharding", "service") and rest[:1] in (["status"], ["stop"]):
            return ""
        if verb == "sharding" and self._contract and "--dry-run" not in rest:
            is_its_own = SHARDS in (self._contract["document"]["boundary"].get("paths") or ())
            return self._locked() or ("" if is_its_own else _OWN_APPROVAL)
        if verb == "verify" and "--" not in rest and not vocabulary.json_request(own):
            return self._in_review()
        if verb == "verify" and "--" in rest:
            inner = rest[rest.index("--") + 1 :]
            if self._call.is_named_check(inner, command):
                return self._in_review()
            if not vocabulary.is_check(inner):
                return self._locked() or f"This is no known check. {words.HOW_TO_WORK}"
        # Two checks may run at once.
        return "" if verb in ("verify", "evidence") and self._contract else self._locked()
