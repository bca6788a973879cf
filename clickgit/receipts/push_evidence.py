"""The evidence that travels with a push. What cannot travel never holds the code back.

As a program, this waits for a push to end, and sends the receipts of what the remote then has.
"""

from __future__ import annotations

import os
import subprocess
import sys
import time

from clickgit.base.console import say
from clickgit.base.errors import GitError, describe
from clickgit.git.refs import RECEIPTS
from clickgit.git.remote import Remote
from clickgit.git.repository import Repository, discover
from clickgit.receipts.coverage import Judge
from clickgit.receipts.sync import Sync
from clickgit_hooks.ancestry import identity
from clickgit_hooks.pre_push import Push, is_dry_run, pushing_process

_PATIENCE = 20  # seconds, for each call of Git
_PAUSES = (1, 2, 4, 8, 15, 30, 60, 120, 240)  # between looks, where the push's end cannot be seen


class _ImpatientRepository(Repository):
    def try_git(
        self, *arguments: str, feed: bytes = b"", detached: bool = False
    ) -> subprocess.CompletedProcess[bytes]:
        process = self.start_git(*arguments, detached=detached)
        try:
            streams = process.communicate(feed, _PATIENCE)
        except subprocess.TimeoutExpired:
            process.terminate()
            raise GitError(f"The remote did not answer in {_PATIENCE} s.") from None
        return subprocess.CompletedProcess(process.args, process.returncode, *streams)


class _PushRemote(Remote):
    """Asks no more than it must, as somebody is waiting."""

    def __init__(self, judge: Judge, push: Push, sending: list[str]) -> None:
        here = judge.repository
        self._git = _ImpatientRepository(here.root, here.git_dir, here.common_dir)
        super().__init__(self._git, judge.private, push.remote, push.url, tuple(sending))
        self._listing: dict[str, str] | None = None

    def refs(self) -> dict[str, str]:
        if self._listing is None:
            self._listing = super().refs()
        return self._listing

    def fetch(self, refs: tuple[str, ...]) -> list[str | None]:
        tips = [self.refs().get(ref) for ref in refs]
        if wanted := list(filter(None, tips)):
            asked = ("rev-list", "--objects", "--no-object-names", "--missing=print", "-20")
            found = self._git.try_git(*asked, *wanted, "--")
            if found.returncode or b"?" in found.stdout:
                return super().fetch(refs)
        return tips

    def push(self, tips: dict[str, str]) -> str:
        self._listing = None
        return super().push(tips)


class _RevocationsRemote(_PushRemote):
    def has(self, _commits: list[str]) -> set[str]:
        """A remote without a commit is sent only the revocations of what it holds."""
        return set()


class Courier:
    def __init__(self, judge: Judge, push: Push, tips: list[str]) -> None:
        self._judge, self._push, self._tips = judge, push, tips
        # If the push carries the receipts itself, moving that ref now would make it fail.
        self._may_send = bool(push.remote) and RECEIPTS not in push.refs and not is_dry_run()

    def fetch_and_revoke(self) -> None:
        """Revocations go at once, whatever becomes of the push."""
        if not self._push.remote:
            return
        try:
            Sync(self._judge, _RevocationsRemote(self._judge, self._push, [])).run(self._may_send)
        except Exception as error:
            say(f"the remote's evidence is not in step with this clone's. {describe(error)}")

    def send(self) -> None:
        if not self._may_send:
            return
        try:
            Sync(self._judge, _PushRemote(self._judge, self._push, self._tips)).run()
        except Exception as error:
            say(f"the receipts were not sent, and the push goes on. {describe(error)}")

    def send_after_the_push(self) -> None:
        if not self._may_send:
            return
        pusher = str(pushing_process() or "")
        words = [pusher, self._push.remote, self._push.url, *self._tips]
        env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *words],
            env=env | {"GIT_TERMINAL_PROMPT": "0"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        say("the receipts follow once the remote has the commits, or with `git click sync`")


def _follow(pusher: str, name: str, url: str, *tips: str) -> None:
    if pusher and (running := identity(int(pusher))):
        while identity(int(pusher)) == running:
            time.sleep(0.02)
    for pause in (0,) if pusher else _PAUSES:
        time.sleep(pause)
        judge = Judge(discover(os.getcwd()))
        remote = _PushRemote(judge, Push(name, url, []), [])
        remote.refs()
        if arrived := remote.has(list(tips)):
            Sync(judge, remote).run()
        if arrived == set(tips):
            return


if __name__ == "__main__":
    _follow(*sys.argv[1:])
