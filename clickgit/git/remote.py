"""A remote, reached through the user's own Git transport."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from functools import cached_property

from clickgit.base.errors import GitError, Refusal
from clickgit.git.private_folder import PrivateFolder
from clickgit.git.refs import INCOMING, OUR_REFS
from clickgit.git.repository import QUIETLY, Repository, complaint

_FETCH = (
    *("fetch", "--quiet", "--no-tags", "--no-prune", "--no-filter", "--no-auto-gc"),
    *("--no-write-fetch-head", "--no-recurse-submodules", "--refmap="),
)
_PUSH = ("push", "--porcelain", "--no-verify", "--no-follow-tags", "--recurse-submodules=no")


def default_remote(repository: Repository) -> str:
    branch = os.fsdecode(
        repository.try_git("symbolic-ref", "--quiet", "--short", "HEAD").stdout
    ).strip()
    names = repository.git_text("remote").split()
    choices = (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote")
    for name in (*map(repository.config, choices), "origin"):
        if name in names:
            return name
    if len(names) == 1:
        return names[0]
    raise Refusal("There is no remote to sync with.", "Name one: git click sync REMOTE")


class Remote:
    def __init__(
        self,
        repository: Repository,
        private: PrivateFolder,
        name: str,
        url: str = "",
        sending: tuple[str, ...] = (),
    ) -> None:
        """`sending` are commits that are on their way to it."""
        self._repository, self._private, self._sending = repository, private, sending
        self.name = name
        self.shown = re.sub(r"://[^/]*@", "://", name)  # a URL may hold a token
        # Evidence is merged with what is where it will be pushed.
        fetch_url, push_url = (
            os.fsdecode(repository.try_git("remote", "get-url", *option, "--", name).stdout).strip()
            for option in ((), ("--push",))
        )
        self._url = url or push_url or name
        self._target = name if (url or push_url) == fetch_url else self._url

    def refs(self) -> dict[str, str]:
        done = self._repository.try_git("ls-remote", "--", self._target)
        if done.returncode:
            raise GitError(f"Cannot reach the remote: {complaint(done)}.", "Does `git fetch` work?")
        rows = (os.fsdecode(row).split("\t") for row in done.stdout.splitlines())
        self._advertised = {ref: oid for oid, ref in rows}
        return self._advertised

    def fetch(self, refs: tuple[str, ...]) -> list[str | None]:
        """Bring these refs' objects here, and return their tips. No ref of ours keeps them."""
        advertised, scratch = self.refs(), f"{INCOMING}/{os.urandom(8).hex()}"
        places = {ref: f"{scratch}/{at}" for at, ref in enumerate(refs) if ref in advertised}
        if not places:
            return [None] * len(refs)
        specs = [f"{ref}:{place}" for ref, place in places.items()]
        # What came last time is unreachable but likely still here, and need not come again.
        known = self._present(self._private.recall("fetched") or [])
        hints = [f"--negotiation-tip={oid}" for oid in known]
        try:
            for options in [hints, []] if hints else [[]]:
                done = self._repository.try_git(
                    *QUIETLY, *_FETCH, *options, "--", self._target, *specs
                )
                if not done.returncode:
                    break
            else:
                raise GitError(f"Cannot fetch evidence: {complaint(done)}.")
            tips = {
                ref: self._repository.resolve(place + "^{commit}") for ref, place in places.items()
            }
            self.spare(filter(None, tips.values()))
        finally:
            orders = "".join(f"delete {place}\n" for place in places.values())
            self._repository.try_git(
                *QUIETLY, "update-ref", "--stdin", feed=orders.encode(), detached=True
            )
        return [tips.get(ref) for ref in refs]

    def spare(self, commits: Iterable[str]) -> None:
        """Keep these from being tidied away, though no ref here leads to them."""
        known = self._private.recall("fetched") or []
        self._private.remember("fetched", list(dict.fromkeys([*commits, *known]))[:8])

    def push(self, tips: dict[str, str]) -> str:
        """Push, never by force. Returns why that failed; nothing if it did not.

        A remote that cannot take them all at once gets them in order, up to the first it refuses.
        """
        specs = [f"{oid}:{ref}" for ref, oid in tips.items()]
        atomic = ["--atomic"] if len(specs) > 1 else []
        done = self._repository.try_git(*_PUSH, *atomic, "--", self._push_target(), *specs)
        if not done.returncode:
            return ""
        rows = os.fsdecode(done.stdout).splitlines()
        if refused := [row.rpartition("\t")[2] for row in rows if row.startswith("!")]:
            return refused[0]
        if atomic:  # it failed before any ref was considered
            return next(filter(None, (self.push({ref: oid}) for ref, oid in tips.items())), "")
        return complaint(done)

    def _push_target(self) -> str:
        """By its name, a mirror takes no refspec, and Git would copy what was pushed over any ref
        of ours that the remote's fetch refspecs map it to."""
        asked = ("config", "--get-all", f"remote.{self.name}.fetch")
        specs = self._repository.try_git(*asked).stdout.split()
        is_mirror = self._repository.config(f"remote.{self.name}.mirror", "--type=bool") == "true"
        is_plain = not is_mirror and all(b":refs/remotes/" in spec for spec in specs)
        return self._target if is_plain else self._url

    def _present(self, oids: list[str]) -> list[str]:
        """Those that are commits in this clone. A partial clone is not made to fetch the others."""
        feed = "".join(f"{oid}\n" for oid in oids).encode()
        options = ("--no-walk", "--ignore-missing", "--missing=allow-any", "--stdin")
        return self._repository.git_text("rev-list", *options, feed=feed).split() if oids else []

    @cached_property
    def tips(self) -> list[str]:
        """The commits here that the remote has at the tips of its refs, or is being sent."""
        theirs = [oid for ref, oid in self._advertised.items() if not ref.startswith(OUR_REFS)]
        if self._target == self.name:
            pattern = f"refs/remotes/{self.name}/"
            theirs += self._repository.git_text(
                "for-each-ref", "--format=%(objectname)", pattern
            ).split()
        return self._present([*theirs, *self._sending])

    def has(self, commits: list[str]) -> set[str]:
        """Those that the remote has or is being sent. Evidence of any other stays here."""
        here = self._present([oid for oid in commits if len(oid) in (40, 64) and oid.isalnum()])
        feed = "".join([*(f"{oid}\n" for oid in here), *(f"^{oid}\n" for oid in self.tips)])
        private = (
            self._repository.git_text("rev-list", "--stdin", feed=feed.encode()) if here else ""
        )
        return set(here) - set(private.split())
