"""Whole results of `cat`, `sed -n` and `rg`, kept for a day.

They are observed and judged as a check is, but in a folder of their own that no ref, journal or
receipt ever draws on.
"""

from __future__ import annotations

import os

from clickgit.base.console import say
from clickgit.decide.ladder import decide
from clickgit.decide.verdicts import Reuse
from clickgit.git.private_folder import PrivateFolder, discard
from clickgit.inputs.work_tree import WorkTree
from clickgit.model.check import Check
from clickgit.runners.capture import Capture
from clickgit.runners.whole import execute, find_executable
from clickgit.store import output
from clickgit.store.passes import PassStore
from clickgit.store.reads import READS_FOLDER, READS_LIFETIME, expired_reads
from clickgit.verify.context import Context, current_folder
from clickgit.verify.outset import NotKept, Outset
from clickgit.verify.recording import Recording
from clickgit_observers.files import SIZE, signature
from clickgit_observers.launch import OBSERVERS, Launch
from clickgit_policy.compiled import no_policy, rules_for

LARGEST = 48_000
_STREAMS = (1, 2)


class _Unshared(PassStore):
    """Its outbox is all that there is."""

    def _catalog(self) -> dict[str, bytes]:
        return {}


def is_cached_kind(argv: list[str]) -> bool:
    """These print what their files hold. Sorting by time, or a kernel's file, would not."""
    unsteady = ("--sort", "--stats", "--json", "/proc/", "/sys/", "/dev/")
    words = (*argv, *map(os.path.realpath, argv[1:]))
    return argv[0] in ("cat", "sed", "rg") and not any(it.startswith(unsteady) for it in words)


def read(shared: Context, argv: list[str], env: dict[str, str], fresh: bool) -> int:
    private, folder = PrivateFolder(shared.repository, READS_FOLDER), current_folder()
    evidence = _Unshared(shared.repository, private, shared.key, shared.site)
    context = shared._replace(
        private=private,
        store=evidence,
        env=env,
        policy=no_policy(),
        session="",
        hands_on_stdin=False,
    )
    for path in expired_reads(shared.repository):
        discard(path)
    check_id = shared.key.digest("read", folder, *argv)
    check = Check(check_id, argv, folder, "", rules_for(no_policy(), "", argv))
    now, kept = WorkTree(context.setting(check)), [] if fresh else evidence.history(check).passes
    recent = [it for it in kept if 0 <= now.time - it.time < READS_LIFETIME]
    if isinstance(verdict := decide(recent, now, check.rules, context.mode), Reuse):
        run, details = verdict.baseline.id, verdict.baseline.details
        if not output.obstacle(private, run, details.output, _STREAMS):
            say("this read is from the cache; its files are unchanged")
            output.replay(private.find(f"output/{run}")[0], _STREAMS, False)
            return 0
    return _read_afresh(context, now)


def _read_afresh(context: Context, now: WorkTree) -> int:
    check, env, run = now.setting.check, now.setting.env, os.urandom(8).hex()
    private, executable = context.private, find_executable(check.argv, env, check.folder)
    outset = Outset(now, executable)
    observers = () if context.mode == "off" else OBSERVERS
    with open(os.devnull, "rb") as nothing:
        streams = (nothing.fileno(), *_STREAMS)
        launch = Launch(executable, check.argv, check.folder, env, streams, observers)
        done = execute(
            launch, Capture(private.create(f"output/{run}"), _STREAMS, True), now.fingerprint
        )
    (path,) = private.find(f"output/{run}")
    is_small = signature(path)[SIZE] < 2 * LARGEST
    is_small = is_small and sum(len(data) for _, data in output.frames(path)) <= LARGEST
    try:
        if done.status or done.interrupted or not done.report.trace or not is_small:
            raise NotKept
        Recording(context, outset, done).keep(run, [])
    except NotKept:
        discard(path)
    return done.status
