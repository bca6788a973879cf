"""A clone of a Python project, and what a run of its tests reports."""

import os
import re
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from measure import Bench

VERIFY = ("git", "click", "verify")
FAILURE = re.compile(r"^(?:FAILED|ERROR|SUBFAILED.*?) [^\s\[]+(?:\[.*?\])?(?= - |$)", re.M)
SUMMARY = re.compile(r"^[= ]*((?:\d+ [a-z ]+, )*\d+ [a-z ]+) in \d+\.\d+s", re.M)


@dataclass(frozen=True)
class Outcome:
    """Two are equal if their exit status, failed tests and counts are."""

    status: int | None  # None if it was ended for taking too long
    failures: frozenset[str]
    counts: frozenset[str]
    seconds: float = field(compare=False)
    output: str = field(compare=False)

    @property
    def passed(self):
        return self.status == 0

    def count(self, label):
        pairs = (it.split(" ", 1) for it in self.counts)
        return next((int(number) for number, name in pairs if name == label), 0)

    def is_stale_pass(self, plain):
        """It passed the suite, or a test, that the plain run fails."""
        missed = self.status is not None and plain.failures - self.failures
        return self.passed > plain.passed or bool(missed)

    def is_wrong_failure(self, plain):
        """It failed the suite, or a test, that the plain run passes."""
        return self.passed < plain.passed or bool(self.failures - plain.failures)

    def __str__(self):
        ending = "timed out" if self.status is None else f"exit {self.status}"
        return ", ".join([ending, *sorted(self.counts)])


class Clone(Bench):
    def __init__(self, folder, source):
        super().__init__(os.path.realpath(folder), inherit=True)
        scratch = self.repo.with_name("tmp")
        scratch.mkdir()
        self.env |= {
            "PYTHONPATH": f"{self.repo / 'src'}{os.pathsep}{self.repo}",
            "TMPDIR": str(scratch),
        }
        self.last_stamp = int(time.time()) - 10_000_000
        self.run("git", "clone", "-q", str(Path(source).resolve()), ".")

    def stamp(self, name):
        """Python trusts bytecode by its source's size and second, so no second is used twice."""
        self.last_stamp += 1
        os.utime(self.repo / name, (self.last_stamp, self.last_stamp))

    def save(self, name, content):
        (self.repo / name).write_bytes(content)
        self.stamp(name)

    def test(self, *argv, limit=None, env=None):
        # A file, since a child that outlives the run would hold a pipe open.
        with tempfile.TemporaryFile() as log:
            start = time.perf_counter()
            process = subprocess.Popen(
                argv,
                cwd=self.repo,
                env=self.env | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
            try:
                status = process.wait(limit)
            except subprocess.TimeoutExpired:
                status = None
            finally:
                _end(process)
            seconds = time.perf_counter() - start
            log.seek(0)
            output = log.read().decode(errors="replace").replace(str(self.repo.parent), "")
        failures = FAILURE.findall(output.rpartition(" short test summary info ")[2])
        counts = [it for line in SUMMARY.findall(output)[-1:] for it in line.split(", ")]
        return Outcome(status, frozenset(failures), frozenset(counts), seconds, output)


def _end(process):
    """Gently first, so that `verify` can end its own children."""
    for request in (signal.SIGTERM, signal.SIGKILL):
        if process.poll() is None:
            os.killpg(process.pid, request)
            try:
                process.wait(3)
            except subprocess.TimeoutExpired:
                pass
