"""A hit with 2,000 inputs against a bare interpreter's start, and memory under heavy output."""

import json
import sys
import tempfile
import time

from measure import Bench, medians, report

INPUTS = 2_000
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def main():
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(folder)
        bench.write({f"data/{n // 50}/{n}.txt": f"{n}\n" for n in range(INPUTS)})
        bench.write({"check.sh": "cat data/*/*.txt | wc -l\n", "README.md": "docs\n"})
        bench.commit()
        time.sleep(0.1)
        verify = ("git", "click", "verify", "--", "sh", "check.sh")
        bench.run(*verify)
        note = bench.run("git", "notes", "--ref=click/baselines", "show")
        bench.write({"README.md": "edited\n"})
        jobs = {
            "bare": bench.job(sys.executable, "-c", "pass"),
            "hit": bench.job(*verify, expect="reused"),
        }
        took = medians(jobs, 100)
        fast = report(f"hit, {json.loads(note)['inputs']:,} inputs", took["hit"], took["bare"], 3)

        flood = ("git", "click", "verify", "--", "head", "-c", "1G", "/dev/zero")
        peak = int(bench.run(sys.executable, "-c", PEAK_MEMORY, *flood).split()[0]) / 1024
        print(f"peak memory while a check prints 1 GiB: {peak:.0f} MiB (limit 100)")
    return not (fast and peak < 100)


if __name__ == "__main__":
    sys.exit(main())
