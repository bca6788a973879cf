"""A pass that asked for the date lasts for that calendar day."""

import sys
import time
from pathlib import Path

import pytest
from suites import Suite

from room import PYTEST, clock

TOOLCHAINS = Path(__file__).parents[2] / ".toolchains"
ASKS = [
    "import datetime; datetime.date.today()",
    "from datetime import datetime as d\ndef f(): return d.now()\nf()",
    "import datetime\nclass A:\n    def f(self): yield datetime.datetime.utcnow()\nlist(A().f())",
    "import time as t\ndef f(): t.time()\nf()",
    "from time import time as clock; clock()",
    "from time import *; strftime('%Y')",
    "import time; time.localtime()",
    "__import__('time').time()",
    "import dataclasses as c, datetime as d\n@c.dataclass\nclass A:\n    at: int = c.field(default_factory=d.date.today)\nA()",
    "import doctest\ndef f():\n    '>>> import time\\n>>> _ = time.time()'\ndoctest.run_docstring_examples(f, {})",
    "".join(f"n{n} = " for n in range(300)) + "0\nimport time; time.time()",
]
DOES_NOT_ASK = """
import datetime, logging, pickle, time
time.sleep(0); time.perf_counter(); time.monotonic(); data = b'x', (b'y',)
logging.getLogger().error('the standard library asks')
now = datetime.datetime(2020, 1, 2)
assert type(pickle.loads(pickle.dumps(now))) is datetime.datetime
assert type(vars(time)['time']) is type(len)
"""


def on_another_day(repo):
    repo.prefix = clock(days=2)


def test_the_projects_own_python_binds_the_day(observed):
    check = observed.python(ASKS[0]).settles()
    on_another_day(observed)
    check.runs(saying="the date is now 2").is_reused()


@pytest.mark.slow
@pytest.mark.parametrize("version", ["3.10", "3.12", "3.14"])
def test_each_way_of_asking_on_each_python(repo, version):
    python = str(TOOLCHAINS / f"python{version}/bin/python")
    repo.write({f"m{n}.py": code for n, code in enumerate(ASKS)} | {"quiet.py": DOES_NOT_ASK})
    checks = [repo.check(python, f"m{n}.py").runs() for n in range(len(ASKS))]
    quiet = repo.check(python, "-bb", "quiet.py").runs()
    on_another_day(repo)
    for check in checks:
        check.runs(saying="the date is now")
    quiet.is_reused()


def test_a_python_with_no_probe_is_judged_by_the_text_of_its_code(repo):
    repo.write({"asks.py": ASKS[1], "quiet.py": DOES_NOT_ASK})
    asks, quiet = (repo.check("python", "-I", name).runs() for name in ("asks.py", "quiet.py"))
    on_another_day(repo)
    asks.runs(saying="the date is now")
    quiet.is_reused()


@pytest.mark.slow
def test_pytest_and_a_conftest_that_only_waits_bind_no_day(repo):
    repo.write({"conftest.py": DOES_NOT_ASK})
    check = repo.check(*PYTEST).settles()
    on_another_day(repo)
    check.is_reused()


@pytest.mark.slow
def test_only_the_shard_that_asked_is_stale(repo):
    files = {"qa/a": "date", "qa/b": "true"}
    shards = [{"id": n, "checks": [["sh", f"qa/{n}"]], "covers": [f"qa/{n}"]} for n in "ab"]
    parent = ["sh", "-c", "sh qa/a && sh qa/b"]
    Suite(repo, files, parent, inventory=["qa/*"], shards=shards).settle()
    on_another_day(repo)
    (check,) = repo.json("status")["checks"]
    assert [it["state"] for it in check["shards"]] == ["stale", "current"]


def at(hour):
    """A launcher for that hour of tomorrow, in UTC."""
    return clock(days=1 + (hour * 3600 - time.time() % 86_400) / 86_400)


@pytest.mark.parametrize(
    "line",
    [
        "TZ=JST-9 date",
        pytest.param("TZ=JST-9 python -c 'import time; time.time()'", marks=pytest.mark.slow),
        pytest.param(
            "python -c 'import datetime as d, zoneinfo as z; d.datetime.now(z.ZoneInfo(\"Asia/Tokyo\"))'",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_the_day_ends_at_midnight_in_the_checks_zone_and_in_utc(repo, line):
    repo.env["TZ"] = "UTC0"
    check = repo.script(line)
    for hour, runs in ((1, True), (14, False), (16, True), (23, False), (25, True)):
        repo.prefix = at(hour)
        assert check.verify() == runs, (hour, check.last.stderr)


def test_a_run_that_spans_midnight_is_not_reused(repo):
    code = (
        "import os, sys, time; real = time.time; del sys.argv[1:3];"
        "time.time = lambda: real() + 86_400 * os.path.exists(os.environ['OUT'] + '/count');"
        "from clickgit.entry import main; main()"
    )
    repo.prefix = (sys.executable, "-c", code)
    repo.script("date").runs().runs(saying="the date is now").is_reused()
