"""Hits, runs and hook events of this build against another's: `two_builds.py OTHER_BIN_FOLDER`."""

import json
import os
import sys
import tempfile
import time

from hook import EVENTS
from measure import Bench, medians, report

CONFIG = 'version = 1\n[checks.unit]\nrun = ["sh", "check.sh"]\n'
PYTEST = (sys.executable, "-m", "pytest", "-q")


def jobs_of(folder, programs):
    bench = Bench(folder)
    bench.env["PATH"] = f"{programs}{os.pathsep}{bench.env['PATH']}"
    bench.write({f"data/{n // 50}/{n}.txt": f"{n}\n" for n in range(2_000)})
    bench.write({"check.sh": "cat data/*/*.txt | wc -l\n", ".click/config.toml": CONFIG})
    bench.write({"tests/test_it.py": "def test_it():\n    pass\n", ".gitignore": "__pycache__/\n"})
    bench.commit()
    time.sleep(0.1)
    jobs = {}
    for name, words in {"a named hit": ("unit",), "a hit on pytest": ("--", *PYTEST)}.items():
        bench.run("git", "click", "verify", *words)
        jobs[name] = bench.job("git", "click", "verify", *words, expect="reused")
    for name, words in {"a named run": ("unit",), "a run of pytest": ("--", *PYTEST)}.items():
        jobs[name] = bench.job("git", "click", "verify", "--fresh", *words, expect="running")
    for name, event in EVENTS.items():
        feed = json.dumps(event | {"session_id": "s", "cwd": str(bench.repo)}).encode()
        jobs[name] = bench.job("git-click", "hook", "codex", feed=feed)
    return jobs


def main():
    with tempfile.TemporaryDirectory() as folder:
        ours = jobs_of(f"{folder}/a", os.path.dirname(sys.executable))
        theirs = jobs_of(f"{folder}/b", sys.argv[1])
        took = {name: medians({"a": ours[name], "b": theirs[name]}, 31) for name in ours}
    return not all([report(name, it["a"], it["b"], 1.03) for name, it in took.items()])  # noqa: C419


if __name__ == "__main__":
    sys.exit(main())
