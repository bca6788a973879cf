"""A hit on a suite of 300 shards against the same suite unsplit, and what each stores."""

import json
import os
import sys
import tempfile

from measure import Bench, medians, report

COMMAND = ("python", "-m", "pytest", "-q")
VERIFY = ("git", "click", "verify", "--brief", "--", *COMMAND)
SHARDS = 300


def stored_bytes(bench):
    """Of distinct manifest parts."""
    rows = (
        row.split()
        for row in bench.run("git", "ls-tree", "-r", "-l", "refs/click/manifests").splitlines()
    )
    return sum({row[2]: int(row[3]) for row in rows}.values())


def main():
    with tempfile.TemporaryDirectory() as folder:
        whole, split = (
            Bench(os.path.realpath(f"{folder}/{name}"), inherit=True) for name in ("whole", "split")
        )
        files = {
            f"tests/test_{n}.py": f"import app\n\ndef test():\n    assert app.f{n}()\n"
            for n in range(SHARDS)
        }
        files |= {
            "app.py": "".join(f"def f{n}():\n    return 1\n" for n in range(SHARDS)),
            ".gitignore": "__pycache__/",
        }
        entry = {"checks": [COMMAND], "runner": "pytest", "granularity": "function"}
        split.write({".click/evidence-shards.json": json.dumps({"version": 2, "entries": [entry]})})
        for bench in (whole, split):
            bench.write(files)
            bench.commit()
            bench.run(*VERIFY)
        split.run(*VERIFY[:3], "--fresh", *VERIFY[3:])
        jobs = {
            "whole": whole.job(*VERIFY, expect="reused"),
            "split": split.job(*VERIFY, expect=f"as {SHARDS} shards"),
        }
        took = medians(jobs, 21)
        print(
            f"stored: {stored_bytes(split):,} bytes for the shards, {stored_bytes(whole):,} for the whole"
        )
        split.write({"app.py": files["app.py"].replace("return 1", "return 22", 1)})
        print(f"after an edit to one function: {split.timed(*VERIFY)['seconds']:.2f} s")
        print(f"the plain run: {whole.timed(*COMMAND)['seconds']:.2f} s")
    return not report(f"a hit on {SHARDS} shards", took["split"], took["whole"], 2)


if __name__ == "__main__":
    sys.exit(main())
