"""A real repository in a sealed room, and checks whose executions can be counted."""

import contextlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

PYTEST = ("python", "-m", "pytest", "-q", "-p", "no:xdist", "-p", "no:cov")
REFUSE = str(Path(__file__).with_name("refuse.py"))


class Repo:
    def __init__(self, path, room):
        self.path = Path(path)
        self.room = room
        self.env = dict(room.env)
        self.prefix = ()  # a launcher for `git click`, such as a sandbox

    def write(self, files):
        """Write files, or remove those given as None.

        Each edit is dated a whole second after the last, as a person's would be: Python, make and
        mypy themselves miss edits that come faster than that.
        """
        for name, content in files.items():
            path = self.path / name
            if content is None:
                path.unlink()
                continue
            last = path.stat().st_mtime if path.exists() else None
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
            if last is not None and int(path.stat().st_mtime) <= int(last):
                os.utime(path, (last + 1, last + 1))
        return self

    def read(self, name):
        return (self.path / name).read_text()

    def start(self, *argv, env=None, cwd=".", **streams):
        defaults = {"stdin": subprocess.DEVNULL, "stdout": -1, "stderr": -1}
        process = subprocess.Popen(
            argv,
            cwd=self.path / cwd,
            env={k: v for k, v in (self.env | (env or {})).items() if v is not None},
            start_new_session=True,
            text=True,
            errors="backslashreplace",
            **defaults | streams,
        )
        self.room.groups.append(process.pid)
        return process

    def run(self, *argv, exits=0, feed=None, timeout=120, **options):
        """Run a program to its end. `exits=None` accepts any status."""
        if feed is not None:
            options["stdin"] = subprocess.PIPE
        process = self.start(*argv, **options)
        streams = process.communicate(feed, timeout=timeout)
        done = subprocess.CompletedProcess(argv, process.returncode, *streams)
        assert exits in (None, done.returncode), f"{done.returncode}\n{done.stdout}{done.stderr}"
        return done

    def sh(self, line, **options):
        return self.run("sh", "-ec", line, **options)

    def git(self, *arguments, **options):
        return self.run("git", *arguments, **options).stdout.strip()

    def commit(self, files=None, message="step"):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def click(self, *arguments, **options):
        done = self.run(*self.prefix, "git", "click", *arguments, **options)
        assert "internal error" not in (done.stderr or ""), done.stderr
        return done

    def json(self, command, *arguments, **options):
        return json.loads(self.click(command, "--json", *arguments, **options).stdout)

    def check(self, *argv):
        return Check(self, ("--", *argv))

    def script(self, line):
        """A shell line as a check."""
        return self.check("sh", "-ec", line)

    def python(self, code):
        return self.check("python", "-c", code)

    def named(self, name):
        return Check(self, (name,))

    def define(self, **checks):
        """config.toml for checks given as a shell line, or as a line and more settings."""
        text = ""
        for name, check in checks.items():
            line, extra = (check, "") if isinstance(check, str) else check
            text += f"[checks.{name}]\nrun = {json.dumps(['sh', '-ec', counted(line)])}\n{extra}\n"
        return {".click/config.toml": text}

    def clone(self, source, name, *options):
        self.git("clone", "-q", *options, str(source), str(self.room.path / name))
        return Repo(self.room.path / name, self.room)

    def notes(self, ref="baselines"):
        listed = self.git("notes", f"--ref=click/{ref}", "list").splitlines()
        texts = (self.git("cat-file", "blob", row.split()[0]) for row in listed)
        return [json.loads(line) for text in texts for line in text.splitlines()]


def counted(line):
    return f'echo >> "$OUT/count"; {line}'


class Check:
    """Executions are counted outside the work tree; the tool's word is not taken for them."""

    def __init__(self, repo, words):
        self.repo = repo
        self.words = words
        if words[0] == "--":
            self.words = ("--", "sh", "-c", counted(f"exec {shlex.join(words[1:])}"))
        self.last = None

    def verify(self, *flags, exits=0, **options):
        """Whether the check really ran."""
        before = self.repo.room.count()
        self.last = self.repo.click("verify", *flags, *self.words, exits=exits, **options)
        return self.repo.room.count() > before

    def runs(self, *flags, saying="", **options):
        assert self.verify(*flags, **options), f"it was reused: {self.last.stderr}"
        assert saying in (self.last.stderr or ""), self.last.stderr
        return self

    def is_reused(self, *flags, saying="", **options):
        assert not self.verify(*flags, **options), f"it ran: {self.last.stderr}"
        assert saying in self.last.stderr, self.last.stderr
        return self

    def fails(self, *flags, **options):
        self.runs(*flags, exits=None, **options)
        assert self.last.returncode, self.last.stdout + self.last.stderr
        return self

    def settles(self, *flags, **options):
        """It runs once, and is reused the next time."""
        first = self.runs(*flags, **options).last.stderr
        options.pop("saying", None)
        assert not self.verify(*flags, **options), f"it ran again: {first}{self.last.stderr}"
        return self


class Room:
    def __init__(self, path):
        self.path = Path(path)
        self.groups = []
        self._trigger = os.urandom(6).hex()
        for name in ("home", "out", "tmp"):
            (self.path / name).mkdir()
        self.out = self.path / "out"
        (self.path / "home/.gitconfig").write_text(
            "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
            '[gc]\nauto = 0\n[protocol "file"]\nallow = always\n'
        )
        self.env = {
            "PATH": f"{self.out}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}",
            "HOME": f"{self.path}/home",
            "TMPDIR": f"{self.path}/tmp",
            "OUT": str(self.out),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "CLICK_DEBUG": "1",
        }

    def repo(self, name="repo", *options):
        repo = Repo(self.path / name, self)
        repo.path.mkdir()
        repo.git("init", "-q", *options)
        return repo

    @property
    def flaky_line(self):
        """A check that fails during `flakiness`, for a reason that is no input: a process's name."""
        return f"! grep -qs {self._trigger} /proc/[0-9]*/comm"

    @contextlib.contextmanager
    def flakiness(self):
        program = shutil.copy("/bin/sleep", self.out / self._trigger)
        with subprocess.Popen([program, "300"]) as process:
            try:
                yield
            finally:
                process.kill()

    def count(self):
        counter = self.out / "count"
        return counter.stat().st_size if counter.exists() else 0

    def close(self):
        for group in self.groups:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(group, signal.SIGKILL)


def wait_for(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def clock(days):
    """A launcher under which our own clock is off, and that of the files is not."""
    code = (
        f"import sys, time; real = time.time_ns; time.time_ns = lambda: real() + {int(days * 86_400)}*10**9;"
        "time.time = lambda: time.time_ns() / 1e9; del sys.argv[1:3];"
        "from clickgit.entry import main; main()"
    )
    return (sys.executable, "-c", code)
