"""What the benchmarks share: a sealed repository, and medians of interleaved runs."""

import os
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path


class Bench:
    def __init__(self, folder, inherit=False):
        """With `inherit`, checks use the caller's own Python and variables."""
        self.repo = Path(folder, "repo")
        self.repo.mkdir(parents=True, exist_ok=True)
        home = Path(folder, "home")
        home.mkdir(exist_ok=True)
        (home / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.invalid\n")
        self.env = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(home),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        if inherit:
            own = {"PATH": f"{os.environ['PATH']}{os.pathsep}{Path(sys.executable).parent}"}
            self.env = {**os.environ, **self.env, **own, "PYTHONPATH": str(self.repo / "src")}
            self.env.pop("PYTHONDONTWRITEBYTECODE", None)

    def timed(self, *argv, limit=None):
        start, quiet = (
            time.perf_counter(),
            dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL),
        )
        with subprocess.Popen(
            argv, cwd=self.repo, env=self.env, start_new_session=True, **quiet
        ) as process:
            try:
                process.wait(limit)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
        return {"seconds": time.perf_counter() - start, "passed": not process.returncode}

    def write(self, files):
        for name, text in files.items():
            (self.repo / name).parent.mkdir(parents=True, exist_ok=True)
            (self.repo / name).write_text(text)

    def run(self, *argv, feed=None):
        stdin = {"input": feed} if feed else {"stdin": subprocess.DEVNULL}
        done = subprocess.run(argv, cwd=self.repo, env=self.env, capture_output=True, **stdin)
        output = (done.stdout + done.stderr).decode(errors="replace")
        if done.returncode:
            raise SystemExit(f"{' '.join(argv)} failed:\n{output[-2000:]}")
        return output

    def commit(self):
        self.run("git", "init", "-q", "-b", "main")
        self.run("git", "add", "-A")
        self.run("git", "-c", "gc.auto=0", "commit", "-q", "--allow-empty", "-m", "step")

    def job(self, *argv, expect="", feed=None):
        """A command to time, and words that its output must hold for the timing to count."""

        def run():
            output = self.run(*argv, feed=feed)
            if expect not in output or "passed over" in output:
                raise SystemExit(f"{' '.join(argv)} did not say {expect!r}:\n{output[-2000:]}")

        return run


def seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def medians(jobs, rounds):
    """Seconds for each job. They take turns, so that a slow moment hits them all alike."""
    times = {name: [] for name in jobs}
    for _ in range(rounds + 1):
        for name, job in jobs.items():
            times[name].append(seconds(job))
    return {name: statistics.median(taken[1:]) for name, taken in times.items()}


def report(what, measured, against, limit):
    ratio = measured / against
    verdict = "ok" if ratio <= limit else "OVER"
    times = f"{measured * 1000:.1f} ms / {against * 1000:.1f} ms"
    print(f"{what}: {times} = {ratio:.2f}x (limit {limit}x) {verdict}", flush=True)
    return ratio <= limit
