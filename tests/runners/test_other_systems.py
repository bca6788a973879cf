"""The paths for macOS and Windows, with what only Linux has taken away."""

import json
import sys

import pytest
from contracts import Contractor

PRETENCES = {"macOS": "sys.platform = 'darwin'", "no fork": "del os.fork"}
LINUX_ONLY = "pidfd_open memfd_create O_PATH O_TMPFILE pipe2 splice eventfd"


@pytest.fixture(params=PRETENCES)
def elsewhere(request, repo):
    """Every Python that the test starts pretends, so workers and hooks do too."""
    code = (
        f"import os, sys, subprocess, sysconfig, pygit2; sysconfig.get_config_vars()\n"
        f"{PRETENCES[request.param]}; sys.modules['clickgit_observers.backends.linux'] = None\n"
        f"for name in {LINUX_ONLY.split()}: vars(os).pop(name, None)\n"
        "sys.modules['_scproxy'] = type(sys)('_scproxy')\n"
        "vars(sys.modules['_scproxy']).update(_get_proxies=dict, _get_proxy_settings=dict)\n"
    )
    (repo.room.out / "sitecustomize.py").write_text(code)
    repo.env["PYTHONPATH"] = str(repo.room.out)
    repo.run(sys.executable, "-c", "import os; assert not hasattr(os, 'O_PATH')")
    return repo


@pytest.mark.slow
def test_checks_shards_receipts_and_facts(elsewhere):
    repo = elsewhere
    assert "no observer for this system" in repo.click("verify", "--", "true").stderr
    shards = [{"id": n, "checks": [["cat", f"qa/{n}"]], "covers": [f"qa/{n}"]} for n in "ab"]
    entries = {
        "reuse": {"check": "unit", "reuse_if_only_changed": ["README.md"]},
        "shards": {"check": "suite", "inventory": ["qa/*"], "shards": shards},
    }
    files = {
        f".click/evidence-{name}.json": json.dumps({"version": 1, "entries": [entry]})
        for name, entry in entries.items()
    }
    checks = repo.define(unit="grep -q ok data.txt", suite="cat qa/a qa/b")
    repo.commit(files | checks | {"qa/a": "", "qa/b": ""})
    repo.click("verify")
    repo.write({"README.md": "more"}).named("unit").is_reused()
    repo.commit()
    for line in (
        "check --run",
        "status",
        "doctor",
        "gc",
        "facts add a 1 b c d",
        "dashboard export",
    ):
        repo.click(*line.split())
    repo.write({"data.txt": "no\n"}).named("unit").fails()


@pytest.mark.slow
def test_a_contract_and_the_dashboard(elsewhere):
    agent = Contractor(elsewhere)
    agent.begin(paths=["app.py"])
    assert agent.denies_edit("README.md")
    assert agent.gate("inspect -- cat data.txt") == "ok\n"
    agent.gate("mutate -- touch app.py")
    agent.verify()
    assert not agent.stop()
    assert agent.receipt()["task"]["approval_bound"]
    assert elsewhere.click("dashboard", "start").stdout.startswith("http://127.0.0.1")
    assert "Stopped" in elsewhere.click("dashboard", "stop").stdout
