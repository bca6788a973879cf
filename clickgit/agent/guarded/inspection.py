"""`inspect`: programs that only look, found outside the repository and run with little trust."""

from __future__ import annotations

import os
import re
import shlex
import subprocess

from clickgit.agent.guarded import read_cache
from clickgit.agent.guarded.runner import run_apart
from clickgit.agent.reading import git_subcommand, is_inspection
from clickgit.base.console import command_line, write_all
from clickgit.base.environment import programs
from clickgit.base.errors import Refusal
from clickgit.verify.context import Context, current_folder
from clickgit_observers.files import is_under

_INJECTING = ("LD_", "DYLD_", "GCONV_PATH", "LOCPATH", "GIT_", "RIPGREP_CONFIG_PATH", "SSH_ASKPASS")
_GIT_ENV = {
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",
}
# Each of these settings could name a program for a read to run.
_GIT_SETTINGS = (
    *("core.fsmonitor=false", f"core.hooksPath={os.devnull}", "diff.submodule=short"),
    *("log.showSignature=false", "status.submoduleSummary=false"),
    *(f"gpg.{kind}program=false" for kind in ("", "openpgp.", "ssh.", "x509.")),
)
_SHOWS_DIFFS = ("--no-ext-diff", "--no-textconv")
_GIT_OPTIONS = {
    "diff": (*_SHOWS_DIFFS, "--ignore-submodules=dirty"),
    "status": ("--ignore-submodules=dirty",),
    "log": _SHOWS_DIFFS,
    "show": _SHOWS_DIFFS,
    "blame": ("--no-textconv",),
}
_SSH_OPTIONS = (
    "BatchMode=yes StrictHostKeyChecking=yes UpdateHostKeys=no PasswordAuthentication=no "
    "KbdInteractiveAuthentication=no ForwardAgent=no ForwardX11=no ClearAllForwardings=yes "
    "PermitLocalCommand=no RequestTTY=no ConnectTimeout=10 ConnectionAttempts=1 "
    "ServerAliveInterval=5 ServerAliveCountMax=2"
)
_OVER_SSH = re.compile(
    r"status(?: (?:-s|-b|-sb|--short|--branch|--porcelain(?:=v[12])?|--untracked-files=\w+))*"
    r"|rev-parse HEAD|merge-base(?: --is-ancestor)?(?: \w[\w./~^@-]*){2}"
    r"|remote get-url(?: --push| --all)* \w[\w.-]*"
)


class Inspector:
    def __init__(self, context: Context, commands: list[list[str]]) -> None:
        self._context = context
        self._env = {n: value for n, value in context.env.items() if not n.startswith(_INJECTING)}
        places = self._env.get("PATH", os.defpath).split(os.pathsep)
        self._env["PATH"] = os.pathsep.join(filter(self._is_trusted, places))
        self._commands = [self._admitted(argv) for argv in commands]

    def _is_trusted(self, path: str) -> bool:
        root = self._context.repository.root
        forms = (path + os.sep, os.path.realpath(path) + os.sep)
        return os.path.isabs(path) and not any(is_under(form, root) for form in forms)

    def _admitted(self, argv: list[str]) -> list[str]:
        if argv[0] != "ssh" and not is_inspection(argv):
            raise Refusal(
                f"{command_line(argv)[:200]} is not a known read.",
                "Use a bare name such as cat, sed -n, rg, grep, ls, find or git diff, with no "
                "option that writes or runs something.",
            )
        found = programs(argv[0], self._env, current_folder()) if self._env["PATH"] else []
        if not found or not self._is_trusted(found[0]):
            raise Refusal(f"No program named {argv[0]} is installed outside the repository.")
        return _over_ssh(argv) if argv[0] == "ssh" else argv

    def run(self, fresh: bool) -> int:
        for argv in self._commands:
            if argv[0] in ("git", "ssh"):
                status = self._git(argv)
            elif read_cache.is_cached_kind(argv):
                status = read_cache.read(self._context, argv, self._env, fresh)
            else:
                status = run_apart(argv, self._env)
            if status:
                return status
        return 0

    def _git(self, argv: list[str]) -> int:
        env = self._env | _GIT_ENV
        if argv[0] == "git":
            argv = _hardened(argv, self._settings(argv[: git_subcommand(argv)], env))
        if not re.search(r" (?:remote|ls-remote)\b", " ".join(argv)):
            return run_apart(argv, env)
        done = subprocess.run(argv, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
        write_all(1, re.sub(rb"(?<=://)[^/\s]*@|(?<=\?)\S+", b"", done.stdout))  # credentials
        return done.returncode

    def _settings(self, start: list[str], env: dict[str, str]) -> list[str]:
        """Those that switch off this repository's own filters, which comparing a file would run."""
        trust = f"safe.directory={self._context.repository.root}"
        asked = [*start, "-c", trust, "config", "-z", "--name-only", "--get-regexp", r"^filter\."]
        names = os.fsdecode(subprocess.run(asked, env=env, capture_output=True).stdout).split("\0")
        return [trust, *(f"{name}=" for name in names if name)]


def _hardened(argv: list[str], more_settings: list[str]) -> list[str]:
    at = git_subcommand(argv)
    settings = [word for it in (*_GIT_SETTINGS, *more_settings) for word in ("-c", it)]
    options = _GIT_OPTIONS.get(argv[at], ())
    return [*argv[:at], "--no-pager", *settings, argv[at], *options, *argv[at + 1 :]]


def _over_ssh(argv: list[str]) -> list[str]:
    host, *remote = argv[1:] or [""]
    read = " ".join(remote[git_subcommand(remote) :])
    is_host = re.fullmatch(r"(?:\w[\w.-]*@)?\w[\w.-]*", host)
    if not (is_host and remote[:1] == ["git"] and _OVER_SSH.fullmatch(read)):
        raise Refusal(
            "Over SSH only git status, rev-parse HEAD, merge-base and remote get-url may run.",
            'Give no SSH option: ["ssh", "HOST", "git", "-C", "FOLDER", "status", "--short"].',
        )
    options = [word for option in _SSH_OPTIONS.split() for word in ("-o", option)]
    command = ["env", *(f"{name}={it}" for name, it in _GIT_ENV.items()), *_hardened(remote, [])]
    return ["ssh", "-n", *options, "--", host, shlex.join(command)]
