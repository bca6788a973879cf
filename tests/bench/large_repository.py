"""Hits in a repository of 100,000 files, against the same hits in a small one."""

import json
import sys
import tempfile
import time

from measure import Bench, medians, report

ENTRY = {"check": "unit", "reuse_if_only_changed": ["README.md"]}


def prepared(folder, files):
    bench = Bench(folder)
    bench.write({f"src/{n // 100}/{n}.txt": f"{n}\n" for n in range(files)})
    bench.write(
        {
            "README.md": "docs\n",
            ".click/config.toml": '[checks.unit]\nrun = ["cat", "src/0/0.txt"]\n',
            ".click/evidence-reuse.json": json.dumps({"version": 1, "entries": [ENTRY]}),
        }
    )
    time.sleep(1.1)  # or Git would compare the content of the newest files on every status
    bench.commit()
    bench.run("git", "click", "verify", "unit")
    bench.write({"README.md": "edited\n"})
    return bench


def main():
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        small, large = prepared(one, 100), prepared(other, 100_000)
        jobs = {"status": large.job("git", "--no-optional-locks", "status", "--porcelain")}
        for size, bench in (("small", small), ("large", large)):
            for way, mode, words in (("observed", "auto", "nothing"), ("policy", "off", "policy")):
                argv = ("env", f"CLICK_OBSERVER={mode}", "git", "click", "verify", "unit")
                jobs[size, way] = bench.job(*argv, expect=f"; {words}")
        took = medians(jobs, 21)
    print(f"git status: {took['status'] * 1000:.1f} ms")
    allowed = 2 * took["status"] + took["small", "policy"]
    results = [
        report(
            "observed hit, large / small", took["large", "observed"], took["small", "observed"], 1.1
        ),
        report("policy hit / (2 x status + small)", took["large", "policy"], allowed, 1),
    ]
    return not all(results)


if __name__ == "__main__":
    sys.exit(main())
