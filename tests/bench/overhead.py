"""An observed and recorded pytest run against the plain one, on a project of your choice.

It also requires the same results from both, and a hit after a document is edited.
"""

import argparse
import re
import shutil
import sys
import tempfile

from measure import Bench, medians, report


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", help="a folder whose suite passes, such as a source release")
    parser.add_argument("tests", nargs="*", help="arguments for pytest")
    parser.add_argument("--rounds", type=int, default=11)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(folder)
        shutil.copytree(options.project, bench.repo, dirs_exist_ok=True)
        bench.env["PYTHONPATH"] = str(bench.repo / "src")
        bench.commit()
        plain = ("python", "-m", "pytest", "-q", *options.tests)
        results = re.findall(r"(?m)^(\d+ passed.*) in \d", bench.run(*plain))[-1]
        jobs = {
            "plain": bench.job(*plain, expect=results),
            "observed": bench.job(
                "git", "click", "verify", "--fresh", "--", *plain, expect=results
            ),
        }
        took = medians(jobs, options.rounds)
        readme = next(bench.repo.glob("README*"))
        bench.write({readme.name: "edited\n"})
        hit = bench.job("git", "click", "verify", "--", *plain, expect="reused")
        print(f"{results}; hit after a docs edit: {medians({'hit': hit}, 9)['hit'] * 1000:.0f} ms")
        return not report("observed and recorded", took["observed"], took["plain"], 1.15)


if __name__ == "__main__":
    sys.exit(main())
