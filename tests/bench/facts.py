"""`facts query --json` beside clickproof, and the dashboard's start with 10,000 runs stored.

facts.py CLICKPROOF   the program, from `pip install clickproof` in an environment of its own
"""

import json
import os
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from urllib.request import ProxyHandler, Request, build_opener

from measure import Bench, medians, report


def compare(folder, clickproof, count, limit):
    bench, now = Bench(folder), time.time()
    bench.commit()
    theirs = (clickproof, "--db", "facts.db")
    bench.run(*theirs, "status")
    with closing(sqlite3.connect(bench.repo / "facts.db")) as database, database:
        for n in range(count):
            fact = (
                str(n),
                "shop",
                "1",
                f"element-{n}",
                "click",
                f"opens-{n}",
                "page",
                1.0,
                now - n,
                "{}",
            )
            database.execute("insert into ui_facts values (?,?,?,?,?,?,?,?,?,?)", fact)
            seen = [(f"{n}-{k}", str(n), now - k, 1, "run") for k in range(3)]
            database.executemany("insert into fact_observations values (?,?,?,?,?)", seen)
    print(
        f"importing {count:,}: {bench.timed('git', 'click', 'facts', 'import', 'facts.db')['seconds']:.2f} s"
    )
    asked, expect = ("query", "shop", "--json"), f'"count": {count}'
    jobs = {
        "ours": bench.job("git", "click", "facts", *asked, expect=expect),
        "theirs": bench.job(*theirs, *asked, expect=expect),
    }
    took = medians(jobs, 9)
    return report(f"a query of {count:,} facts", took["ours"], took["theirs"], limit)


def dashboard(folder):
    bench = Bench(folder)
    bench.write({".click/config.toml": '[checks.unit]\nrun = ["true"]\n'})
    bench.commit()
    bench.run("git", "click", "verify")
    journal = bench.repo / ".git/click/journal"
    run = json.loads(journal.read_text())
    journal.write_text(
        "".join("\n" + json.dumps(run | {"time": run["time"] - 60 * n}) for n in range(10_000))
    )

    def start_and_look():
        running = json.loads(bench.run("git", "click", "dashboard", "start", "--json"))
        request = Request(running["url"].replace("/?", "/api/evidence?"))
        with build_opener(ProxyHandler({})).open(request) as response:
            assert json.load(response)["history"]["runs"] == 10_000

    times = []
    for _ in range(7):
        began = time.perf_counter()
        start_and_look()
        times.append(time.perf_counter() - began)
        bench.run("git", "click", "dashboard", "stop")
    return report("from `dashboard start` to the page's data", sorted(times)[3], 1, 1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        top = os.path.realpath(scratch)
        results = [
            compare(f"{top}/{count}", sys.argv[1], count, limit)
            for count, limit in ((100, 1), (20_000, 0.5))
        ]
        sys.exit(not all([*results, dashboard(f"{top}/dashboard")]))
