"""The first hit in a new work tree: `new_tree.py CHECKOUT INSTALL_LINE COMMAND...`.

Each tree gets its own installation from the shell line. The checkout itself is only cloned.
"""

import statistics
import sys
import tempfile
from pathlib import Path

from measure import Bench, seconds

TREES = 3


def main():
    source, install, *command = sys.argv[1:]
    verify, times = ("git", "click", "verify", "--", *command), {"first": [], "second": []}
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(folder, inherit=True)
        del bench.env["PYTHONPATH"]
        bench.env["PWD"] = str(bench.repo)
        bench.run("git", "clone", "-q", str(Path(source).resolve()), ".")
        bench.run("sh", "-c", install)
        run, first = seconds(bench.job(*verify)), bench.repo
        for number in range(TREES):
            bench.run("git", "worktree", "add", "-q", "--detach", f"{folder}/tree{number}")
            bench.repo = Path(folder, f"tree{number}")
            bench.env["PWD"] = str(bench.repo)
            bench.run("sh", "-c", install)
            for taken in times.values():
                taken.append(seconds(bench.job(*verify, expect=f", in {first};")))
    for name, taken in times.items():
        median = statistics.median(taken)
        print(f"{name} hit in a new tree: {median:.3f} s = {median / run:.3f}x a run, {run:.1f} s")


if __name__ == "__main__":
    main()
