"""Small projects under selection. The plain run is the oracle, and tests note that they really ran."""

import json
import re
import shutil
import textwrap
import time
from typing import NamedTuple

from suites import use_python

PYTEST = ("python", "-m", "pytest", "-q", "-p", "no:xdist")
CONFIG = ".click/config.toml"
# A file would be state that each test leaves to the next. The clock tells a note from its replay.
NOTING = """\
import os, time

def note(word):
    os.write(TERMINAL, f"[[{time.monotonic_ns()} {word}]]".encode())

def pytest_configure():
    global TERMINAL
    TERMINAL = os.dup(2)
    note("(start)")

def pytest_runtest_call(item):
    note(item.nodeid.removeprefix("tests/test_").replace(".py::test", "", 1))
"""
NOTE = re.compile(r"\[\[(\d+) (.*?)\]\](?!\])")
# It is never stale, so that selecting always pays and most of the time is never due.
IDLE = "import time\n\ndef test():\n    time.sleep(0.2)\n"
EDIT = re.compile(r"<<(.*?)\|(.*?)>>", re.S)


def a_test(body, head="import app"):
    """A file with one test. Quick neighbours in one file would share a unit."""
    return f"{head}\n\ndef test():\n{textwrap.indent(body, '    ')}\n"


def summary(output):
    """pytest's last line, less its time."""
    return re.findall(r"^=* ?(.*) in \d+\.\d+s", output, re.M)[-1]


def failures(output):
    return set(re.findall(r"^(?:FAILED|ERROR) tests/test_(\w+)\.py", output, re.M))


class Run(NamedTuple):
    status: int
    out: str
    err: str
    starts: int  # of the runner
    order: list[str]  # tests/test_a.py::test is "a", and tests/test_a.py::test_b is "a_b"

    @property
    def ran(self):
        return " ".join(sorted(set(self.order)))

    @property
    def report(self):
        return json.loads(self.out)


class Project:
    """In its files, `<<old|new>>` marks an edit that is yet to be made."""

    def __init__(self, repo, files, *options, python="3.12", settings=None):
        """With `settings`, the suite is the named check `unit`."""
        use_python(repo, python)
        self.repo, self.argv = repo, (*PYTEST, *options)
        self.words = ("--", *self.argv) if settings is None else ("unit",)
        self._marked = {"tests/conftest.py": NOTING, "tests/test_idle.py": IDLE} | files
        if settings is not None:
            self._marked[CONFIG] = f"[checks.unit]\nrun = {json.dumps(self.argv)}\n{settings}\n"
        repo.commit({"tests/test_app.py": None} | self._version(1, self._marked))

    def _version(self, side, names):
        return {it: EDIT.sub(lambda found: found[side], self._marked[it]) for it in names}

    def edit(self, *names):
        """Make the marked edits in these files, or in all."""
        marked = (name for name, text in self._marked.items() if EDIT.search(text))
        self.repo.write(self._version(2, names or marked))
        return self

    def undo(self, *names):
        self.repo.write(self._version(1, names))
        return self

    def write(self, files):
        self.repo.write(files)
        return self

    def _run(self, *argv, exits):
        began = time.monotonic_ns()
        done = self.repo.run(*argv, exits=exits)
        err = NOTE.sub("", done.stderr)
        assert "internal error" not in err and "Traceback" not in err, err
        print(done.stdout, err)
        words = [word for at, word in NOTE.findall(done.stderr) if int(at) > began]
        order = [it for it in words if it != "(start)"]
        return Run(done.returncode, done.stdout, err, len(words) - len(order), order)

    def click(self, *words, exits=0):
        return self._run(*self.repo.prefix, "git", "click", *words, exits=exits)

    def verify(self, *flags, exits=0):
        return self.click("verify", *flags, *self.words, exits=exits)

    def why(self, *flags):
        return self.click("why", *flags, *self.words, exits=None)

    def outlook(self):
        return self.why("--json").report["checks"][0]["selection"]

    def plain(self, exits=None):
        return self._run(*self.argv, exits=exits)

    def record(self):
        assert "idle" in self.verify().order
        return self

    def as_plain(self, exits):
        """Verify, and require the status, the counts and the failures of the plain run."""
        run, plain = self.verify(exits=exits), self.plain(exits)
        differing = failures(run.out) ^ failures(plain.out)
        assert not differing, f"{differing} failed in only one of the runs"
        assert summary(run.out) == summary(plain.out), run.out + plain.out
        return run

    def each_edit(self, names):
        """Make the marked edit of each file in turn, each against the first recording."""
        private, copy = self.repo.path / ".git/click", self.repo.room.out / "recorded"
        shutil.copytree(private, copy)
        for name in names:
            self.edit(name)
            yield name
            self.undo(name)
            shutil.rmtree(private)
            shutil.copytree(copy, private)


class Step(NamedTuple):
    """A test of a case, and what has to become of it after the case's edit."""

    outcome: str
    text: str


def fails(text):
    return Step("failed", text)


def runs(text):
    return Step("passed", text)


def spared(text):
    return Step("reused", text)


def passes(text):
    """Whether it runs is left open."""
    return Step("passed or reused", text)


class Cases:
    """Unrelated cases in one project. Each is a module, known to its tests as `m`, and its steps."""

    def __init__(self, repo, cases, files=None, **options):
        files, self._expected, self._cases = dict(files or {}), {}, {}
        for name, (module, *steps) in cases.items():
            own = {f"{name}.py": f"{module}\n"}
            for number, (outcome, text) in enumerate(steps):
                head = f"import {name} as m"
                is_whole_file = "def test" in text
                source = f"{text}\n" if is_whole_file else a_test(text, head)
                own[f"tests/test_{name}_{number}.py"] = source
                self._expected[f"{name}_{number}"] = outcome
            files |= own
            self._cases[name] = next((it for it in own if EDIT.search(own[it])), None)
        self.project = Project(repo, files, **options).record()

    def _check(self, run, cases):
        """The tests of other cases must be reused."""
        failed, wrong = failures(run.out), {}
        for name, outcome in (self._expected | {"idle": "reused"}).items():
            expected = outcome if name.rpartition("_")[0] in cases else "reused"
            got = "failed" if name in failed else "passed" if name in run.order else "reused"
            if got not in expected.split(" or "):
                wrong[name] = f"{got}, not {expected}"
        assert not wrong, f"{wrong}\n{run.err}"
        return run

    def check_all_at_once(self):
        return self._check(self.project.edit().as_plain(exits=1), self._cases)

    def check_one_by_one(self):
        """For edits that can start the runner again: several at once would have it run every test."""
        edits = self.project.each_edit(self._cases.values())
        for name, _ in zip(self._cases, edits, strict=True):
            self._check(self.project.verify(exits=1), [name])
