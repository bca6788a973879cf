"""Sending an event through each installed hook, by the command that its host would run."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from clickgit.agent.hook import TRIAL_SESSION
from clickgit.base.environment import GIT_LOCATION
from clickgit.base.errors import describe
from clickgit.git.configured_hooks import OUR_CALL, configured_hooks
from clickgit.git.repository import Repository
from clickgit.receipts import push_hook
from clickgit_hooks import hook_file, installer
from clickgit_hooks.hosts import NAMES, host_named
from clickgit_hooks.hosts.base import Host
from clickgit_hooks.pre_push import TRIAL

_PATIENCE = 30  # seconds, as the hosts allow
_TRIAL_REF = "refs/heads/git-click-doctor"
_ON_PATH = "put this version of git-click on PATH"
_REINSTALL = "`git click install pre-push`"


class Trial(NamedTuple):
    hook: str
    outcome: str
    advice: str = ""
    is_broken: bool = False


def _fault(argv: list[str], feed: str, expected: str, folder: str | None, **added: str) -> str:
    """What is wrong with a command that should answer `feed` with `expected`, if anything."""
    # A hook writes to the session's script that CLAUDE_ENV_FILE names.
    unwanted = (*GIT_LOCATION, "CLAUDE_ENV_FILE")
    env = {name: value for name, value in os.environ.items() if name not in unwanted} | added
    try:
        done = subprocess.run(
            argv, input=feed.encode(), cwd=folder, env=env, capture_output=True, timeout=_PATIENCE
        )
    except subprocess.TimeoutExpired:
        return f"gave no answer in {_PATIENCE} s"
    except OSError as error:
        return f"cannot start ({describe(error)})"
    if expected.encode() in done.stdout:
        return ""
    said = os.fsdecode(done.stderr).strip().splitlines()
    return f"fails ({said[-1]})" if said else "gives no answer"


def try_agent_hooks(project: str | None) -> Iterator[Trial]:
    """Those of a project; with none, the user's own and those of plugins."""
    for host in map(host_named, NAMES):
        reinstall = f"run `git click install {host.name}{' --project' * bool(project)}`"
        remedy = f"{_ON_PATH}, and {reinstall}" if project else reinstall
        remedies = {installer.settings_file(host, project): remedy}
        if project:
            remedies |= {Path(project, name): _ON_PATH for name in host.local_files}
        elif host.plugin_files:
            remedies |= dict.fromkeys(sorted(Path(host.home()).glob(host.plugin_files)), _ON_PATH)
        for path, advice in remedies.items():
            try:
                commands = installer.installed_commands(host, path)
            except (installer.BadSettings, OSError) as error:
                yield Trial(host.name, str(error).rstrip("."), "its hooks were not tried")
                continue
            if project and not all(_is_safe(host, project, *it) for it in commands.items()):
                outcome = f"the hook in {path} was not tried, as it runs more than our program"
                yield Trial(host.name, outcome, f"to restore it, {reinstall}")
            elif fault := _agent_fault(host, commands, project):
                yield Trial(host.name, f"the hook in {path} {fault}", advice, is_broken=True)
            elif commands:
                yield Trial(host.name, f"the hook in {path} answers")


def _is_safe(host: Host, project: str, command: str, event: str) -> bool:
    """A project's settings come with a clone, and its owner may not have trusted them yet."""
    program = Path(command.partition(" ")[0])
    is_the_projects = program.is_absolute() and program.resolve().is_relative_to(project)
    return installer.is_as_installed(host, command, event) and not is_the_projects


def _agent_fault(host: Host, commands: dict[str, str], project: str | None) -> str:
    for command, event in commands.items():
        # The event is about a repository of its own, so that it touches no task or evidence.
        with tempfile.TemporaryDirectory(prefix="git-click-") as scratch:
            Repository(scratch, f"{scratch}/.git", "").git("init", "--quiet", "--template=")
            feed = json.dumps(host.sample(event, TRIAL_SESSION, scratch))
            folder = project or scratch
            if fault := _fault(["sh", "-c", command], feed, TRIAL_SESSION, folder):
                aloud = command.replace(" 2>/dev/null", "")
                return _fault(["sh", "-c", aloud], feed, TRIAL_SESSION, folder) or fault
    return ""


def try_push_hooks(repository: Repository) -> Iterator[Trial]:
    hooks, trials = push_hook.hooks_folder(repository), []
    if file := hook_file.active_file(hooks):
        remedy = f"{_ON_PATH}, and run {_REINSTALL}"
        trial = _try_push(repository, str(file), '"$0"', remedy, str(hook_file.way_in(hooks)))
        if hook_file.is_outdated(file) and not trial.is_broken:
            trial = trial._replace(advice=f"an earlier version wrote it, so renew it: {_REINSTALL}")
        trials.append(trial)
    for it in configured_hooks(repository):
        if it.is_ours and it.is_active:
            remedy = f"{_ON_PATH}, or correct hook.{it.name}.command"
            command = it.command if it.is_only_ours else OUR_CALL.findall(it.command)[0]
            trials.append(_try_push(repository, it.place, command, remedy))
    for settings in hook_file.lefthook_files(Path(repository.root)):
        job = OUR_CALL.search(settings.read_text(errors="replace"))
        # Its other jobs must not run, so ours is called directly; and only if lefthook would.
        if job and hook_file.runs_lefthook(hooks):
            trials.append(_try_push(repository, str(settings), f"{job[0]} --", _ON_PATH))
    if not trials and (file := push_hook.installed_file(repository)):
        outcome = (
            f"Git no longer runs our hook in {file}"
            if hook_file.has_our_block(file)
            else "something has removed our hook"
        )
        remedy = f"{_REINSTALL} brings it back, and `uninstall` ends this warning"
        trials.append(Trial("pre-push", outcome, remedy, is_broken=True))
    yield from trials


def _try_push(
    repository: Repository, place: str, command: str, remedy: str, file: str = "sh"
) -> Trial:
    """The event deletes a branch, which even a program that knows no trials would pass over."""
    head, word = repository.resolve("HEAD") or "", os.urandom(8).hex()
    feed = f"(delete) {'0' * len(head)} {_TRIAL_REF} {head}\n"
    argv = ["sh", "-c", f'{command} "$@"', file, ".", "."]
    if fault := _fault(argv, feed, f"{word} {_TRIAL_REF}", repository.root, **{TRIAL: word}):
        return Trial("pre-push", f"the hook in {place} {fault}", remedy, is_broken=True)
    return Trial("pre-push", f"the hook in {place} answers")
