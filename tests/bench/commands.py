"""Each command by each way in, on a project of the usual size and one ten times as large."""

import asyncio
import json
import os
import statistics
import tempfile
import time
from urllib.request import ProxyHandler, Request, build_opener

from mcp import Client, StdioServerParameters
from measure import Bench, medians

FILES_PER_CHECK, CHECKS, COMMITS, RUNS, FACTS = 250, 4, 10, 200, 200
COMMANDS = (
    "-h;verify;verify c0;verify --fresh c0;status;why;log;audit c0;doctor;gc;init --dry-run;check;"
    "check first..HEAD;receipt export;sync;sharding status;inspect -- git status;dashboard export;"
    "facts query shop --json;facts query shop;facts add shop 1 a b c;facts bootstrap shop;facts export"
)
EVENTS = ("SessionStart", "UserPromptSubmit", "Stop")
TOOLS = {"status": {}, "why": {}, "check": {}, "query_facts": {"app_name": "shop"}}
ROUTES = ("/api/evidence?", "/query?app_name=shop&")


def project(folder, scale):
    bench, names = Bench(folder), [f"c{n}" for n in range(CHECKS * scale)]
    bench.write({f"{name}/{n}": "ok\n" for name in names for n in range(FILES_PER_CHECK)})
    config = (f'[checks.{it}]\nrun = ["grep", "-rc", "ok", "{it}"]\n' for it in names)
    bench.write({".click/config.toml": "".join(config)})
    bench.commit()
    bench.run("git", "tag", "first")
    for _ in range(COMMITS * scale):
        bench.run("git", "commit", "-q", "--allow-empty", "-m", "step")
    bench.run("sh", "-c", "git clone -q --bare . ../remote; git remote add origin ../remote")
    bench.run("git", "click", "verify")
    journal = bench.repo / ".git/click/journal"
    runs = journal.read_text()
    journal.write_text(runs * (RUNS // CHECKS))
    fact = {"app_name": "shop", "app_version": "1", "action": "click", "outcome": "opens"}
    facts = [fact | {"element": str(n)} for n in range(FACTS * scale)]
    bench.run("git", "click", "facts", "import", "-", feed=json.dumps({"facts": facts}).encode())
    return bench


async def through_mcp(bench):
    server = StdioServerParameters(
        command="git", args=["click", "mcp"], cwd=bench.repo, env=bench.env
    )
    took = {}
    async with Client(server) as client:
        for name, arguments in TOOLS.items():
            times = []
            for _ in range(3):
                began = time.perf_counter()
                assert not (await client.call_tool(name, arguments)).is_error
                times.append(time.perf_counter() - began)
            took[f"MCP {name}"] = statistics.median(times)
    return took


def measure(bench):
    jobs = {line: bench.job("git", "click", *line.split()) for line in COMMANDS.split(";")}
    for name in EVENTS:
        event = {"hook_event_name": name, "session_id": "s", "cwd": str(bench.repo), "prompt": "go"}
        jobs[f"hook {name}"] = bench.job(
            "git-click", "hook", "codex", feed=json.dumps(event).encode()
        )
    running = json.loads(bench.run("git", "click", "dashboard", "start", "--json"))
    for route in ROUTES:
        request = Request(running["url"].replace("/?", route))
        jobs[f"web {route.partition('?')[0]}"] = lambda it=request: (
            build_opener(ProxyHandler({})).open(it).read()
        )
    try:
        return medians(jobs, 3) | asyncio.run(through_mcp(bench))
    finally:
        bench.run("git", "click", "dashboard", "stop")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        usual, large = (measure(project(f"{os.path.realpath(scratch)}/{n}", n)) for n in (1, 10))
    for name in sorted(large, key=large.get, reverse=True):
        print(
            f"{name:26}{usual[name] * 1000:7.0f} ms{large[name] * 1000:7.0f} ms{large[name] / usual[name]:6.1f}x"
        )
