"""Seeded edits of a real project: does `verify` always report what the plain run does?

    mutations.py REPOSITORY [--edits N] [--seed S] [--per-step K] -- python -m pytest -q ...

Each step undoes the last edits and makes the next, in two clones. One runs the plain command and
the other `verify`. Their exit status, failed tests and counts must agree. Differences go to
standard error, and one line of JSON to standard output. The command needs Python 3.12 or later.

An edit that breaks collection gets a step of its own. A step is not counted if the plain run
hangs, or if it differs from `verify` and then from itself. If most tests fail, one edit may hide
the others: the runs must still agree, but the step counts as one edit and the rest as masked.
"""

import argparse
import itertools
import json
import keyword
import os
import re
import resource
import shutil
import signal
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path

from clone import VERIFY, Clone
from edit_deck import Deck
from edit_sites import replaced_names

INTERRUPTED = 2  # pytest's exit status
MOST_MEMORY = 3 << 30  # an edit can make a loop that fills a list for ever


@dataclass
class Tally:
    edits: int = 0
    edits_by_kind: Counter = field(default_factory=Counter)
    steps: int = 0
    failing_runs: int = 0
    runs_broken_at_collection: int = 0
    stale_passes: int = 0
    wrong_failures: int = 0
    other_differences: int = 0
    hung_edits: int = 0
    unsteady_steps: int = 0
    masked_edits: int = 0
    our_seconds: float = 0
    plain_seconds: float = 0

    def as_json(self):
        figures = {**asdict(self), "edits_by_kind": dict(sorted(self.edits_by_kind.items()))}
        figures["ours_over_plain"] = self.our_seconds / self.plain_seconds if self.steps else None
        return json.dumps(
            {name: round(it, 2) if isinstance(it, float) else it for name, it in figures.items()}
        )


def say(text):
    print(text, file=sys.stderr, flush=True)


def numbers(batch):
    return ",".join(str(it.number) for it in batch)


def is_broken_at_collection(outcome):
    """An error in conftest.py or a plugin can also end pytest with no summary."""
    return outcome.status is not None and (outcome.status == INTERRUPTED or not outcome.counts)


def is_swamped(outcome):
    return len(outcome.failures) > outcome.count("passed")


def survey(clone, command, seed, limit):
    """One plain run, and the deck of edits to the tracked files that it used."""
    probe = clone.repo.with_name("probe")
    probe.mkdir()
    shutil.copy(Path(__file__).with_name("usage_probe.py"), probe)
    env = {
        "PYTHONPATH": f"{clone.env['PYTHONPATH']}{os.pathsep}{probe}",
        "USAGE_REPORT": str(probe / "report.json"),
    }
    outcome = clone.test(*command, "-p", "usage_probe", env=env, limit=limit)
    if outcome.status is None or is_broken_at_collection(outcome):
        raise SystemExit(f"The plain run did not finish ({outcome}):\n{outcome.output[-2000:]}")
    report = json.loads((probe / "report.json").read_text())
    tracked = set(clone.run("git", "ls-files", "-z").split("\0"))

    def relative(name):
        return os.path.relpath(clone.repo / name, clone.repo)

    started = defaultdict(set)
    for name, line in report["started"]:
        if name.endswith(".py") and relative(name) in tracked:
            started[relative(name)].add(line)
    data = tracked & {relative(it) for it in report["opened"] if not it.endswith(".py")}
    originals = {it: (clone.repo / it).read_bytes() for it in (*started, *data)}
    return outcome, Deck(seed, originals, started)


class Trial:
    def __init__(self, folder, given):
        self.plain, self.ours = (
            Clone(Path(folder, it), given.repository) for it in ("plain", "click")
        )
        self.command, self.is_verbose = (*given.command, "-rfE", "--color=no"), given.verbose
        self.tally, self.last_batch, self.edited = Tally(), [], {self.plain: {}, self.ours: {}}
        first, self.deck = survey(self.plain, self.command, given.seed, given.timeout or 600)
        self.limit = given.timeout or 5 + 3 * first.seconds
        say(f"{len(self.deck.originals)} files to edit. With no edit: {first}")
        if is_swamped(first):
            raise SystemExit("Most of these tests fail with no edit.")
        self.judge([], first)
        if self.tally.unsteady_steps:
            raise SystemExit("These tests give other results on each run.")

    def run(self, clone, batch, *prefix):
        """Only files that differ from the last step's are written."""
        old, new = self.edited[clone], self.deck.files(batch)
        for path in sorted(old.keys() | new.keys()):
            if old.get(path) != new.get(path):
                clone.save(path, new.get(path, self.deck.originals[path]))
        self.edited[clone] = new
        # What an edited test left behind would make the clones differ.
        clone.run("git", "clean", "-fdq", "-e", "__pycache__", "-e", ".pytest_cache")
        # A slow `verify` must not be taken for one that hangs.
        return clone.test(*prefix, *self.command, limit=self.limit * (5 if prefix else 1))

    def likeliest_breaker(self, batch, output):
        errors = " ".join(re.findall(r"^E .*|^\w+Error.*", output, re.M))
        named = set(re.findall(r"\w+", errors)) - set(keyword.kwlist)

        def suspicion(drawn):
            edit = drawn.edit
            names = replaced_names(self.deck.originals[edit.path], edit)
            return 2 * bool(names & named) + (edit.path in output) + edit.acts_at_import

        return max(batch, key=suspicion)

    def step(self, batch):
        plain, suspects = self.run(self.plain, batch), []
        while len(batch) > 1 and is_broken_at_collection(plain):
            suspects.append(self.likeliest_breaker(batch, plain.output))
            batch = [it for it in batch if it not in suspects]
            plain = self.run(self.plain, batch)
        if plain.status is None:
            self.tally.hung_edits += len(batch)
            say(f"edits {numbers(batch)}: not counted, as the plain run hangs")
        else:
            self.judge(batch, plain)
        # Collection worked once the last was gone. The others may have been blamed wrongly.
        for rest in filter(None, (suspects[-1:], suspects[:-1])):
            self.step(rest)

    def judge(self, batch, plain):
        ours, tally = self.run(self.ours, batch, *VERIFY, "--"), self.tally
        before, self.last_batch = self.last_batch, batch
        if self.is_verbose:
            closing = ours.output.strip().rpartition("\n")[2]
            times = f"{ours.seconds:.1f} s / {plain.seconds:.1f} s"
            say(f"edits {numbers(batch) or 'none'}: {plain}; {times}; {closing}")
        if ours != plain:
            if self.run(self.plain, batch) != plain:
                tally.unsteady_steps += 1
                say(f"edits {numbers(batch) or 'none'}: not counted, as two plain runs differ")
                return
            self.report(batch, before, ours, plain)
        if batch:
            tally.steps += 1
            counted = [self.likeliest_breaker(batch, plain.output)] if is_swamped(plain) else batch
            tally.edits += len(counted)
            tally.masked_edits += len(batch) - len(counted)
            tally.edits_by_kind.update(it.kind for it in counted)
            tally.failing_runs += not plain.passed
            tally.runs_broken_at_collection += is_broken_at_collection(plain)
            tally.our_seconds += ours.seconds
            tally.plain_seconds += plain.seconds

    def report(self, batch, before, ours, plain):
        if ours.is_stale_pass(plain):
            self.tally.stale_passes += 1
            title = "STALE PASS"
        elif ours.is_wrong_failure(plain):
            self.tally.wrong_failures += 1
            title = "WRONG FAILURE"
        else:
            self.tally.other_differences += 1
            title = "OTHER DIFFERENCE"
        replay = "".join(f" --only {numbers(it)}" for it in (before, batch) if it)
        say(f"\n{title}. To replay: --seed {self.deck.seed}{replay or ' --edits 0'}")
        for name, one, other in (("plain", plain, ours), ("verify", ours, plain)):
            say(f"{name}: {one}")
            for failure in sorted(one.failures - other.failures)[:10]:
                say(f"  only here: {failure}")
        for drawn in batch:
            say(f"edit {drawn.number}, {drawn.kind}, in {drawn.edit.path}")
            say(self.deck.diff(drawn)[:2000])
        say(f"verify ended with:\n{ours.output[-800:]}")


def batches(deck, size, wanted):
    """An edit that clashes with another in its step waits for the next."""
    waiting = []
    fresh = map(deck.draw, itertools.count(1))
    while (room := min(size, wanted())) > 0:
        offered = waiting + [next(fresh) for _ in range(room - len(waiting))]
        batch, waiting = [], []
        for drawn in offered:
            (batch if deck.fits(drawn, batch) else waiting).append(drawn)
        yield batch


def arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("repository")
    parser.add_argument("--edits", type=int, default=250, metavar="N", help="how many must count")
    parser.add_argument("--seed", type=int, default=1, metavar="S")
    parser.add_argument("--per-step", type=int, default=1, metavar="K", help="edits made at once")
    parser.add_argument(
        "--only",
        action="append",
        type=lambda text: [int(it) for it in text.split(",")],
        metavar="K[,K...]",
        help="one step of just these edits; repeat it for more steps",
    )
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="for one plain run")
    parser.add_argument("--keep", metavar="FOLDER", help="work in this new folder, and leave it")
    parser.add_argument("--verbose", action="store_true", help="print a line for each step")
    parser.add_argument("command", nargs="+")
    return parser.parse_args()


def main():
    given = arguments()
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # still print the figures so far
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(given.keep or folder, given)
        chosen = [list(map(trial.deck.draw, it)) for it in given.only or ()]
        seeded = batches(trial.deck, given.per_step, lambda: given.edits - trial.tally.edits)
        try:
            for batch in chosen or seeded:
                trial.step(batch)
        finally:
            print(trial.tally.as_json())
    tally = trial.tally
    return bool(tally.stale_passes or tally.wrong_failures or tally.other_differences)


if __name__ == "__main__":
    sys.exit(main())
