"""Tests that depend on more than the project's values, and runs that end badly."""

import socket

import pytest
from selecting import Project, a_test, failures

from room import clock

pytestmark = pytest.mark.slow

FILES = {
    "app.py": "def one(): return <<1|0>>\ndef two(): return 2\n",
    "tests/test_a.py": a_test("assert app.two()"),
}


def test_a_test_that_talks_to_a_service_always_runs(repo):
    with socket.create_server(("127.0.0.1", 0)) as server:
        line = f"socket.create_connection({server.getsockname()}).close()"
        project = Project(repo, FILES | {"tests/test_b.py": a_test(line, "import socket")}).record()
        run = project.verify("--json")
        assert run.ran == "b"
        assert "1 test talks to localhost:" in run.report["tests"]["causes"][0]
    assert failures(project.verify(exits=1).out) == {"b"}


def test_a_test_that_asks_the_date_runs_again_on_the_next_day(repo):
    files = FILES | {"tests/test_b.py": a_test("datetime.date.today()", "import datetime")}
    project = Project(repo, files).record()
    assert project.verify().starts == 0
    repo.prefix = clock(days=2)
    assert project.verify().ran == "b"


def test_code_that_runs_in_a_child_or_a_thread_counts_for_its_test(repo):
    head = "import os, subprocess, sys, app\nfrom concurrent.futures import ThreadPoolExecutor"
    bodies = {
        "child": "subprocess.run([sys.executable, '-c', 'import app; assert app.one()'], check=True)",
        "fork": "if not (pid := os.fork()): os._exit(not app.one())\nassert not os.waitpid(pid, 0)[1]",
        "thread": "with ThreadPoolExecutor() as pool: assert pool.submit(app.one).result()",
    }
    files = FILES | {f"tests/test_{name}.py": a_test(it, head) for name, it in bodies.items()}
    run = Project(repo, files).record().edit().verify(exits=1)
    assert failures(run.out) == {*run.order} == {*bodies}


@pytest.mark.parametrize("status", [0, 3])
def test_a_crash_gives_the_plain_runs_status_and_leaves_no_false_pass(repo, status):
    files = FILES | {
        "tests/test_b.py": a_test(f"app.one() or os._exit({status})", "import app, os"),
        "tests/test_c.py": a_test("assert app.one()"),
    }
    project = Project(repo, files).record().edit()
    assert project.verify(exits=status).order[-1] == "b"
    project.write({"tests/test_b.py": a_test("pass")})
    assert failures(project.verify(exits=1).out) == {"c"}


def test_a_closing_hook_gives_its_verdict_though_tests_are_reused(repo):
    hook = "import app\ndef pytest_sessionfinish(session):\n    if not app.one(): session.exitstatus = 1\n"
    Project(repo, FILES | {"conftest.py": hook}).record().edit().as_plain(exits=1)


def test_only_pytests_own_table_of_pyproject_counts(repo):
    settings = "[project]\nversion = '{}'\n[tool.pytest.ini_options]\nfilterwarnings = ['{}']\n"
    files = FILES | {
        "pyproject.toml": settings.format(1, "default"),
        "tests/test_b.py": a_test("warnings.warn('careful')", "import warnings"),
    }
    project = Project(repo, files).record()
    assert project.write({"pyproject.toml": settings.format(2, "default")}).verify().ran == ""
    run = project.write({"pyproject.toml": settings.format(2, "error")}).verify(exits=1)
    assert failures(run.out) == {"b"}


def test_new_files_are_collected_and_a_new_conftest_counts_for_every_test(repo):
    project = Project(repo, FILES).record()
    assert project.write({"tests/test_b.py": a_test("assert 0")}).as_plain(exits=1).ran == "b"
    fixture = "import pytest\n@pytest.fixture(autouse=True)\ndef broken(): 1 / 0\n"
    run = project.write({"conftest.py": fixture}).verify(exits=1)
    assert failures(run.out) == {"a", "b", "idle"}
